package dev.turnout.read;

import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.support.Search;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/**
 * Merges sorted splits into one order, without copying a value. Each batch is the longest stretch
 * of one split that no row of another sorts within. A split is opened only when its least key is
 * reached, so files that do not overlap pass through whole, one at a time.
 */
final class MergedSplits implements Batches {
  private static final Comparator<@Nullable Key> NULLS_FIRST =
      Comparator.nullsFirst(Comparator.naturalOrder());

  private final Deque<FileSplit> waiting;
  private final Function<FileSplit, Batches> opener;
  private final List<Column> order;
  private final int[] ordinals;
  private final int[] stretch;
  private final PriorityQueue<Cursor> cursors =
      new PriorityQueue<>((a, b) -> Arrays.compare(a.head, b.head, NULLS_FIRST));

  /** The cursor whose rows the consumer holds. It must not advance until the next call. */
  private @Nullable Cursor lent;

  MergedSplits(
      List<FileSplit> splits,
      Function<FileSplit, Batches> opener,
      List<Column> order,
      ReadPlan plan) {
    this.waiting =
        new ArrayDeque<>(
            splits.stream()
                .sorted(
                    Comparator.comparing((FileSplit split) -> split.known().least(), NULLS_FIRST))
                .toList());
    this.opener = opener;
    this.order = order;
    this.ordinals = order.stream().mapToInt(plan.columns()::outputPositionOf).toArray();
    this.stretch = new int[plan.settings().batchRows()];
  }

  @Override
  public @Nullable ColumnarBatch next() {
    if (lent != null) {
      enqueue(lent);
    }
    while (!waiting.isEmpty() && (cursors.isEmpty() || !precedesWaiting(cursors.element().head))) {
      enqueue(new Cursor(opener.apply(waiting.remove())));
    }
    lent = cursors.poll();
    return lent == null ? null : lent.take(endOfStretch(lent));
  }

  @Override
  public FileSplit source() {
    return Objects.requireNonNull(lent).source.source();
  }

  private void enqueue(Cursor cursor) {
    if (cursor.advance()) {
      cursors.add(cursor);
    }
  }

  private boolean precedesWaiting(@Nullable Key[] key) {
    return waiting.isEmpty() || NULLS_FIRST.compare(key[0], waiting.element().known().least()) < 0;
  }

  private boolean mayGoNext(@Nullable Key[] key) {
    return precedesWaiting(key)
        && (cursors.isEmpty() || Arrays.compare(key, cursors.element().head, NULLS_FIRST) <= 0);
  }

  /** Returns where the cursor's stretch ends. A galloping search keeps a short stretch cheap. */
  private int endOfStretch(Cursor cursor) {
    return Search.firstNear(
        cursor.position + 1, cursor.batch.numRows(), at -> !mayGoNext(cursor.keyAt(at)));
  }

  private final class Cursor {
    private final Batches source;
    private final IdentityHashMap<ColumnarBatch, ColumnarBatch> views = new IdentityHashMap<>();
    private ColumnarBatch batch = new ColumnarBatch(new ColumnVector[0]);
    private int position;
    private @Nullable Key[] head = new Key[0];

    Cursor(Batches source) {
      this.source = source;
    }

    /** Moves to the cursor's next row, and returns false if there is none. */
    boolean advance() {
      if (position == batch.numRows()) {
        ColumnarBatch next = source.next();
        if (next == null) {
          return false;
        }
        batch = next;
        position = 0;
      }
      head = keyAt(position);
      return true;
    }

    @Nullable Key[] keyAt(int position) {
      InternalRow row = batch.getRow(position);
      @Nullable Key[] key = new Key[ordinals.length];
      for (int i = 0; i < key.length; i++) {
        KeyType type = order.get(i).type();
        key[i] =
            row.isNullAt(ordinals[i]) ? null : type.encode(row.get(ordinals[i], type.dataType()));
      }
      return key;
    }

    ColumnarBatch take(int end) {
      int start = position;
      position = end;
      if (end - start == batch.numRows()) {
        return batch;
      }
      for (int row = start; row < end; row++) {
        stretch[row - start] = row;
      }
      ColumnarBatch view =
          views.computeIfAbsent(batch, whole -> SelectedVector.viewOf(whole, stretch));
      view.setNumRows(end - start);
      return view;
    }
  }
}
