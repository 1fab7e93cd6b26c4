package dev.turnout.catalyst;

import java.time.ZoneOffset;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NonSQLExpression;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.unsafe.types.UTF8String;

/** What may be assumed of an expression: that it repeats, is Spark's own, or cannot fail. */
public final class ExprTraits {
  private ExprTraits() {}

  /** Whether an expression is Spark's own, and gives one value for a row in every query. */
  public static boolean isRepeatable(Expression expression) {
    return expression.deterministic()
        && !expression.containsPattern(TreePattern.CURRENT_LIKE())
        && !expression.exists(
            node -> !isSparksOwn(node) || node instanceof PlanExpression || meansNow(node));
  }

  /** Whether a node casts a text such as 'now' or 'today', whose value comes from the clock. */
  private static boolean meansNow(Expression node) {
    return node instanceof Cast cast
        && cast.dataType() instanceof DatetimeType
        && cast.child() instanceof Literal text
        && text.value() instanceof UTF8String
        && DateTimeUtils.convertSpecialDate(text.value().toString(), ZoneOffset.UTC).isDefined();
  }

  /**
   * Whether a node is Spark's own code, whose claim to be deterministic can be trusted. Spark calls
   * users' code deterministic unless told otherwise.
   */
  public static boolean isSparksOwn(Expression node) {
    if (node instanceof Invoke call) {
      // Spark evaluates get_json_object, parse_url and others through such a call.
      return call.targetObject() instanceof Literal evaluator
          && evaluator
              .value()
              .getClass()
              .getName()
              .startsWith("org.apache.spark.sql.catalyst.expressions.");
    }
    if (node instanceof StaticInvoke call) {
      // Encryption draws a random vector.
      return call.staticObject().getName().startsWith("org.apache.spark.")
          && !call.functionName().equals("aesEncrypt");
    }
    return !(node instanceof UserDefinedExpression
            || (node instanceof NonSQLExpression && !(node instanceof Attribute)))
        && node.getClass().getName().startsWith("org.apache.spark.sql.catalyst.");
  }

  /** Whether a test only compares columns and constants, so that no row can make it throw. */
  public static boolean cannotFail(Expression test) {
    return test.foldable()
        || (Stream.of(
                    Attribute.class,
                    BinaryComparison.class,
                    In.class,
                    InSet.class,
                    IsNull.class,
                    IsNotNull.class,
                    Not.class,
                    Or.class,
                    And.class)
                .anyMatch(kind -> kind.isInstance(test))
            && test.children().forall(ExprTraits::cannotFail));
  }

  /** Whether a node is {@code try_add} or its like, which Spark prints as the plain operator. */
  public static boolean isTryArithmetic(Expression node) {
    return node instanceof BinaryArithmetic operator && operator.evalMode().equals(EvalMode.TRY());
  }
}
