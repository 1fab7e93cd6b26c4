package dev.turnout.rules.delimiter;

import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.rules.keys.Await;
import dev.turnout.rules.keys.Spool;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Plans;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationRef;
import org.apache.spark.sql.catalyst.plans.logical.CollectMetrics;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Window;

/**
 * Decides whether an outer side that may be large is likely enough to be small that it should be
 * {@link Spool spooled}. A wrong guess costs storing its rows once.
 */
final class SpoolGate {
  private SpoolGate() {}

  static boolean pays(Direction direction, CostModel costs) {
    LogicalPlan outer = direction.outer();
    LogicalPlan inner = direction.inner();
    // Many outer rows would pass a broadcast side without being stored, even by a shuffle.
    boolean isInnerBroadcast =
        inner.stats().sizeInBytes().toDouble() <= inner.conf().autoBroadcastJoinThreshold()
            || PlanSize.isBroadcast(direction.join(), !direction.prunesRight());
    if ((costs.gated() && isInnerBroadcast) || outer.exists(SpoolGate::mustStay)) {
      return false;
    }
    double innerBytes = PlanSize.bytesRead(inner);
    // A HAVING may keep most groups, and a far smaller inner side cannot repay storing them.
    boolean isInnerSlight = costs.gated() && costs.outerPays(innerBytes, knownBytes(outer), false);
    return choosesFewGroups(outer, !isInnerSlight)
        || (PlanSize.isUnknown(outer) && costs.outerPays(knownBytes(outer), innerBytes, true));
  }

  /** Whether Spark looks for a node in the query's own plan, to share it or to report from it. */
  private static boolean mustStay(LogicalPlan node) {
    return node instanceof CollectMetrics || node instanceof CTERelationRef;
  }

  /** Whether a plan ends in a short LIMIT, a HAVING, or a filter on one ranking of all its rows. */
  private static boolean choosesFewGroups(LogicalPlan plan, boolean trustsHaving) {
    if (plan instanceof GlobalLimit) {
      return PlanSize.maxRows(plan) <= Settings.DELIMITER_MAX_EXACT_KEYS.in(plan.conf());
    }
    if (plan instanceof Filter filter
        && !DelimiterGate.dropsOnlyNulls(filter)
        && ((trustsHaving && filter.child() instanceof Aggregate)
            || (filter.child() instanceof Window window && window.partitionSpec().isEmpty()))) {
      return true;
    }
    return (plan instanceof Project || plan instanceof Filter)
        && choosesFewGroups(plan.children().head(), trustsHaving);
  }

  /**
   * Returns what a plan reads beside its sources of unknown size, and the scans that they prune.
   */
  private static double knownBytes(LogicalPlan plan) {
    if (plan instanceof Await) {
      return 0;
    }
    if (plan.children().isEmpty()) {
      return PlanSize.isUnknown(plan) ? 0 : PlanSize.bytesRead(plan);
    }
    return Plans.children(plan).stream().mapToDouble(SpoolGate::knownBytes).sum();
  }
}
