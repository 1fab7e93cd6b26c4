package dev.turnout.rules.keys;

import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.BaseSubqueryExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SubqueryExec;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/** A subquery that takes no thread of Spark's pool. See {@link RunNestedInPlace}. */
public final class InPlaceExec extends BaseSubqueryExec implements Nodes.CaseClass {
  private static final long serialVersionUID = 1L;

  private final SparkPlan child;

  public InPlaceExec(SparkPlan child) {
    this.child = child;
  }

  @Override
  public InternalRow[] executeCollect() {
    return child.executeCollect();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return child.execute();
  }

  @Override
  public String name() {
    return "capture";
  }

  @Override
  public SparkPlan child() {
    return child;
  }

  @Override
  public Seq<SparkPlan> children() {
    return Scalas.seqOf(child);
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return new InPlaceExec(children.head());
  }

  /**
   * Canonicalizes as Spark's own subquery, so that Spark still finds an exchange that holds this
   * node equal to one that holds its own.
   */
  @Override
  public SparkPlan doCanonicalize() {
    return SubqueryExec.createForScalarSubquery(name(), child).canonicalized();
  }

  @Override
  public List<Object> parts() {
    return List.of(child);
  }
}
