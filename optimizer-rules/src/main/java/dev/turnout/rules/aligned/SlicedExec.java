package dev.turnout.rules.aligned;

import dev.turnout.catalyst.Nodes;
import dev.turnout.rules.driver.RunOnDriver;
import dev.turnout.scan.Slicing;
import dev.turnout.support.Scalas;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.AttributeSet$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition$;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/** Passes rows on untouched, and tells Spark how they are divided among tasks and sorted. */
public final class SlicedExec extends Nodes.Physical implements CodegenSupport, RunOnDriver.InTask {
  private static final long serialVersionUID = 1L;

  private final Seq<Expression> keys;
  private final Slicing slicing;
  private final SparkPlan child;
  private transient @Nullable CodegenSupport parent;

  public SlicedExec(Seq<Expression> keys, Slicing slicing, SparkPlan child) {
    super(keys, slicing, child);
    this.keys = keys;
    this.slicing = slicing;
    this.child = child;
  }

  @Override
  public Partitioning outputPartitioning() {
    return keys.isEmpty() ? SinglePartition$.MODULE$ : new SlicePartitioning(keys.head(), slicing);
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return Scalas.seq(
        Scalas.list(keys).stream()
            .skip(1)
            .map(key -> new SortOrder(key, Ascending$.MODULE$, NullsFirst$.MODULE$, Scalas.seqOf()))
            .toList());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return child.execute();
  }

  @Override
  public Seq<RDD<InternalRow>> inputRDDs() {
    return ((CodegenSupport) child).inputRDDs();
  }

  @Override
  public String doProduce(CodegenContext context) {
    return ((CodegenSupport) child).produce(context, this);
  }

  @Override
  public String doConsume(CodegenContext context, Seq<ExprCode> input, ExprCode row) {
    return consume(context, input, null);
  }

  @Override
  public AttributeSet usedInputs() {
    return AttributeSet$.MODULE$.empty();
  }

  @Override
  public @Nullable CodegenSupport parent() {
    return parent;
  }

  @Override
  public void parent_$eq(CodegenSupport consumer) {
    parent = consumer;
  }
}
