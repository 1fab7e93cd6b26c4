package dev.turnout.index.covering;

import dev.turnout.domain.Column;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.support.Search;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatchRow;
import org.jspecify.annotations.Nullable;

/**
 * A run's entries, of which the reader keeps a few for each group in each batch.
 *
 * @param groups the index's first keys, so that equal values lie side by side
 * @param ranged the next key, if each group's least and greatest value of it must be kept
 */
public record GroupEndEntries(IndexEntries all, List<Column> groups, @Nullable Column ranged)
    implements IndexEntries {
  @Override
  public FileSplit rebuild(FileSplit lost, Exception failure) {
    return all.rebuild(lost, failure);
  }

  @Override
  public RowPredicate liveRows() {
    RowPredicate live = all.liveRows();
    return new RowPredicate() {
      @Override
      public List<String> columns() {
        return Stream.concat(
                live.columns().stream(),
                Stream.concat(groups.stream(), Stream.ofNullable(ranged)).map(Column::root))
            .toList();
      }

      @Override
      public int keep(DecodedRows batch, int[] rows, int count) {
        return keepEnds(batch, rows, live.keep(batch, rows, count));
      }
    };
  }

  private int keepEnds(DecodedRows batch, int[] rows, int count) {
    ColumnVector[] keys =
        groups.stream().map(key -> batch.column(key.root())).toArray(ColumnVector[]::new);
    ColumnarBatchRow one = new ColumnarBatchRow(keys);
    ColumnarBatchRow other = new ColumnarBatchRow(keys);
    ColumnVector values = ranged == null ? null : batch.column(ranged.root());
    int kept = 0;
    for (int start = 0, end; start < count; start = end) {
      one.rowId = rows[start];
      end =
          Search.firstNear(
              start + 1,
              count,
              at -> {
                other.rowId = rows[at];
                return !areEqual(one, other);
              });
      // NULLs come first, and count for a minimum only if the group has nothing else.
      int least =
          values == null
              ? start
              : Search.firstNear(start, end - 1, at -> !values.isNullAt(rows[at]));
      rows[kept++] = rows[least];
      if (values != null && least < end - 1) {
        rows[kept++] = rows[end - 1];
      }
    }
    return kept;
  }

  private boolean areEqual(InternalRow one, InternalRow other) {
    for (int key = 0; key < groups.size(); key++) {
      DataType type = groups.get(key).type().dataType();
      if (one.isNullAt(key) != other.isNullAt(key)
          || !(one.isNullAt(key) || Objects.deepEquals(one.get(key, type), other.get(key, type)))) {
        return false;
      }
    }
    return true;
  }
}
