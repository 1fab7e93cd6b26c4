package dev.turnout.proxy.sync;

import com.google.common.hash.Hashing;
import dev.turnout.catalyst.Nodes;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * A SHA-256 digest of a value's bytes. Unlike SQL's equality it works on every type, and tells
 * apart all that a reader could: 0.0 and -0.0, or two VARIANTs that print alike.
 */
public final class RowHash extends Nodes.Scalar {
  private static final long serialVersionUID = 1L;

  private final Expression value;
  private transient @Nullable UnsafeProjection toBytes;

  public RowHash(Expression value) {
    super(value);
    this.value = value;
  }

  @Override
  public Object eval(InternalRow row) {
    if (toBytes == null) {
      toBytes = UnsafeProjection.create(value);
    }
    return Hashing.sha256().hashBytes(toBytes.apply(row).getBytes()).asBytes();
  }

  @Override
  public boolean stateful() {
    return true;
  }

  @Override
  public DataType dataType() {
    return DataTypes.BinaryType;
  }
}
