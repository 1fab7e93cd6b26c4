package dev.turnout.read.predicates;

import com.google.common.base.Suppliers;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.read.plan.RowTest;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Evaluates the residual of a {@link RowTest}: the conjuncts that no range expresses. */
final class ResidualPredicate implements RowPredicate {
  private final List<String> columns;
  private final Supplier<BasePredicate> compiled;
  private final Supplier<UnaryOperator<InternalRow>> asFilterSees;
  private boolean failed;

  /** {@code residual} is bound to {@code columns}, whose types {@code read} gives. */
  ResidualPredicate(Expression residual, List<String> columns, StructType read) {
    this.columns = columns;
    this.compiled =
        Suppliers.memoize(
            () -> {
              BasePredicate predicate =
                  org.apache.spark.sql.catalyst.expressions.Predicate.create(residual);
              predicate.initialize(0);
              return predicate;
            });
    // Lambdas read an array's items without a NULL check, which loses the NULLs of a columnar
    // array. So rows with nested values are copied first.
    this.asFilterSees =
        Suppliers.memoize(
            () ->
                read.exists(field -> !(field.dataType() instanceof AtomicType))
                    ? UnsafeProjection.create(read.asNullable())::apply
                    : UnaryOperator.identity());
  }

  @Override
  public List<String> columns() {
    return columns;
  }

  @Override
  public int keep(DecodedRows batch, int[] rows, int count) {
    ColumnarBatch own =
        new ColumnarBatch(
            columns.stream().map(batch::column).toArray(ColumnVector[]::new), batch.size());
    BasePredicate predicate = compiled.get();
    UnaryOperator<InternalRow> view = asFilterSees.get();
    int kept = 0;
    for (int i = 0; i < count; i++) {
      try {
        if (!failed && !predicate.eval(view.apply(own.getRow(rows[i])))) {
          continue;
        }
      } catch (Exception failure) {
        // The row may be deleted, or guarded by another conjunct. If not, the filter above the scan
        // raises the error.
        failed = true;
      }
      rows[kept++] = rows[i];
    }
    return kept;
  }

  /** True if every row kept so far passes. After an evaluation fails, all rows are kept. */
  boolean isExact() {
    return !failed;
  }
}
