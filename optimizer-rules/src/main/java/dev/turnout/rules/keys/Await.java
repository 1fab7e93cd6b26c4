package dev.turnout.rules.keys;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Nodes;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;

/**
 * Keeps adaptive execution from starting the stage above a plan until a {@link Capture} has run.
 * Adaptive execution plans again only when a stage ends, so the first child is a stage that waits
 * for the capture. That stage has no partitions, and so takes no job. See {@link PlanByHeldRows}.
 */
public final class Await extends Nodes.Logical {
  final Capture.Handle handle;

  public Await(Capture.Handle handle, LogicalPlan stage, LogicalPlan child) {
    super(handle, stage, child);
    this.handle = handle;
  }

  public static Await of(ScalarSubquery capture, LogicalPlan child) {
    LogicalPlan waits = new Filter(new IsNotNull(capture), Exprs.relation(List.of()));
    return new Await(((Capture) capture.plan()).handle, new Repartition(1, true, waits), child);
  }

  @Override
  public AttributeSet references() {
    return outputSet();
  }

  @Override
  public Statistics stats() {
    return children().last().stats();
  }
}
