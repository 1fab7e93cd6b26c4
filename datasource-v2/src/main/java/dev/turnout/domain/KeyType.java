package dev.turnout.domain;

import com.google.common.math.LongMath;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.util.DateTimeConstants;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.unsafe.types.UTF8String;

/** Converts between the values of one Spark type, in Catalyst's internal form, and keys. */
public record KeyType(DataType dataType, Kind kind) implements Serializable {

  /** The ways in which values are encoded. */
  public enum Kind {
    BOOLEAN,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    SMALL_DECIMAL,
    LARGE_DECIMAL,
    STRING,
    BINARY,
    /** No order that Turnout knows: only NULL and not NULL can be told apart. */
    OPAQUE
  }

  private static final int LARGE_DECIMAL_BYTES = 17;

  /** Makes every 38-digit value positive and of one length, so that its bytes order as it does. */
  private static final BigInteger LARGE_DECIMAL_BIAS =
      BigInteger.ONE.shiftLeft(LARGE_DECIMAL_BYTES * 8 - 3);

  private static final Map<DataType, Kind> SIMPLE_KINDS =
      Map.ofEntries(
          Map.entry(DataTypes.BooleanType, Kind.BOOLEAN),
          Map.entry(DataTypes.ByteType, Kind.BYTE),
          Map.entry(DataTypes.ShortType, Kind.SHORT),
          Map.entry(DataTypes.IntegerType, Kind.INT),
          Map.entry(DataTypes.DateType, Kind.INT),
          Map.entry(DataTypes.LongType, Kind.LONG),
          Map.entry(DataTypes.TimestampType, Kind.LONG),
          Map.entry(DataTypes.TimestampNTZType, Kind.LONG),
          Map.entry(DataTypes.FloatType, Kind.FLOAT),
          Map.entry(DataTypes.DoubleType, Kind.DOUBLE),
          Map.entry(DataTypes.BinaryType, Kind.BINARY));

  public static KeyType of(DataType type) {
    if (type instanceof DecimalType decimal) {
      boolean small = decimal.precision() <= Decimal.MAX_LONG_DIGITS();
      return new KeyType(type, small ? Kind.SMALL_DECIMAL : Kind.LARGE_DECIMAL);
    }
    if (type instanceof StringType string && string.isUTF8BinaryCollation()) {
      return new KeyType(DataTypes.StringType, Kind.STRING);
    }
    return new KeyType(type, SIMPLE_KINDS.getOrDefault(type, Kind.OPAQUE));
  }

  public boolean isOrdered() {
    return kind != Kind.OPAQUE;
  }

  public boolean isFloating() {
    return kind == Kind.FLOAT || kind == Kind.DOUBLE;
  }

  /**
   * Whether Turnout may act on this column's ranges beyond what stock skipping does. Some writers
   * leave NaN out of their bounds, and equal floats (0.0 and -0.0) can differ.
   */
  public boolean isReliable() {
    return isOrdered() && !isFloating();
  }

  public boolean isTimestamp() {
    return dataType instanceof TimestampType || dataType instanceof TimestampNTZType;
  }

  public boolean isIntegral() {
    return dataType instanceof IntegralType;
  }

  /** Whether this type's keys are {@link Key.Bytes}. */
  public boolean usesBytes() {
    return kind == Kind.STRING || kind == Kind.BINARY || kind == Kind.LARGE_DECIMAL;
  }

  public Key encode(Object value) {
    return switch (kind) {
      case BOOLEAN -> new Key.Num((Boolean) value ? 1 : 0);
      case BYTE, SHORT, INT, LONG -> new Key.Num(((Number) value).longValue());
      // Adding zero turns -0.0 into 0.0, and the conversion to bits makes all NaNs one.
      case FLOAT -> new Key.Num(flipNegative(Float.floatToIntBits((Float) value + 0f)));
      case DOUBLE -> new Key.Num(flipNegative(Double.doubleToLongBits((Double) value + 0d)));
      case SMALL_DECIMAL, LARGE_DECIMAL ->
          encodeUnscaled(((Decimal) value).toJavaBigDecimal().setScale(scale()).unscaledValue());
      case STRING -> new Key.Bytes(((UTF8String) value).getBytes().clone());
      case BINARY -> new Key.Bytes(((byte[]) value).clone());
      case OPAQUE -> throw new IllegalStateException(dataType + " has no keys");
    };
  }

