package dev.turnout.rules.keys;

import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.util.sketch.BloomFilter;

/** A set of 64-bit numbers in one array, which grows with the distinct ones that it is given. */
final class Fingerprints implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final double FALSE_POSITIVES = 0.02;

  private long[] values = new long[64];
  private int size;
  private int distinct;

  void add(long value) {
    if (size == values.length && count() > values.length / 2) {
      values = Arrays.copyOf(values, 2 * values.length);
    }
    values[size++] = value;
  }

  void addAll(Fingerprints other) {
    Arrays.stream(other.values, 0, other.size).forEach(this::add);
  }

  /** Returns a lower bound of {@link #count} that costs nothing. */
  int atLeast() {
    return distinct;
  }

  int count() {
    if (distinct < size) {
      Arrays.sort(values, 0, size);
      distinct = 1;
      for (int i = 1; i < size; i++) {
        if (values[i] != values[distinct - 1]) {
          values[distinct++] = values[i];
        }
      }
      size = distinct;
    }
    return distinct;
  }

  BloomFilter toFilter() {
    BloomFilter filter = BloomFilter.create(Math.max(1, count()), FALSE_POSITIVES);
    Arrays.stream(values, 0, size).forEach(filter::putLong);
    return filter;
  }
}
