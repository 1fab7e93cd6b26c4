package dev.turnout.advice;

import com.google.common.primitives.Doubles;
import dev.turnout.delta.DeltaSnapshot;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;

/**
 * What the first rows of a table say of a key.
 *
 * @param distinct about how many values the whole table has
 * @param valueShare the share of rows whose key is not NULL
 * @param scatter the pages of the table that one value's rows lie in, for each of those rows
 * @param textBytes the mean length of a value as text
 */
record KeySample(double distinct, double valueShare, double scatter, double textBytes) {
  private static final int ROWS = 50_000;

  /** Rows that lie within this many of each other count as being in one page. */
  private static final int PAGE_ROWS = 1_000;

  /** Samples a key, given as SQL, in a table of so many rows. Only hashes reach the driver. */
  static KeySample of(DeltaSnapshot table, String key, double tableRows) {
    List<Row> rows =
        table
            .rows()
            .selectExpr(key)
            .toDF("k")
            .selectExpr("xxhash64(k)", "length(string(k))")
            .takeAsList(ROWS);
    List<Row> values = rows.stream().filter(row -> !row.isNullAt(1)).toList();
    long[] hashes = values.stream().mapToLong(row -> row.getLong(0)).toArray();
    long pages =
        IntStream.range(0, hashes.length)
            .mapToLong(row -> 31 * hashes[row] + row / PAGE_ROWS)
            .distinct()
            .count();
    return new KeySample(
        distinct(hashes, Math.max(1, tableRows / Math.max(1, rows.size()))),
        (double) values.size() / Math.max(1, rows.size()),
        (double) pages / Math.max(1, hashes.length),
        values.stream().mapToInt(row -> row.getInt(1)).average().orElse(0));
  }

  /**
   * Estimates the values in {@code factor} times as many rows, by capture and recapture: the fewer
   * values the two halves of the sample share, the more there are.
   */
  private static double distinct(long[] hashes, double factor) {
    double first = Arrays.stream(hashes, 0, hashes.length / 2).distinct().count();
    double second = Arrays.stream(hashes, hashes.length / 2, hashes.length).distinct().count();
    double seen = Math.max(1, Arrays.stream(hashes).distinct().count());
    double shared = Math.max(1, first + second - seen);
    return Doubles.constrainToRange(first * second / shared, seen, seen * factor);
  }
}
