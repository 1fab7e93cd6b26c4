package dev.turnout.rules.delimiter;

import dev.turnout.cost.CostModel;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Decides whether keys that may skip no file still repay their cost, by dropping rows that would be
 * shuffled, grouped or broadcast. Each of those costs several times what reading a row does.
 */
final class RowFilterGate {
  private RowFilterGate() {}

  /**
   * Whether the keys of {@code outer} repay their cost as a row filter on {@code inner}, which lies
   * in the join's left side if {@code inLeft}, and otherwise in its right.
   */
  static boolean pays(LogicalPlan outer, Join join, boolean inLeft, TurnoutRelation inner) {
    double rows = PlanSize.maxRows(inner);
    CostModel costs = inner.request().costs();
    if (!Double.isFinite(rows) || costs.isFewRows(rows)) {
      return false;
    }
    if (PlanSize.isUnknown(outer)) {
      // Spark shuffles both sides for want of a size, though such a side is often tiny.
      return shuffles(join);
    }
    if (!costs.rowFilterPays(rowsRead(outer), rows, outer.exists(RowFilterGate::shuffles))) {
      return false;
    }
    if (PlanSize.isBroadcast(join, inLeft)) {
      // A side that is broadcast seldom repeats a key, so few keys leave few of its rows.
      return isFiltered(outer) || PlanSize.maxRows(outer) <= maxUsefulKeys(inner);
    }
    return isFiltered(outer)
        && (shuffles(join)
            || (inLeft ? join.left() : join.right())
                .exists(node -> shuffles(node) && node.exists(inner::equals)));
  }

  /**
   * Whether a small, filtered side may narrow a large shuffle in the other by way of a small table.
   */
  static boolean mayRelay(LogicalPlan outer, LogicalPlan inner, CostModel costs) {
    return rowsRead(outer) < costs.maxRelayRows()
        && isFiltered(outer)
        && !outer.exists(RowFilterGate::shuffles)
        && inner.exists(node -> shuffles(node) && rowsRead(node) >= costs.maxRelayRows());
  }

  /** Whether keys that would not repay their cost in this scan alone should still narrow it. */
  static boolean isRelay(LogicalPlan outer, TurnoutRelation scan) {
    double rows = PlanSize.maxRows(scan);
    return rows < scan.request().costs().maxRelayRows() && rows >= rowsRead(outer);
  }

  /** Whether the inner rows go straight from their scan to a broadcast of the outer side. */
  static boolean sparesNoShuffle(Direction direction) {
    return PlanSize.isBroadcast(direction.join(), direction.prunesRight())
        && !direction.inner().exists(RowFilterGate::shuffles);
  }

  static long maxUsefulKeys(TurnoutRelation inner) {
    return inner.request().costs().maxRowFilterKeys(PlanSize.maxRows(inner));
  }

  /** Whether some filter or run-time key in the plan may drop more than NULLs. */
  static boolean isFiltered(LogicalPlan plan) {
    return plan.exists(
        node ->
            node instanceof Filter filter
                ? !DelimiterGate.dropsOnlyNulls(filter)
                : node instanceof TurnoutRelation scan
                    && !scan.request().runtimeFilters().isEmpty());
  }

  private static double rowsRead(LogicalPlan plan) {
    return Plans.leaves(plan).stream().mapToDouble(PlanSize::maxRows).sum();
  }

  private static boolean shuffles(LogicalPlan node) {
    return node instanceof Join join
        ? !PlanSize.isBroadcast(join)
        : Operator.groups(node).isPresent();
  }
}
