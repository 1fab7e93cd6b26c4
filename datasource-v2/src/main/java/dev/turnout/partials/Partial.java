package dev.turnout.partials;

import dev.turnout.catalyst.ExpressionRules;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.KeyType;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.MaxBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.MaxMinBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.MinBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.jspecify.annotations.Nullable;

/**
 * A partial aggregate: one value for a group of rows, which merges with that of other rows. The
 * factories give the spellings of an aggregate one normal form.
 *
 * @param inputs none for a count; the value and then the ordering for MIN_BY and MAX_BY; else one
 * @param filter the rows that count
 * @param sketch set for the kind SKETCH
 */
public record Partial(
    Kind kind, List<Expression> inputs, Expression filter, @Nullable Sketch<?> sketch)
    implements Serializable {
  /** The number of rows. */
  public static final Partial ROWS =
      new Partial(Kind.COUNT, List.of(), Literal.TrueLiteral(), null);

  /** Spark sums a decimal of up to so many digits as a whole number, in an average. */
  private static final int MAX_UNSCALED_DIGITS = 11;

  /** The kinds of partial aggregate. */
  public enum Kind {
    COUNT,
    SUM,
    MIN,
    MAX,
    MIN_BY,
    MAX_BY,
    SKETCH
  }

  /** Returns the partials from which a call is answered, or none if no summary can hold them. */
  public static List<Partial> neededBy(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    List<Expression> arguments = Scalas.list(function.children());
    Expression filter = filterOf(call);
    if (call.isDistinct() || arguments.isEmpty()) {
      return List.of();
    }
    Expression first = arguments.get(0);
    if (function instanceof Count) {
      return List.of(count(arguments, filter));
    }
    if (!arguments.stream()
        .limit(function instanceof MaxMinBy ? 2 : 1)
        .allMatch(Partial::isStorable)) {
      return List.of();
    }
    if (function instanceof Sum || function instanceof Average) {
      return List.of(sum(first, filter), count(arguments, filter));
    }
    if (function instanceof Min || function instanceof Max) {
      return List.of(extreme(function instanceof Max, first, filter));
    }
    if (function instanceof MinBy || function instanceof MaxBy) {
      boolean greatest = function instanceof MaxBy;
      return List.of(
          atExtreme(greatest, first, arguments.get(1), filter),
          extreme(greatest, arguments.get(1), filter));
    }
    return Sketch.of(function).map(own -> sketch(own, first, filter)).stream().toList();
  }

  public static Expression filterOf(AggregateExpression call) {
    return Scalas.optional(call.filter()).orElse(Literal.TrueLiteral());
  }

  private static boolean isStorable(Expression value) {
    return KeyType.of(value.dataType()).isOrdered();
  }

  /** Counts the rows that pass a filter, and in which none of some values is NULL. */
  public static Partial count(List<Expression> values, Expression filter) {
    List<Expression> tests = new ArrayList<>(List.of(filter));
    for (Expression value : values) {
      Expression tested = bare(unguarded(bare(value), tests));
      if (isTrueOrNull(tested)) {
        tests.add(((If) tested).falseValue());
      } else if (!(tested instanceof Literal literal && literal.value() != null)) {
        tests.add(new IsNotNull(tested));
      }
    }
    return new Partial(Kind.COUNT, List.of(), allOf(tests), null);
  }

  /** Whether a value is {@code nullif(test, false)}, which is what {@code count_if} counts. */
  private static boolean isTrueOrNull(Expression value) {
    return value instanceof If choice
        && isNull(choice.trueValue())
        && choice.dataType() instanceof BooleanType
        && Stream.of(
                new Not(choice.falseValue()),
                new EqualTo(choice.falseValue(), Literal.FalseLiteral()))
            .anyMatch(opposite -> normal(opposite).semanticEquals(normal(choice.predicate())));
  }

  public static Partial sum(Expression value, Expression filter) {
    List<Expression> tests = new ArrayList<>(List.of(filter));
    Expression added = normal(bare(unguarded(bare(value), tests)));
    boolean isShort =
        added.dataType() instanceof DecimalType decimal
            && decimal.precision() <= MAX_UNSCALED_DIGITS;
    return new Partial(
        Kind.SUM, List.of(isShort ? new UnscaledValue(added) : added), allOf(tests), null);
  }

  public static Partial extreme(boolean greatest, Expression value, Expression filter) {
    return skippingNulls(greatest ? Kind.MAX : Kind.MIN, value, filter, null);
  }

  /** The value in the row that has the greatest or least ordering. */
  public static Partial atExtreme(
      boolean greatest, Expression value, Expression ordering, Expression filter) {
    Partial extreme = extreme(greatest, ordering, filter);
    return new Partial(
        greatest ? Kind.MAX_BY : Kind.MIN_BY,
        List.of(normal(value), extreme.inputs.get(0)),
        extreme.filter,
        null);
  }

  public static Partial sketch(Sketch<?> sketch, Expression value, Expression filter) {
    return skippingNulls(Kind.SKETCH, value, filter, sketch);
  }

  private static Partial skippingNulls(
      Kind kind, Expression value, Expression filter, @Nullable Sketch<?> sketch) {
    List<Expression> tests = new ArrayList<>(List.of(filter));
    Expression input = normal(unguarded(value, tests));
    return new Partial(kind, List.of(input), allOf(tests), sketch);
  }

  /** Turns {@code CASE WHEN test THEN x END} into x, and adds the test to {@code tests}. */
  private static Expression unguarded(Expression value, List<Expression> tests) {
    if (value instanceof If choice && isNull(choice.falseValue())) {
      tests.add(choice.predicate());
      return unguarded(choice.trueValue(), tests);
    }
    if (value instanceof CaseWhen cases
        && cases.branches().size() == 1
        && cases.elseValue().forall(Partial::isNull)) {
      tests.add(cases.branches().head()._1());
      return unguarded(cases.branches().head()._2(), tests);
    }
    return value;
  }

  private static boolean isNull(Expression value) {
    return value instanceof Literal literal && literal.value() == null;
  }

  /** Strips the conversions that change neither a sum's digits nor which values are NULL. */
  private static Expression bare(Expression value) {
    boolean addsDigits =
        value instanceof Cast cast
            && cast.dataType() instanceof DecimalType to
            && cast.child().dataType() instanceof DecimalType from
            && from.scale() == to.scale()
            && from.precision() <= to.precision();
    return addsDigits || value instanceof UnscaledValue
        ? bare(value.children().head())
        : Exprs.withoutWidening(value);
  }

  private static Expression allOf(List<Expression> tests) {
    return Exprs.and(
        tests.stream()
            .flatMap(test -> Exprs.conjuncts(normal(test)).stream())
            .filter(test -> !test.equals(Literal.TrueLiteral()))
            .distinct()
            .toList());
  }

  private static Expression normal(Expression value) {
    boolean isPlain =
        value.children().isEmpty()
            || (value instanceof IsNotNull test && test.child() instanceof Attribute);
    return isPlain ? value : ExpressionRules.rewritten(value);
  }

  /** Returns the type of the stored value. */
  public DataType type() {
    return switch (kind) {
      case COUNT -> DataTypes.LongType;
      case SKETCH -> DataTypes.BinaryType;
      case SUM -> new Sum(inputs.get(0)).dataType();
      case MIN, MAX, MIN_BY, MAX_BY -> KeyType.of(inputs.get(0).dataType()).dataType();
    };
  }

  /** Whether taking away the value of some rows gives exactly the value of the others. */
  public boolean isSubtractable() {
    return kind == Kind.COUNT || (kind == Kind.SUM && !(type() instanceof DoubleType));
  }

  /**
   * Returns what an {@link Accumulator} needs of each row. No input is computed in a row that is
   * filtered out.
   */
  public List<Expression> operands() {
    if (kind == Kind.COUNT) {
      return List.of(filter);
    }
    return inputs.stream()
        .map(
            input ->
                kind == Kind.SUM && !(type() instanceof DecimalType)
                    ? Exprs.cast(input, type())
                    : input)
        .map(
            input ->
                filter.equals(Literal.TrueLiteral())
                    ? input
                    : new If(filter, input, Exprs.nullOf(input.dataType())))
        .toList();
  }

  /** Returns the inputs and then the filter. */
  public List<Expression> expressions() {
    return Stream.concat(inputs.stream(), Stream.of(filter)).toList();
  }

  /** Returns what two partials must share, besides their {@link #expressions}, to be the same. */
  public String function() {
    return sketch == null ? kind.name() : sketch.name();
  }
}
