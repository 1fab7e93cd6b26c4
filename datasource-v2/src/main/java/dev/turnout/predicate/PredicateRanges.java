package dev.turnout.predicate;

import com.google.common.collect.Iterables;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.execution.datasources.VariantMetadata;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Translates predicates into key ranges.
 *
 * <p>NOT cannot complement a range: a superset's complement proves nothing, and a NULL passes
 * neither way. So NOT is carried down to the comparisons, which know when they are FALSE.
 */
final class PredicateRanges {
  private final StructType schema;
  private final boolean seeThroughFunctions;

  private final Map<Expression, List<Column>> derived;
  private final boolean hasBooleanKey;

  /** Null unless the table has a search index. */
  private final @Nullable SearchPredicates searches;

  PredicateRanges(
      StructType schema, Map<Expression, List<Column>> derived, boolean seeThroughFunctions) {
    this.derived = derived;
    this.hasBooleanKey =
        derived.keySet().stream().anyMatch(key -> key.dataType() instanceof BooleanType);
    this.searches =
        derived.keySet().stream().anyMatch(Searched.class::isInstance)
            ? new SearchPredicates(this::derivedAs)
            : null;
    this.schema = schema;
    this.seeThroughFunctions = seeThroughFunctions;
  }

  Conjunct analyse(Expression conjunct) {
    Optional<Comparison> comparison = Comparison.of(conjunct);
    if (comparison.isEmpty()) {
      Shape shape = conjunct instanceof Or ? Shape.OR : Shape.OTHER;
      return new Conjunct(conjunct, rowsWhere(conjunct, true), shape, null);
    }
    Comparison test = comparison.get();
    Column column = Column.of(test.operand(), schema).orElseGet(() -> derivedAs(test.operand()));
    return new Conjunct(
        conjunct,
        withTerms(rowsWhere(test, true), index -> index.whereTrue(conjunct)),
        column == null && test.shape() != Shape.NOT_NULL ? Shape.OTHER : test.shape(),
        column);
  }

  /** The rows for which {@code predicate} is {@code outcome}, and so is not NULL. */
  private Bracket rowsWhere(Expression predicate, boolean outcome) {
    Bracket rows = rowsByParts(predicate, outcome);
    List<Column> keys = hasBooleanKey ? keysOf(predicate) : List.of();
    if (keys.isEmpty()) {
      return rows;
    }
    Constraint byKey = within(keys, Domain.of(new Key.Num(outcome ? 1 : 0)));
    return new Bracket(Constraint.and(List.of(rows.may(), byKey)), rows.must());
  }

  private Bracket rowsByParts(Expression predicate, boolean outcome) {
    if (predicate instanceof Not not) {
      return rowsWhere(not.child(), !outcome);
    }
    if (predicate instanceof And || predicate instanceof Or) {
      boolean isAnd = predicate instanceof And;
      List<Bracket> parts =
          (isAnd ? Exprs.conjuncts(predicate) : Exprs.disjuncts(predicate))
              .stream().map(operand -> rowsWhere(operand, outcome)).toList();
      return isAnd == outcome ? Bracket.and(parts) : Bracket.or(parts);
    }
    if (predicate instanceof Literal literal) {
      Constraint rows =
          Objects.equals(literal.value(), outcome) ? Constraint.TRUE : Constraint.FALSE;
      return new Bracket(rows, rows);
    }
    Optional<Expression> byField = RowComparisons.expand(predicate);
    if (byField.isPresent()) {
      return rowsWhere(byField.get(), outcome);
    }
    Optional<Comparison> comparison =
        predicate instanceof Like like ? Comparison.impliedBy(like) : Comparison.of(predicate);
    Bracket rows = comparison.map(test -> rowsWhere(test, outcome)).orElse(Bracket.UNKNOWN);
    return outcome ? withTerms(rows, index -> index.whereTrue(predicate)) : rows;
  }

  /** Adds the terms that some rows have in the table's search indexes. */
  private Bracket withTerms(Bracket rows, Function<SearchPredicates, Constraint> terms) {
    return searches == null
        ? rows
        : new Bracket(Constraint.and(List.of(rows.may(), terms.apply(searches))), rows.must());
  }

  private Bracket rowsWhere(Comparison test, boolean outcome) {
    Domain values = outcome ? test.whenTrue() : test.whenFalse();
    return rowsWithin(test.operand(), values, test.exact() ? values : Domain.NONE);
  }

  /** Carries an operand's values down through the functions that wrap its column. */
  Bracket rowsWithin(Expression operand, Domain may, Domain must) {
    return withTerms(rangesWithin(operand, may, must), index -> index.whereAmong(operand, may));
  }

  private Bracket rangesWithin(Expression operand, Domain may, Domain must) {
    Optional<Column> column = Column.of(operand, schema);
    if (column.isPresent()) {
      return new Bracket(
          Constraint.within(column.get(), may),
          column.get().type().isFloating()
              ? Constraint.FALSE
              : Constraint.within(column.get(), must));
    }
    List<Column> computed = keysOf(operand);
    if (!computed.isEmpty()) {
      return new Bracket(within(computed, may), Constraint.FALSE);
    }
    if (!seeThroughFunctions) {
      return Bracket.UNKNOWN;
    }
    return KeyFunctions.of(operand)
        .flatMap(
            function ->
                function
                    .preimage(may, must)
                    .map(inputs -> rowsWithin(function.operand(), inputs.may(), inputs.must())))
        .orElse(Bracket.UNKNOWN);
  }

  private @Nullable Column derivedAs(Expression operand) {
    return Iterables.getFirst(keysOf(operand), null);
  }

  /** The computed keys that have an operand's value. */
  private List<Column> keysOf(Expression operand) {
    return derived.isEmpty() ? List.of() : derived.getOrDefault(KeySpelling.of(operand), List.of());
  }

  private static Constraint within(List<Column> keys, Domain values) {
    return Constraint.and(keys.stream().map(key -> Constraint.within(key, values)).toList());
  }

  /**
   * Restores a VARIANT extraction to the call that the user wrote. Spark pushes the extraction into
   * the scan, and leaves the filter to read a field of a struct.
   */
  static Expression asWritten(Expression node) {
    if (node instanceof GetStructField field
        && VariantMetadata.isVariantStruct(field.childSchema())) {
      VariantMetadata call =
          VariantMetadata.fromMetadata(field.childSchema().apply(field.ordinal()).metadata());
      return new VariantGet(
          withType(field.child(), DataTypes.VariantType),
          Literal.create(call.path(), DataTypes.StringType),
          field.dataType(),
          call.failOnError(),
          Option.apply(call.timeZoneId()));
    }
    return node;
  }

  /** Returns a column, or a field within one, as it would be read if it had another type. */
  private static Expression withType(Expression read, DataType type) {
    if (read instanceof GetStructField field) {
      StructField[] fields = field.childSchema().fields().clone();
      fields[field.ordinal()] =
          DataTypes.createStructField(fields[field.ordinal()].name(), type, true);
      return new GetStructField(
          withType(field.child(), new StructType(fields)), field.ordinal(), field.name());
    }
    return read instanceof AttributeReference column ? column.withDataType(type) : read;
  }
}
