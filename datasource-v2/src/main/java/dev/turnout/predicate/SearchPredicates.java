package dev.turnout.predicate;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.domain.TermPattern;
import dev.turnout.terms.ArrayTerms;
import dev.turnout.terms.MapTerms;
import dev.turnout.terms.Needles;
import dev.turnout.terms.VariantPath;
import dev.turnout.terms.VariantTerms;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.ArrayContains;
import org.apache.spark.sql.catalyst.expressions.ArrayExists;
import org.apache.spark.sql.catalyst.expressions.ArrayPosition;
import org.apache.spark.sql.catalyst.expressions.ArraysOverlap;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.ElementAt;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetMapValue;
import org.apache.spark.sql.catalyst.expressions.LambdaFunction;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.MapKeys;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NamedLambdaVariable;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.StringInstr;
import org.apache.spark.sql.catalyst.expressions.StringLocate;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.VariantType;
import org.jspecify.annotations.Nullable;

/**
 * Translates predicates into the terms that a row must have in a search index.
 *
 * <p>The rows with those terms are a superset, so nothing follows from a predicate being FALSE.
 * Each pattern stands by itself: a row that holds 'a' and 'b' has two terms, and not one in both.
 */
final class SearchPredicates {
  /** The most values of an operand that are sought. */
  private static final int MAX_VALUES = 10_000;

  /** The most values that EXPLAIN lists. */
  private static final int MAX_SHOWN = 3;

  /**
   * A filter's needles are sought until their terms make this many ranges. The start of one word
   * takes up to 500, so generated SQL could otherwise fill the driver's heap.
   */
  private static final int MAX_RANGES = 150_000;

  private static final Domain BOOLEANS = Domain.of(new Key.Num(0), new Key.Num(1)).withNull(true);

  private final Function<Expression, @Nullable Column> derived;
  private int ranges;

  /** {@code derived} gives the column of a computed key that some index has, or else null. */
  SearchPredicates(Function<Expression, @Nullable Column> derived) {
    this.derived = derived;
  }

  private Optional<Column> searched(Expression value) {
    return Optional.ofNullable(derived.apply(new Searched(Searched.bare(value))));
  }

  private List<TermPattern> patternsOf(String needle) {
    List<TermPattern> patterns = ranges > MAX_RANGES ? List.of() : Needles.patternsOf(needle);
    ranges += patterns.stream().mapToInt(pattern -> pattern.keys().lastSegment() / 2).sum();
    return patterns;
  }

  /** Returns the rows for which a predicate may be TRUE. */
  Constraint whereTrue(Expression predicate) {
    if (predicate instanceof ArrayContains contains) {
      return holding(contains.left(), keysOf(contains.right()));
    }
    if (predicate instanceof ArraysOverlap overlap) {
      return overlap.left() instanceof Literal
          ? holding(overlap.right(), elementsOf(overlap.left()))
          : holding(overlap.left(), elementsOf(overlap.right()));
    }
    if (predicate instanceof ArrayExists exists
        && exists.function() instanceof LambdaFunction lambda) {
      return holding(
          exists.argument(),
          listed(passing(lambda.function(), (Expression) lambda.arguments().head())));
    }
    return found(predicate);
  }

  /** Returns the rows in which an operand may have one of some values. */
  Constraint whereAmong(Expression operand, Domain all) {
    // The values of a Boolean that is not TRUE come as open ranges.
    Domain values = operand.dataType() instanceof BooleanType ? all.intersect(BOOLEANS) : all;
    if (values.hasNull() || !KeyType.of(operand.dataType()).isOrdered()) {
      return Constraint.TRUE;
    }
    // These functions return 0 where they find nothing.
    if (operand instanceof StringInstr || operand instanceof StringLocate) {
      return values.contains(new Key.Num(0)) ? Constraint.TRUE : found(operand);
    }
    if (operand instanceof ArrayPosition position) {
      return values.contains(new Key.Num(0))
          ? Constraint.TRUE
          : holding(position.left(), keysOf(position.right()));
    }
    Expression written = Exprs.replace(operand, PredicateRanges::asWritten);
    return Constraint.and(
        List.of(
            searched(written)
                .flatMap(
                    column ->
                        listed(values).map(new TextPredicates(column, this::patternsOf)::among))
                .orElse(Constraint.TRUE),
            mapping(written, values),
            extracting(written, values)));
  }

  private Constraint found(Expression call) {
    return TextPredicates.haystackOf(call)
        .flatMap(this::searched)
        .map(column -> new TextPredicates(column, this::patternsOf).found(call))
        .orElse(Constraint.TRUE);
  }

  /** Returns the rows in which an array, which may be a map's keys, holds one of some elements. */
  private Constraint holding(Expression widened, Optional<List<Key>> elements) {
    Expression array = unwidened(widened);
    KeyType type = KeyType.of(((ArrayType) widened.dataType()).elementType());
    if (elements.isEmpty()) {
      return Constraint.TRUE;
    }
    String text = textOf(elements.get(), type);
    return searched(array)
        .map(column -> holds(column, ArrayTerms.holding(elements.get()), text))
        .or(
            () ->
                array instanceof MapKeys keys
                    ? searched(unwidened(keys.child()))
                        .map(
                            column -> holds(column, MapTerms.having(elements.get()), "key " + text))
                    : Optional.empty())
        .orElse(Constraint.TRUE);
  }