  /** The key of a decimal, given its digits at this type's scale. */
  public Key encodeUnscaled(BigInteger unscaled) {
    return kind == Kind.SMALL_DECIMAL
        ? new Key.Num(unscaled.longValueExact())
        : new Key.Bytes(unscaled.add(LARGE_DECIMAL_BIAS).toByteArray());
  }

  /** The value of a key that {@link #encode} could have made. */
  public Object decode(Key key) {
    if (key instanceof Key.Bytes bytes) {
      return switch (kind) {
        case STRING -> UTF8String.fromBytes(bytes.value());
        case BINARY -> bytes.value();
        default -> {
          byte[] digits = Arrays.copyOf(bytes.value(), LARGE_DECIMAL_BYTES);
          yield decimal(new BigInteger(digits).subtract(LARGE_DECIMAL_BIAS));
        }
      };
    }
    long value = ((Key.Num) key).value();
    return switch (kind) {
      case BOOLEAN -> Boolean.valueOf(value != 0);
      case BYTE -> Byte.valueOf((byte) value);
      case SHORT -> Short.valueOf((short) value);
      case INT -> Integer.valueOf((int) value);
      case FLOAT -> Float.valueOf(Float.intBitsToFloat(flipNegative((int) value)));
      case DOUBLE -> Double.valueOf(Double.longBitsToDouble(flipNegative(value)));
      case SMALL_DECIMAL -> decimal(BigInteger.valueOf(value));
      default -> Long.valueOf(value);
    };
  }

  public Key parse(String text) {
    return usesBytes()
        ? new Key.Bytes(HexFormat.of().parseHex(text))
        : new Key.Num(Long.parseLong(text));
  }

  public Literal literal(Key key) {
    return new Literal(decode(key), dataType);
  }

  /** The greatest key of a type whose keys are {@link Key.Num}. */
  public long greatest() {
    return switch (kind) {
      case BOOLEAN -> 1;
      case BYTE -> Byte.MAX_VALUE;
      case SHORT -> Short.MAX_VALUE;
      case INT -> Integer.MAX_VALUE;
      case FLOAT -> Float.floatToIntBits(Float.NaN);
      case DOUBLE -> Double.doubleToLongBits(Double.NaN);
      case SMALL_DECIMAL -> LongMath.pow(10, ((DecimalType) dataType).precision()) - 1;
      default -> Long.MAX_VALUE;
    };
  }

  /** The least key of a type whose keys are {@link Key.Num}. */
  public long least() {
    return switch (kind) {
      case BOOLEAN -> 0;
      case FLOAT -> flipNegative(Float.floatToIntBits(Float.NEGATIVE_INFINITY));
      case DOUBLE -> flipNegative(Double.doubleToLongBits(Double.NEGATIVE_INFINITY));
      case SMALL_DECIMAL -> -greatest();
      default -> -greatest() - 1;
    };
  }

  /** For a date or timestamp type, the first key of the year 1, plus a week to spare. */
  public long commonEraStart() {
    return startOf(LocalDate.of(1, 1, 8));
  }

  /** For a date or timestamp type, the first key of the last week of the year 9999. */
  public long commonEraEnd() {
    return startOf(LocalDate.of(9999, 12, 24));
  }

  public boolean isInCommonEra(Key.Num key) {
    return key.value() > commonEraStart() && key.value() < commonEraEnd();
  }

  private long startOf(LocalDate day) {
    return day.toEpochDay() * (isTimestamp() ? DateTimeConstants.MICROS_PER_DAY : 1);
  }

  public int scale() {
    return ((DecimalType) dataType).scale();
  }

  private Decimal decimal(BigInteger unscaled) {
    return Decimal.apply(new BigDecimal(unscaled, scale()));
  }

  /** Flips a negative number's IEEE bits, which order backwards. A second flip undoes it. */
  private static long flipNegative(long bits) {
    return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
  }

  private static int flipNegative(int bits) {
    return bits < 0 ? bits ^ Integer.MAX_VALUE : bits;
  }
}
