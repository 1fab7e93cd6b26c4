package dev.turnout.catalyst;

import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SparkPlan;
import scala.Product;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * Bases that do for a Java class what Scala's compiler does for a case class, as Catalyst expects
 * of every tree node. A subclass passes on the arguments of its one public constructor, in order.
 */
public final class Nodes {
  private Nodes() {}

  /**
   * A node that is described by its constructor's arguments. The arguments of the node's own kind
   * (plan or expression) are its children.
   */
  public interface CaseClass extends Product {
    List<Object> parts();

    @Override
    default int productArity() {
      return parts().size();
    }

    @Override
    default Object productElement(int position) {
      return parts().get(position);
    }

    @Override
    default boolean canEqual(Object other) {
      return other instanceof CaseClass node && getClass() == node.getClass();
    }
  }

  private static <T> Seq<T> childrenIn(List<Object> parts, Class<T> kind) {
    return Scalas.seq(parts.stream().filter(kind::isInstance).map(kind::cast).toList());
  }

  private static Object[] replacing(List<Object> parts, Class<?> kind, IndexedSeq<?> children) {
    scala.collection.Iterator<?> next = children.iterator();
    return parts.stream().map(part -> kind.isInstance(part) ? next.next() : part).toArray();
  }

  /** A logical plan node. By default it outputs the columns of its last child. */
  public abstract static class Logical extends LogicalPlan implements CaseClass {

    private final List<Object> parts;

    protected Logical(Object... parts) {
      this.parts = List.of(parts);
    }

    @Override
    public List<Object> parts() {
      return parts;
    }

    @Override
    public Seq<LogicalPlan> children() {
      return childrenIn(parts, LogicalPlan.class);
    }

    @Override
    public LogicalPlan withNewChildrenInternal(IndexedSeq<LogicalPlan> children) {
      return makeCopy(replacing(parts, LogicalPlan.class, children));
    }

    @Override
    public Seq<Attribute> output() {
      return children().last().output();
    }

    @Override
    public boolean equals(Object other) {
      return canEqual(other) && parts.equals(((CaseClass) other).parts());
    }

    @Override
    public int hashCode() {
      return parts.hashCode();
    }
  }

  /** A statement, which Spark runs as soon as it is analysed. */
  public abstract static class Command extends Logical
      implements org.apache.spark.sql.catalyst.plans.logical.Command {
    protected Command(Object... parts) {
      super(parts);
    }

    @Override
    public Seq<scala.Enumeration.Value> nodePatterns() {
      return Scalas.seqOf(TreePattern.COMMAND());
    }

    /** Scala's initialiser for the field behind {@link #nodePatterns}, which only Scala calls. */
    @Override
    public void org$apache$spark$sql$catalyst$plans$logical$Command$_setter_$nodePatterns_$eq(
        Seq<scala.Enumeration.Value> patterns) {}

    @Override
    public Statistics stats() {
      return org.apache.spark.sql.catalyst.plans.logical.Command.super.stats();
    }
  }

  /** A physical plan node. By default it outputs the columns of its last child. */
  public abstract static class Physical extends SparkPlan implements CaseClass {
    private static final long serialVersionUID = 1L;
    private final List<Object> parts;

    protected Physical(Object... parts) {
      this.parts = List.of(parts);
    }

    @Override
    public List<Object> parts() {
      return parts;
    }

    @Override
    public Seq<SparkPlan> children() {
      return childrenIn(parts, SparkPlan.class);
    }

    @Override
    public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
      return makeCopy(replacing(parts, SparkPlan.class, children));
    }

    @Override
    public Seq<Attribute> output() {
      return children().last().output();
    }

    @Override
    public boolean equals(Object other) {
      return canEqual(other) && parts.equals(((CaseClass) other).parts());
    }

    @Override
    public int hashCode() {
      return parts.hashCode();
    }
  }

  /** An expression that is interpreted, and never NULL. */
  public abstract static class Scalar extends Expression
      implements CaseClass, CodegenFallback, Serializable {
    private static final long serialVersionUID = 1L;
    private final List<Object> parts;

    protected Scalar(Object... parts) {
      this.parts = List.of(parts);
    }

    @Override
    public List<Object> parts() {
      return parts;
    }

    @Override
    public Seq<Expression> children() {
      return childrenIn(parts, Expression.class);
    }

    @Override
    public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
      return makeCopy(replacing(parts, Expression.class, children));
    }

    @Override
    public boolean nullable() {
      return false;
    }

    @Override
    public ExprCode doGenCode(CodegenContext context, ExprCode result) {
      return CodegenFallback.super.doGenCode(context, result);
    }

    @Override
    public boolean equals(Object other) {
      return canEqual(other) && parts.equals(((CaseClass) other).parts());
    }

    @Override
    public int hashCode() {
      return parts.hashCode();
    }
  }
}
