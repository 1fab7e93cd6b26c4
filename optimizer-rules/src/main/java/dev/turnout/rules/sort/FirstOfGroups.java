package dev.turnout.rules.sort;

import static org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.array.ByteArrayMethods;

/**
 * Holds the top N rows so far of each group. Equal keys with unequal bytes count as two groups,
 * which only keeps more rows.
 *
 * <p>Most rows are rejected, and the cost of that is cache misses. So a group's slot points at its
 * last row, which lies beside a copy of the key and links to the row before it.
 */
final class FirstOfGroups {
  private static final int MAX_GROUPS = 1 << 15;
  private static final int MAX_BYTES = 16 << 20;
  private static final int SLOTS = 2 * MAX_GROUPS;

  // A slot's fields.
  private static final int HASH = 0;
  private static final int LAST = 1;
  private static final int COUNT = 2;
  private static final int SLOT_INTS = 3;

  // A record's fields, by offset. The row follows the key.
  private static final int BEFORE = 0;
  private static final int KEY_BYTES = 4;
  private static final int ROW_BYTES = 8;
  private static final int KEY = 16;

  private static final int NONE = -1;

  private final Comparator<InternalRow> order;
  private final int limit;
  private final boolean keepsTies;
  private final int[] slots = new int[SLOTS * SLOT_INTS];
  private final UnsafeRow held;
  private final UnsafeRow other;
  private byte[] records = new byte[1 << 12];
  private int end;
  private int groups;
  private int size;

  FirstOfGroups(int columns, Comparator<InternalRow> order, int limit, boolean keepsTies) {
    this.order = order;
    this.limit = limit;
    this.keepsTies = keepsTies;
    held = new UnsafeRow(columns);
    other = new UnsafeRow(columns);
  }

  boolean isFull() {
    return groups >= MAX_GROUPS || end >= MAX_BYTES;
  }

  int size() {
    return size;
  }

  void clear() {
    Arrays.fill(slots, 0);
    end = 0;
    groups = 0;
    size = 0;
  }

  /** Returns the held rows, with ties in arrival order. They are valid until {@link #clear}. */
  Iterator<UnsafeRow> rows() {
    return IntStream.range(0, SLOTS)
        .map(index -> index * SLOT_INTS)
        .filter(slot -> slots[slot + COUNT] > 0)
        .flatMap(this::recordsOf)
        .mapToObj(at -> rowAt(at, new UnsafeRow(held.numFields())))
        .iterator();
  }

  private IntStream recordsOf(int slot) {
    int[] inOrder = new int[slots[slot + COUNT]];
    for (int i = inOrder.length, at = slots[slot + LAST]; at != NONE; at = before(at)) {
      inOrder[--i] = at;
    }
    return Arrays.stream(inOrder);
  }

  void offer(UnsafeRow key, UnsafeRow row) {
    int slot = slotOf(key);
    int after = NONE;
    int before = slots[slot + LAST];
    int rank = before == NONE ? 1 : order.compare(row, rowAt(before, held));
    if (slots[slot + COUNT] >= limit && rank >= (keepsTies ? 1 : 0)) {
      return;
    }
    while (rank < 0) {
      after = before;
      before = before(before);
      rank = before == NONE ? 1 : order.compare(row, rowAt(before, held));
    }
    int added = append(key, row, before);
    slots[slot + COUNT]++;
    size++;
    if (after == NONE) {
      slots[slot + LAST] = added;
    } else {
      set(after + BEFORE, added);
      dropOutranked(slot);
    }
  }

  /** Drops the last row and its ties, if enough rows come before them. */
  private void dropOutranked(int slot) {
    int last = slots[slot + LAST];
    int next = before(last);
    int tied = 1;
    for (; keepsTies && order.compare(rowAt(next, other), rowAt(last, held)) == 0; tied++) {
      next = before(next);
    }
    if (slots[slot + COUNT] - tied >= limit) {
      slots[slot + LAST] = next;
      slots[slot + COUNT] -= tied;
      size -= tied;
    }
  }

  private int slotOf(UnsafeRow key) {
    int hash = key.hashCode();
    // Probing starts from the high bits, since rows may have been partitioned by the low bits of
    // the same hash function.
    for (int index = hash >>> Short.SIZE; ; index++) {
      int slot = (index & (SLOTS - 1)) * SLOT_INTS;
      if (slots[slot + COUNT] == 0) {
        slots[slot + HASH] = hash;
        slots[slot + LAST] = NONE;
        groups++;
        return slot;
      }
      if (slots[slot + HASH] == hash && hasKey(slots[slot + LAST], key)) {
        return slot;
      }
    }
  }

  private boolean hasKey(int at, UnsafeRow key) {
    return get(at + KEY_BYTES) == key.getSizeInBytes()
        && ByteArrayMethods.arrayEquals(
            records,
            address(at + KEY),
            key.getBaseObject(),
            key.getBaseOffset(),
            key.getSizeInBytes());
  }

  private int append(UnsafeRow key, UnsafeRow row, int before) {
    int at = end;
    int rowStart = at + KEY + key.getSizeInBytes();
    end = Math.addExact(rowStart, row.getSizeInBytes());
    if (end > records.length) {
      records = Arrays.copyOf(records, Math.max(end, Math.min(2 * records.length, MAX_BYTES)));
    }
    set(at + BEFORE, before);
    set(at + KEY_BYTES, key.getSizeInBytes());
    set(at + ROW_BYTES, row.getSizeInBytes());
    key.writeToMemory(records, address(at + KEY));
    row.writeToMemory(records, address(rowStart));
    return at;
  }

  private UnsafeRow rowAt(int at, UnsafeRow view) {
    view.pointTo(records, address(at + KEY + get(at + KEY_BYTES)), get(at + ROW_BYTES));
    return view;
  }

  private int before(int at) {
    return get(at + BEFORE);
  }

  private int get(int offset) {
    return Platform.getInt(records, address(offset));
  }

  private void set(int offset, int value) {
    Platform.putInt(records, address(offset), value);
  }

  private static long address(int offset) {
    return BYTE_ARRAY_OFFSET + (long) offset;
  }
}
