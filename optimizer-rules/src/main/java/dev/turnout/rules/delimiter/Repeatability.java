package dev.turnout.rules.delimiter;

import dev.turnout.domain.KeyType;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Goal;
import dev.turnout.support.Exprs;
import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.util.UnsafeRowUtils;

/**
 * Whether a plan is proved to give the same rows each time it runs. Spark's own "deterministic" is
 * weaker: it admits an unordered LIMIT, {@code first}, float sums, UDFs and sources that change.
 */
final class Repeatability {
  private static final List<Class<?>> ORDER_BLIND_OPERATORS =
      List.of(
          Project.class,
          Filter.class,
          Join.class,
          Union.class,
          Aggregate.class,
          Sort.class,
          Generate.class,
          Expand.class,
          RepartitionOperation.class,
          RebalancePartitions.class,
          LocalRelation.class,
          OneRowRelation.class,
          org.apache.spark.sql.catalyst.plans.logical.Range.class);

  private Repeatability() {}

  static boolean of(LogicalPlan plan) {
    if (plan instanceof Capture) {
      return true;
    }
    if (plan instanceof TurnoutRelation scan) {
      return !(scan.spec().goal() instanceof Goal.AnyRows);
    }
    return ORDER_BLIND_OPERATORS.stream().anyMatch(kind -> kind.isInstance(plan))
        && Plans.expressions(plan).stream().allMatch(Repeatability::of)
        && !(plan instanceof Aggregate aggregate && groupsUnequalBytes(aggregate))
        && Plans.children(plan).stream().allMatch(Repeatability::of);
  }

  static boolean of(Expression expression) {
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
    return Exprs.isSparksOwn(node);
  }

  /** Under a collation, a group is known by whichever of its spellings came first. */
  private static boolean groupsUnequalBytes(Aggregate aggregate) {
    return Scalas.list(aggregate.groupingExpressions()).stream()
        .anyMatch(key -> !UnsafeRowUtils.isBinaryStable(key.dataType()));
  }
}
