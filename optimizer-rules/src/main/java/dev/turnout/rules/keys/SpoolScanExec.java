package dev.turnout.rules.keys;

import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import scala.Tuple2;
import scala.collection.immutable.Seq;

/** Runs a {@link SpoolScan}. */
public final class SpoolScanExec extends Nodes.Physical {
  private static final long serialVersionUID = 1L;

  private final Capture.Handle handle;
  private final Seq<Attribute> columns;

  public SpoolScanExec(Capture.Handle handle, Expression capture, Seq<Attribute> columns) {
    super(handle, capture, columns);
    this.handle = handle;
    this.columns = columns;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return spool().value().orElseThrow().rows();
  }

  /** Gives a broadcast the held rows with no job. */
  @Override
  public Tuple2<Object, scala.collection.Iterator<InternalRow>> executeCollectIterator() {
    return spool()
        .held()
        .map(HeldRows.Contents::rows)
        .map(
            rows ->
                new Tuple2<>((Object) (long) rows.size(), Scalas.<InternalRow>seq(rows).iterator()))
        .orElseGet(super::executeCollectIterator);
  }

  private Spool spool() {
    return (Spool) handle.captured().get();
  }

  @Override
  public Seq<Attribute> output() {
    return columns;
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }
}
