package dev.turnout.read.parquet;

import dev.turnout.catalyst.Internals;
import dev.turnout.catalyst.ParquetReaders;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.ParquetSettings;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.parquet.schema.MessageType;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.parquet.ParquetColumn;
import org.apache.spark.sql.execution.datasources.parquet.VectorizedParquetRecordReader;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.jspecify.annotations.Nullable;

/**
 * Spark's vectorized Parquet reader, fed with the row ranges that Turnout chose. Types, nesting,
 * widening and calendars therefore decode exactly as in stock Spark.
 */
public final class BatchDecoder extends VectorizedParquetRecordReader implements DecodedRows {

  private final ParquetFile source;
  private final List<String> names;
  private final long[] positions;
  private List<RowRanges> rows = List.of();
  private Set<ColumnPath> paths = Set.of();
  private int group = -1;
  private @Nullable PageReadStore pages;
  private Iterator<RowRanges.Range> ranges = Collections.emptyIterator();
  private long position;
  private long rangeEnd;
  private long groupStart;

  /** How many rows of this row group have been decoded, and how many have known positions. */
  private long decoded;

  private long located;

  /** {@code names} are the logical names of the columns that the decoder will be bound to. */
  BatchDecoder(ParquetFile source, List<String> names, ParquetSettings settings) {
    super(
        settings.conversionZone(source.metadata()),
        settings.datetimeRebase(source.metadata()).mode().toString(),
        settings.datetimeRebase(source.metadata()).timeZone(),
        settings.int96Rebase(source.metadata()).mode().toString(),
        settings.int96Rebase(source.metadata()).timeZone(),
        settings.offHeap(),
        settings.batchRows());
    this.source = source;
    this.names = names;
    this.positions = new long[settings.batchRows()];
  }

  /** Matches the columns that {@code conf} asks for with those of the file. Reads nothing. */
  void bind(HadoopInputFile input, SeekableInputStream stream, FileMetaData metadata, JobConf conf)
      throws IOException {
    try {
      ParquetReaders.initialize(
          this,
          input,
          stream,
          new ParquetMetadata(metadata, List.of()),
          new TaskAttemptContextImpl(conf, new TaskAttemptID()));
      paths = requestedSchema.getPaths().stream().map(ColumnPath::get).collect(Collectors.toSet());
      Internals.feed(this, this::nextPages, this::releasePages);
    } catch (InterruptedException e) {
      throw Scalas.unchecked(e);
    }
  }

  /** The file's columns that this decoder reads. */
  MessageType columns() {
    return requestedSchema;
  }

  Set<ColumnPath> paths() {
    return paths;
  }

  /** Returns the paths of the columns that are read as VOID. */
  Set<ColumnPath> voidPaths() {
    return voidPaths(parquetColumn).collect(Collectors.toSet());
  }

  private static Stream<ColumnPath> voidPaths(ParquetColumn column) {
    return column.sparkType() instanceof NullType
        ? Scalas.optional(column.descriptor()).stream().map(leaf -> ColumnPath.get(leaf.getPath()))
        : Scalas.list(column.children()).stream().flatMap(BatchDecoder::voidPaths);
  }

  /** Whether the file has any of the requested columns, so that decoding a row reads a page. */
  public boolean readsPages() {
    return requestedSchema.getPaths().stream().anyMatch(fileSchema::containsPath);
  }

  /** Returns the file's column for a field of the read schema, or empty if the file lacks it. */
  Optional<ColumnDescriptor> columnAt(int[] ordinals) {
    ParquetColumn column = parquetColumn;
    for (int ordinal : ordinals) {
      column = column.children().apply(ordinal);
    }
    return Scalas.optional(column.descriptor()).filter(d -> fileSchema.containsPath(d.getPath()));
  }

  /** Prepares to decode {@code wanted}, which has an entry for each of the selected row groups. */
  public void start(
      List<RowRanges> wanted, StructType partitionSchema, InternalRow partitionValues) {
    DecodedSize.charge(source.rowGroups().getRowGroups(), wanted, requestedSchema);
    rows = wanted;
    totalRowCount = wanted.stream().mapToLong(RowRanges::rowCount).sum();
    initBatch(partitionSchema, partitionValues);
  }

  /** The row group of the current batch. No batch spans two. */
  int group() {
    return group;
  }

  @Override
  public boolean nextBatch() throws IOException {
    boolean more = super.nextBatch();
    decoded += more ? size() : 0;
    return more;
  }

  @Override
  public int size() {
    return resultBatch().numRows();
  }

  @Override
  public ColumnVector column(String name) {
    return resultBatch().column(names.indexOf(name));
  }

  @Override
  public Object rowGroup() {
    return Objects.requireNonNull(pages);
  }

  @Override
  public long[] positions() {
    long first = decoded - size();
    while (located < decoded) {
      if (position == rangeEnd) {
        RowRanges.Range range = ranges.next();
        position = range.from;
        rangeEnd = range.to + 1;
      }
      // Rows of earlier batches whose positions were never asked for are passed over.
      long step = Math.min(rangeEnd - position, (located < first ? first : decoded) - located);
      if (located >= first) {
        int offset = (int) (located - first);
        for (int i = 0; i < step; i++) {
          positions[offset + i] = groupStart + position + i;
        }
      }
      position += step;
      located += step;
    }
    return positions;
  }

  /** The position in the file of the current row group's first row. */
  long groupStart() {
    return groupStart;
  }

  private PageReadStore nextPages() throws IOException {
    releasePages();
    do {
      group++;
    } while (rows.get(group).rowCount() == 0);
    ranges = rows.get(group).getRanges().iterator();
    position = rangeEnd;
    decoded = 0;
    located = 0;
    groupStart = source.rowGroups().getRowGroups().get(group).getRowIndexOffset();
    pages = new TrimmedPages(source.pages(this, group, rows.get(group)), rows.get(group));
    return pages;
  }

  private @Nullable Void releasePages() {
    if (pages != null) {
      pages.close();
      pages = null;
    }
    return null;
  }
}
