package dev.turnout.read;

import com.google.common.base.Suppliers;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/** Reads one split: decodes the rows that {@link RowSeeker} finds, and drops the unwanted. */
public final class SplitReader implements Closeable {
  private final ParquetFile file;
  private final BatchDecoder decoder;
  private final List<RowMatcher> matchers;
  private final long[] deleted;

  /** If set, the only rows to return. A row group that cannot be sought decodes others too. */
  private final long @Nullable [] wanted;

  private final @Nullable IndexEntries entries;
  private final int[] kept;
  private final long[] positions;
  private final @Nullable RowOrigins origins;
  private final ColumnarBatch whole;
  private final ColumnarBatch thinned;
  private int nextDeleted;
  private int nextWanted;
  private long rowsRead;
  private boolean isDecoded;

  private SplitReader(
      ReadPlan plan, FileSplit split, ParquetFile file, BatchDecoder decoder, TaskSieves sieves)
      throws IOException {
    this.file = file;
    this.decoder = decoder;
    this.matchers = sieves.matchers().stream().filter(RowMatcher::dropsRows).toList();
    Supplier<long[]> vector =
        Suppliers.memoize(
            () ->
                split.deletedRows() == null
                    ? new long[0]
                    : split.deletedRows().load(file.conf(), new Path(plan.location())));
    wanted = split.positions();
    RowSeeker seeker = new RowSeeker(plan, file, decoder);
    List<RowRanges> rows = wanted == null ? seeker.seek(sieves, vector) : seeker.at(wanted);
    entries = plan.entries();
    if (plan.entries() != null) {
      checkPages(rows);
    }
    decoder.start(rows, plan.partitionSchema(), split.partitionValues());
    boolean empty = rows.stream().allMatch(ranges -> ranges.rowCount() == 0);
    if (empty || !decoder.readsPages()) {
      file.checkAccess();
    }
    deleted = empty ? new long[0] : vector.get();
    kept = new int[plan.settings().batchRows()];
    positions = new long[dropsPositions() || plan.origins() != null ? kept.length : 0];
    origins = plan.origins() == null ? null : new RowOrigins(plan.origins(), split, kept.length);
    ColumnarBatch decoded = decoder.resultBatch();
    whole =
        new ColumnarBatch(
            plan.outputOrder().stream()
                .map(
                    c ->
                        origins != null && c == decoded.numCols()
                            ? origins.column()
                            : decoded.column(c))
                .toArray(ColumnVector[]::new));
    thinned = SelectedVector.viewOf(whole, kept);
  }

  /** An index's file can be replaced only before any of its rows has been returned. */
  private void checkPages(List<RowRanges> rows) throws IOException {
    for (int group = 0; group < rows.size(); group++) {
      if (rows.get(group).rowCount() > 0) {
        file.pages(decoder, group, rows.get(group)).close();
      }
    }
  }

  /** For a reader outside a scan's tasks. It applies all of the plan's row filters. */
  public static SplitReader open(ReadPlan plan, FileSplit split) throws IOException {
    return open(plan, split, TaskSieves.of(plan, plan.rowFilters(), null));
  }

  static SplitReader open(ReadPlan plan, FileSplit split, TaskSieves sieves) throws IOException {
    ParquetFile file = ParquetFile.open(plan, split);
    try {
      return new SplitReader(plan, split, file, file.decoder(plan.dataSchemaJson()), sieves);
    } catch (IOException | RuntimeException e) {
      file.close();
      throw e;
    }
  }

  /** Does now the reading that the first {@link #next} would. */
  void decodeFirstBatch() throws IOException {
    isDecoded = decoder.nextBatch();
  }

  /** The next batch, which may be empty, or null at the end. */
  public @Nullable ColumnarBatch next() throws IOException {
    if (!isDecoded && !decoder.nextBatch()) {
      return null;
    }
    isDecoded = false;
    ColumnarBatch decoded = decoder.resultBatch();
    int total = decoded.numRows();
    rowsRead += total;
    if (positions.length > 0) {
      decoder.fillPositions(positions, decoder.groupStart());
    }
    if (origins != null) {
      origins.setPositions(positions, total);
    }
    int count =
        dropsPositions() || entries != null || !matchers.isEmpty() ? keepLive(total) : total;
    for (RowMatcher matcher : matchers) {
      count = matcher.thin(decoder, kept, count);
    }
    if (entries != null) {
      count = entries.keepLive(decoded, kept, count, file.conf());
    }
    ColumnarBatch result = count == total ? whole : thinned;
    result.setNumRows(count);
    return result;
  }

  private boolean dropsPositions() {
    return deleted.length > 0 || wanted != null;
  }

  /** Fills {@code kept} with the batch's rows that are wanted and not deleted, and counts them. */
  private int keepLive(int total) {
    int count = 0;
    for (int row = 0; row < total; row++) {
      if ((wanted == null || isWanted(wanted, positions[row]))
          && (nextDeleted == deleted.length || !isDeleted(positions[row]))) {
        kept[count++] = row;
      }
    }
    return count;
  }

  private boolean isWanted(long[] rows, long position) {
    while (nextWanted < rows.length && rows[nextWanted] < position) {
      nextWanted++;
    }
    return nextWanted < rows.length && rows[nextWanted] == position;
  }

  private boolean isDeleted(long position) {
    while (nextDeleted < deleted.length && deleted[nextDeleted] < position) {
      nextDeleted++;
    }
    return nextDeleted < deleted.length && deleted[nextDeleted] == position;
  }

  long rowsRead() {
    return rowsRead;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
