package dev.turnout.rules.sort;

import com.google.common.collect.AbstractIterator;
import java.util.Collections;
import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * Holds the top N rows so far of each group, and releases them all whenever its memory is full. A
 * group that then comes again starts afresh, which only keeps more rows.
 */
final class TopNPerGroup extends AbstractIterator<InternalRow> {
  /** Once a round has kept this share of its rows or more, the remaining rows pass unfiltered. */
  private static final double MAX_KEPT_SHARE = 0.7;

  private final Iterator<InternalRow> rows;
  private final UnsafeProjection keyOf;
  private final FirstOfGroups first;

  private Iterator<UnsafeRow> released = Collections.emptyIterator();
  private boolean pays = true;

  TopNPerGroup(Iterator<InternalRow> rows, UnsafeProjection keyOf, FirstOfGroups first) {
    this.rows = rows;
    this.keyOf = keyOf;
    this.first = first;
  }

  @Override
  protected @Nullable InternalRow computeNext() {
    if (!released.hasNext() && pays) {
      filterRound();
    }
    return released.hasNext() ? released.next() : rows.hasNext() ? rows.next() : endOfData();
  }

  private void filterRound() {
    first.clear();
    long seen = 0;
    for (; !first.isFull() && rows.hasNext(); seen++) {
      // The cast is safe, since the sort above takes only unsafe rows.
      UnsafeRow row = (UnsafeRow) rows.next();
      first.offer(keyOf.apply(row), row);
    }
    pays = first.size() < seen * MAX_KEPT_SHARE;
    released = first.rows();
  }
}
