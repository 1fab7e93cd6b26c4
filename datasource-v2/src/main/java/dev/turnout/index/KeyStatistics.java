package dev.turnout.index;

import com.google.common.primitives.Longs;
import dev.turnout.domain.Key;
import java.util.Arrays;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What a run's manifest says of its keys. Estimates rely on it, and answers never do. Keys are
 * given as {@link Key#text}.
 *
 * @param distinct the values of the leading key, without NULL
 * @param frequent the most frequent of those, with their rows
 * @param maxOtherRows the most rows that any other value has
 * @param leastHashes the least hashes of those values, ascending, which show how far runs share
 *     them
 * @param jumps the entries whose row lies in another page of the table than the one before
 * @param quantiles for each key, values that cut its entries into equal shares, ascending
 */
@SuppressWarnings("ArrayRecordComponent")
public record KeyStatistics(
    long distinct,
    Map<String, Long> frequent,
    long maxOtherRows,
    long[] leastHashes,
    long jumps,
    List<List<String>> quantiles) {

  public static final int FREQUENT = 16;

  /** A row has many terms, so many more of them can be too common to search for. */
  public static final int FREQUENT_TERMS = 256;

  static final int HASHES = 32;
  public static final int QUANTILES = 33;

  /** Whether the stored statistics are valid. Throws if a field is missing. */
  boolean isWellFormed() {
    return LongStream.of(distinct, maxOtherRows, jumps)
            .allMatch(count -> count >= 0 && count <= Run.MAX_COUNT)
        && frequent.size() <= FREQUENT_TERMS
        && frequent.values().stream().allMatch(rows -> rows > 0 && rows <= Run.MAX_COUNT)
        && leastHashes.length <= HASHES
        && Arrays.stream(leastHashes).allMatch(hash -> hash >= 0)
        && quantiles.stream()
            .allMatch(own -> own.size() <= QUANTILES && own.stream().allMatch(Objects::nonNull));
  }

  long memoryBytes() {
    return 8L * leastHashes.length
        + Stream.concat(frequent.keySet().stream(), quantiles.stream().flatMap(List::stream))
            .mapToLong(text -> 48L + text.length())
            .sum();
  }

  /** About how many values some runs have together, counting a shared one once. */
  public static double distinctIn(List<KeyStatistics> runs) {
    long[] least = leastOf(runs.stream().flatMapToLong(run -> Arrays.stream(run.leastHashes)));
    double union =
        least.length < HASHES
            ? least.length
            : (HASHES - 1) * (double) Long.MAX_VALUE / Math.max(1, least[HASHES - 1]);
    LongSummaryStatistics each =
        runs.stream().mapToLong(KeyStatistics::distinct).summaryStatistics();
    return Math.max(1, Math.max((double) each.getMax(), Math.min(union, (double) each.getSum())));
  }

  public static long[] leastOf(LongStream hashes) {
    TreeSet<Long> least = new TreeSet<>();
    hashes.forEach(
        hash -> {
          if ((least.size() < HASHES || hash < least.last())
              && least.add(hash)
              && least.size() > HASHES) {
            least.pollLast();
          }
        });
    return Longs.toArray(least);
  }
}
