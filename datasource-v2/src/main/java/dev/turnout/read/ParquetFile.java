package dev.turnout.read;

import com.google.common.io.Closer;
import dev.turnout.support.ParquetReaders;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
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
    SeekableInputStream stream =
        seeksRemotely(plan, split) ? new RemoteStream(input) : input.newStream();
    try {
      Footer known = Footer.of(plan, split, input, stream, () -> options(input).build());
      if (stream instanceof RemoteStream remote) {
        remote.endsWith(known.tail());
      }
      ParquetMetadata footer = known.metadata();
      List<BlockMetaData> groups =
          footer.getBlocks().stream().filter(group -> belongsTo(split, group)).toList();
      return new ParquetFile(
          plan, input, stream, new ParquetMetadata(footer.getFileMetaData(), groups));
    } catch (IOException | RuntimeException e) {
      stream.close();
      throw e;
    }
  }

  /** Whether a split is read in small pieces, each of which takes a round trip. */
  static boolean seeksRemotely(ReadPlan plan, FileSplit split) {
    return RemoteStream.isRemote(split.path())
        && (split.positions() != null || plan.rowFilters().stream().anyMatch(RowFilter::isLookup));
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
    if (stream instanceof RemoteStream remote) {
      options.withUseHadoopVectoredIo(true);
      if (FilterCompat.isFilteringRequired(filter)) {
        // A search returns to a row group: for its dictionaries, its keys and then its rows.
        for (BlockMetaData group : footer.getBlocks()) {
          remote.coalesce(
              group.getStartingPos(), group.getStartingPos() + group.getCompressedSize());
        }
      }
    } else {
      // Hadoop's own vectored read of a local file hops between threads, and checks sums slowly.
      if ("file".equals(input.getPath().toUri().getScheme())) {
        options.withUseHadoopVectoredIo(false);
      }
      // Parquet makes a set of each dictionary, which takes longer than a probe of a local file.
      if (probed) {
        options.useDictionaryFilter(false);
      }
    }
    rowGroups = resources.register(ParquetReaders.open(input, footer, options.build(), stream));
    return rowGroups;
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
