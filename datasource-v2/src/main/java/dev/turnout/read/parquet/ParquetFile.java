package dev.turnout.read.parquet;

import com.google.common.io.Closer;
import dev.turnout.catalyst.ParquetReaders;
import dev.turnout.files.FileWriter;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.support.ReadMeter;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.filter2.compat.FilterCompat;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;

/** An open data file, cut down to one split's row groups. Closing it closes all that it made. */
public final class ParquetFile implements Closeable {
  private final ReadPlan plan;
  private final HadoopInputFile input;
  private final SeekableInputStream stream;
  private final ParquetMetadata footer;
  private final FileWriter writer;
  private final LongAdder testedRows;
  private final Closer resources = Closer.create();
  private @Nullable ParquetFileReader rowGroups;

  /** True once the footer or a page has come from the file itself, which proves read access. */
  private boolean wasRead;

  private ParquetFile(
      ReadPlan plan,
      HadoopInputFile input,
      SeekableInputStream stream,
      ParquetMetadata footer,
      LongAdder testedRows,
      boolean wasRead) {
    this.plan = plan;
    this.input = input;
    this.stream = resources.register(stream);
    this.footer = footer;
    this.writer = FileWriter.of(footer.getFileMetaData());
    this.testedRows = testedRows;
    this.wasRead = wasRead;
  }

  public static ParquetFile open(ReadPlan plan, FileSplit split) throws IOException {
    JobConf conf = plan.storage().conf().value().forSchema(plan.columns().storedJson());
    // The log knows the size, which saves asking the file system.
    HadoopInputFile input =
        HadoopInputFile.fromStatus(
            new FileStatus(split.file().bytes(), false, 0, 1, 0, new Path(split.path())), conf);
    ReadMeter meter = ReadMeter.current();
    InputFile metered =
        new MeteredFile(input, split.isOfIndex() ? meter.indexBytes : meter.tableBytes);
    SeekableInputStream stream =
        seeksRemotely(plan, split) ? new RemoteStream(metered) : metered.newStream();
    try {
      Footer cached = Footer.cached(plan, split, input, stream).orElse(null);
      Footer known =
          cached != null
              ? cached
              : Footer.read(plan, split, metered, stream, options(input).build());
      if (stream instanceof RemoteStream remote) {
        remote.endsWith(known.tail());
      }
      ParquetMetadata footer = known.metadata();
      List<BlockMetaData> groups =
          footer.getBlocks().stream().filter(group -> belongsTo(split, group, known)).toList();
      return new ParquetFile(
          plan,
          input,
          stream,
          new ParquetMetadata(footer.getFileMetaData(), groups),
          split.isOfIndex() ? new LongAdder() : meter.testedRows,
          cached == null);
    } catch (IOException | RuntimeException e) {
      stream.close();
      throw e;
    }
  }

  /** Whether a split is read in small pieces, each of which takes a round trip. */
  public static boolean seeksRemotely(ReadPlan plan, FileSplit split) {
    return RemoteStream.isRemote(split.path())
        && (split.positions() != null
            || plan.filters().ranges().stream().anyMatch(RowFilter::isLookup));
  }

  private static boolean belongsTo(FileSplit split, BlockMetaData group, Footer footer) {
    if (group.getRowCount() == 0
        || split.length() == split.file().bytes()
        || group.getColumns().isEmpty()) {
      return group.getRowCount() > 0 && split.start() == 0;
    }
    long middle = footer.middleOf(group, split.file().bytes());
    return middle >= split.start() && middle < split.start() + split.length();
  }

  private static ParquetReadOptions.Builder options(HadoopInputFile input) {
    return HadoopReadOptions.builder(input.getConfiguration(), input.getPath());
  }

  Configuration conf() {
    return input.getConfiguration();
  }

  FileMetaData metadata() {
    return footer.getFileMetaData();
  }

  /** Counts rows for which only the filter's own columns have been decoded. */
  void countTested(int rows) {
    testedRows.add(rows);
  }

  FileWriter writer() {
    return writer;
  }

  /** Returns a row group's chunks of some columns. Any other chunk may need a decryption key. */
  static Stream<ColumnChunkMetaData> chunks(BlockMetaData group, Set<ColumnPath> columns) {
    return group.getColumns().stream().filter(chunk -> columns.contains(chunk.getPath()));
  }

  /**
   * Fails if the file is gone or this user may not read it. A reader that will decode no page must
   * call this: its answer may come from a cached footer alone, and opening a file in an object
   * store sends no request.
   */
  public void checkAccess() throws IOException {
    if (!wasRead
        && RemoteStream.isRemote(input.getPath().toUri())
        && !(stream instanceof RemoteStream remote && remote.hasFetched())) {
      RemoteStream.Piece.fetch(input, input.getLength() - 1, input.getLength());
    }
  }

  /** A decoder for the columns in {@code schemaJson}, whose logical names are {@code names}. */
  public BatchDecoder decoder(List<String> names, String schemaJson) throws IOException {
    BatchDecoder decoder = resources.register(new BatchDecoder(this, names, plan.settings()));
    decoder.bind(input, stream, metadata(), plan.storage().conf().value().forSchema(schemaJson));
    return decoder;
  }

  /** Keeps the row groups that Parquet's statistics, dictionaries and Bloom filters let pass. */
  void selectRowGroups(FilterCompat.Filter filter, BatchDecoder decoder, boolean decodesKeysFirst)
      throws IOException {
    ParquetReadOptions.Builder options = options(input).withRecordFilter(filter);
    if (stream instanceof RemoteStream remote) {
      options.withUseHadoopVectoredIo(true);
      if (FilterCompat.isFilteringRequired(filter)) {
        // A search returns to a row group: for its dictionaries, its keys and then its rows.
        for (BlockMetaData group : footer.getBlocks()) {
          coalesce(remote, group);
        }
      }
    } else {
      // Hadoop's own vectored read of a local file hops between threads, and checks sums slowly.
      if ("file".equals(input.getPath().toUri().getScheme())) {
        options.withUseHadoopVectoredIo(false);
      }
      // Parquet makes a set of each dictionary, which for a local file takes longer than late
      // materialization does.
      if (decodesKeysFirst) {
        options.useDictionaryFilter(false);
      }
    }
    rowGroups = resources.register(ParquetReaders.open(input, footer, options.build(), stream));
    rowGroups.setRequestedSchema(decoder.columns());
  }

  /**
   * Has a row group fetched in one request, except for encrypted chunks at its ends, whose offsets
   * need a decryption key.
   */
  private static void coalesce(RemoteStream remote, BlockMetaData group) {
    long start = Long.MAX_VALUE;
    long end = 0;
    for (ColumnChunkMetaData chunk : group.getColumns()) {
      if (!chunk.isEncrypted()) {
        start = Math.min(start, chunk.getStartingPos());
        end = Math.max(end, chunk.getStartingPos() + chunk.getTotalSize());
      }
    }
    remote.coalesce(start, end);
  }

  /** The pages that hold some rows of a selected row group, for a decoder's columns. */
  public PageReadStore pages(BatchDecoder decoder, int group, RowRanges rows) throws IOException {
    rowGroups().setRequestedSchema(decoder.columns());
    PageReadStore pages = rowGroups().readFilteredRowGroup(group, rows);
    wasRead = wasRead || decoder.readsPages();
    return pages;
  }

  /** The result of {@link #selectRowGroups}. */
  ParquetFileReader rowGroups() {
    return Objects.requireNonNull(rowGroups);
  }

  @Override
  public void close() throws IOException {
    resources.close();
  }
}
