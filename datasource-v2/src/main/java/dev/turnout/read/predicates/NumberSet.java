package dev.turnout.read.predicates;

import com.google.common.math.LongMath;
import dev.turnout.domain.Domain;
import dev.turnout.read.plan.RowFilter;
import java.util.Arrays;
import java.util.BitSet;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.jspecify.annotations.Nullable;

/** A domain of numbers in the form that is quickest to test. One task owns it. */
final class NumberSet {
  /** Up to this many edges, a binary search costs less than building the bit set. */
  private static final int MAX_SEARCHED_EDGES = 16;

  private final Domain domain;
  private final long[] edges;
  private final long first;
  private final long last;
  private final boolean below;
  private final boolean above;

  /** The members from the first edge to the last. */
  private final @Nullable BitSet between;

  /** The segment of the last number, tried first because neighbouring rows tend to share one. */
  private int segment;

  NumberSet(Domain domain) {
    this.domain = domain;
    edges = domain.numberEdges();
    first = edges.length == 0 ? 0 : edges[0];
    last = edges.length == 0 ? 0 : edges[edges.length - 1];
    below = domain.isInside(0);
    above = domain.isInside(edges.length);
    between =
        edges.length > MAX_SEARCHED_EDGES
                && LongMath.saturatedSubtract(last, first) <= RowFilter.MAX_DENSE_SPAN
            ? bits()
            : null;
  }

  private BitSet bits() {
    BitSet bits = new BitSet((int) (last - first));
    for (int edge = 1; edge < edges.length; edge++) {
      if (domain.isInside(edge)) {
        bits.set((int) (edges[edge - 1] - first), (int) (edges[edge] - first));
      }
    }
    return bits;
  }

  boolean contains(long number) {
    if (number < first) {
      return below;
    }
    if (number >= last) {
      return above;
    }
    if (between != null) {
      return between.get((int) (number - first));
    }
    if (segment == 0 || number < edges[segment - 1] || number >= edges[segment]) {
      int found = Arrays.binarySearch(edges, number);
      segment = found >= 0 ? found + 1 : -found - 1;
    }
    return domain.isInside(segment);
  }

  /**
   * Keeps the members among the first {@code count} of a vector's {@code rows}, and counts them.
   */
  int keep(ColumnVector values, boolean areInts, int[] rows, int count) {
    boolean mayBeNull = values.hasNull();
    int kept = 0;
    for (int i = 0; i < count; i++) {
      int row = rows[i];
      if ((mayBeNull && values.isNullAt(row))
          ? domain.hasNull()
          : contains(areInts ? values.getInt(row) : values.getLong(row))) {
        rows[kept++] = row;
      }
    }
    return kept;
  }
}
