package dev.turnout.index;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import com.google.common.collect.PeekingIterator;
import com.google.common.primitives.Bytes;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.function.IntBinaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The rows that one entry of a search index stands for. Such an entry is a term, its postings, and
 * the file and position of its first row.
 *
 * <p>The postings give each further row as a varint: its distance from the row before, or else 0,
 * its file and its position. They are NULL if there is no further row.
 */
public final class Postings {
  public static final StructField COLUMN =
      DataTypes.createStructField("_turnout_postings", DataTypes.BinaryType, true);

  /** An entry holds little more than this, so that a batch of entries fits any heap. */
  private static final int FULL_BYTES = 8 << 10;

  private static final int MAX_ROW_BYTES = 11;
  private static final byte[] NONE = {};

  private final int firstFile;
  private final int firstPosition;
  private int file;
  private int position;
  private byte[] bytes = NONE;
  private int length;

  /** Takes the rows of an entry one by one. A file is given by its place in the run. */
  public interface Visitor {
    void row(int file, int position);
  }

  public Postings(int file, int position) {
    this.firstFile = file;
    this.firstPosition = position;
    this.file = file;
    this.position = position;
  }

  /** Whether entries of this schema have postings. */
  public static boolean areIn(StructType schema) {
    return schema.size() == 4
        && schema.apply(0).name().startsWith(IndexKey.HIDDEN)
        && schema.apply(1).equals(COLUMN);
  }

  /** Adds a row, unless it was the last to be added. Returns the bytes that this took. */
  public int add(int nextFile, int nextPosition) {
    int before = length;
    if (nextFile != file || nextPosition != position) {
      bytes = Bytes.ensureCapacity(bytes, length + MAX_ROW_BYTES, length);
      if (nextFile == file && nextPosition > position) {
        write(nextPosition - position);
      } else {
        write(0);
        write(nextFile);
        write(nextPosition);
      }
      file = nextFile;
      position = nextPosition;
    }
    return length - before;
  }

  private void write(int number) {
    int rest = number;
    for (; rest > 0x7F; rest >>>= 7) {
      bytes[length++] = (byte) (rest | 0x80);
    }
    bytes[length++] = (byte) rest;
  }

  public boolean isFull() {
    return length >= FULL_BYTES;
  }

  public InternalRow entryOf(byte[] term) {
    return new GenericInternalRow(
        new @Nullable Object[] {
          term, length == 0 ? null : Arrays.copyOf(bytes, length), firstFile, firstPosition
        });
  }

  /** Visits an entry's rows and returns their number. Throws if its postings are cut short. */
  public static int visit(InternalRow entry, Visitor visitor) {
    int file = entry.getInt(2);
    int position = entry.getInt(3);
    visitor.row(file, position);
    int rows = 1;
    for (ByteBuffer rest = ByteBuffer.wrap(entry.isNullAt(1) ? NONE : entry.getBinary(1));
        rest.hasRemaining();
        rows++) {
      int distance = read(rest);
      file = distance == 0 ? read(rest) : file;
      position = distance == 0 ? read(rest) : position + distance;
      visitor.row(file, position);
    }
    return rows;
  }

  private static int read(ByteBuffer from) {
    int number = 0;
    byte next = -1;
    for (int shift = 0; next < 0; shift += 7) {
      next = from.get();
      number |= (next & 0x7F) << shift;
    }
    return number;
  }

  /**
   * Returns an entry with only some of its rows, or null if none is left. {@code newFile} gives a
   * row's file in the result, or -1 to drop the row.
   */
  public static @Nullable InternalRow keeping(InternalRow entry, IntBinaryOperator newFile) {
    @Nullable Postings[] kept = new Postings[1];
    visit(
        entry,
        (file, position) -> {
          int place = newFile.applyAsInt(file, position);
          if (place >= 0) {
            kept[0] = plus(kept[0], place, position);
          }
        });
    Postings left = kept[0];
    return left == null ? null : left.entryOf(entry.getBinary(0));
  }

  private static Postings plus(@Nullable Postings rows, int file, int position) {
    Postings all = rows == null ? new Postings(file, position) : rows;
    all.add(file, position);
    return all;
  }

  /** Joins the neighbouring entries of each term, as far as an entry holds their rows. */
  public static Iterator<InternalRow> joined(Iterator<? extends InternalRow> sorted) {
    PeekingIterator<InternalRow> entries = Iterators.peekingIterator(sorted);
    return new AbstractIterator<>() {
      @Override
      protected @Nullable InternalRow computeNext() {
        if (!entries.hasNext()) {
          return endOfData();
        }
        byte[] term = entries.peek().getBinary(0);
        Postings rows = new Postings(entries.peek().getInt(2), entries.peek().getInt(3));
        while (!rows.isFull()
            && entries.hasNext()
            && Arrays.equals(term, entries.peek().getBinary(0))) {
          visit(entries.next(), rows::add);
        }
        return rows.entryOf(term);
      }
    };
  }
}
