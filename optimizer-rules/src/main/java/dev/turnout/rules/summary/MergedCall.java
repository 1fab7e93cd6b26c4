package dev.turnout.rules.summary;

import com.google.common.base.Preconditions;
import com.google.common.collect.Lists;
import dev.turnout.catalyst.Catalyst;
import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.partials.MergeSketches;
import dev.turnout.partials.Partial;
import dev.turnout.partials.Sketch;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.MakeDecimal;
import org.apache.spark.sql.catalyst.expressions.Multiply$;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.BitAndAgg;
import org.apache.spark.sql.catalyst.expressions.aggregate.BitOrAgg;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.HllSketchAgg;
import org.apache.spark.sql.catalyst.expressions.aggregate.HyperLogLogPlusPlus;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.MaxBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.MinBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NumericType;
import scala.Enumeration;
import scala.Option;

/**
 * Restates a call of an aggregate over {@link MixedRows}: an entry brings its partial aggregate,
 * and a plain row its value.
 *
 * @param filter the call's FILTER, restated over both sorts of row
 * @param stored the part of the FILTER that the partial aggregates must have been built with
 */
record MergedCall(
    MixedRows rows, AggregateFunction function, Expression filter, Expression stored) {
  private static final List<Class<?>> IGNORE_REPEATS =
      List.of(
          Min.class,
          Max.class,
          MinBy.class,
          MaxBy.class,
          CollectSet.class,
          BitAndAgg.class,
          BitOrAgg.class,
          HyperLogLogPlusPlus.class,
          HllSketchAgg.class);

  private static final Literal ZERO = new Literal(0L, DataTypes.LongType);
  private static final Literal ONE = new Literal(1L, DataTypes.LongType);

  /** An entry has fewer than 2^31 rows. */
  private static final DecimalType ROW_COUNT = new DecimalType(10, 0);

  static Expression of(AggregateExpression call, MixedRows rows) throws Lack {
    AggregateFunction function = call.aggregateFunction();
    Expression filter = Partial.filterOf(call);
    Map<Boolean, List<Expression>> isKnown =
        Exprs.conjuncts(filter).stream()
            .collect(Collectors.partitioningBy(test -> rows.inEntry(test).isPresent()));
    List<Expression> known = isKnown.getOrDefault(true, List.of());
    List<Expression> others = isKnown.getOrDefault(false, List.of());
    Optional<Expression> asItIs =
        ignoresRepeats(call)
            ? StoredValues.fromChildren(
                call,
                part ->
                    part.equals(function)
                        ? StoredValues.fromChildren(part, rows::inEveryRow)
                        : rows.inEveryRow(part))
            : Optional.empty();
    if (asItIs.isPresent()) {
      return asItIs.get();
    }
    if (call.isDistinct()) {
      throw Lack.of("the keys for", rows.shown(call));
    }
    Expression all = Literal.TrueLiteral();
    MergedCall whole = new MergedCall(rows, function, rows.either(all, filter), filter);
    Optional<MergedCall> split =
        others.isEmpty()
            ? Optional.of(new MergedCall(rows, function, rows.required(filter), all))
            : new MergedCall(rows, function, all, Exprs.and(others)).also(Exprs.and(known), filter);
    return split
        .flatMap(MergedCall::merged)
        .or(whole::merged)
        .orElseThrow(() -> Lack.of("the aggregate", rows.shown(call)));
  }

  static boolean ignoresRepeats(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    return call.isDistinct()
        ? function instanceof Count || function instanceof Sum || function instanceof Average
        : IGNORE_REPEATS.contains(function.getClass());
  }

  private Optional<Expression> merged() {
    List<Expression> arguments = Scalas.list(function.children());
    if (arguments.isEmpty() || rows.overScan(stored).isEmpty()) {
      return Optional.empty();
    }
    Expression first = arguments.get(0);
    if (function instanceof Count) {
      return count(
          arguments.size() == 1
              ? first
              : new If(
                  Exprs.and(Lists.transform(arguments, IsNotNull::new)),
                  ONE,
                  Exprs.nullOf(ONE.dataType())));
    }
    if (function instanceof Sum sum && first.dataType() instanceof NumericType) {
      return summands(first, sum.dataType(), Catalyst.modeOf(sum)).map(values -> sum(sum, values));
    }
    if (function instanceof Average average && first.dataType() instanceof NumericType) {
      return summands(first, average.sumDataType(), EvalMode.LEGACY())
          .flatMap(values -> count(first).map(count -> evaluated(average, total(values), count)));
    }
    if (function instanceof Min || function instanceof Max) {
      return extremes(function instanceof Max, first).map(this::over);
    }
    if (function instanceof MinBy || function instanceof MaxBy) {
      boolean greatest = function instanceof MaxBy;
      Expression ordering = arguments.get(1);
      return inEntry(first)
          .or(
              () ->
                  rows.overScan(ordering)
                      .flatMap(
                          by ->
                              storedFor(
                                  first,
                                  (value, filter) ->
                                      Partial.atExtreme(greatest, value, by, filter))))
          .flatMap(
              value ->
                  extremes(greatest, ordering)
                      .map(extreme -> over(rows.either(value, first), extreme)));
    }
    return Sketch.of(function).flatMap(sketch -> sketches(sketch, first));
  }

  /** Returns the query's own function over other arguments. */
  private Expression over(Expression... arguments) {
    return call((AggregateFunction) function.withNewChildren(Scalas.seqOf(arguments)));
  }

  private Expression call(AggregateFunction merging) {
    boolean keepsAll = filter.equals(Literal.TrueLiteral());
    return merging.toAggregateExpression(false, Option.apply(keepsAll ? null : filter));
  }

  /**
   * Returns this call with a further test of each entry. A plain row gets the FILTER as it was
   * written.
   */
  private Optional<MergedCall> also(Expression test, Expression written) {
    return inEntry(test)
        .map(own -> new MergedCall(rows, function, rows.either(own, written), stored));
  }

  /**
   * Returns an expression's value in an entry. It is not computed, and is NULL, where no row passes
   * the stored filter, since that filter may be what keeps it from throwing.
   */
  private Optional<Expression> inEntry(Expression value) {
    return rows.inEntry(value)
        .flatMap(
            own ->
                stored.equals(Literal.TrueLiteral()) || ExprTraits.cannotFail(own)
                    ? Optional.of(own)
                    : rows.overScan(stored)
                        .flatMap(known -> passingRows())
                        .map(times -> ifAny(times, own)));
  }

  private Optional<Expression> count(Expression value) {
    return ofEntry(
            value,
            DataTypes.LongType,
            this::storedCount,
            (constant, times) -> Optional.of(unlessNull(constant, times)))
        .or(
            () ->
                inEntry(new IsNotNull(value))
                    .flatMap(test -> passingRows().map(times -> new If(test, times, ZERO))))
        .map(
            counts ->
                new Coalesce(
                    Scalas.seqOf(
                        call(new Sum(rows.either(counts, unlessNull(value, ONE)))), ZERO)));
  }

  private static Expression unlessNull(Expression value, Expression count) {
    return value instanceof Literal literal && literal.value() != null
        ? count
        : new If(new IsNull(value), ZERO, count);
  }

  /** Returns what each row adds to a sum of that type, or NULL if it has no value. */
  private Optional<Expression> summands(Expression value, DataType type, Enumeration.Value mode) {
    return ofEntry(
            value,
            type,
            own ->
                storedFor(own, Partial::sum)
                    .flatMap(
                        sum -> storedCount(own).map(count -> ifAny(count, converted(sum, type)))),
            (constant, times) -> product(constant, times, type, mode).map(own -> ifAny(times, own)))
        .map(sums -> rows.either(sums, Exprs.cast(value, type)));
  }

  private static Expression converted(Expression sum, DataType type) {
    return type instanceof DecimalType decimal && sum.dataType() instanceof LongType
        ? new MakeDecimal(sum, decimal.precision(), decimal.scale(), true)
        : Exprs.cast(sum, type);
  }

  private static Expression ifAny(Expression count, Expression value) {
    return new If(new GreaterThan(count, ZERO), value, Exprs.nullOf(value.dataType()));
  }

  /**
   * Returns the sum of so many equal values, or empty if a product could round or overflow
   * otherwise.
   */
  private static Optional<Expression> product(
      Expression value, Expression times, DataType type, Enumeration.Value mode) {
    if (value.dataType() instanceof DecimalType decimal) {
      return Optional.of(
              Exprs.cast(
                  Multiply$.MODULE$.apply(value, Exprs.cast(times, ROW_COUNT), EvalMode.ANSI()),
                  type))
          .filter(own -> decimal.precision() + ROW_COUNT.precision() < DecimalType.MAX_PRECISION());
    }
    boolean isWhole =
        value.dataType() instanceof IntegralType
            || (value instanceof Literal literal
                && literal.value() instanceof Number number
                && number.doubleValue() == number.shortValue());
    boolean mayOverflow =
        type instanceof LongType && Exprs.withoutWidening(value).dataType() instanceof LongType;
    return isWhole && !(mayOverflow && mode.equals(EvalMode.TRY()))
        ? Optional.of(
            Multiply$.MODULE$.apply(
                Exprs.cast(value, type),
                Exprs.cast(times, type),
                mayOverflow ? mode : EvalMode.LEGACY()))
        : Optional.empty();
  }

  /**
   * A sum of decimal sums has more digits than the query's, which Spark's own last step must judge.
   */
  private Expression sum(Sum sum, Expression values) {
    return sum.dataType() instanceof DecimalType
        ? evaluated(sum, total(values), new EqualTo(call(new Count(Scalas.seqOf(values))), ZERO))
        : over(values);
  }

  /**
   * Adds values up in their own type. Like the buffer of Spark's aggregate, it is NULL after an
   * overflow.
   */
  private Expression total(Expression values) {
    return values.dataType() instanceof DecimalType
        ? Exprs.cast(call(Catalyst.trySum(values)), values.dataType())
        : call(new Sum(values));
  }

  /** Returns an aggregate's result for a buffer that has some values. */
  private static Expression evaluated(DeclarativeAggregate aggregate, Expression... buffer) {
    List<Expression> fields = Scalas.list(aggregate.aggBufferAttributes());
    Preconditions.checkState(
        fields.size() == buffer.length, "%s has an unknown buffer", aggregate.prettyName());
    return Exprs.replaceOutermost(
        aggregate.evaluateExpression(),
        node -> fields.contains(node) ? buffer[fields.indexOf(node)] : node);
  }

  private Optional<Expression> extremes(boolean greatest, Expression value) {
    return ofEntry(
            value,
            value.dataType(),
            own ->
                storedFor(own, (compared, filter) -> Partial.extreme(greatest, compared, filter)),
            (constant, times) -> Optional.of(ifAny(times, constant)))
        .map(extremes -> rows.either(extremes, value));
  }

  private Optional<Expression> sketches(Sketch<?> sketch, Expression value) {
    Literal none = Exprs.nullOf(DataTypes.BinaryType);
    return ofEntry(
            value,
            none.dataType(),
            own -> storedFor(own, (added, filter) -> Partial.sketch(sketch, added, filter)),
            (constant, times) -> Optional.empty())
        .map(
            bytes ->
                call(
                    new MergeSketches<>(
                        sketch,
                        rows.either(Exprs.nullOf(value.dataType()), value),
                        rows.either(bytes, none),
                        0,
                        0)));
  }

  /**
   * Returns the column of the partial aggregate that is made from a value and the stored filter.
   */
  private Optional<Expression> storedFor(
      Expression value, BiFunction<Expression, Expression, Partial> partial) {
    return rows.overScan(value)
        .flatMap(
            own -> rows.stored().total(partial.apply(own, rows.overScan(stored).orElseThrow())));
  }

  /**
   * Returns the partial aggregate of a value in an entry. It is stored, or follows from a value
   * that all the entry's rows share, or is that of the branch of a CASE that they all take.
   *
   * @param ofConstant is given such a value, and the number of rows that have it
   */
  private Optional<Expression> ofEntry(
      Expression value,
      DataType type,
      Function<Expression, Optional<Expression>> ofStored,
      BiFunction<Expression, Expression, Optional<Expression>> ofConstant) {
    if (value instanceof Literal literal && literal.value() == null) {
      return Optional.of(Exprs.nullOf(type));
    }
    return ofStored
        .apply(value)
        .or(
            () ->
                inEntry(value)
                    .flatMap(
                        constant ->
                            passingRows().flatMap(times -> ofConstant.apply(constant, times))))
        .or(() -> ofBranches(value, branch -> ofEntry(branch, type, ofStored, ofConstant)));
  }

  private Optional<Expression> storedCount(Expression value) {
    return storedFor(value, (counted, filter) -> Partial.count(List.of(counted), filter));
  }

  private Optional<Expression> passingRows() {
    return storedFor(ONE, (one, filter) -> Partial.count(List.of(), filter));
  }

  private Optional<Expression> ofBranches(
      Expression value, Function<Expression, Optional<Expression>> ofBranch) {
    if (value instanceof UnscaledValue digits) {
      return ofBranches(digits.child(), branch -> ofBranch.apply(new UnscaledValue(branch)));
    }
    if (!(value instanceof If || value instanceof CaseWhen)) {
      return Optional.empty();
    }
    // Both have each test before its branch, and any ELSE last.
    AtomicInteger next = new AtomicInteger();
    int children = value.children().size();
    return StoredValues.fromChildren(
        value,
        child ->
            next.incrementAndGet() % 2 == 1 && next.get() < children
                ? inEntry(child)
                : ofBranch.apply(child));
  }
}
