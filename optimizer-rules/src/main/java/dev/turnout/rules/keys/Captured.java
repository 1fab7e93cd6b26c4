package dev.turnout.rules.keys;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * A value that one subplan of a query leaves on the driver for a scan in another. It is filled
 * once, by the {@link Capture} subquery that Spark runs before the scan starts, and equals only
 * itself.
 *
 * @param <T> what is kept
 */
public abstract class Captured<T> {
  private volatile @Nullable T value;

  /** Returns the type of the subquery's one column. */
  protected abstract DataType resultType();

  /** Runs {@code input} and returns what to keep. The {@code keys} are bound to its output. */
  protected abstract T collect(SparkPlan input, List<Expression> keys);

  /** Returns the subquery's rows. */
  protected abstract List<InternalRow> result(T collected);

  final synchronized List<InternalRow> fill(SparkPlan input, List<Expression> keys) {
    T collected = value().orElseGet(() -> collect(input, keys));
    value = collected;
    return result(collected);
  }

  /** Returns the value, or empty if the subquery has not ended, or another rule removed it. */
  public final Optional<T> value() {
    return Optional.ofNullable(value);
  }
}
