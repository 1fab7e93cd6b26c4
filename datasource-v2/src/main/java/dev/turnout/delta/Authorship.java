package dev.turnout.delta;

import dev.turnout.support.Parallel;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.spark.sql.functions;

/**
 * Tells the files that Delta's own library for Spark wrote, whose statistics are known to mean what
 * the protocol says, from those of any other writer.
 *
 * @param foreignUntil a file written up to this time may be another writer's
 */
public record Authorship(long foreignUntil) implements Serializable {
  /** Trusts no file. */
  public static final Authorship UNKNOWN = new Authorship(Long.MAX_VALUE);

  private static final Pattern SPARKS_NAME = Pattern.compile("part-\\d+-.*[-.]c\\d+.*\\.parquet");
  private static final int SAMPLED_FILES = 64;

  public boolean isSparks(DataFile file) {
    return file.modified() > foreignUntil && isSparksName(file.name());
  }

  static boolean isSparksName(String file) {
    return SPARKS_NAME.matcher(file).matches();
  }

  /**
   * @param complete whether the headers go back to the table's first commit. Where they do not, or
   *     files were cloned or converted, the footers of a sample of the files must name Spark.
   */
  static Authorship of(DeltaSnapshot table, List<CommitHeader> headers, boolean complete) {
    Authorship byLog = new Authorship(Long.MIN_VALUE).after(headers);
    return (complete && headers.stream().noneMatch(CommitHeader::importsFiles))
            || byLog.holdsInSample(table)
        ? byLog
        : new Authorship(
            table.snapshot.allFiles().agg(functions.max("modificationTime")).head().getLong(0));
  }

  Authorship after(List<CommitHeader> headers) {
    return new Authorship(
        headers.stream()
            .filter(header -> !header.isBySpark())
            .mapToLong(CommitHeader::latestWrite)
            .reduce(foreignUntil, Math::max));
  }

  private boolean holdsInSample(DeltaSnapshot table) {
    List<DataFile> sample =
        table
            .snapshot
            .allFiles()
            .where(functions.col("modificationTime").gt(foreignUntil))
            .orderBy(functions.xxhash64(functions.col("path")))
            .takeAsList(SAMPLED_FILES)
            .stream()
            .map(DataFile::new)
            .filter(this::isSparks)
            .toList();
    Configuration conf = table.hadoopConf();
    return !Parallel.map(
            sample, file -> namesSpark(DataFile.locate(file.path(), table.location()), conf))
        .contains(false);
  }

  private static boolean namesSpark(Path file, Configuration conf) {
    try (ParquetFileReader reader =
        ParquetFileReader.open(
            HadoopInputFile.fromPath(file, conf),
            HadoopReadOptions.builder(conf, file)
                .withMetadataFilter(ParquetMetadataConverter.SKIP_ROW_GROUPS)
                .build())) {
      return reader.getFileMetaData().getKeyValueMetaData().containsKey("org.apache.spark.version");
    } catch (IOException | RuntimeException unreadable) {
      return false;
    }
  }
}
