package dev.turnout.partials;

import com.google.common.base.Preconditions;
import java.math.BigDecimal;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.TypeUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.LongType;
import org.jspecify.annotations.Nullable;

/** Computes a {@link Partial} of one group, from rows that have its {@link Partial#operands}. */
public interface Accumulator {
  /** Adds a row, or throws if the partial cannot stand for the rows. */
  void add(InternalRow row);

  /** Returns the value to store. A sum of no values is 0. */
  @Nullable Object result();

  /**
   * Returns a maker of a partial's accumulators, for rows that have its operands from a column on.
   */
  static Supplier<Accumulator> of(Partial partial, int column) {
    DataType type = partial.type();
    List<Expression> operands = partial.operands();
    int last = operands.size() - 1;
    BoundReference first = new BoundReference(column, operands.get(0).dataType(), true);
    return switch (partial.kind()) {
      case COUNT -> () -> new Counter(column);
      case SUM ->
          type instanceof DecimalType decimal
              ? () -> new DecimalSum(first, decimal)
              : type instanceof LongType ? () -> new LongSum(column) : () -> new DoubleSum(column);
      case SKETCH -> () -> new Sketching<>(Objects.requireNonNull(partial.sketch()), first);
      case MIN, MAX, MIN_BY, MAX_BY -> {
        BoundReference ordering =
            new BoundReference(column + last, operands.get(last).dataType(), true);
        Comparator<Object> rising = TypeUtils.getInterpretedOrdering(ordering.dataType());
        boolean greatest =
            partial.kind() == Partial.Kind.MAX || partial.kind() == Partial.Kind.MAX_BY;
        Comparator<Object> order = greatest ? rising : Collections.reverseOrder(rising);
        yield () -> new Extreme(last == 0 ? null : first, ordering, order);
      }
    };
  }

  /** Counts the rows in which a test is true. */
  final class Counter implements Accumulator {
    private final int column;
    private long count;

    Counter(int column) {
      this.column = column;
    }

    @Override
    public void add(InternalRow row) {
      count += !row.isNullAt(column) && row.getBoolean(column) ? 1 : 0;
    }

    @Override
    public Object result() {
      return count;
    }
  }

  /**
   * Sums whole numbers that are far from overflowing in any order. Larger ones are left to the
   * query, where an overflow is an error, a NULL or a wrapped sum as its settings say.
   */
  final class LongSum implements Accumulator {
    private static final long MAX_MAGNITUDE = 1L << 56;

    private final int column;
    private long sum;
    private long magnitude;

    LongSum(int column) {
      this.column = column;
    }

    @Override
    public void add(InternalRow row) {
      long value = row.isNullAt(column) ? 0 : row.getLong(column);
      magnitude = Math.addExact(magnitude, Math.absExact(value));
      Preconditions.checkState(magnitude <= MAX_MAGNITUDE, "The sum may overflow");
      sum += value;
    }

    @Override
    public Object result() {
      return sum;
    }
  }

  /** Sums decimals whose magnitudes together leave two digits of the sum's type unused. */
  final class DecimalSum implements Accumulator {
    private final BoundReference input;
    private final DecimalType type;
    private BigDecimal positive = BigDecimal.ZERO;
    private BigDecimal negative = BigDecimal.ZERO;

    DecimalSum(BoundReference input, DecimalType type) {
      this.input = input;
      this.type = type;
    }

    @Override
    public void add(InternalRow row) {
      if (input.eval(row) instanceof Decimal decimal) {
        BigDecimal value = decimal.toJavaBigDecimal();
        if (value.signum() < 0) {
          negative = negative.add(value);
        } else {
          positive = positive.add(value);
        }
      }
    }

    @Override
    public Object result() {
      int digits = positive.subtract(negative).setScale(type.scale()).precision();
      Preconditions.checkState(digits <= type.precision() - 2, "The sum may overflow");
      return Decimal.apply(positive.add(negative), type.precision(), type.scale());
    }
  }

  /** Sums floats in the order of the rows. */
  final class DoubleSum implements Accumulator {
    private final int column;
    private double sum;

    DoubleSum(int column) {
      this.column = column;
    }

    @Override
    public void add(InternalRow row) {
      sum += row.isNullAt(column) ? 0 : row.getDouble(column);
    }

    @Override
    public Object result() {
      return sum;
    }
  }

  /**
   * Keeps the ordering that comes last in an order, or the value beside it. Ties go as in Spark.
   */
  final class Extreme implements Accumulator {
    private final @Nullable BoundReference value;
    private final BoundReference ordering;
    private final Comparator<Object> order;
    private @Nullable Object best;
    private @Nullable Object beside;

    Extreme(@Nullable BoundReference value, BoundReference ordering, Comparator<Object> order) {
      this.value = value;
      this.ordering = ordering;
      this.order = order;
    }

    @Override
    public void add(InternalRow row) {
      Object next = ordering.eval(row);
      if (next != null && (best == null || order.compare(next, best) > (value == null ? 0 : -1))) {
        best = InternalRow.copyValue(next);
        beside = value == null ? best : InternalRow.copyValue(value.eval(row));
      }
    }

    @Override
    public @Nullable Object result() {
      return beside;
    }
  }

  /** Fills a sketch, and stores none for a group that has no value. */
  final class Sketching<T> implements Accumulator {
    private final Sketch<T> sketch;
    private final BoundReference input;
    private final GenericInternalRow value = new GenericInternalRow(1);
    private @Nullable T state;

    Sketching(Sketch<T> sketch, BoundReference input) {
      this.sketch = sketch;
      this.input = input;
    }

    @Override
    public void add(InternalRow row) {
      value.update(0, input.eval(row));
      if (!value.isNullAt(0)) {
        state = sketch.add(state == null ? sketch.empty() : state, value);
      }
    }

    @Override
    public byte @Nullable [] result() {
      return state == null ? null : sketch.toBytes(state);
    }
  }
}
