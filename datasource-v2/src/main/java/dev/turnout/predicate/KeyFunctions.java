package dev.turnout.predicate;

import static org.apache.spark.sql.catalyst.util.DateTimeConstants.MICROS_PER_DAY;

import dev.turnout.catalyst.Catalyst;
import dev.turnout.catalyst.ExprTraits;
import dev.turnout.domain.KeyType;
import dev.turnout.support.Scalas;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.AddMonths;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BinaryExpression;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.DateAdd;
import org.apache.spark.sql.catalyst.expressions.DateAddInterval;
import org.apache.spark.sql.catalyst.expressions.DateAddYMInterval;
import org.apache.spark.sql.catalyst.expressions.DateFormatClass;
import org.apache.spark.sql.catalyst.expressions.DateFromUnixDate;
import org.apache.spark.sql.catalyst.expressions.DateSub;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.MicrosToTimestamp;
import org.apache.spark.sql.catalyst.expressions.MillisToTimestamp;
import org.apache.spark.sql.catalyst.expressions.SecondsToTimestamp;
import org.apache.spark.sql.catalyst.expressions.Substring;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.TimeZoneAwareExpression;
import org.apache.spark.sql.catalyst.expressions.TimestampAddYMInterval;
import org.apache.spark.sql.catalyst.expressions.ToUnixTimestamp;
import org.apache.spark.sql.catalyst.expressions.TruncDate;
import org.apache.spark.sql.catalyst.expressions.TruncTimestamp;
import org.apache.spark.sql.catalyst.expressions.UnixDate;
import org.apache.spark.sql.catalyst.expressions.UnixMicros;
import org.apache.spark.sql.catalyst.expressions.UnixMillis;
import org.apache.spark.sql.catalyst.expressions.UnixSeconds;
import org.apache.spark.sql.catalyst.expressions.UnixTimestamp;
import org.apache.spark.sql.catalyst.expressions.Year;
import org.apache.spark.sql.internal.LegacyBehaviorPolicy;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.unsafe.types.CalendarInterval;
import org.jspecify.annotations.Nullable;

/**
 * The functions whose predicates become ranges on their operand, as the optimizer leaves them.
 *
 * <p>To add one, add an entry here and a line to {@code KeyFunctionsSuite}.
 */
public final class KeyFunctions {
  private KeyFunctions() {}

  /** Adding months maps up to four days onto a month's last, and keeps their times of day. */
  private static final long MONTH_END_SLACK = 4 * MICROS_PER_DAY + Monotone.CLOCK_CHANGE_REACH;

  /** Fixed-width fields from the year down, without a gap, between constant separators. */
  private static final Pattern SORTABLE_FORMAT =
      Pattern.compile(
          "yyyy(_MM(_dd(_HH(_mm(_ss(_S{1,6})?)?)?)?)?)?_".replace("_", "(?:[-/:., _]|'[A-Z]')*"));

  private static final List<Entry<?>> ENTRIES =
      List.of(
          entry(Cast.class, KeyFunctions::cast),
          entry(Add.class, KeyFunctions::add),
          entry(Subtract.class, KeyFunctions::subtract),
          entry(Substring.class, KeyFunctions::substring),
          entry(DateFormatClass.class, KeyFunctions::dateFormat),
          entry(TruncTimestamp.class, KeyFunctions::truncTimestamp),
          entry(Catalyst.ADD_INTERVAL, KeyFunctions::addTime),
          entry(UnixTimestamp.class, f -> unixTime(f, f.timeExp())),
          entry(ToUnixTimestamp.class, f -> unixTime(f, f.timeExp())),
          entry(Year.class, f -> Monotone.of(f, f.child())),
          entry(UnixDate.class, f -> Monotone.of(f, f.child())),
          entry(DateFromUnixDate.class, f -> Monotone.of(f, f.child())),
          entry(UnixSeconds.class, f -> Monotone.of(f, f.child())),
          entry(UnixMillis.class, f -> Monotone.of(f, f.child())),
          entry(UnixMicros.class, f -> Monotone.of(f, f.child())),
          entry(MicrosToTimestamp.class, f -> fromEpoch(f, f.child(), 1)),
          entry(MillisToTimestamp.class, f -> fromEpoch(f, f.child(), 1_000)),
          entry(SecondsToTimestamp.class, f -> fromEpoch(f, f.child(), 1_000_000)),
          entry(TruncDate.class, f -> Monotone.of(f, f.date()).inCommonEra().wrappingIf(true)),
          entry(DateAdd.class, f -> shiftDays(f, f.startDate(), f.days(), 1)),
          entry(DateSub.class, f -> shiftDays(f, f.startDate(), f.days(), -1)),
          entry(DateAddInterval.class, KeyFunctions::addToDate),
          entry(AddMonths.class, f -> Monotone.of(f, f.startDate()).inCommonEra()),
          entry(DateAddYMInterval.class, f -> Monotone.of(f, f.date()).inCommonEra()),
          entry(
              TimestampAddYMInterval.class,
              f -> Monotone.of(f, f.timestamp()).inCommonEra().withSlack(MONTH_END_SLACK)));

