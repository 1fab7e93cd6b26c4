package dev.turnout.read;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Some rows of another vector, without copying them. The owner refills {@code rows} each batch. */
final class SelectedVector extends ColumnVector {
  private final ColumnVector all;
  private final int[] rows;
  private @Nullable ColumnVector[] children = new ColumnVector[0];

  SelectedVector(ColumnVector all, int[] rows) {
    super(all.dataType());
    this.all = all;
    this.rows = rows;
  }

  @Override
  public ColumnVector getChild(int ordinal) {
    if (ordinal >= children.length) {
      children = Arrays.copyOf(children, ordinal + 1);
    }
    ColumnVector child = children[ordinal];
    if (child == null) {
      child = new SelectedVector(all.getChild(ordinal), rows);
      children[ordinal] = child;
    }
    return child;
  }

  /** May return true although all the NULLs are in dropped rows. */
  @Override
  public boolean hasNull() {
    return all.hasNull();
  }

  /** Returns an upper bound, which counts the NULLs in dropped rows too. */
  @Override
  public int numNulls() {
    return all.numNulls();
  }

  @Override
  public void close() {}

  @Override
  public boolean isNullAt(int row) {
    return all.isNullAt(rows[row]);
  }

  @Override
  public boolean getBoolean(int row) {
    return all.getBoolean(rows[row]);
  }

  @Override
  public byte getByte(int row) {
    return all.getByte(rows[row]);
  }

  @Override
  public short getShort(int row) {
    return all.getShort(rows[row]);
  }

  @Override
  public int getInt(int row) {
    return all.getInt(rows[row]);
  }

  @Override
  public long getLong(int row) {
    return all.getLong(rows[row]);
  }

  @Override
  public float getFloat(int row) {
    return all.getFloat(rows[row]);
  }

  @Override
  public double getDouble(int row) {
    return all.getDouble(rows[row]);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    return all.getUTF8String(rows[row]);
  }

  @Override
  public byte[] getBinary(int row) {
    return all.getBinary(rows[row]);
  }

  @Override
  public ColumnarArray getArray(int row) {
    return all.getArray(rows[row]);
  }

  @Override
  public ColumnarMap getMap(int row) {
    return all.getMap(rows[row]);
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    return all.getDecimal(rows[row], precision, scale);
  }

  /** Returns a view of the given rows of a batch. The caller sets the view's number of rows. */
  static ColumnarBatch viewOf(ColumnarBatch all, int[] rows) {
    return new ColumnarBatch(
        IntStream.range(0, all.numCols())
            .mapToObj(c -> new SelectedVector(all.column(c), rows))
            .toArray(ColumnVector[]::new));
  }
}
