package dev.turnout.read;

import com.google.common.base.Suppliers;
import dev.turnout.read.parquet.BatchDecoder;
import dev.turnout.read.parquet.ParquetFile;
import dev.turnout.read.parquet.RowSeeker;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.read.predicates.PositionPredicate;
import dev.turnout.read.predicates.TaskPredicates;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** Reads one split: decodes the rows that {@link RowSeeker} finds, and drops the unwanted. */
public final class SplitReader implements Closeable {
  private final ParquetFile file;
  private final BatchDecoder decoder;
  private final List<RowPredicate> predicates = new ArrayList<>();
  private final int[] kept;
  private final @Nullable RowOrigins origins;
  private final ColumnarBatch whole;
  private final ColumnarBatch selected;
  private long rowsRead;
  private boolean isDecoded;

  private SplitReader(ReadPlan plan, FileSplit split, ParquetFile file, TaskPredicates task)
      throws IOException {
    this.file = file;
    this.decoder = file.decoder(plan.columns().names(), plan.columns().storedJson());
    Supplier<Roaring64NavigableMap> deleted =
        Suppliers.memoize(() -> plan.load(split.file().deletedRows()));
    Roaring64NavigableMap wanted = split.positions();
    RowSeeker seeker = new RowSeeker(plan, file, decoder);
    List<RowRanges> rows =
        wanted == null
            ? seeker.seek(split, task, deleted)
            : seeker.at(wanted, split, task, deleted);
    IndexEntries entries = split.file().entries();
    if (entries != null) {
      checkPages(rows);
    }
    decoder.start(rows, plan.columns().partitions(), split.file().partitionValues());
    boolean empty = rows.stream().allMatch(ranges -> ranges.rowCount() == 0);
    if (empty || !decoder.readsPages()) {
      file.checkAccess();
    }

    // A row group that cannot be sought decodes more than the wanted rows.
    if (wanted != null) {
      predicates.add(PositionPredicate.only(wanted));
    }
    if (!empty && split.file().deletedRows() != null) {
      predicates.add(PositionPredicate.without(deleted.get()));
    }
    predicates.addAll(task.afterDecoding(split));
    if (entries != null) {
      predicates.add(entries.liveRows());
    }

    kept = new int[plan.settings().batchRows()];
    StructType originFields = plan.columns().origins();
    origins = originFields == null ? null : new RowOrigins(originFields, split, kept.length);
    ColumnarBatch decoded = decoder.resultBatch();
    whole =
        new ColumnarBatch(
            plan.columns().outputOrder().stream()
                .map(
                    c ->
                        origins != null && c == decoded.numCols()
                            ? origins.column()
                            : decoded.column(c))
                .toArray(ColumnVector[]::new));
    selected = SelectedVector.viewOf(whole, kept);
  }

  /**
   * Reads the wanted pages up front, so that damage shows while the file is being opened. An
   * index's part can be rebuilt only before any of its rows has been returned.
   */
  private void checkPages(List<RowRanges> rows) throws IOException {
    for (int group = 0; group < rows.size(); group++) {
      if (rows.get(group).rowCount() > 0) {
        file.pages(decoder, group, rows.get(group)).close();
      }
    }
  }

  /** Opens a split outside a scan's tasks. The reader applies all of the plan's row filters. */
  public static SplitReader open(ReadPlan plan, FileSplit split) throws IOException {
    return open(plan, split, new TaskPredicates(plan, plan.filters().ranges(), null));
  }

  static SplitReader open(ReadPlan plan, FileSplit split, TaskPredicates task) throws IOException {
    ParquetFile file = ParquetFile.open(plan, split);
    try {
      return new SplitReader(plan, split, file, task);
    } catch (IOException | RuntimeException e) {
      file.close();
      throw e;
    }
  }

  /** Decodes the first batch ahead of the first call to {@link #next}. */
  void decodeFirstBatch() throws IOException {
    isDecoded = decoder.nextBatch();
  }

  /** Returns the next batch, which may be empty, or null at the end. */
  public @Nullable ColumnarBatch next() throws IOException {
    if (!isDecoded && !decoder.nextBatch()) {
      return null;
    }
    isDecoded = false;
    int total = decoder.size();
    rowsRead += total;
    if (origins != null) {
      origins.setPositions(decoder.positions(), total);
    }
    int count = predicates.isEmpty() ? total : RowPredicate.keepAll(predicates, decoder, kept);
    ColumnarBatch result = count == total ? whole : selected;
    result.setNumRows(count);
    return result;
  }

  long rowsRead() {
    return rowsRead;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
