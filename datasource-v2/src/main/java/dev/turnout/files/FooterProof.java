package dev.turnout.files;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.MultimapBuilder;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.jobs.Jobs;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Parallel;
import java.io.IOException;
import java.net.URI;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.io.api.Binary;
import org.apache.spark.util.SerializableConfiguration;

/**
 * Proves files whose commits are gone by their own footers. A footer must name Spark as the writer.
 * It must also agree with the log, since another engine may have logged a file that Spark wrote.
 */
final class FooterProof {
  /** More footers than this are read by a job. */
  private static final int MAX_ON_DRIVER = 64;

  private static final int FILES_PER_TASK = 512;

  private FooterProof() {}

  /** Returns the {@code checked} files whose statistics in {@code claimed} can be trusted. */
  static BitSet of(DeltaSnapshot table, FileList claimed, List<Integer> checked) {
    List<FileList> shares =
        Lists.partition(checked, FILES_PER_TASK).stream().map(claimed::select).toList();
    URI folder = table.location().toUri();
    SerializableConfiguration conf = new SerializableConfiguration(table.hadoopConf());
    List<Boolean> verdicts =
        checked.size() <= MAX_ON_DRIVER
            ? verdicts(shares.get(0), folder, conf.value())
            : Jobs.collect(
                Jobs.distribute(table.session(), shares, shares.size())
                    .flatMap(share -> verdicts(share, folder, conf.value()).iterator()));
    BitSet proved = new BitSet();
    for (int i = 0; i < checked.size(); i++) {
      proved.set(checked.get(i), verdicts.get(i));
    }
    return proved;
  }

  private static List<Boolean> verdicts(FileList files, URI folder, Configuration conf) {
    return Parallel.map(
        IntStream.range(0, files.size()).boxed().toList(),
        file -> {
          Path path = DataFile.locate(files.path(file), new Path(folder));
          FileStatus status = new FileStatus(files.bytes(file), false, 0, 1, 0, path);
          try (ParquetFileReader reader =
              ParquetFileReader.open(
                  HadoopInputFile.fromStatus(status, conf),
                  HadoopReadOptions.builder(conf, path).build())) {
            return confirms(reader.getFooter(), files, file);
          } catch (IOException | RuntimeException unreadable) {
            Cancellation.passOn(unreadable);
            // If the query needs the file, its own read reports the error.
            return false;
          }
        });
  }

  private static boolean confirms(ParquetMetadata footer, FileList files, int file) {
    long rows = footer.getBlocks().stream().mapToLong(BlockMetaData::getRowCount).sum();
    DeletedRows deleted = files.deletedRows(file);
    if (FileWriter.of(footer.getFileMetaData()) != FileWriter.SPARK
        || rows != files.rows(file) + (deleted == null ? 0 : deleted.count())) {
      return false;
    }
    ListMultimap<List<String>, ColumnChunkMetaData> chunks =
        MultimapBuilder.hashKeys().arrayListValues().build();
    footer.getBlocks().stream()
        .flatMap(group -> group.getColumns().stream())
        .forEach(chunk -> chunks.put(List.of(chunk.getPath().toArray()), chunk));
    return files.columns.stream()
        .filter(column -> !column.isDerived())
        .allMatch(
            column -> {
              List<Statistics<?>> stored =
                  Lists.transform(
                      chunks.get(column.physicalPath()), chunk -> chunk.getStatistics());
              Bounds logged = files.stats(column).bounds(file);
              // A file may lack a column, and an array or a map has no chunk of its own.
              return stored.isEmpty()
                  ? logged.mayHaveNull() || isGroup(column.physicalPath(), chunks.keySet())
                  : nullsAgree(logged, stored, rows) && endsAgree(logged, stored, column.type());
            });
  }

  private static boolean isGroup(List<String> path, Set<List<String>> leaves) {
    return leaves.stream().anyMatch(leaf -> Collections.indexOfSubList(leaf, path) == 0);
  }

  /**
   * Whether the logged NULL count agrees with the footer's. A footer without a count agrees, since
   * Parquet leaves out the statistics of very long values.
   */
  private static boolean nullsAgree(Bounds logged, List<Statistics<?>> stored, long rows) {
    long nulls = stored.stream().mapToLong(Statistics::getNumNulls).sum();
    return !stored.stream().allMatch(Statistics::isNumNullsSet)
        || ((logged.nulls() < 0 || logged.nulls() == nulls)
            && (logged.mayHaveNull() || nulls == 0)
            && (logged.mayHaveValue() || nulls == rows));
  }

  /** Compares the bounds that serve as answers, and those of strings, which writers cut. */
  private static boolean endsAgree(Bounds logged, List<Statistics<?>> stored, KeyType type) {
    if (!logged.exact() && type.kind() != KeyType.Kind.STRING) {
      return true;
    }
    List<Key> ends =
        stored.stream()
            .filter(Statistics::hasNonNullValue)
            .<Object>flatMap(chunk -> Stream.of(chunk.genericGetMin(), chunk.genericGetMax()))
            .<Key>map(
                end ->
                    end instanceof Binary text
                        ? new Key.Bytes(text.getBytes())
                        : new Key.Num(((Number) end).longValue()))
            .toList();
    return logged.exact()
        ? !ends.isEmpty()
            && Collections.min(ends).equals(logged.min())
            && Collections.max(ends).equals(logged.max())
        : ends.stream().allMatch(end -> Domain.of(end).minus(logged.span()).isEmpty());
  }
}
