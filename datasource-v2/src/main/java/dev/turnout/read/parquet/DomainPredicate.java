package dev.turnout.read.parquet;

import com.google.common.math.LongMath;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.read.plan.RowFilter;
import java.io.Serializable;
import java.math.BigInteger;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.filter2.predicate.FilterApi;
import org.apache.parquet.filter2.predicate.FilterPredicate;
import org.apache.parquet.filter2.predicate.Operators;
import org.apache.parquet.filter2.predicate.SparkFilterApi;
import org.apache.parquet.filter2.predicate.Statistics;
import org.apache.parquet.filter2.predicate.UserDefinedPredicate;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DateLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.StringLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeUnit;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.sql.types.DecimalType;
import org.jspecify.annotations.Nullable;

/**
 * A domain as a Parquet predicate. Unlike Parquet's own IN, which tests pages against the least and
 * the greatest value only, it skips the pages between any number of ranges.
 */
final class DomainPredicate<T extends Comparable<T>> extends UserDefinedPredicate<T>
    implements Serializable {
  private static final long serialVersionUID = 1L;

  private final Domain domain;
  private final transient Function<T, Key> key;

  private DomainPredicate(Domain domain, Function<T, Key> key) {
    this.domain = domain;
    this.key = key;
  }

  /**
   * Returns a filter as a Parquet predicate, or empty unless the file stores the column's values as
   * they are read.
   *
   * @param rebased whether the file's dates and times are in the Julian calendar
   */
  static Optional<FilterPredicate> of(RowFilter filter, ColumnDescriptor column, boolean rebased) {
    KeyType type = filter.column().type();
    Domain domain = filter.domain();
    LogicalTypeAnnotation stored = column.getPrimitiveType().getLogicalTypeAnnotation();
    String[] path = column.getPath();
    if (rebased && type.dataType() instanceof DatetimeType) {
      return Optional.empty();
    }
    return switch (column.getPrimitiveType().getPrimitiveTypeName()) {
      case INT32 ->
          numberKey(type, stored)
              .map(
                  key ->
                      on(
                          SparkFilterApi.intColumn(path),
                          domain,
                          (Integer value) -> key.apply(value)));
      case INT64 ->
          numberKey(type, stored)
              .map(key -> on(SparkFilterApi.longColumn(path), domain, key::apply));
      case BINARY, FIXED_LEN_BYTE_ARRAY ->
          bytesKey(type, stored).map(key -> on(SparkFilterApi.binaryColumn(path), domain, key));
      default -> Optional.empty();
    };
  }

  /** A user-defined predicate sees no counts of NULLs, so Parquet's own test looks for those. */
  private static <
          T extends Comparable<T>, C extends Operators.Column<T> & Operators.SupportsEqNotEq>
      FilterPredicate on(C column, Domain domain, Function<T, Key> key) {
    FilterPredicate values =
        FilterApi.userDefined(column, new DomainPredicate<>(domain.withNull(false), key));
    return domain.hasNull() ? FilterApi.or(FilterApi.eq(column, null), values) : values;
  }

  private static Optional<LongFunction<Key>> numberKey(
      KeyType type, @Nullable LogicalTypeAnnotation stored) {
    boolean signed =
        stored == null || (stored instanceof IntLogicalTypeAnnotation i && i.isSigned());
    if ((type.isIntegral() && signed)
        || (type.dataType() instanceof DateType && stored instanceof DateLogicalTypeAnnotation)) {
      return Optional.of(Key.Num::new);
    }
    if (type.isTimestamp() && stored instanceof TimestampLogicalTypeAnnotation time) {
      long micros = time.getUnit() == TimeUnit.MILLIS ? 1_000 : 1;
      return time.getUnit() == TimeUnit.NANOS
          ? Optional.empty()
          : Optional.of(value -> new Key.Num(LongMath.saturatedMultiply(value, micros)));
    }
    return isDecimalOfScale(type, stored)
        ? Optional.of(value -> type.encodeUnscaled(BigInteger.valueOf(value)))
        : Optional.empty();
  }

  private static Optional<Function<Binary, Key>> bytesKey(
      KeyType type, @Nullable LogicalTypeAnnotation stored) {
    if ((type.kind() == KeyType.Kind.STRING && stored instanceof StringLogicalTypeAnnotation)
        || (type.kind() == KeyType.Kind.BINARY && stored == null)) {
      return Optional.of(value -> new Key.Bytes(value.getBytes()));
    }
    return isDecimalOfScale(type, stored)
        ? Optional.of(value -> type.encodeUnscaled(new BigInteger(value.getBytes())))
        : Optional.empty();
  }

  private static boolean isDecimalOfScale(KeyType type, @Nullable LogicalTypeAnnotation stored) {
    return type.dataType() instanceof DecimalType
        && stored instanceof DecimalLogicalTypeAnnotation decimal
        && decimal.getScale() == type.scale();
  }

  @Override
  public boolean keep(@Nullable T value) {
    return value != null && domain.contains(key.apply(value));
  }

  @Override
  public boolean canDrop(Statistics<T> statistics) {
    // Parquet passes row-group statistics here whether or not the group also holds NULLs.
    return !domain.overlaps(key.apply(statistics.getMin()), key.apply(statistics.getMax()));
  }

  @Override
  public boolean inverseCanDrop(Statistics<T> statistics) {
    return false;
  }
}
