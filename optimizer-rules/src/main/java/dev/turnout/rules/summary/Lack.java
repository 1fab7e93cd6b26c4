package dev.turnout.rules.summary;

import dev.turnout.catalyst.Exprs;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;

/** Why a summary cannot answer a query. The message follows the summary's name. */
final class Lack extends Exception {
  private static final long serialVersionUID = 1L;

  Lack(String message) {
    super(message, null, false, false);
  }

  /** The lack of a key or an aggregate, by which {@code what} would be known. */
  static Lack of(String what, Expression expression) {
    return new Lack("lacks " + what + " " + Exprs.replace(expression, Lack::asTyped).sql());
  }

  /** Undoes what the optimizer adds to the text of a query. */
  static Expression asTyped(Expression node) {
    return node instanceof UnscaledValue digits
        ? digits.child()
        : node instanceof AttributeReference column ? column.withQualifier(Scalas.seqOf()) : node;
  }
}
