package dev.turnout.rules.keys;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.domain.KeyType;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Goal;
import dev.turnout.scan.exec.SummaryScan;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.util.UnsafeRowUtils;

/**
 * Decides whether a plan is proved to give the same rows each time it runs. Spark's own
 * "deterministic" is weaker: it admits an unordered LIMIT, {@code first}, float sums, UDFs and
 * sources that change.
 */
public final class Repeatability {

  private Repeatability() {}

  public static boolean of(LogicalPlan plan) {
    if (plan instanceof Capture || SummaryScan.of(plan).isPresent()) {
      return true;
    }
    if (plan instanceof TurnoutRelation scan) {
      return !(scan.request().goal() instanceof Goal.AnyRows);
    }
    return Operator.has(plan, Operator.Trait.IGNORES_ORDER)
        && Plans.expressions(plan).stream().allMatch(Repeatability::of)
        && !(plan instanceof Aggregate aggregate && groupsUnequalBytes(aggregate))
        && Plans.children(plan).stream().allMatch(Repeatability::of);
  }

  public static boolean of(Expression expression) {
    return expression.deterministic() && !expression.exists(node -> !isRepeatable(node));
  }

  private static boolean isRepeatable(Expression node) {
    if (node instanceof SubqueryExpression subquery) {
      return of(subquery.plan());
    }
    if (node instanceof AggregateFunction) {
      boolean exactSum = node instanceof Sum && KeyType.of(node.dataType()).isReliable();
      boolean extreme =
          (node instanceof Min || node instanceof Max) && KeyType.of(node.dataType()).isReliable();
      return exactSum || extreme || node instanceof Count || node instanceof BloomFilterAggregate;
    }
    return ExprTraits.isSparksOwn(node);
  }

  /**
   * Whether one group may hold keys with unequal bytes. Under a case-insensitive collation, for
   * example, the group of 'a' and 'A' is named by whichever came first.
   */
  private static boolean groupsUnequalBytes(Aggregate aggregate) {
    return Scalas.list(aggregate.groupingExpressions()).stream()
        .anyMatch(key -> !UnsafeRowUtils.isBinaryStable(key.dataType()));
  }
}
