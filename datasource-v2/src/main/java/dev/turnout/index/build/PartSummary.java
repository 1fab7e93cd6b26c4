package dev.turnout.index.build;

import dev.turnout.domain.Key;
import dev.turnout.index.KeyStatistics;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gathers the {@link KeyStatistics} of one part from its entries, which arrive in order. */
final class PartSummary implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The longest key that a manifest lists as frequent. Longer samples are cut to this length. */
  private static final int MAX_KEY_BYTES = 256;

  private static final int MAX_SAMPLES = 256;

  /** Rows that lie this close together in a file are taken to share a page. */
  private static final int PAGE_ROWS = 8_192;

  /** The number of frequent values that are kept. */
  private final int frequent;

  private long rows;
  private long distinct;
  private long jumps;
  private long lastPage = -1;
  private long maxOtherRows;
  private long[] leastHashes = new long[0];

  /** The most frequent values, and the first and the last, which other parts may share. */
  private final Map<Key, Long> counted = new HashMap<>();

  /** The keys of every {@link #stride}th entry. */
  private final List<@Nullable Key[]> samples = new ArrayList<>();

  private long stride = 1;

  PartSummary(int frequent) {
    this.frequent = frequent;
  }

  /** Notes the next entry. {@code keys} is asked only for a sample. */
  void addEntry(int file, int position, Supplier<@Nullable Key[]> keys) {
    long page = ((long) file << Integer.SIZE) | (position / PAGE_ROWS);
    jumps += page == lastPage ? 0 : 1;
    lastPage = page;
    if (rows++ % stride == 0) {
      @Nullable Key[] sample = keys.get();
      Arrays.setAll(sample, key -> cut(sample[key], MAX_KEY_BYTES));
      samples.add(sample);
    }
    if (samples.size() == MAX_SAMPLES) {
      for (int odd = MAX_SAMPLES - 1; odd > 0; odd -= 2) {
        samples.remove(odd);
      }
      stride *= 2;
    }
  }

  /** Notes a value of the leading key, once all its entries in this part have been seen. */
  void addValue(Key value, long entries, boolean isAtEdge) {
    distinct++;
    if (!isAtEdge && isTooLong(value)) {
      maxOtherRows = Math.max(maxOtherRows, entries);
    } else if (isAtEdge || entries > maxOtherRows) {
      counted.put(value, isAtEdge ? -entries : entries);
    }
    if (counted.size() > 4 * frequent) {
      maxOtherRows =
          Math.max(
              maxOtherRows, dropRare(counted, frequent, key -> counted.getOrDefault(key, 0L) > 0));
    }
  }

  void finish(long[] hashes) {
    leastHashes = KeyStatistics.leastOf(Arrays.stream(hashes).map(hash -> hash >>> 1));
    counted.replaceAll((key, entries) -> Math.abs(entries));
  }

  /**
   * Drops all but the most frequent values that {@code mayGo}, and returns the greatest count
   * dropped.
   */
  private static long dropRare(Map<Key, Long> counts, int kept, Predicate<Key> mayGo) {
    long dropped =
        counts.entrySet().stream()
            .filter(count -> mayGo.test(count.getKey()))
            .map(Map.Entry::getValue)
            .sorted(Comparator.reverseOrder())
            .skip(kept)
            .findFirst()
            .orElse(0L);
    counts.entrySet().removeIf(count -> count.getValue() <= dropped && mayGo.test(count.getKey()));
    return dropped;
  }

  /** The statistics of a run with these parts, whose entries have {@code keyCount} keys. */
  static KeyStatistics merge(List<PartSummary> parts, int keyCount) {
    Map<Key, Long> counts = new HashMap<>();
    parts.forEach(part -> part.counted.forEach((key, rows) -> counts.merge(key, rows, Long::sum)));
    long shared = parts.stream().mapToLong(part -> part.counted.size()).sum() - counts.size();
    long maxOther = parts.stream().mapToLong(part -> part.maxOtherRows).max().orElse(0);
    int kept = parts.stream().mapToInt(part -> part.frequent).max().orElse(0);
    maxOther = Math.max(maxOther, dropRare(counts, kept, key -> true));
    Map<String, Long> frequent = new TreeMap<>();
    for (Map.Entry<Key, Long> count : counts.entrySet()) {
      if (!isTooLong(count.getKey())) {
        frequent.put(count.getKey().text(), count.getValue());
      } else {
        maxOther = Math.max(maxOther, count.getValue());
      }
    }
    long floor = maxOther;
    frequent.values().removeIf(rows -> rows <= floor);
    return new KeyStatistics(
        parts.stream().mapToLong(part -> part.distinct).sum() - shared,
        frequent,
        maxOther,
        KeyStatistics.leastOf(
            parts.stream().flatMapToLong(part -> Arrays.stream(part.leastHashes))),
        parts.stream().mapToLong(part -> part.jumps).sum(),
        IntStream.range(0, keyCount).mapToObj(key -> quantiles(parts, key)).toList());
  }

  private static List<String> quantiles(List<PartSummary> parts, int key) {
    TreeMap<Key, Long> weights = new TreeMap<>();
    for (PartSummary part : parts) {
      part.samples.stream()
          .flatMap(sample -> Stream.ofNullable(sample[key]))
          .forEach(value -> weights.merge(value, part.stride, Long::sum));
    }
    long total = weights.values().stream().mapToLong(Long::longValue).sum();
    List<Key> cuts = new ArrayList<>();
    long seen = 0;
    for (Map.Entry<Key, Long> value : weights.entrySet()) {
      seen += value.getValue();
      while (cuts.size() * total <= seen * (KeyStatistics.QUANTILES - 1)) {
        cuts.add(value.getKey());
      }
    }
    // A few bytes past where neighbours differ are enough to place a value between them.
    int length =
        IntStream.range(1, cuts.size())
            .map(at -> firstDifference(cuts.get(at - 1), cuts.get(at)))
            .max()
            .orElse(0);
    return cuts.stream()
        .map(value -> Objects.requireNonNull(cut(value, length + 6)).text())
        .toList();
  }

  private static boolean isTooLong(Key key) {
    return key instanceof Key.Bytes text && text.value().length > MAX_KEY_BYTES;
  }

  private static int firstDifference(Key left, Key right) {
    return left instanceof Key.Bytes a && right instanceof Key.Bytes b
        ? Arrays.mismatch(a.value(), b.value())
        : 0;
  }

  private static @Nullable Key cut(@Nullable Key key, int length) {
    return key instanceof Key.Bytes text && text.value().length > length
        ? new Key.Bytes(Arrays.copyOf(text.value(), length))
        : key;
  }
}
