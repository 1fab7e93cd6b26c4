package dev.turnout.rules.adopt;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Extensions;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.rules.plan.TurnoutRelation;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * The reason to keep scans that no rule has helped: before Delta lists a snapshot's files for the
 * first time, it reconstructs the snapshot's state in a job that Turnout's scan does not need.
 */
final class UnreadLogs {
  private UnreadLogs() {}

  static boolean favourTurnout(LogicalPlan plan, Planning planning) {
    List<DeltaSnapshot> tables =
        Plans.all(plan, TurnoutRelation.class).stream()
            .map(scan -> scan.request().layouts().table())
            .toList();
    return tables.stream().anyMatch(table -> !table.log().isReconstructed())
        && planning.get(Settings.ENABLED)
        && planning.get(Settings.RANGES)
        && !plan.isStreaming()
        // Such an extension may speed up only Spark's own scan.
        && !Extensions.hasColumnarRules(planning.session())
        && Plans.nodes(plan).stream().noneMatch(UnreadLogs::mayNeedLogAlone)
        && planning
            .costs()
            .reconstructionMatters(tables.stream().mapToLong(DeltaSnapshot::bytes).sum());
  }

  /** Whether Delta may use row counts and bounds in the log to open few files for a node, or none. */
  private static boolean mayNeedLogAlone(LogicalPlan node) {
    if (node instanceof LocalLimit limit) {
      return ScanChain.of(limit.child()).isPresent();
    }
    return node instanceof Aggregate aggregate
        && aggregate.groupingExpressions().isEmpty()
        && ScanChain.of(aggregate.child())
            .filter(chain -> chain.steps().stream().noneMatch(Filter.class::isInstance))
            .isPresent()
        && Exprs.findAll(aggregate.expressions(), AggregateExpression.class).stream()
            .map(AggregateExpression::aggregateFunction)
            .allMatch(call -> call instanceof Count || call instanceof Min || call instanceof Max);
  }
}
