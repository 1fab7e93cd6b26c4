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

/** Evaluates the part of a {@link RowTest} that no range expresses. */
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
    // Lambdas read an array's items unchecked, and a columnar array gives no NULL that way.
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
        // The row may be deleted, or guarded by another conjunct. If not, the filter raises this.
        failed = true;
      }
      rows[kept++] = rows[i];
    }
    return kept;
  }

  /** False once it may have kept a row that does not pass. */
  boolean isExact() {
    return !failed;
  }
}
