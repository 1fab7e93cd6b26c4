package dev.turnout.read;

import com.google.common.io.Closer;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Memory;
import dev.turnout.support.ParquetReaders;
import java.io.Closeable;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Objects;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.filter2.compat.FilterCompat;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;

/** An open data file, cut down to one split's row groups. Closing it closes all that it made. */
final class ParquetFile implements Closeable {
  private static final Set<String> CHEAP_TO_SEEK = Set.of("file", "hdfs");

  private record FooterKey(DeltaSnapshot.TableId table, URI path, long bytes) {}

  /** A table's data files never change. A column chunk takes about 1 KB. */
  private static final Memory.Shelf<FooterKey, ParquetMetadata> FOOTERS =
      new Memory.Shelf<>(
          footer ->
              1024L
                  * (footer.getBlocks().size() + 1)
                  * footer.getFileMetaData().getSchema().getPaths().size());

  private final ReadPlan plan;
  private final HadoopInputFile input;
  private final SeekableInputStream stream;
  private final ParquetMetadata footer;
  private final Closer resources = Closer.create();
  private @Nullable ParquetFileReader rowGroups;

  private ParquetFile(
      ReadPlan plan, HadoopInputFile input, SeekableInputStream stream, ParquetMetadata footer) {
    this.plan = plan;
    this.input = input;
    this.stream = resources.register(stream);
    this.footer = footer;
  }

  static ParquetFile open(ReadPlan plan, FileSplit split) throws IOException {
    JobConf conf = plan.conf().value().forSchema(plan.dataSchemaJson());
    // The log knows the size, which saves asking the file system.
    HadoopInputFile input =
        HadoopInputFile.fromStatus(
            new FileStatus(split.fileBytes(), false, 0, 1, 0, new Path(split.path())), conf);
    boolean coalesce =
        !CHEAP_TO_SEEK.contains(split.path().getScheme())
            && plan.rowFilters().stream().anyMatch(RowFilter::isLookup);
    SeekableInputStream stream =
        coalesce ? new CoalescingStream(input.newStream()) : input.newStream();
    try {
      FooterKey key = new FooterKey(plan.table(), split.path(), split.fileBytes());
      ParquetMetadata footer = FOOTERS.find(key).orElse(null);
      if (footer == null) {
        footer = ParquetFileReader.readFooter(input, options(input).build(), stream);
        if (footer.getFileMetaData().getFileDecryptor() == null) {
          FOOTERS.put(key, footer);
        }
      }
      List<BlockMetaData> groups =
          footer.getBlocks().stream().filter(group -> belongsTo(split, group)).toList();
      return new ParquetFile(
          plan, input, stream, new ParquetMetadata(footer.getFileMetaData(), groups));
    } catch (IOException | RuntimeException e) {
      stream.close();
      throw e;
    }
  }

  private static boolean belongsTo(FileSplit split, BlockMetaData group) {
    if (group.getRowCount() == 0
        || split.length() == split.fileBytes()
        || group.getColumns().isEmpty()) {
      return group.getRowCount() > 0 && split.start() == 0;
    }
    long middle = group.getStartingPos() + group.getCompressedSize() / 2;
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

  /** A decoder for the columns in {@code schemaJson}. */
  BatchDecoder decoder(String schemaJson) throws IOException {
    BatchDecoder decoder = resources.register(new BatchDecoder(this, plan.settings()));
    decoder.bind(input, stream, metadata(), plan.conf().value().forSchema(schemaJson));
    return decoder;
  }

  /** Keeps the row groups that Parquet's statistics, dictionaries and Bloom filters let pass. */
  ParquetFileReader selectRowGroups(FilterCompat.Filter filter, boolean probed) throws IOException {
    ParquetReadOptions.Builder options = options(input).withRecordFilter(filter);
    // Hadoop's vectored read of a local file hops between threads, and checks sums slowly.
    if ("file".equals(input.getPath().toUri().getScheme())) {
      options.withUseHadoopVectoredIo(false);
    }
    // Parquet makes a set of each dictionary, which takes longer than a probe of a local file.
    if (probed && !(stream instanceof CoalescingStream)) {
      options.useDictionaryFilter(false);
    }
    rowGroups = resources.register(ParquetReaders.open(input, footer, options.build(), stream));
    if (stream instanceof CoalescingStream coalescing) {
      coalesce(coalescing, rowGroups.getRowGroups());
    }
    return rowGroups;
  }

  /** Each row group is one request, and their page indexes another. */
  private static void coalesce(CoalescingStream stream, List<BlockMetaData> groups) {
    groups.forEach(
        group ->
            stream.coalesce(
                group.getStartingPos(), group.getStartingPos() + group.getCompressedSize()));
    LongSummaryStatistics indexes =
        groups.stream()
            .flatMap(group -> group.getColumns().stream())
            .flatMap(
                chunk ->
                    Stream.of(chunk.getColumnIndexReference(), chunk.getOffsetIndexReference()))
            .filter(Objects::nonNull)
            .flatMapToLong(
                index -> LongStream.of(index.getOffset(), index.getOffset() + index.getLength()))
            .summaryStatistics();
    stream.coalesce(indexes.getMin(), indexes.getMax());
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
