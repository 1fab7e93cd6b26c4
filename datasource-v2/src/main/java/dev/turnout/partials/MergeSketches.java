package dev.turnout.partials;

import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * An approximate aggregate over rows of which each brings either one value or a stored sketch of
 * many.
 */
public final class MergeSketches<T> extends TypedImperativeAggregate<Pile<T>>
    implements Nodes.CaseClass, Serializable {
  private static final long serialVersionUID = 1L;

  private final Sketch<T> sketch;
  private final Expression value;
  private final Expression stored;
  private final int bufferOffset;
  private final int inputOffset;

  /** {@code value} counts in the rows in which {@code stored} is NULL. */
  public MergeSketches(
      Sketch<T> sketch, Expression value, Expression stored, int bufferOffset, int inputOffset) {
    this.sketch = sketch;
    this.value = value;
    this.stored = stored;
    this.bufferOffset = bufferOffset;
    this.inputOffset = inputOffset;
  }

  @Override
  public Pile<T> createAggregationBuffer() {
    return new Pile<>(sketch);
  }

  @Override
  public Pile<T> update(Pile<T> pile, InternalRow row) {
    if (stored.eval(row) instanceof byte[] bytes) {
      return pile.push(sketch.fromBytes(bytes));
    }
    Object one = value.eval(row);
    return one == null ? pile : pile.add(one);
  }

  @Override
  public Pile<T> merge(Pile<T> pile, Pile<T> other) {
    return pile.push(other.flatten());
  }

  @Override
  public @Nullable Object eval(Pile<T> pile) {
    return sketch.result(pile.flatten());
  }

  @Override
  public byte[] serialize(Pile<T> pile) {
    return sketch.toBytes(pile.flatten());
  }

  @Override
  public Pile<T> deserialize(byte[] bytes) {
    return createAggregationBuffer().push(sketch.fromBytes(bytes));
  }

  @Override
  public DataType dataType() {
    return sketch.function().dataType();
  }

  @Override
  public boolean nullable() {
    return sketch.function().nullable();
  }

  @Override
  public Option<Literal> defaultResult() {
    return sketch.function().defaultResult();
  }

  @Override
  public String prettyName() {
    return "merged_" + sketch.function().prettyName();
  }

  @Override
  public int mutableAggBufferOffset() {
    return bufferOffset;
  }

  @Override
  public int inputAggBufferOffset() {
    return inputOffset;
  }

  @Override
  public ImperativeAggregate withNewMutableAggBufferOffset(int offset) {
    return new MergeSketches<>(sketch, value, stored, offset, inputOffset);
  }

  @Override
  public ImperativeAggregate withNewInputAggBufferOffset(int offset) {
    return new MergeSketches<>(sketch, value, stored, bufferOffset, offset);
  }

  @Override
  public Seq<Expression> children() {
    return Scalas.seqOf(value, stored);
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new MergeSketches<>(sketch, children.head(), children.last(), bufferOffset, inputOffset);
  }

  @Override
  public scala.collection.Iterator<Object> stringArgs() {
    return Scalas.<Object>seqOf(value, stored).iterator();
  }

  @Override
  public List<Object> parts() {
    return List.of(sketch, value, stored, bufferOffset, inputOffset);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof MergeSketches<?> that && parts().equals(that.parts());
  }

  @Override
  public int hashCode() {
    return parts().hashCode();
  }
}
