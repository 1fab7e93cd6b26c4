package dev.turnout.predicate;

import dev.turnout.domain.Column;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.jspecify.annotations.Nullable;

/**
 * One operand of a filter's top-level AND, analysed.
 *
 * @param column the column that it compares with literals, if it does so without a function
 */
public record Conjunct(
    Expression expression, Bracket bracket, Shape shape, @Nullable Column column) {

  /** Compares only the expression: the rest follows from it, and is slow for a long IN list. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Conjunct conjunct && expression.equals(conjunct.expression);
  }

  @Override
  public int hashCode() {
    return expression.hashCode();
  }
}
