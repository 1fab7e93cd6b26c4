package dev.turnout.rules.keys;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Nodes;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.List;
import java.util.UUID;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/** The root of a scalar subquery that runs its child to fill a {@link Captured}. */
public final class Capture extends Nodes.Logical {
  /**
   * Refers to the {@link Captured} on the driver. Tasks may carry a plan along, but never use this
   * reference.
   */
  record Handle(UUID id, DriverOnly<Captured<?>> captured) implements Serializable {
    @Override
    public String toString() {
      return captured.toString();
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Handle handle && id.equals(handle.id);
    }

    @Override
    public int hashCode() {
      return id.hashCode();
    }
  }

  final Handle handle;
  final Seq<Expression> keys;
  final Attribute result;
  final LogicalPlan child;

  public Capture(Handle handle, Seq<Expression> keys, Attribute result, LogicalPlan child) {
    super(handle, keys, result, child);
    this.handle = handle;
    this.keys = keys;
    this.result = result;
    this.child = child;
  }

  /** Returns the subquery that fills {@code captured} from the rows of {@code input}. */
  public static ScalarSubquery of(Captured<?> captured, List<Expression> keys, LogicalPlan input) {
    Attribute result =
        Exprs.attribute("captured", captured.resultType(), NamedExpression.newExprId());
    return Plans.subquery(
        new Capture(
            new Handle(UUID.randomUUID(), new DriverOnly<>(captured)),
            Scalas.seq(keys),
            result,
            input));
  }

  public Captured<?> captured() {
    return handle.captured().get();
  }

  /** Returns the physical form of this node. */
  public SparkPlan plan(SparkPlan plannedChild) {
    return new CaptureExec(handle, keys, result, plannedChild);
  }

  @Override
  public Seq<Attribute> output() {
    return Scalas.seqOf(result);
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }

  /** References all the child's columns, since held rows need every one. */
  @Override
  public AttributeSet references() {
    return child.outputSet();
  }
}
