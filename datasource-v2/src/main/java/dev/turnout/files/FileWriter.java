package dev.turnout.files;

import com.google.common.base.Strings;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.parquet.hadoop.metadata.FileMetaData;

/**
 * The program that wrote a Parquet file, which decides how far the file's metadata is believed.
 * Stock Spark consults statistics, dictionaries and page indexes only under a filter that it pushes
 * down, so a writer can get them wrong for years and still be read correctly.
 */
public enum FileWriter {
  /** Spark's own writer, which also writes indexes and layouts. All its metadata is right. */
  SPARK,

  /** A library that knows where its pages of flat columns start. Its statistics may be wrong. */
  LOCATES_PAGES,

  /** Any other program. Only what stock Spark takes from its metadata is used. */
  UNKNOWN;

  private static final Pattern PARQUET_JAVA_RELEASE =
      Pattern.compile("parquet-mr version \\d+\\.\\d+\\.\\d++(?!-SNAPSHOT)");
  private static final Pattern ARROW_FAMILY =
      Pattern.compile("(parquet-cpp-arrow|parquet-rs|delta-rs) version |Polars");

  private static final String SPARK_VERSION = "org.apache.spark.version";

  /** Parquet's rewriter adds this key, and carries over the others and the old statistics. */
  private static final String REWRITTEN_FROM = "original.created.by";

  public static FileWriter of(FileMetaData file) {
    String library = Strings.nullToEmpty(file.getCreatedBy());
    Map<String, String> keys = file.getKeyValueMetaData();
    if (keys.containsKey(REWRITTEN_FROM)) {
      return UNKNOWN;
    }
    // Spark's key alone proves nothing: PyArrow keeps it when it writes Spark's rows again.
    if (PARQUET_JAVA_RELEASE.matcher(library).lookingAt()) {
      return keys.containsKey(SPARK_VERSION) ? SPARK : LOCATES_PAGES;
    }
    return ARROW_FAMILY.matcher(library).lookingAt() ? LOCATES_PAGES : UNKNOWN;
  }
}
