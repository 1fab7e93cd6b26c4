package dev.turnout.rules.sort;

import dev.turnout.catalyst.Nodes;
import dev.turnout.rules.driver.RunOnDriver;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/** Passes on a superset of the first rows of each group. See {@link SiftGroups}. */
public final class SiftGroupsExec extends Nodes.Physical implements RunOnDriver.InTask {
  private static final long serialVersionUID = 1L;

  private final Seq<Expression> keys;
  private final Seq<SortOrder> order;
  private final int limit;
  private final boolean keepsTies;
  private final SparkPlan child;

  public SiftGroupsExec(
      Seq<Expression> keys, Seq<SortOrder> order, int limit, boolean keepsTies, SparkPlan child) {
    super(keys, order, limit, keepsTies, child);
    this.keys = keys;
    this.order = order;
    this.limit = limit;
    this.keepsTies = keepsTies;
    this.child = child;
  }

  @Override
  public Partitioning outputPartitioning() {
    return child.outputPartitioning();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    Seq<Attribute> columns = child.output();
    return child
        .execute()
        .toJavaRDD()
        .<InternalRow>mapPartitions(
            rows ->
                new TopNPerGroup(
                    rows,
                    UnsafeProjection.create(keys, columns),
                    new FirstOfGroups(
                        columns.size(), RowOrdering.create(order, columns), limit, keepsTies)),
            true)
        .rdd();
  }
}
