package dev.turnout.delta.small;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.roaringbitmap.RoaringBitmap;

/**
 * The rows of a target that a small write's query has found: each one's position, and its values
 * while those are few. Tasks gather them, and the driver merges what they send.
 */
public final class Matches implements Serializable {
  private static final long serialVersionUID = 1L;

  // The query's columns: a row's file and position, whether it changes, and perhaps a struct.
  private static final int FILE = 0;
  private static final int POSITION = 1;
  private static final int CHANGES = 2;
  private static final int VALUES = 3;

  /** Measuring the bitmaps is slow, so it is done only after so many rows. */
  private static final int ROWS_BETWEEN_CHECKS = 1 << 16;

  /** The positions of one file's rows that match, and of those among them that change. */
  record InFile(RoaringBitmap matched, RoaringBitmap changed) implements Serializable {
    InFile() {
      this(new RoaringBitmap(), new RoaringBitmap());
    }
  }

  private final long maxBytes;
  private final boolean needsValues;
  private final Map<String, InFile> files = new TreeMap<>();
  private final List<UnsafeRow> values = new ArrayList<>();
  private long valueBytes;
  private boolean hasGivenUp;

  /**
   * @param maxBytes what the positions may take, and the values too
   * @param needsValues whether the positions are of no use without the values
   */
  public Matches(long maxBytes, boolean needsValues) {
    this.maxBytes = maxBytes;
    this.needsValues = needsValues;
  }

  /** Takes a query's rows, stopping early if it {@link #hasGivenUp gives up}. */
  public Matches addAll(Iterator<InternalRow> rows, int valueFields) {
    UTF8String path = null;
    InFile file = new InFile();
    for (long count = 1; !hasGivenUp && rows.hasNext(); count++) {
      UnsafeRow row = (UnsafeRow) rows.next();
      if (!row.getUTF8String(FILE).equals(path)) {
        path = row.getUTF8String(FILE).copy();
        file = files.computeIfAbsent(path.toString(), name -> new InFile());
      }
      int position = Math.toIntExact(row.getLong(POSITION));
      hasGivenUp |= !file.matched.checkedAdd(position);
      if (!row.isNullAt(CHANGES) && row.getBoolean(CHANGES)) {
        file.changed.add(position);
      }
      if (valueFields > 0) {
        keep(row.getStruct(VALUES, valueFields));
      }
      if (count % ROWS_BETWEEN_CHECKS == 0) {
        checkSize();
      }
    }
    checkSize();
    return this;
  }

  /** Returns the number of fields in a query's struct of values, or 0 if it has none. */
  public static int valueFields(StructType query) {
    return query.size() > VALUES ? ((StructType) query.apply(VALUES).dataType()).size() : 0;
  }

  public void merge(Matches other) {
    other.files.forEach(
        (path, theirs) -> {
          InFile own = files.computeIfAbsent(path, name -> new InFile());
          hasGivenUp |= RoaringBitmap.intersects(own.matched, theirs.matched);
          own.matched.or(theirs.matched);
          own.changed.or(theirs.changed);
        });
    if (other.values().isEmpty()) {
      valueBytes = maxBytes + 1;
    }
    other.values.forEach(this::keep);
    hasGivenUp |= other.hasGivenUp;
    checkSize();
  }

  private void keep(UnsafeRow row) {
    valueBytes += row.getSizeInBytes();
    if (valueBytes <= maxBytes) {
      values.add(row.copy());
    } else {
      values.clear();
      hasGivenUp |= needsValues;
    }
  }

  private void checkSize() {
    hasGivenUp |=
        files.values().stream()
                .mapToLong(
                    file -> file.matched.getLongSizeInBytes() + file.changed.getLongSizeInBytes())
                .sum()
            > maxBytes;
    if (hasGivenUp) {
      files.clear();
    }
  }

  /**
   * Whether the rows are too many, or one came twice. Delta decides whether a row that matches
   * twice is an error.
   */
  public boolean hasGivenUp() {
    return hasGivenUp;
  }

  /** The files by their {@code _metadata.file_path}. */
  Map<String, InFile> files() {
    return files;
  }

  /** Returns the struct of each row that matched, or empty if they were too many to keep. */
  Optional<List<UnsafeRow>> values() {
    return valueBytes <= maxBytes ? Optional.of(values) : Optional.empty();
  }
}