  /** The call as an invertible function, if all its arguments but one are literals. */
  public static Optional<KeyFunction> of(Expression call) {
    List<Expression> variables =
        Scalas.<Expression>list(call.children()).stream()
            .filter(c -> !(c instanceof Literal))
            .toList();
    if (variables.size() != 1 || !KeyType.of(call.dataType()).isOrdered()) {
      return Optional.empty();
    }
    Expression operand = variables.get(0);
    KeyType input = KeyType.of(operand.dataType());
    return ENTRIES.stream()
        .flatMap(entry -> entry.match(call).stream())
        .filter(function -> function.operand().equals(operand) && input.isReliable())
        .filter(function -> !(function instanceof Monotone && input.usesBytes()))
        .findFirst();
  }

  private static @Nullable KeyFunction cast(Cast cast) {
    DataType from = cast.child().dataType();
    DataType to = cast.dataType();
    Monotone whole = Monotone.of(cast, cast.child());
    if (from instanceof NumericType && to instanceof NumericType) {
      return Cast.canUpCast(from, to) || to instanceof DoubleType ? whole : null;
    }
    if (cast.evalMode().equals(EvalMode.TRY()) || !(from instanceof DatetimeType)) {
      return null;
    }
    if (from instanceof TimestampType && to instanceof LongType) {
      return whole;
    }
    ZoneId zone = cast.timeZoneId().isDefined() ? cast.zoneId() : ZoneOffset.UTC;
    if (from instanceof TimestampNTZType && to instanceof TimestampType) {
      // A local time that the clocks skipped lands after its successors.
      return whole.inCommonEra().withSlack(clockSlack(zone));
    }
    return to instanceof DatetimeType || to instanceof StringType
        ? whole.inCommonEra().inLocalTimeOf(zone).wrappingIf(to instanceof StringType)
        : null;
  }

  private static @Nullable KeyFunction add(Add add) {
    return add.left() instanceof Literal
        ? shift(add, add.right(), add.left(), 1)
        : shift(add, add.left(), add.right(), 1);
  }

  private static @Nullable KeyFunction subtract(Subtract subtract) {
    return shift(subtract, subtract.left(), subtract.right(), -1);
  }

  private static @Nullable KeyFunction shift(
      BinaryArithmetic call, Expression operand, Expression amount, int sign) {
    if (ExprTraits.isTryArithmetic(call)) {
      return null;
    }
    // A decimal sum has a digit more than its operands, so it cannot overflow.
    return operand.dataType() instanceof DecimalType
        ? Monotone.of(call, operand)
        : withoutOverflow(call, operand, amount, sign, !call.evalMode().equals(EvalMode.ANSI()));
  }

  private static @Nullable KeyFunction shiftDays(
      Expression call, Expression date, Expression days, int sign) {
    return withoutOverflow(call, date, days, sign, true);
  }

  private static @Nullable KeyFunction withoutOverflow(
      Expression call, Expression operand, Expression amount, int sign, boolean wraps) {
    if (!(amount instanceof Literal literal && literal.value() instanceof Number number)
        || number.longValue() == Long.MIN_VALUE) {
      return null;
    }
    long step = sign * number.longValue();
    Monotone whole = Monotone.of(call, operand).wrappingIf(wraps);
    return whole.between(whole.least() - Math.min(step, 0), whole.greatest() - Math.max(step, 0));
  }

