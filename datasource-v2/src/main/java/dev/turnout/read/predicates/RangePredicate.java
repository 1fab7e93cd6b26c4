package dev.turnout.read.predicates;

import dev.turnout.domain.Domain;
import dev.turnout.domain.FingerprintFilter;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyArray;
import dev.turnout.domain.KeyType;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.ReadColumns;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.read.plan.RowPredicate;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Tests decoded rows against one {@link RowFilter}. One task owns it. */
public final class RangePredicate implements RowPredicate, KeyArray {
  private final RowFilter filter;
  private final int[] ordinals;
  private final KeyType type;
  private final Domain domain;
  private final @Nullable FingerprintFilter members;

  private final @Nullable NumberSet numbers;

  /**
   * For each entry of one row group's dictionary: 1 if it matches, -1 if not, 0 if not yet known.
   */
  private byte[] verdicts = new byte[0];

  private @Nullable Object rowGroup;

  /** The value under test: one of these two, by the column's type. */
  private long number;

  private UTF8String bytes = UTF8String.EMPTY_UTF8;

  RangePredicate(RowFilter filter, ReadColumns columns) {
    this.filter = filter;
    this.ordinals = columns.ordinalsOf(filter.column());
    this.type = filter.column().type();
    this.domain = filter.domain();
    this.members = filter.members();

    this.numbers = type.usesBytes() ? null : new NumberSet(domain);
  }

  public RowFilter filter() {
    return filter;
  }

  public int[] ordinals() {
    return ordinals;
  }

  @Override
  public List<String> columns() {
    return List.of(filter.column().root());
  }

  @Override
  public int keep(DecodedRows batch, int[] rows, int count) {
    ColumnVector root = batch.column(filter.column().root());
    if (numbers != null
        && ordinals.length == 1
        && (type.kind() == KeyType.Kind.INT || type.kind() == KeyType.Kind.LONG)) {
      boolean areInts = type.kind() == KeyType.Kind.INT;
      return numbers.keep(
          root,
          areInts,
          rows,
          members == null ? count : keepMembers(members, root, areInts, rows, count));
    }
    WritableColumnVector ids =
        type.usesBytes() && root instanceof WritableColumnVector flat && flat.hasDictionary()
            ? flat.getDictionaryIds()
            : null;
    if (ids != null && batch.rowGroup() != rowGroup) {
      rowGroup = batch.rowGroup();
      Arrays.fill(verdicts, (byte) 0);
    }
    int kept = 0;
    for (int i = 0; i < count; i++) {
      int row = rows[i];
      if ((ids == null || root.isNullAt(row))
          ? matches(root, row)
          : entryMatches(ids.getDictId(row), root, row)) {
        rows[kept++] = row;
      }
    }
    return kept;
  }

  /** Keeps the NULLs too, which the domain then judges. */
  private static int keepMembers(
      FingerprintFilter members, ColumnVector values, boolean areInts, int[] rows, int count) {
    boolean mayBeNull = values.hasNull();
    int kept = 0;
    for (int i = 0; i < count; i++) {
      int row = rows[i];
      if ((mayBeNull && values.isNullAt(row))
          || members.mayContain(areInts ? values.getInt(row) : values.getLong(row))) {
        rows[kept++] = row;
      }
    }
    return kept;
  }

  private boolean entryMatches(int entry, ColumnVector root, int row) {
    if (entry >= verdicts.length) {
      verdicts = Arrays.copyOf(verdicts, 2 * entry + 1);
    }
    if (verdicts[entry] == 0) {
      verdicts[entry] = (byte) (matches(root, row) ? 1 : -1);
    }
    return verdicts[entry] > 0;
  }

  private boolean matches(ColumnVector root, int row) {
    ColumnVector vector = root;
    for (int depth = 1; depth < ordinals.length && !vector.isNullAt(row); depth++) {
      vector = vector.getChild(ordinals[depth]);
    }
    if (vector.isNullAt(row)) {
      return domain.hasNull();
    }
    load(vector, row);
    if (members != null
        && !members.mayContain(type.usesBytes() ? Key.Bytes.fingerprint(bytes) : number)) {
      return false;
    }
    return numbers == null
        ? domain.isInside(domain.segmentOf(this, row))
        : numbers.contains(number);
  }

  private void load(ColumnVector vector, int row) {
    switch (type.kind()) {
      case BOOLEAN -> number = vector.getBoolean(row) ? 1 : 0;
      case BYTE -> number = vector.getByte(row);
      case SHORT -> number = vector.getShort(row);
      case INT -> number = vector.getInt(row);
      case LONG -> number = vector.getLong(row);
      case SMALL_DECIMAL -> number = decimal(vector, row).toUnscaledLong();
      case STRING -> bytes = vector.getUTF8String(row);
      case BINARY -> bytes = UTF8String.fromBytes(vector.getBinary(row));
      case LARGE_DECIMAL ->
          bytes = UTF8String.fromBytes(((Key.Bytes) type.encode(decimal(vector, row))).value());
      case FLOAT, DOUBLE, OPAQUE ->
          throw new IllegalStateException("Cannot filter rows by " + type);
    }
  }

  private Decimal decimal(ColumnVector vector, int row) {
    return vector.getDecimal(row, ((DecimalType) type.dataType()).precision(), type.scale());
  }

  /** Compares the bytes that were loaded last. */
  @Override
  public int compare(int row, Key key) {
    return bytes.binaryCompare(UTF8String.fromBytes(((Key.Bytes) key).value()));
  }
}
