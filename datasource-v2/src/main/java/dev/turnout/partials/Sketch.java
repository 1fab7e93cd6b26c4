package dev.turnout.partials;

import com.google.common.base.Preconditions;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.ApproximatePercentile;
import org.apache.spark.sql.catalyst.expressions.aggregate.HllSketchAgg;
import org.apache.spark.sql.catalyst.expressions.aggregate.HllUnionAgg;
import org.apache.spark.sql.catalyst.expressions.aggregate.HyperLogLogPlusPlus;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.jspecify.annotations.Nullable;

/**
 * The mergeable state of one of Spark's approximate aggregates. Spark's own code updates, merges
 * and evaluates it.
 *
 * @param <T> the state, which a call may change or replace
 */
public interface Sketch<T> extends Serializable {
  /** The finest {@code approx_count_distinct}, whose state has 52 KB. */
  double MIN_RELATIVE_SD = 0.005;

  /**
   * Returns the sketch of a function, or empty if Turnout knows none or its state would be too
   * large.
   */
  static Optional<Sketch<?>> of(AggregateFunction function) {
    List<Expression> arguments = Scalas.list(function.children());
    if (arguments.isEmpty() || !arguments.stream().skip(1).allMatch(Expression::foldable)) {
      return Optional.empty();
    }
    arguments.set(0, new BoundReference(0, arguments.get(0).dataType(), true));
    Expression bound = function.withNewChildren(Scalas.seq(arguments));
    if (bound instanceof HyperLogLogPlusPlus distinct) {
      return Optional.<Sketch<?>>of(new Registers(distinct))
          .filter(own -> distinct.relativeSD() >= MIN_RELATIVE_SD);
    }
    if (bound instanceof HllSketchAgg hll) {
      Object bits = hll.right().eval(InternalRow.empty());
      return bits instanceof Integer log && log >= 4 && log <= 16
          ? Optional.of(new Serialized<>(hll, "hll " + log, 1L << log))
          : Optional.empty();
    }
    if (bound instanceof HllUnionAgg union) {
      return Optional.of(
          new Serialized<>(union, "hll union " + union.right().eval(InternalRow.empty()), 1 << 16));
    }
    // A digest does not depend on the percentages that are asked of it.
    return bound instanceof ApproximatePercentile digest
            && digest.accuracyExpression().eval(InternalRow.empty()) instanceof Number accuracy
            && accuracy.longValue() <= 100_000
        ? Optional.of(new Serialized<>(digest, "percentile " + accuracy, 1 << 20))
        : Optional.empty();
  }

  /** Returns the query's own function, over the first column of a row. */
  AggregateFunction function();

  /** Returns a name that is equal for sketches whose states can be merged. */
  String name();

  /** Returns about the most memory that a state takes. */
  long maxBytes();

  /** Returns the bytes that even a state of one value takes, however well they are compressed. */
  default long minBytes() {
    return 0;
  }

  T empty();

  /** Adds the value in the first column of a row. */
  T add(T state, InternalRow value);

  T merge(T state, T other);

  byte[] toBytes(T state);

  T fromBytes(byte[] bytes);

  @Nullable Object result(T state);

  /** A sketch that Spark itself turns into bytes. */
  record Serialized<T>(TypedImperativeAggregate<T> function, String name, long maxBytes)
      implements Sketch<T> {
    @Override
    public T empty() {
      return function.createAggregationBuffer();
    }

    @Override
    public T add(T state, InternalRow value) {
      return function.update(state, value);
    }

    @Override
    public T merge(T state, T other) {
      return function.merge(state, other);
    }

    @Override
    public byte[] toBytes(T state) {
      return function.serialize(state);
    }

    @Override
    public T fromBytes(byte[] bytes) {
      return function.deserialize(bytes);
    }

    @Override
    public @Nullable Object result(T state) {
      return function.eval(state);
    }
  }

  /** The state of {@code approx_count_distinct}, which is a row of words. */
  record Registers(HyperLogLogPlusPlus function) implements Sketch<UnsafeRow> {
    private int words() {
      return function.hllppHelper().numWords();
    }

    @Override
    public String name() {
      return "hll++ " + words();
    }

    @Override
    public long maxBytes() {
      return UnsafeRow.calculateBitSetWidthInBytes(words()) + 8L * words();
    }

    @Override
    public long minBytes() {
      return maxBytes();
    }

    @Override
    public UnsafeRow empty() {
      return fromBytes(new byte[(int) maxBytes()]);
    }

    @Override
    public UnsafeRow add(UnsafeRow state, InternalRow value) {
      function.update(state, value);
      return state;
    }

    @Override
    public UnsafeRow merge(UnsafeRow state, UnsafeRow other) {
      function.merge(state, other);
      return state;
    }

    @Override
    public byte[] toBytes(UnsafeRow state) {
      return state.getBytes();
    }

    @Override
    public UnsafeRow fromBytes(byte[] bytes) {
      Preconditions.checkArgument(
          bytes.length == maxBytes(), "A sketch has %s bytes", bytes.length);
      UnsafeRow state = new UnsafeRow(words());
      state.pointTo(bytes, bytes.length);
      return state;
    }

    @Override
    public Object result(UnsafeRow state) {
      return function.eval(state);
    }
  }
}
