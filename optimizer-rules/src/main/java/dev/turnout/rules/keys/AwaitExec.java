package dev.turnout.rules.keys;

import dev.turnout.catalyst.Nodes;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/** Runs an {@link Await}, by passing its second child's rows on. */
public final class AwaitExec extends Nodes.Physical {
  private static final long serialVersionUID = 1L;

  private final SparkPlan child;

  public AwaitExec(SparkPlan stage, SparkPlan child) {
    super(stage, child);
    this.child = child;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return child.execute();
  }

  @Override
  public Partitioning outputPartitioning() {
    return child.outputPartitioning();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return child.outputOrdering();
  }
}
