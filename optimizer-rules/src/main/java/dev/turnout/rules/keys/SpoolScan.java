package dev.turnout.rules.keys;

import dev.turnout.catalyst.Nodes;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.SparkPlan;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.math.BigInt;

/** Gives the rows of a {@link Spool}, in the place of the plan that filled it. */
public final class SpoolScan extends Nodes.Logical {
  final Capture.Handle handle;
  final Expression capture;
  final Seq<Attribute> columns;
  final Statistics estimate;

  /** {@code capture} is the subquery that fills the spool, which Spark thus runs first. */
  public SpoolScan(
      Capture.Handle handle, Expression capture, Seq<Attribute> columns, Statistics estimate) {
    super(handle, capture, columns, estimate);
    this.handle = handle;
    this.capture = capture;
    this.columns = columns;
    this.estimate = estimate;
  }

  /** Returns the stand-in for the plan that {@code capture} runs. */
  public static SpoolScan of(ScalarSubquery capture) {
    Capture root = (Capture) capture.plan();
    return new SpoolScan(root.handle, capture, root.child.output(), root.child.stats());
  }

  /** Returns the physical form of this node. */
  public SparkPlan plan() {
    return new SpoolScanExec(handle, capture, columns);
  }

  /** Returns this node with the real size of its rows, if the driver holds them by now. */
  SpoolScan measured() {
    return ((Spool) handle.captured().get())
        .held()
        .map(held -> new SpoolScan(handle, capture, columns, sizeOf(held.rows())))
        .orElse(this);
  }

  private Statistics sizeOf(List<InternalRow> rows) {
    long bytes = rows.stream().mapToLong(row -> ((UnsafeRow) row).getSizeInBytes()).sum();
    return new Statistics(
        BigInt.apply(bytes),
        Option.apply(BigInt.apply(rows.size())),
        estimate.attributeStats(),
        /* isRuntime= */ true);
  }

  @Override
  public Seq<Attribute> output() {
    return columns;
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }

  @Override
  public Statistics stats() {
    return estimate;
  }
}
