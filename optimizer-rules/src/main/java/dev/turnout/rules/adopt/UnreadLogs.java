package dev.turnout.rules.adopt;

import dev.turnout.catalyst.Extensions;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.TableLog;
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
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils;

/**
 * The reason to keep scans that no rule has helped: before Delta lists a snapshot's files for the
 * first time, it reconstructs the snapshot's state in a job that Turnout's scan does not need.
 */
final class UnreadLogs {
  private UnreadLogs() {}

  static boolean favourTurnout(LogicalPlan plan, Planning planning) {
    List<TurnoutRelation> scans = Plans.all(plan, TurnoutRelation.class);
    List<DeltaSnapshot> tables =
        scans.stream().map(scan -> scan.request().layouts().table()).toList();
    List<TableLog> unread =
        tables.stream().map(DeltaSnapshot::log).filter(log -> !log.isReconstructed()).toList();
    return !unread.isEmpty()
        && unread.stream().allMatch(TableLog::fitsDriver)
        && planning.get(Settings.ENABLED)
        && planning.get(Settings.RANGES)
        && !plan.isStreaming()
        // Such an extension may speed up only Spark's own scan.
        && !Extensions.hasColumnarRules(planning.session())
        // The session may have turned off the vectorized reader for nested columns alone.
        && scans.stream()
            .allMatch(
                scan -> ParquetUtils.isBatchReadSupportedForSchema(planning.conf(), scan.schema()))
        && Plans.nodes(plan).stream().noneMatch(UnreadLogs::mayNeedLogAlone)
        && planning
            .costs()
            .reconstructionMatters(tables.stream().mapToLong(DeltaSnapshot::bytes).sum())
        && listWithoutJob(scans, unread);
  }

  /**
   * Lists the scans' files. A log that proves large or doubtful takes the job after all, and then
   * Delta's scan loses nothing and makes its own checks of the log.
   */
  private static boolean listWithoutJob(List<TurnoutRelation> scans, List<TableLog> unread) {
    scans.forEach(scan -> scan.route().candidate().selections());
    return unread.stream().noneMatch(TableLog::isReconstructed);
  }

  /**
   * Whether Delta may use row counts and bounds in the log to open few files for a node, or none.
   */
  private static boolean mayNeedLogAlone(LogicalPlan node) {
    if (node instanceof LocalLimit limit) {
      return ScanChain.of(limit.child()).isPresent();
    }
    return node instanceof Aggregate aggregate
        && aggregate.groupingExpressions().isEmpty()
        && ScanChain.of(aggregate.child())
            .filter(chain -> chain.steps().stream().noneMatch(Filter.class::isInstance))
            .isPresent()
        && Plans.calls(aggregate).stream()
            .map(AggregateExpression::aggregateFunction)
            .allMatch(call -> call instanceof Count || call instanceof Min || call instanceof Max);
  }
}
