package dev.turnout.rules.delimiter;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.KeyType;
import dev.turnout.rules.keys.Capture;
import dev.turnout.rules.keys.HeldRows;
import dev.turnout.rules.keys.KeySummary;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * Replaces the DISTINCT that decorrelation added with the exact set, made on the driver.
 *
 * <pre>{@code
 * Join a.n <=> d.n                         Join a.n <=> d.n
 *   alerts a                        ==>      alerts a
 *   ... Aggregate [n] (alerts) d             ... the held set of n
 * }</pre>
 *
 * Sound because the set is the aggregate's own result: the same input, evaluated once, with
 * duplicates removed by their bytes, which for these types is SQL's equality.
 */
final class HoldDomains {
  private HoldDomains() {}

  /**
   * Returns the join's right side with each such DISTINCT replaced by a held set, or empty if there
   * is none, or if one is not proved small.
   */
  static Optional<LogicalPlan> in(Join join) {
    IdentityHashMap<LogicalPlan, LogicalPlan> held = new IdentityHashMap<>();
    for (LogicalPlan node :
        Scalas.<LogicalPlan>list(join.right().collect(Scalas.<LogicalPlan>total(n -> n)))) {
      if (node instanceof Aggregate domain && isDomainOf(domain, join.left())) {
        if (!hasProvenBound(domain.child())) {
          return Optional.empty();
        }
        held.put(domain, hold(domain));
      }
    }
    return held.isEmpty() ? Optional.empty() : Optional.of(Plans.replacing(join.right(), held));
  }

  static boolean hasProvenBound(LogicalPlan plan) {
    return Double.isFinite(PlanSize.maxRows(plan)) && PlanSize.fitsDriver(plan);
  }

  /**
   * Whether an aggregate is a DISTINCT over columns of {@code outer}. Decorrelation must have added
   * it, since only decorrelation's copy of the outer side shares those attributes.
   */
  private static boolean isDomainOf(Aggregate aggregate, LogicalPlan outer) {
    List<Expression> keys = Scalas.list(aggregate.groupingExpressions());
    List<Expression> results =
        Scalas.list(aggregate.aggregateExpressions()).stream()
            .map(r -> Exprs.unaliased((Expression) r))
            .toList();
    return !keys.isEmpty()
        && keys.stream()
            .allMatch(
                k ->
                    k instanceof Attribute a
                        && outer.outputSet().contains(a)
                        && KeyType.of(k.dataType()).isReliable())
        && Set.copyOf(keys).equals(Set.copyOf(results));
  }

  private static LogicalPlan hold(Aggregate domain) {
    LogicalPlan values = new Project(domain.aggregateExpressions(), domain.child());
    HeldRows rows = new HeldRows(values.schema(), true, KeySummary.Limits.NONE);
    return HeldRows.replay(Capture.of(rows, List.of(), values), Plans.output(domain));
  }
}
