package dev.turnout.partials;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Lists;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.DateFormatClass;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Hour;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Minute;
import org.apache.spark.sql.catalyst.expressions.Month;
import org.apache.spark.sql.catalyst.expressions.Quarter;
import org.apache.spark.sql.catalyst.expressions.Second;
import org.apache.spark.sql.catalyst.expressions.TimeZoneAwareExpression;
import org.apache.spark.sql.catalyst.expressions.TruncDate;
import org.apache.spark.sql.catalyst.expressions.TruncTimestamp;
import org.apache.spark.sql.catalyst.expressions.WeekOfYear;
import org.apache.spark.sql.catalyst.expressions.Year;
import org.apache.spark.sql.catalyst.expressions.YearOfWeek;
import org.apache.spark.sql.catalyst.util.DateTimeConstants;
import org.apache.spark.sql.internal.LegacyBehaviorPolicy;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.TimestampType;

/**
 * What an expression tells of a date or a time: its local fields, down to a grain. An expression
 * has one value in each bucket of that grain, and so in each bucket that nests in those.
 *
 * @param time the date or timestamp that it reads, under any casts
 * @param isZoned whether the fields are those of the session's zone
 */
public record TimeBucket(Expression time, Grain grain, boolean isZoned) {
  /** The grains, from fine to coarse. */
  public enum Grain {
    SECOND("s", "SECOND"),
    MINUTE("m", "MINUTE"),
    HOUR("HkKha", "HOUR"),
    DAY("dDEF", "DAY", "DD"),
    WEEK("", "WEEK"),
    MONTH("ML", "MONTH", "MON", "MM"),
    QUARTER("Qq", "QUARTER"),
    YEAR("yG", "YEAR", "YYYY", "YY");

    /** The letters that print this field in a pattern of {@code date_format}. */
    private final String letters;

    private final ImmutableList<String> units;

    Grain(String letters, String... units) {
      this.letters = letters;
      this.units = ImmutableList.copyOf(units);
    }

    /** Whether each bucket of this grain lies in one of another. A week may lie in two years. */
    public boolean nestsIn(Grain other) {
      return this == other || (this != WEEK && compareTo(other) < 0);
    }

    /** Returns the coarsest grain that nests in both. */
    public Grain and(Grain other) {
      return nestsIn(other) ? this : other.nestsIn(this) ? other : DAY;
    }
  }

  private static final Map<Class<?>, Grain> FIELDS =
      Map.of(
          Year.class, Grain.YEAR,
          Quarter.class, Grain.QUARTER,
          Month.class, Grain.MONTH,
          WeekOfYear.class, Grain.WEEK,
          YearOfWeek.class, Grain.WEEK,
          Hour.class, Grain.HOUR,
          Minute.class, Grain.MINUTE,
          Second.class, Grain.SECOND);

  /**
   * Returns the buckets in each of which a call has one value, if it is a known function of a time.
   */
  public static Optional<TimeBucket> of(Expression call, ZoneId zone) {
    if (call instanceof TruncTimestamp trunc) {
      return unit(trunc.format()).flatMap(grain -> under(call, trunc.timestamp(), grain, zone));
    }
    if (call instanceof TruncDate trunc) {
      return unit(trunc.format())
          .filter(grain -> grain.compareTo(Grain.DAY) > 0)
          .flatMap(grain -> under(call, trunc.date(), grain, zone));
    }
    if (call instanceof DateFormatClass format) {
      return pattern(format.right()).flatMap(grain -> under(call, format.left(), grain, zone));
    }
    boolean isDay =
        call instanceof Cast cast && cast.dataType() instanceof DateType && isTime(cast.child());
    return Optional.ofNullable(isDay ? Grain.DAY : FIELDS.get(call.getClass()))
        .flatMap(grain -> under(call, call.children().head(), grain, zone));
  }

