package dev.turnout.rules.keys;

import dev.turnout.catalyst.Nodes;
import dev.turnout.rules.driver.RunOnDriver;
import dev.turnout.support.Scalas;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.BindReferences;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.package$;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/** Runs a {@link Capture}. Spark takes a scalar subquery's rows on the driver. */
public final class CaptureExec extends Nodes.Physical implements RunOnDriver.Collects {
  private static final long serialVersionUID = 1L;

  private final Capture.Handle handle;
  private final Seq<Expression> keys;
  private final Attribute result;
  private final SparkPlan child;

  public CaptureExec(
      Capture.Handle handle, Seq<Expression> keys, Attribute result, SparkPlan child) {
    super(handle, keys, result, child);
    this.handle = handle;
    this.keys = keys;
    this.result = result;
    this.child = child;
  }

  @Override
  public InternalRow[] executeCollect() {
    List<Expression> bound =
        Scalas.list(
            BindReferences.bindReferences(keys, package$.MODULE$.AttributeSeq(child.output())));
    UnsafeProjection unsafe = UnsafeProjection.create(schema());
    return handle.captured().get().fill(child, bound).stream()
        .map(row -> unsafe.apply(row).copy())
        .toArray(InternalRow[]::new);
  }

  @Override
  public InternalRow[] executeTake(int count) {
    return Arrays.stream(executeCollect()).limit(count).toArray(InternalRow[]::new);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return new JavaSparkContext(sparkContext()).parallelize(List.of(executeCollect()), 1).rdd();
  }

  @Override
  public Seq<Attribute> output() {
    return Scalas.seqOf(result);
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }
}
