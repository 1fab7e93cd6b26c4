package dev.turnout.proxy.sync;

import com.google.common.base.Throwables;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.KeyType;
import dev.turnout.support.Cancellation;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The number of some rows and a sum of their 64-bit hashes, which no order or layout changes. */
public record RowDigest(long rows, @Nullable BigDecimal hashes) {
  private static final Logger LOG = LoggerFactory.getLogger(RowDigest.class);

  /** Formats that keep microseconds, since by default JSON keeps only milliseconds. */
  private static final Map<String, String> EXACT_JSON =
      Map.of(
          "timestampFormat",
          "yyyy-MM-dd HH:mm:ss.SSSSSSXXX",
          "timestampNTZFormat",
          "yyyy-MM-dd HH:mm:ss.SSSSSS");

  public static RowDigest of(DeltaSnapshot table, String predicate) {
    org.apache.spark.sql.Column[] parts =
        Arrays.stream(table.schema().fields())
            .flatMap(RowDigest::hashable)
            .toArray(org.apache.spark.sql.Column[]::new);
    Row digest =
        table
            .rows()
            .where(predicate)
            .agg(
                functions.count("*"),
                functions.sum(functions.xxhash64(parts).cast(DataTypes.createDecimalType(20, 0))))
            .head();
    return new RowDigest(digest.getLong(0), digest.getDecimal(1));
  }

  /** Returns the digest, or empty if a file of the table cannot be read. */
  public static Optional<RowDigest> ifReadable(DeltaSnapshot table, String predicate) {
    try {
      return Optional.of(of(table, predicate));
    } catch (Exception failure) {
      Cancellation.passOn(failure);
      boolean ofStorage =
          Throwables.getCausalChain(failure).stream()
              .anyMatch(
                  cause ->
                      cause instanceof IOException
                          || (cause instanceof SparkThrowable error
                              && String.valueOf(error.getCondition())
                                  .startsWith("FAILED_READ_FILE")));
      if (!ofStorage) {
        throw failure;
      }
      LOG.warn("A file of {} cannot be read.", table.location(), failure);
      return Optional.empty();
    }
  }

  /** Returns a clause that says how the rows differ, or empty if they are the same. */
  public Optional<String> differenceFrom(RowDigest expected, String owner, String expectedOwner) {
    if (equals(expected)) {
      return Optional.empty();
    }
    return Optional.of(
        rows == expected.rows
            ? "%s and %s both have %s rows, but not the same ones"
                .formatted(owner, expectedOwner, rows)
            : "%s has %s rows and %s has %s".formatted(owner, rows, expectedOwner, expected.rows));
  }

  /**
   * Returns what to hash for a column: a NULL flag, and the value or its JSON. Spark's hash skips
   * NULLs, in arrays too, and refuses maps and variants.
   */
  private static Stream<org.apache.spark.sql.Column> hashable(StructField field) {
    org.apache.spark.sql.Column value = functions.col(QuotingUtils.quoteIdentifier(field.name()));
    return Stream.of(
        value.isNull(),
        KeyType.of(field.dataType()).isOrdered()
            ? value
            : functions.to_json(functions.struct(value), EXACT_JSON));
  }
}