  /**
   * Whether a call gives the start of its bucket, and so tells the bucket. {@code month(d)} does
   * not.
   */
  public static boolean truncates(Expression call) {
    return call instanceof TruncTimestamp || call instanceof TruncDate || call instanceof Cast;
  }

  private static Optional<TimeBucket> under(
      Expression call, Expression time, Grain grain, ZoneId zone) {
    boolean isZoned =
        time.dataType() instanceof TimestampType || call.dataType() instanceof TimestampType;
    if (isZoned
        && !(call instanceof TimeZoneAwareExpression local && local.zoneId().equals(zone))) {
      return Optional.empty();
    }
    // A local time that the clocks skipped changes its hour when it is cast to an instant.
    if (time instanceof Cast cast
        && isTime(cast.child())
        && (cast.dataType() instanceof DateType
            || cast.child().dataType() instanceof DateType
            || zone.getRules().isFixedOffset())) {
      Grain kept =
          cast.dataType() instanceof DateType && grain.nestsIn(Grain.DAY) ? Grain.DAY : grain;
      return under(cast, cast.child(), kept, zone)
          .map(below -> new TimeBucket(below.time, below.grain, isZoned || below.isZoned));
    }
    return Optional.of(new TimeBucket(time, grain, isZoned));
  }

  private static boolean isTime(Expression value) {
    return value.dataType() instanceof DateType || KeyType.of(value.dataType()).isTimestamp();
  }

  private static Optional<Grain> unit(Expression format) {
    String name =
        format instanceof Literal unit ? String.valueOf(unit.value()).toUpperCase(Locale.ROOT) : "";
    return Arrays.stream(Grain.values()).filter(grain -> grain.units.contains(name)).findAny();
  }

  /**
   * Returns the finest field of a pattern, or empty if it prints anything else, such as an offset.
   */
  private static Optional<Grain> pattern(Expression format) {
    if (!(format instanceof Literal text && text.value() != null)
        || SQLConf.get().legacyTimeParserPolicy().equals(LegacyBehaviorPolicy.LEGACY())) {
      return Optional.empty();
    }
    Grain finest = Grain.YEAR;
    for (char letter : text.value().toString().replaceAll("'[^']*'|[^a-zA-Z]", "").toCharArray()) {
      Optional<Grain> field =
          Arrays.stream(Grain.values()).filter(own -> own.letters.indexOf(letter) >= 0).findAny();
      if (field.isEmpty()) {
        return field;
      }
      finest = finest.and(field.get());
    }
    return Optional.of(finest);
  }

  /**
   * Returns the times at which a zone's buckets nest: those well after its last irregular change of
   * the clocks. A change within an hour moves that hour's start, and a midnight that comes twice
   * gives its day two starts.
   */
  public static Domain regularTimes(ZoneId zone, KeyType type) {
    ZoneRules rules = zone.getRules();
    if (!rules.getTransitionRules().stream()
        .allMatch(rule -> isRegular(rule.createTransition(2100)))) {
      return Domain.NULL;
    }
    return Lists.reverse(rules.getTransitions()).stream()
        .filter(change -> !isRegular(change))
        .findFirst()
        .map(change -> change.getDateTimeAfter().toLocalDate().plusDays(370).toEpochDay())
        .map(day -> day * (type.isTimestamp() ? DateTimeConstants.MICROS_PER_DAY : 1))
        .map(first -> Domain.atLeast(new Key.Num(first)).withNull(true))
        .orElse(Domain.ALL);
  }

  private static boolean isRegular(ZoneOffsetTransition change) {
    LocalDateTime before = change.getDateTimeBefore();
    LocalDateTime after = change.getDateTimeAfter();
    return Stream.of(before, after)
            .allMatch(time -> time.truncatedTo(ChronoUnit.HOURS).equals(time))
        && change.getDuration().abs().toHours() <= 2
        && (change.isGap()
            || (after.getHour() > 0 && before.minusHours(1).getHour() >= after.getHour()));
  }
}
