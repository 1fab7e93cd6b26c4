package dev.turnout.rules.aligned;

import com.google.common.collect.AbstractIterator;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * Holds the first rows so far of each group, and lets them all go whenever its memory is full. A
 * group that then comes again is sifted afresh, which only keeps more rows.
 */
final class SiftedRows extends AbstractIterator<InternalRow> {
  /** Beyond this the groups no longer fit the processor's caches. */
  private static final int MAX_GROUPS = 1 << 15;

  private static final long MAX_BYTES = 16 << 20;
  private static final int OVERHEAD_BYTES = 60;

  /** It stops sifting once a whole round has kept more than this share. */
  private static final double MAX_KEPT_SHARE = 0.7;

  private final Iterator<InternalRow> rows;
  private final UnsafeProjection keyOf;
  private final Comparator<InternalRow> order;
  private final int limit;
  private final boolean keepsTies;

  /**
   * For each group, its first rows in order. Equal keys with unequal bytes are merely two groups.
   */
  private final Map<UnsafeRow, List<UnsafeRow>> groups = new LinkedHashMap<>(4 * MAX_GROUPS);

  private Iterator<UnsafeRow> released = Collections.emptyIterator();
  private boolean pays = true;
  private long bytes;

  SiftedRows(
      Iterator<InternalRow> rows,
      UnsafeProjection keyOf,
      Comparator<InternalRow> order,
      int limit,
      boolean keepsTies) {
    this.rows = rows;
    this.keyOf = keyOf;
    this.order = order;
    this.limit = limit;
    this.keepsTies = keepsTies;
  }

  @Override
  protected @Nullable InternalRow computeNext() {
    if (!released.hasNext() && pays) {
      siftRound();
    }
    return released.hasNext() ? released.next() : rows.hasNext() ? rows.next() : endOfData();
  }

  private void siftRound() {
    long seen = 0;
    for (; bytes < MAX_BYTES && groups.size() < MAX_GROUPS && rows.hasNext(); seen++) {
      // A sort takes only unsafe rows.
      offer((UnsafeRow) rows.next());
    }
    List<UnsafeRow> kept = groups.values().stream().flatMap(List::stream).toList();
    pays = kept.size() < seen * MAX_KEPT_SHARE;
    released = kept.iterator();
    groups.clear();
    bytes = 0;
  }

  private void offer(UnsafeRow row) {
    UnsafeRow key = keyOf.apply(row);
    List<UnsafeRow> first = groups.get(key);
    if (first == null) {
      first = new ArrayList<>(limit + 1);
      groups.put(key.copy(), first);
      bytes += sizeOf(key);
    }
    if (first.size() >= limit && isBeyond(row, first)) {
      return;
    }
    int place = first.size();
    while (place > 0 && order.compare(row, first.get(place - 1)) < 0) {
      place--;
    }
    first.add(place, row.copy());
    bytes += sizeOf(row);
    while (first.size() > limit && isBeyond(first.get(first.size() - 1), first)) {
      bytes -= sizeOf(first.remove(first.size() - 1));
    }
  }

  private boolean isBeyond(UnsafeRow row, List<UnsafeRow> first) {
    return order.compare(row, first.get(limit - 1)) >= (keepsTies ? 1 : 0);
  }

  private static long sizeOf(UnsafeRow row) {
    return OVERHEAD_BYTES + (long) row.getSizeInBytes();
  }
}
