package dev.turnout.predicate;

import static org.apache.spark.sql.catalyst.util.DateTimeConstants.MICROS_PER_DAY;

import com.google.common.math.LongMath;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.TimestampType;

/**
 * A function that does not fall as its operand rises.
 *
 * <p>Its ranges are inverted by binary search over Spark's own evaluation of the call, so there is
 * no second calendar to get wrong.
 *
 * @param least with {@code greatest}, the inputs on which it is known to be defined and monotone
 * @param wraps whether inputs beyond those can give outputs at the opposite end; if not, they carry
 *     on rising or raise an error
 * @param zone the zone in whose local time it works: when clocks change, it may briefly fall
 * @param slack how far apart two inputs must be for their outputs to be in order
 */
record Monotone(
    Expression call,
    Expression operand,
    long least,
    long greatest,
    boolean wraps,
    ZoneId zone,
    long slack)
    implements KeyFunction {

  /** No clock has ever been moved by more than a day. */
  static final long CLOCK_CHANGE_REACH = 2 * MICROS_PER_DAY;

  /** Each range costs two searches, so longer lists are coarsened first. */
  private static final int MAX_RANGES = 1_000;

  /** Treats {@code call} as a function that is monotone on every value of its operand's type. */
  static Monotone of(Expression call, Expression operand) {
    KeyType type = KeyType.of(operand.dataType());
    return new Monotone(call, operand, type.least(), type.greatest(), false, ZoneOffset.UTC, 0);
  }

  Monotone between(long from, long to) {
    return new Monotone(call, operand, from, to, wraps, zone, slack);
  }

  /** Limits a date or timestamp operand to the years from 1 to 9999. */
  Monotone inCommonEra() {
    KeyType type = KeyType.of(operand.dataType());
    return between(type.commonEraStart(), type.commonEraEnd());
  }

  Monotone wrappingIf(boolean condition) {
    return new Monotone(call, operand, least, greatest, condition, zone, slack);
  }

  /** Sets the function's zone if the operand is an instant, since no other local time jumps. */
  Monotone inLocalTimeOf(ZoneId local) {
    return operand.dataType() instanceof TimestampType
        ? new Monotone(call, operand, least, greatest, wraps, local, slack)
        : this;
  }

  Monotone withSlack(long micros) {
    return new Monotone(call, operand, least, greatest, wraps, zone, micros);
  }

  @Override
  public Optional<Inputs> preimage(Domain may, Domain must) {
    try {
      Search search = new Search();
      Domain coarse = may.coarsened(MAX_RANGES);
      Domain sure = must.ranges().size() > MAX_RANGES ? Domain.NONE : must;
      return Optional.of(
          new Inputs(
              search.inputs(coarse, slack).union(search.beyond(coarse)).withNull(may.hasNull()),
              search.inputs(sure, -slack).withNull(must.hasNull())));
    } catch (RuntimeException undefined) {
      // The call overflows or gives NULL somewhere, as date_trunc does for an unknown unit.
      return Optional.empty();
    }
  }

  private final class Search {
    private final KeyType inputType = KeyType.of(operand.dataType());
    private final KeyType outputType = KeyType.of(call.dataType());
    private final Expression bound =
        call.mapChildren(
            child ->
                child.equals(operand) ? new BoundReference(0, operand.dataType(), true) : child);
    private final Domain known = Domain.between(new Key.Num(least), new Key.Num(greatest));
    private final Key lowestOutput = apply(least);
    private final Key highestOutput = apply(greatest);
    private final Map<Key, Long> crossings = new HashMap<>();

    /** The known inputs that give {@code outputs}, with each range grown by {@code margin}. */
    Domain inputs(Domain outputs, long margin) {
      List<Domain> inputs = new ArrayList<>();
      for (Domain.Range range : outputs.ranges()) {
        Domain from = range.from() == null ? known : reaching(range.from(), -margin);
        inputs.add(range.until() == null ? from : from.minus(reaching(range.until(), margin)));
      }
      return Domain.union(inputs).intersect(known);
    }

    /** The inputs outside the known ones that could give {@code outputs}. */
    Domain beyond(Domain outputs) {
      boolean low = !outputs.intersect(Domain.below(lowestOutput.next())).isEmpty();
      boolean high = !outputs.intersect(Domain.atLeast(highestOutput)).isEmpty();
      Domain inputs = Domain.NONE;
      if ((low || (wraps && high)) && least > inputType.least()) {
        inputs = Domain.below(new Key.Num(least));
      }
      if ((high || (wraps && low)) && greatest < inputType.greatest()) {
        inputs = inputs.union(Domain.atLeast(new Key.Num(greatest + 1)));
      }
      return inputs;
    }

    /**
     * The inputs whose output is at least {@code edge}, with their start moved by {@code shift}.
     */
    private Domain reaching(Key edge, long shift) {
      boolean reached = highestOutput.compareTo(edge) >= 0;
      if (!reached && shift >= 0) {
        return Domain.NONE;
      }
      long crossing = crossings.computeIfAbsent(edge, e -> firstReaching(e, least, greatest));
      if (zone.getRules().isFixedOffset()) {
        return Domain.atLeast(new Key.Num(crossing + shift));
      }
      // Near a clock change the output may cross the edge several times, so search each monotone
      // stretch by itself.
      long end = Math.min(crossing + CLOCK_CHANGE_REACH, greatest);
      Domain inputs = Domain.atLeast(new Key.Num(end + 1));
      for (long from = Math.max(crossing - CLOCK_CHANGE_REACH, least); from <= end; ) {
        long to = Math.min(end, nextPossibleFall(from) - 1);
        if (apply(to).compareTo(edge) >= 0) {
          long first =
              from <= crossing && crossing <= to ? crossing : firstReaching(edge, from, to);
          inputs = inputs.union(Domain.between(new Key.Num(first), new Key.Num(to)));
        }
        from = to + 1;
      }
      return inputs;
    }

    /**
     * Returns the next input at which the output may fall: the next clock change, or the first
     * whole minute or hour after the last one. A time before that is truncated to one that the
     * clocks skipped, which Spark then moves forward.
     */
    private long nextPossibleFall(long input) {
      Instant now = DateTimeUtils.microsToInstant(input);
      ZoneOffsetTransition last = zone.getRules().previousTransition(now.plusNanos(1));
      if (last != null && last.isGap()) {
        for (ChronoUnit unit : List.of(ChronoUnit.MINUTES, ChronoUnit.HOURS)) {
          Instant whole =
              last.getDateTimeAfter()
                  .truncatedTo(unit)
                  .plus(1, unit)
                  .toInstant(last.getOffsetAfter());
          if (whole.isAfter(now)) {
            return DateTimeUtils.instantToMicros(whole);
          }
        }
      }
      ZoneOffsetTransition next = zone.getRules().nextTransition(now);
      return next == null ? Long.MAX_VALUE : DateTimeUtils.instantToMicros(next.getInstant());
    }

    /** The first input in a stretch that reaches {@code edge}, or its last if none does. */
    private long firstReaching(Key edge, long from, long to) {
      long low = from;
      long high = to;
      while (low < high) {
        long middle = LongMath.mean(low, high);
        if (apply(middle).compareTo(edge) >= 0) {
          high = middle;
        } else {
          low = middle + 1;
        }
      }
      return low;
    }

    private Key apply(long input) {
      Object[] row = {inputType.decode(new Key.Num(input))};
      return outputType.encode(Objects.requireNonNull(bound.eval(new GenericInternalRow(row))));
    }
  }
}
