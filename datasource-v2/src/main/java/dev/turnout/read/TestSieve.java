package dev.turnout.read;

import com.google.common.math.IntMath;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/** Applies a {@link RowTest} in one task, and learns whether that pays. */
final class TestSieve implements Sieve {
  private final RowTest test;
  private final List<RowMatcher> ranges;
  private final StructType read;
  private @Nullable BasePredicate rest;
  private UnaryOperator<InternalRow> asFilterSees = UnaryOperator.identity();
  private boolean failed;
  private int splitsToPassOver;
  private int nextPause = 1;

  TestSieve(ReadPlan plan) {
    test = plan.test();
    read = plan.stored(test.columns());
    ranges =
        test.ranges().stream()
            .map(range -> new RowMatcher(range, plan.ordinalsOf(range.column())))
            .toList();
  }

  @Override
  public List<String> columns() {
    return test.columns();
  }

  @Override
  public int keep(BatchDecoder decoder, int[] rows, int count, long[] positions) {
    int left = count;
    for (RowMatcher range : ranges) {
      left = range.keep(decoder, columns().indexOf(range.filter().column().root()), rows, left);
    }
    Expression others = test.rest();
    return others == null || left == 0 ? left : evaluate(others, decoder.resultBatch(), rows, left);
  }

  private int evaluate(Expression others, ColumnarBatch batch, int[] rows, int count) {
    if (rest == null) {
      rest = org.apache.spark.sql.catalyst.expressions.Predicate.create(others);
      rest.initialize(0);
      // Lambdas read an array's items unchecked, and a columnar array gives no NULL that way.
      if (read.exists(field -> !(field.dataType() instanceof AtomicType))) {
        asFilterSees = UnsafeProjection.create(read.asNullable())::apply;
      }
    }
    int kept = 0;
    for (int i = 0; i < count; i++) {
      if (failed || mayPass(rest, batch.getRow(rows[i]))) {
        rows[kept++] = rows[i];
      }
    }
    return kept;
  }

  private boolean mayPass(BasePredicate predicate, InternalRow row) {
    try {
      return predicate.eval(asFilterSees.apply(row));
    } catch (Exception failure) {
      // The row may be deleted, or guarded by another conjunct. If not, the filter raises this.
      failed = true;
      return true;
    }
  }

  /** False once it may have kept a row that does not pass. */
  boolean isExact() {
    return !failed;
  }

  /** Asked once for each split. It rests longer each time that it keeps too many rows. */
  boolean isWorthTrying() {
    splitsToPassOver = Math.max(splitsToPassOver - 1, -1);
    return !failed && !columns().isEmpty() && splitsToPassOver < 0;
  }

  void tried(boolean paid) {
    splitsToPassOver = paid ? 0 : nextPause;
    nextPause = paid ? 1 : IntMath.saturatedMultiply(nextPause, 2);
  }
}
