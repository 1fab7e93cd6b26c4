package dev.turnout.partials;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.jspecify.annotations.Nullable;

/**
 * The sketches of one group. Stored ones are merged in pairs of like size, as in a binary counter,
 * since a merge of digests takes the time of the larger.
 */
public final class Pile<T> {
  private final Sketch<T> sketch;
  private final Deque<T> stored = new ArrayDeque<>();
  private long count;
  private @Nullable T ofValues;

  Pile(Sketch<T> sketch) {
    this.sketch = sketch;
  }

  Pile<T> add(Object value) {
    ofValues =
        sketch.add(
            ofValues == null ? sketch.empty() : ofValues,
            new GenericInternalRow(new Object[] {value}));
    return this;
  }

  Pile<T> push(T state) {
    T merged = state;
    for (long carry = count++; (carry & 1) == 1; carry >>= 1) {
      merged = sketch.merge(stored.pop(), merged);
    }
    stored.push(merged);
    return this;
  }

  /** Merges all the states, and keeps just the result. */
  T flatten() {
    T all =
        Stream.concat(Stream.ofNullable(ofValues), stored.stream())
            .reduce(sketch::merge)
            .orElseGet(sketch::empty);
    ofValues = null;
    stored.clear();
    stored.push(all);
    count = 1;
    return all;
  }
}
