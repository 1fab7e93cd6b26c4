package dev.turnout.rules.keys;

import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;

/**
 * Shows adaptive execution what a {@link Spool} turned out to hold, before it has shuffled either
 * side of the join. Spark then broadcasts few rows, and plans many as it would have.
 *
 * <pre>{@code
 * Join                              Join
 *   Await (SpoolScan)       ==>       SpoolScan (3 rows)
 *   Await (spans)                     spans
 * }</pre>
 *
 * Sound because only an estimate changes, and an {@link Await} passes every row on.
 */
public final class PlanByHeldRows extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return plan.transformUp(Scalas.total(PlanByHeldRows::settled));
  }

  private static LogicalPlan settled(LogicalPlan node) {
    if (node instanceof Await await && await.handle.captured().get().value().isPresent()) {
      return await.children().last();
    }
    return node instanceof SpoolScan scan ? scan.measured() : node;
  }
}
