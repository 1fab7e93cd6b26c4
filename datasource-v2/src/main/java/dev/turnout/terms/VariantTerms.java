package dev.turnout.terms;

import com.google.common.collect.Lists;
import com.google.common.primitives.Doubles;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.types.variant.Variant;
import org.apache.spark.types.variant.VariantUtil;
import org.apache.spark.unsafe.types.VariantVal;

/**
 * A VARIANT has a term for each value in it: the value's path, a tag, and for some tags the value.
 *
 * <p>A cast from a VARIANT is many-to-one: 7, 7.0, 7.5 and "7" all give the BIGINT 7. So a search
 * asks for the values that are known to give its literal, and for all whose cast is not modelled.
 */
public final class VariantTerms implements Tokenizer {
  private static final int MAX_DEPTH = 64;

  /** A finite number, or a string that is one in plain digits. The value is a DOUBLE near it. */
  private static final char NUMBER = 'n';

  /** A string that starts with a date in ISO form. */
  private static final char DATED = 'd';

  /** Any other string. */
  private static final char TEXT = 't';

  private static final char BOOLEAN = 'b';

  /** An object, an array, or a value of a type that JSON lacks. The term has no value. */
  private static final char OTHER = 'o';

  private static final Pattern PLAIN_NUMBER = Pattern.compile("-?\\d{1,40}(\\.\\d{1,40})?");
  private static final Pattern ISO_DATE = Pattern.compile("\\d{4}-\\d\\d-\\d\\d([ T]|\\z)");
  private static final KeyType DOUBLES = KeyType.of(DataTypes.DoubleType);

  private int members;

  @Override
  public boolean split(Object value, Sink sink) {
    VariantVal variant = (VariantVal) value;
    members = 0;
    try {
      return split(
          new Variant(variant.getValue(), variant.getMetadata()), VariantPath.ROOT, 0, sink);
    } catch (RuntimeException malformed) {
      return false;
    }
  }

  private boolean split(Variant value, VariantPath path, int depth, Sink sink) {
    if (depth > MAX_DEPTH || ++members > MAX_MEMBERS) {
      return false;
    }
    VariantUtil.Type type = value.getType();
    if (type != VariantUtil.Type.NULL) {
      termOf(value, path).giveTo(sink);
    }
    boolean isWhole = true;
    for (int at = 0; isWhole && type == VariantUtil.Type.OBJECT && at < value.objectSize(); at++) {
      Variant.ObjectField field = value.getFieldAtIndex(at);
      isWhole = split(field.value, path.field(field.key), depth + 1, sink);
    }
    for (int at = 0; isWhole && type == VariantUtil.Type.ARRAY && at < value.arraySize(); at++) {
      isWhole = split(value.getElementAtIndex(at), path.element(at), depth + 1, sink);
    }
    return isWhole;
  }

  private static MemberTerm termOf(Variant value, VariantPath path) {
    return switch (value.getType()) {
      case LONG -> termOf((double) value.getLong(), path);
      case DECIMAL -> termOf(towardsZero(value.getDecimal()), path);
      case DOUBLE ->
          Double.isFinite(value.getDouble())
              ? termOf(value.getDouble(), path)
              : path.term().tag(OTHER);
      case STRING -> termOf(value.getString(), path);
      case BOOLEAN -> termOf(value.getBoolean(), path);
      default -> path.term().tag(OTHER);
    };
  }

  private static MemberTerm termOf(String text, VariantPath path) {
    return PLAIN_NUMBER.matcher(text).matches()
        ? termOf(towardsZero(new BigDecimal(text)), path)
        : path.term()
            .tag(ISO_DATE.matcher(text).lookingAt() ? DATED : TEXT)
            .value(Key.Bytes.of(text));
  }

  private static MemberTerm termOf(double number, VariantPath path) {
    return path.term().tag(NUMBER).value(DOUBLES.encode(number));
  }

  private static MemberTerm termOf(boolean value, VariantPath path) {
    return path.term().tag(BOOLEAN).tag(value ? '1' : '0');
  }

  /** Returns a DOUBLE next to a number that has the same whole part, as 7.999... must give 7. */
  private static double towardsZero(BigDecimal number) {
    double near = number.doubleValue();
    return near == Math.rint(near) && new BigDecimal(near).abs().compareTo(number.abs()) > 0
        ? Math.nextAfter(near, 0)
        : near;
  }

  /** Returns the terms of the values at a path whose cast to a type may give a literal. */
  public static Domain castingTo(VariantPath path, KeyType type, Key literal) {
    Object value = type.decode(literal);
    Domain any = path.term().andLonger();
    if (type.kind() == KeyType.Kind.STRING) {
      return castingTo(path, value.toString());
    }
    if (value instanceof Boolean truth) {
      return any.minus(Domain.of(termOf(!truth, path).key()));
    }
    if (type.dataType() instanceof DateType) {
      Key.Bytes day = Key.Bytes.of(LocalDate.ofEpochDay((Integer) value).toString());
      return any.minus(path.term().tag(DATED).andLonger())
          .union(path.term().tag(DATED).value(day).andLonger());
    }
    return type.dataType() instanceof NumericType
        ? any.minus(path.term().tag(NUMBER).andLonger()).union(numbersGiving(path, type, value))
        : any;
  }

  private static Domain castingTo(VariantPath path, String text) {
    List<Key> terms = Lists.newArrayList(termOf(text, path).key(), path.term().tag(OTHER).key());
    if (text.equals("true") || text.equals("false")) {
      terms.add(termOf(text.equals("true"), path).key());
    }
    // A DOUBLE or a DECIMAL may print as 1.0E10, which is no plain number.
    Double number = Doubles.tryParse(text);
    return Domain.of(terms)
        .union(number == null || !Double.isFinite(number) ? Domain.NONE : near(path, number, 0));
  }

  private static Domain numbersGiving(VariantPath path, KeyType type, Object value) {
    if (value instanceof Decimal decimal) {
      return near(path, decimal.toDouble(), Math.pow(10, -type.scale()));
    }
    double number = ((Number) value).doubleValue();
    if (!Double.isFinite(number)) {
      return path.term().tag(NUMBER).andLonger();
    }
    if (!type.isIntegral()) {
      return near(path, number, value instanceof Float single ? Math.ulp(single) : 0);
    }
    // The cast drops the fraction. From 2^52 on a DOUBLE has none, but stands for several numbers.
    return Math.abs(number) < 0x1p52
        ? between(path, Math.nextUp(number - 1), Math.nextDown(number + 1))
        : near(path, number, 0);
  }

  /** Returns the numbers within a distance of another, and a few more for the rounding of both. */
  private static Domain near(VariantPath path, double number, double distance) {
    double margin = distance + 4 * Math.ulp(Math.abs(number) + distance);
    return between(path, number - margin, number + margin);
  }

  private static Domain between(VariantPath path, double low, double high) {
    return Domain.between(termOf(low, path).key(), termOf(high, path).key());
  }
}
