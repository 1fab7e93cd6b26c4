package dev.turnout.rules.driver;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.config.Settings;
import dev.turnout.partials.MergeSketches;
import dev.turnout.scan.exec.OwnScan;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.CollectTailExec;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.LimitExec;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.UnionExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;

/**
 * Marks each subtree of a plan whose rows go to the driver, and which may be small enough to run
 * there.
 *
 * <pre>{@code
 * Project                       OnDriver
 *   BatchScan (k = 5)     ==>     Project
 *                                   BatchScan (k = 5)
 * }</pre>
 *
 * Sound because the same operators compute the same partitions. Only Spark's and Turnout's own
 * operators and expressions qualify, since users' code may need an executor.
 */
public final class RunOnDriver extends Rule<SparkPlan> {
  private static final List<Class<?>> OPERATORS =
      List.of(
          ColumnarToRowExec.class,
          ProjectExec.class,
          FilterExec.class,
          SortExec.class,
          CoalesceExec.class,
          UnionExec.class,
          ExpandExec.class,
          LimitExec.class,
          TakeOrderedAndProjectExec.class,
          BaseAggregateExec.class,
          WindowExec.class,
          WindowGroupLimitExec.class,
          SortMergeJoinExec.class,
          LocalTableScanExec.class,
          BatchScanExec.class,
          InTask.class);

  /** An operator of Turnout's that needs nothing but its children's rows in the same task. */
  public interface InTask {}

  /** An operator of Turnout's that collects its child's rows on the driver. */
  public interface Collects {}

  @Override
  public SparkPlan apply(SparkPlan plan) {
    if (!Settings.ENABLED.in(plan.conf()) || Settings.DRIVER_MAX_BYTES.in(plan.conf()) == 0) {
      return plan;
    }
    return marked(
        plan.transformUp(
            Scalas.total(
                node ->
                    node instanceof Collects || node instanceof BroadcastExchangeExec
                        ? node.mapChildren(RunOnDriver::marked)
                        : node)));
  }

  private static SparkPlan marked(SparkPlan plan) {
    return !plan.supportsColumnar()
            && !plan.exists(node -> !suits(node))
            && !scansIn(plan).isEmpty()
        ? new OnDriverExec(plan)
        : plan;
  }

  private static boolean suits(SparkPlan node) {
    return OPERATORS.stream().anyMatch(kind -> kind.isInstance(node))
        && !(node instanceof CollectTailExec)
        && (!(node instanceof BatchScanExec exec)
            || (exec.scan() instanceof OwnScan scan && scan.mayFitDriver()))
        && node.expressions()
            .forall(
                tree ->
                    tree.deterministic()
                        && !tree.exists(
                            part ->
                                !ExprTraits.isSparksOwn(part)
                                    && !(part instanceof PlanExpression)
                                    && !(part instanceof MergeSketches)));
  }

  static List<OwnScan> scansIn(SparkPlan plan) {
    return Scalas.<SparkPlan>list(plan.collectLeaves()).stream()
        .flatMap(
            leaf ->
                leaf instanceof BatchScanExec exec && exec.scan() instanceof OwnScan scan
                    ? Stream.of(scan)
                    : Stream.empty())
        .toList();
  }
}
