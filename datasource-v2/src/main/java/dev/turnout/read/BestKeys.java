package dev.turnout.read;

import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;

/** The keys of the first rows that one task has found so far. No row after those is needed. */
final class BestKeys {
  private final TopRows top;
  private final Comparator<Key> order;
  private final PriorityQueue<Key> best;

  BestKeys(TopRows top) {
    this.top = top;
    order = top.descending() ? Comparator.reverseOrder() : Comparator.naturalOrder();
    best = new PriorityQueue<>(order.reversed());
  }

  /** The values that a needed row can still have, ties included. */
  Domain reach() {
    return best.size() < top.count() ? Domain.ALL : top.upTo(best.element());
  }

  /** Keeps the rows that are within reach. */
  Sieve withinReach(ReadPlan plan) {
    return Sieve.of(matcher(plan));
  }

  private RowMatcher matcher(ReadPlan plan) {
    return new RowMatcher(
        new RowFilter(top.key(), reach(), null, RowFilter.Duty.EXACT), plan.ordinalsOf(top.key()));
  }

  /** Keeps the rows that are within reach and pass a file's whole filter, and counts them in. */
  Sieve counting(ReadPlan plan, TestSieve filter, long[] deleted) {
    List<String> columns =
        Stream.concat(filter.columns().stream(), Stream.of(top.key().root())).distinct().toList();
    int key = columns.indexOf(top.key().root());
    return new Sieve() {
      @Override
      public List<String> columns() {
        return columns;
      }

      @Override
      public int keep(BatchDecoder decoder, int[] rows, int count, long[] positions) {
        int reached = matcher(plan).keep(decoder, key, rows, count);
        int kept = filter.keep(decoder, rows, reached, positions);
        // Sorted files ascend, so going backwards finds their greatest keys at once.
        for (int i = 0; i < kept && filter.isExact(); i++) {
          int row = rows[top.descending() ? kept - 1 - i : i];
          if (Arrays.binarySearch(deleted, decoder.groupStart() + positions[row]) < 0) {
            offer(decoder.resultBatch().getRow(row), key);
          }
        }
        return kept;
      }

      @Override
      public boolean needsEveryRow() {
        return true;
      }
    };
  }

  private void offer(InternalRow row, int column) {
    KeyType type = top.key().type();
    Key value = row.isNullAt(column) ? null : type.encode(row.get(column, type.dataType()));
    if (value != null && (best.size() < top.count() || order.compare(value, best.element()) < 0)) {
      best.add(value);
      if (best.size() > top.count()) {
        best.remove();
      }
    }
  }
}
