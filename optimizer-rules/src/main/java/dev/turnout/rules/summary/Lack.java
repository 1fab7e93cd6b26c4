package dev.turnout.rules.summary;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.support.Scalas;
import java.util.Locale;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PrettyAttribute;
import org.apache.spark.sql.catalyst.expressions.Remainder;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.HyperLogLogPlusPlus;

/** Why a summary cannot answer a query. The message follows the summary's name. */
final class Lack extends Exception {
  private static final long serialVersionUID = 1L;
  private static final double DEFAULT_RELATIVE_SD = 0.05;

  Lack(String message) {
    super(message, null, false, false);
  }

  /** The lack of a key or an aggregate, by which {@code what} would be known. */
  static Lack of(String what, Expression expression) {
    return new Lack("lacks " + what + " " + Exprs.replace(expression, Lack::asTyped).sql());
  }

  /**
   * Undoes what the optimizer adds to the text of a query, and restores what Spark's SQL leaves
   * out.
   */
  static Expression asTyped(Expression node) {
    if (ExprTraits.isTryArithmetic(node)) {
      String name = node instanceof Remainder ? "mod" : node.nodeName().toLowerCase(Locale.ROOT);
      return new PrettyAttribute(
          "try_%s(%s, %s)"
              .formatted(name, node.children().head().sql(), node.children().last().sql()),
          node.dataType());
    }
    if (node instanceof AggregateExpression call
        && call.aggregateFunction() instanceof HyperLogLogPlusPlus distinct
        && distinct.relativeSD() != DEFAULT_RELATIVE_SD) {
      String bare = distinct.sql(call.isDistinct());
      return new PrettyAttribute(
          StringUtils.chop(bare)
              + ", "
              + distinct.relativeSD()
              + ")"
              + call.sql().substring(bare.length()),
          node.dataType());
    }
    return node instanceof UnscaledValue digits
        ? digits.child()
        : node instanceof AttributeReference column ? column.withQualifier(Scalas.seqOf()) : node;
  }
}