  /** Returns the rows in which the value that an operand takes from a map is among some values. */
  private Constraint mapping(Expression operand, Domain values) {
    if (!(operand instanceof GetMapValue || operand instanceof ElementAt)
        || !(operand.children().head().dataType() instanceof MapType map)) {
      return Constraint.TRUE;
    }
    Optional<Column> column = searched(unwidened(operand.children().head()));
    List<Key> key = keysOf(operand.children().apply(1)).orElse(List.of());
    if (column.isEmpty() || key.isEmpty()) {
      return Constraint.TRUE;
    }
    String name = textOf(key, KeyType.of(map.keyType()));
    return listed(values)
        .map(
            some ->
                holds(
                    column.get(),
                    MapTerms.mapping(key.get(0), some),
                    name + " = " + textOf(some, KeyType.of(map.valueType()))))
        .orElseGet(() -> holds(column.get(), MapTerms.having(key), "key " + name));
  }

  /** Returns the rows in which the value that an operand takes from a VARIANT is among some. */
  private Constraint extracting(Expression operand, Domain values) {
    Deque<String> steps = new ArrayDeque<>();
    Expression variant = operand;
    Optional<Column> column = Optional.empty();
    while (column.isEmpty()
        && (variant instanceof VariantGet || variant instanceof Cast)
        && variant.children().head().dataType() instanceof VariantType) {
      if (variant instanceof VariantGet get) {
        if (!(get.path() instanceof Literal path && path.value() != null)) {
          return Constraint.TRUE;
        }
        steps.push(path.value().toString());
      }
      variant = variant.children().head();
      column = searched(variant);
    }
    Optional<VariantPath> path = Optional.of(VariantPath.ROOT);
    for (String step : steps) {
      path = path.flatMap(reached -> reached.then(step));
    }
    Optional<List<Key>> some = column.flatMap(indexed -> listed(values));
    if (column.isEmpty() || path.isEmpty() || some.isEmpty()) {
      return Constraint.TRUE;
    }
    KeyType type = KeyType.of(operand.dataType());
    VariantPath reached = path.get();
    return holds(
        column.get(),
        Domain.union(
            some.get().stream().map(key -> VariantTerms.castingTo(reached, type, key)).toList()),
        String.join("", steps) + " = " + textOf(some.get(), type));
  }

  private static Constraint holds(Column column, Domain terms, String text) {
    return new Constraint.Holds(column, TermPattern.of(terms, text));
  }

  /** Strips the casts of an array or map that leave each member's key as it is. */
  private static Expression unwidened(Expression value) {
    return value instanceof Cast cast && keepsKeys(cast.child().dataType(), cast.dataType())
        ? unwidened(cast.child())
        : value;
  }

  private static boolean keepsKeys(DataType from, DataType to) {
    if (from instanceof ArrayType a && to instanceof ArrayType b) {
      return keepsKeys(a.elementType(), b.elementType());
    }
    if (from instanceof MapType a && to instanceof MapType b) {
      return keepsKeys(a.keyType(), b.keyType()) && keepsKeys(a.valueType(), b.valueType());
    }
    return from.equals(to)
        || (from instanceof IntegralType && to instanceof IntegralType && Cast.canUpCast(from, to));
  }

  /** Returns the values of a lambda's variable for which its body may be TRUE. */
  private static Domain passing(Expression body, Expression variable) {
    if (body instanceof Or) {
      return Domain.union(Lists.transform(Exprs.disjuncts(body), arm -> passing(arm, variable)));
    }
    if (body instanceof And) {
      return Exprs.conjuncts(body).stream()
          .map(part -> passing(part, variable))
          .reduce(Domain.ALL, Domain::intersect);
    }
    return Comparison.of(body)
        .filter(
            test ->
                Exprs.withoutWidening(test.operand()) instanceof NamedLambdaVariable own
                    && own.exprId().equals(((NamedExpression) variable).exprId()))
        .map(Comparison::whenTrue)
        .orElse(Domain.ALL);
  }

  private static Optional<List<Key>> listed(Domain values) {
    return values.hasNull() ? Optional.empty() : values.keys(MAX_VALUES);
  }

  /** Returns the key of a literal, or no key if it is NULL. Returns empty for anything else. */
  private static Optional<List<Key>> keysOf(Expression value) {
    KeyType type = KeyType.of(value.dataType());
    return value instanceof Literal literal && type.isOrdered()
        ? Optional.of(Stream.ofNullable(literal.value()).map(type::encode).toList())
        : Optional.empty();
  }

  /** Returns the keys in a literal array, without NULL. Returns empty for anything else. */
  private static Optional<List<Key>> elementsOf(Expression array) {
    KeyType type = KeyType.of(((ArrayType) array.dataType()).elementType());
    return array instanceof Literal literal
            && literal.value() instanceof ArrayData elements
            && elements.numElements() <= MAX_VALUES
            && type.isOrdered()
        ? Optional.of(
            IntStream.range(0, elements.numElements())
                .filter(at -> !elements.isNullAt(at))
                .mapToObj(at -> type.encode(elements.get(at, type.dataType())))
                .toList())
        : Optional.empty();
  }

  private static String textOf(List<Key> keys, KeyType type) {
    return keys.isEmpty() || keys.size() > MAX_SHOWN
        ? "one of " + keys.size() + " values"
        : keys.stream().map(key -> type.literal(key).sql()).collect(Collectors.joining(" or "));
  }
}
