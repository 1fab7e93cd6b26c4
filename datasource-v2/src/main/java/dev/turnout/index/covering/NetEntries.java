package dev.turnout.index.covering;

import com.google.common.base.Preconditions;
import dev.turnout.delta.DeletedRows;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.Run;
import dev.turnout.index.SummaryKind;
import dev.turnout.index.build.Entries;
import dev.turnout.memory.Caches;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.support.Bitmaps;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatchRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * A summary's entries, less the rows that were deleted after their run was built. Those rows are
 * read by position and totalled as the build did, and a group that loses all its rows is dropped.
 */
final class NetEntries implements IndexEntries {
  private static final long serialVersionUID = 1L;

  /** The entries of some deleted rows, by their keys. A dashboard asks for the same ones again. */
  private static final Caches.Region<List<Object>, Map<UnsafeRow, InternalRow>> DELETED =
      new Caches.Region<>(
          groups ->
              groups.values().stream()
                  .mapToLong(entry -> 128 + 2L * ((UnsafeRow) entry).getSizeInBytes())
                  .sum());

  /** A file with newer deleted rows. {@code erased} are the older ones, which its entries lack. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Shrunk(
      Entries.Input whole,
      long identity,
      DeletedRows deleted,
      String erasedVector,
      byte @Nullable [] erased)
      implements Serializable {}

  private final IndexEntries gross;
  private final Entries entries;
  private final String summary;
  private final List<String> keys;

  /** The keys and the totals that are read, as {@link #entries} gives them. */
  private final StructType columns;

  private final Map<Integer, Shrunk> byPlace = new HashMap<>();

  /**
   * {@code fileAt} gives, for each place in the run, the number of a file to subtract from, or -1.
   */
  NetEntries(IndexEntries gross, Index netted, Run run, TableFiles files, int[] fileAt) {
    this.gross = gross;
    entries = Entries.of(netted, files.table());
    columns = netted.schema();
    summary = netted.definition().id() + columns.json() + netted.zone();
    keys = netted.keyColumns();
    for (int place = 0; place < fileAt.length; place++) {
      int file = fileAt[place];
      if (file >= 0) {
        Run.Erased erased = run.erased().get(place);
        byPlace.put(
            place,
            new Shrunk(
                entries.input(files, file, place, false),
                files.identity(file) + 31 * Run.partitionHashes(files).applyAsLong(file),
                Objects.requireNonNull(files.deletedRows(file)),
                erased == null ? "" : erased.vector(),
                erased == null ? null : Bitmaps.bytesOf(erased.rows())));
      }
    }
  }

  /** A part that is made again comes from the live rows, so nothing is subtracted from it. */
  @Override
  public FileSplit rebuild(FileSplit lost, Exception failure) {
    return gross.rebuild(lost, failure);
  }

  @Override
  public RowPredicate liveRows() {
    return new Subtraction(gross.liveRows());
  }

  private Map<UnsafeRow, InternalRow> totalsOfDeleted(Shrunk file) {
    FileSplit split = file.whole.split();
    return DELETED.get(
        List.of(summary, split.path(), file.identity, file.deleted.id(), file.erasedVector),
        () -> {
          Roaring64NavigableMap rows = entries.plan().load(file.deleted);
          if (file.erased != null) {
            rows.andNot(Bitmaps.parse(file.erased));
          }
          UnsafeProjection keyOf = keyProjection();
          Map<UnsafeRow, InternalRow> groups = new HashMap<>();
          entries
              .read(
                  List.of(new Entries.Input(split.at(rows), file.whole.place())).iterator(),
                  place -> {
                    throw new IllegalStateException(
                        "Cannot total the deleted rows of " + split.path());
                  })
              .forEachRemaining(entry -> groups.put(keyOf.apply(entry).copy(), entry.copy()));
          return groups;
        });
  }

  private UnsafeProjection keyProjection() {
    return UnsafeProjection.create(
        keys.stream().map(key -> columns.apply(key).dataType()).toArray(DataType[]::new));
  }

  private final class Subtraction implements RowPredicate {
    private final RowPredicate live;
    private final UnsafeProjection keyOf = keyProjection();
    private final Map<Integer, Map<UnsafeRow, InternalRow>> deleted = new HashMap<>();

    Subtraction(RowPredicate live) {
      this.live = live;
    }

    @Override
    public List<String> columns() {
      return List.of(columns.fieldNames());
    }

    @Override
    public int keep(DecodedRows batch, int[] rows, int count) {
      int served = live.keep(batch, rows, count);
      ColumnVector places = batch.column(Index.FILE.name());
      ColumnVector sizes = batch.column(SummaryKind.ROWS);
      ColumnarBatchRow key =
          new ColumnarBatchRow(keys.stream().map(batch::column).toArray(ColumnVector[]::new));
      int kept = 0;
      for (int i = 0; i < served; i++) {
        key.rowId = rows[i];
        int place = places.getInt(key.rowId);
        Shrunk file = byPlace.get(place);
        InternalRow less =
            file == null
                ? null
                : deleted
                    .computeIfAbsent(place, unused -> totalsOfDeleted(file))
                    .get(keyOf.apply(key));
        if (less != null) {
          subtract(less, batch, key.rowId);
        }
        if (sizes.getLong(key.rowId) > 0) {
          rows[kept++] = key.rowId;
        }
      }
      return kept;
    }

    private void subtract(InternalRow less, DecodedRows batch, int row) {
      for (int column = keys.size(); column < columns.size() - 2; column++) {
        StructField total = columns.apply(column);
        WritableColumnVector values = (WritableColumnVector) batch.column(total.name());
        Preconditions.checkState(!values.hasDictionary(), "A summary's totals have a dictionary");
        if (total.dataType() instanceof DecimalType type) {
          BigDecimal rest =
              values
                  .getDecimal(row, type.precision(), type.scale())
                  .toJavaBigDecimal()
                  .subtract(
                      less.getDecimal(column, type.precision(), type.scale()).toJavaBigDecimal());
          values.putDecimal(
              row, Decimal.apply(rest, type.precision(), type.scale()), type.precision());
        } else {
          values.putLong(row, values.getLong(row) - less.getLong(column));
        }
      }
    }
  }
}