  private static @Nullable KeyFunction addTime(BinaryExpression add) {
    if (!(add.right() instanceof Literal literal)) {
      return null;
    }
    Monotone whole = Monotone.of(add, add.left()).inCommonEra();
    if (!(literal.value() instanceof Long micros)) {
      return whole.withSlack(MONTH_END_SLACK + Monotone.CLOCK_CHANGE_REACH);
    }
    // Whole days are added in local time, and the rest to the instant.
    boolean local = micros / MICROS_PER_DAY != 0 && add.dataType() instanceof TimestampType;
    return whole.withSlack(local ? clockSlack(((TimeZoneAwareExpression) add).zoneId()) : 0);
  }

  private static @Nullable KeyFunction addToDate(DateAddInterval add) {
    return add.interval() instanceof Literal literal
            && literal.value() instanceof CalendarInterval interval
            && interval.microseconds == 0
        ? Monotone.of(add, add.start()).inCommonEra().wrappingIf(true)
        : null;
  }

  private static @Nullable KeyFunction truncTimestamp(TruncTimestamp trunc) {
    // Truncating to SECOND or MILLISECOND subtracts without an overflow check.
    boolean wraps =
        trunc.format() instanceof Literal unit
            && String.valueOf(unit.value()).toUpperCase(Locale.ROOT).endsWith("SECOND");
    return Monotone.of(trunc, trunc.timestamp())
        .inCommonEra()
        .inLocalTimeOf(trunc.zoneId())
        .wrappingIf(wraps);
  }

  private static @Nullable KeyFunction dateFormat(DateFormatClass format) {
    boolean sortable =
        format.right() instanceof Literal pattern
            && SORTABLE_FORMAT.matcher(String.valueOf(pattern.value())).matches()
            && !SQLConf.get().legacyTimeParserPolicy().equals(LegacyBehaviorPolicy.LEGACY());
    // Years with a sign, before 0 and after 9999, sort below all others.
    return sortable
        ? Monotone.of(format, format.left())
            .inCommonEra()
            .inLocalTimeOf(format.zoneId())
            .wrappingIf(true)
        : null;
  }

  private static @Nullable KeyFunction unixTime(Expression call, Expression time) {
    if (time.dataType() instanceof DateType) {
      return Monotone.of(call, time).inCommonEra();
    }
    return KeyType.of(time.dataType()).isTimestamp() ? Monotone.of(call, time) : null;
  }

  private static @Nullable KeyFunction fromEpoch(Expression call, Expression count, long micros) {
    Monotone whole = Monotone.of(call, count);
    return count.dataType() instanceof IntegralType
        ? whole.between(
            Math.max(whole.least(), Long.MIN_VALUE / micros),
            Math.min(whole.greatest(), Long.MAX_VALUE / micros))
        : null;
  }

  private static @Nullable KeyFunction substring(Substring substring) {
    return substring.str().dataType() instanceof StringType
            && substring.pos() instanceof Literal position
            && position.value() instanceof Integer start
            && (start == 0 || start == 1)
            && substring.len() instanceof Literal limit
            && limit.value() instanceof Integer length
            && length > 0
        ? new Prefix(substring.str(), length)
        : null;
  }

  private static long clockSlack(ZoneId zone) {
    return zone.getRules().isFixedOffset() ? 0 : Monotone.CLOCK_CHANGE_REACH;
  }

  private static <E extends Expression> Entry<E> entry(Class<E> kind, Recogniser<E> recogniser) {
    return new Entry<>(kind, recogniser);
  }

  private interface Recogniser<E> {
    @Nullable KeyFunction recognise(E call);
  }

  private record Entry<E extends Expression>(Class<E> kind, Recogniser<E> recogniser) {
    Optional<KeyFunction> match(Expression call) {
      return kind.isInstance(call)
          ? Optional.ofNullable(recogniser.recognise(kind.cast(call)))
          : Optional.empty();
    }
  }
}
