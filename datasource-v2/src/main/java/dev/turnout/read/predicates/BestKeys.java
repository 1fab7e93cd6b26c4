package dev.turnout.read.predicates;

import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.ReadColumns;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.read.plan.TopRows;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.BooleanSupplier;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * The best keys that one task of a top-N has found so far. No row that sorts after them is needed.
 */
public final class BestKeys {
  private final TopRows top;
  private final Comparator<Key> order;
  private final PriorityQueue<Key> best;

  public BestKeys(TopRows top) {
    this.top = top;
    order = top.descending() ? Comparator.reverseOrder() : Comparator.naturalOrder();
    best = new PriorityQueue<>(order.reversed());
  }

  /** The values that a needed row can still have, ties included. */
  public Domain reach() {
    return best.size() < top.count() ? Domain.ALL : top.upTo(best.element());
  }

  /** Returns a predicate that keeps the rows within {@link #reach}, as it stands at each batch. */
  public RowPredicate withinReach(ReadColumns columns) {
    return new OnKey() {
      @Override
      public int keep(DecodedRows batch, int[] rows, int count) {
        return new RangePredicate(
                new RowFilter(top.key(), reach(), null, RowFilter.Duty.EXACT), columns)
            .keep(batch, rows, count);
      }
    };
  }

  /**
   * Returns a predicate that keeps every row, and offers its key to the top-N for as long as {@code
   * isExact} says that the earlier predicates are exact.
   */
  public RowPredicate counting(BooleanSupplier isExact) {
    return new OnKey() {
      @Override
      public int keep(DecodedRows batch, int[] rows, int count) {
        ColumnarBatch keys =
            new ColumnarBatch(new ColumnVector[] {batch.column(top.key().root())}, batch.size());
        // Sorted files ascend, so going backwards finds their greatest keys at once.
        for (int i = 0; i < count && isExact.getAsBoolean(); i++) {
          offer(keys.getRow(rows[top.descending() ? count - 1 - i : i]));
        }
        return count;
      }
    };
  }

  private abstract class OnKey implements RowPredicate {
    @Override
    public List<String> columns() {
      return List.of(top.key().root());
    }
  }

  private void offer(InternalRow row) {
    KeyType type = top.key().type();
    Key value = row.isNullAt(0) ? null : type.encode(row.get(0, type.dataType()));
    if (value != null && (best.size() < top.count() || order.compare(value, best.element()) < 0)) {
      best.add(value);
      if (best.size() > top.count()) {
        best.remove();
      }
    }
  }
}
