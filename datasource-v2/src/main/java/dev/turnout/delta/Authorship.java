package dev.turnout.delta;

import java.io.Serializable;
import java.util.List;
import java.util.regex.Pattern;

/**
 * What a table's commits prove of who wrote its files. Only the statistics that Delta's own library
 * for Spark logs are known to mean what the protocol says.
 *
 * @param onlySpark whether every commit since the table's first is Spark's, and imported no files
 * @param foreignUntil another writer may have logged the statistics of a file written by this time
 */
public record Authorship(boolean onlySpark, long foreignUntil) implements Serializable {
  private static final Pattern SPARKS_NAME = Pattern.compile("part-\\d+-.*[-.]c\\d+.*\\.parquet");

  /** Who wrote a file. */
  public enum Writer {
    SPARK,
    /** The log cannot tell, but the file's own footer may. */
    UNKNOWN,
    OTHER
  }

  public Writer writerOf(DataFile file) {
    if (!isSparksName(file.name()) || file.modified() <= foreignUntil) {
      return Writer.OTHER;
    }
    return onlySpark ? Writer.SPARK : Writer.UNKNOWN;
  }

  /** Whether Spark wrote a file that a commit adds, and that the table did not have before. */
  public static boolean isWrittenBySpark(DataFile file, Commit commit) {
    return commit.isBySpark()
        && !commit.header.importsFiles()
        && !commit.header.operation().equals("RESTORE")
        && isSparksName(file.name());
  }

  public static boolean isSparksName(String file) {
    return SPARKS_NAME.matcher(file).matches();
  }

  /** {@code complete} is whether the headers go back to the table's first commit. */
  static Authorship of(List<CommitHeader> headers, boolean complete) {
    return new Authorship(complete, Long.MIN_VALUE).after(headers);
  }

  Authorship after(List<CommitHeader> headers) {
    return new Authorship(
        onlySpark && headers.stream().allMatch(one -> one.isBySpark() && !one.importsFiles()),
        headers.stream()
            .filter(header -> !header.isBySpark())
            .mapToLong(CommitHeader::latestWrite)
            .reduce(foreignUntil, Math::max));
  }
}
