package dev.turnout.rules.sort;

import dev.turnout.catalyst.Nodes;
import dev.turnout.rules.driver.RunOnDriver;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/** Completes a sort whose child has ordered the rows more coarsely. See {@link SortByPrefix}. */
public final class SortTiesExec extends Nodes.Physical implements RunOnDriver.InTask {
  private static final long serialVersionUID = 1L;

  private final Seq<SortOrder> order;
  private final SparkPlan child;

  public SortTiesExec(Seq<SortOrder> order, SparkPlan child) {
    super(order, child);
    this.order = order;
    this.child = child;
  }

  @Override
  public Partitioning outputPartitioning() {
    return child.outputPartitioning();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return order;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    SortExec whole = new SortExec(order, false, child, 0);
    Seq<SortOrder> coarse = child.outputOrdering();
    return child
        .execute()
        .toJavaRDD()
        .<InternalRow>mapPartitions(rows -> new SortedTies(rows, coarse, whole), true)
        .rdd();
  }
}
