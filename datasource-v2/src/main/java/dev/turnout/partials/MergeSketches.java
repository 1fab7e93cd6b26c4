package dev.turnout.partials;

import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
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
public final class MergeSketches<T> extends TypedImperativeAggregate<MergeSketches.Pile<T>>
    implements Nodes.CaseClass, Serializable {
  private static final long serialVersionUID = 1L;

  /**
   * The states of one group. Stored ones are merged in pairs of like size, as in a binary counter,
   * since a merge of digests takes the time of the larger.
   */
  public static final class Pile<T> {
    private final Deque<T> stored = new ArrayDeque<>();
    private long count;
    private @Nullable T ofValues;
  }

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
    return new Pile<>();
  }

  @Override
  public Pile<T> update(Pile<T> pile, InternalRow row) {
    if (stored.eval(row) instanceof byte[] bytes) {
      return push(pile, sketch.fromBytes(bytes));
    }
    Object one = value.eval(row);
    if (one != null) {
      pile.ofValues =
          sketch.add(
              pile.ofValues == null ? sketch.empty() : pile.ofValues,
              new GenericInternalRow(new Object[] {one}));
    }
    return pile;
  }

  private Pile<T> push(Pile<T> pile, T state) {
    T merged = state;
    for (long carry = pile.count++; (carry & 1) == 1; carry >>= 1) {
      merged = sketch.merge(pile.stored.pop(), merged);
    }
    pile.stored.push(merged);
    return pile;
  }

  /** Merges all of a pile's states, and leaves it with just the result. */
  private T flatten(Pile<T> pile) {
    T all =
        Stream.concat(Stream.ofNullable(pile.ofValues), pile.stored.stream())
            .reduce(sketch::merge)
            .orElseGet(sketch::empty);
    pile.ofValues = null;
    pile.stored.clear();
    pile.stored.push(all);
    pile.count = 1;
    return all;
  }

  @Override
  public Pile<T> merge(Pile<T> pile, Pile<T> other) {
    return push(pile, flatten(other));
  }

  @Override
  public @Nullable Object eval(Pile<T> pile) {
    return sketch.result(flatten(pile));
  }

  @Override
  public byte[] serialize(Pile<T> pile) {
    return sketch.toBytes(flatten(pile));
  }

  @Override
  public Pile<T> deserialize(byte[] bytes) {
    return push(new Pile<>(), sketch.fromBytes(bytes));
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
