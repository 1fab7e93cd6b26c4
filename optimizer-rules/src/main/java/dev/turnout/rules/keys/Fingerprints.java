package dev.turnout.rules.keys;

import dev.turnout.domain.FingerprintFilter;
import java.io.Serializable;
import java.util.Arrays;

/** A set of 64-bit numbers in one array, which grows with the distinct ones that it is given. */
final class Fingerprints implements Serializable {
  private static final long serialVersionUID = 1L;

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

  FingerprintFilter toFilter() {
    int count = count();
    return new FingerprintFilter(Arrays.copyOf(values, count));
  }
}
