package dev.turnout.rules.summary;

import com.google.common.collect.Streams;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import dev.turnout.index.Index;
import dev.turnout.index.IndexKey;
import dev.turnout.index.SummaryKind;
import dev.turnout.partials.Form;
import dev.turnout.partials.Partial;
import dev.turnout.partials.TimeBucket;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NamedLambdaVariable;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/**
 * Finds in a summary's entries the values of a query's expressions, which are over the scan's
 * columns.
 */
final class StoredValues {
  private final Index summary;
  private final StructType schema;
  private final ZoneId zone;
  private final SQLConf conf;
  private final Map<String, AttributeReference> columns = new LinkedHashMap<>();
  private final Set<Column> zonedTimes = new HashSet<>();

  StoredValues(Index summary, DeltaSnapshot table) {
    this.summary = summary;
    this.schema = table.schema();
    this.zone = table.zone();
    this.conf = table.conf();
  }

  Index summary() {
    return summary;
  }

  /** Returns the attribute of a stored column. */
  AttributeReference column(String stored) {
    return columns.computeIfAbsent(
        stored,
        name ->
            Exprs.attribute(
                name, summary.schema().apply(name).dataType(), NamedExpression.newExprId()));
  }

  /** Returns the number of an entry's rows. */
  AttributeReference rows() {
    return column(SummaryKind.ROWS);
  }

  /** Returns the stored columns that are among some attributes. */
  List<AttributeReference> among(AttributeSet attributes) {
    return columns.values().stream().filter(attributes::contains).toList();
  }

  /** Returns the rows for which what {@link #fromKeys} has found is true. */
  Constraint proviso() {
    return Constraint.and(
        zonedTimes.stream()
            .map(time -> Constraint.within(time, TimeBucket.regularTimes(zone, time.type())))
            .toList());
  }

  /** Returns the column of a partial aggregate, if the summary holds it. */
  Optional<Expression> total(Partial wanted) {
    List<Form> forms = wanted.expressions().stream().map(own -> Form.of(own, schema)).toList();
    return ((SummaryKind) summary.kind())
        .totals().stream()
            .filter(total -> total.partial().function().equals(wanted.function()))
            .filter(
                total ->
                    Streams.zip(
                            total.partial().expressions().stream(), forms.stream(), this::serves)
                        .allMatch(Boolean::booleanValue))
            .findFirst()
            .map(total -> column(total.column().name()));
  }

  private boolean serves(Expression stored, Form wanted) {
    return Form.of(stored, schema).serves(wanted);
  }

  private boolean equal(Expression stored, Expression wanted) {
    return stored.dataType().sameType(wanted.dataType())
        && Exprs.columnNames(stored).size() == wanted.references().size()
        && serves(stored, Form.of(wanted, schema));
  }

  /**
   * Restates an expression over the keys, or returns empty if it may differ among an entry's rows.
   */
  Optional<Expression> fromKeys(Expression wanted) {
    if (wanted.references().isEmpty() || wanted instanceof NamedLambdaVariable) {
      return Optional.of(wanted);
    }
    return summary.keys().stream()
        .filter(key -> equal(key.value(), wanted))
        .findFirst()
        .<Expression>map(key -> column(key.stored().root()))
        .or(() -> fromChildren(wanted, this::fromKeys))
        .or(
            () ->
                summary.keys().stream()
                    .flatMap(key -> fromFunction(key, wanted).stream())
                    .findFirst());
  }

  /**
   * Restates an expression by restating each of its children. A column has none, and gives empty.
   */
  static Optional<Expression> fromChildren(
      Expression node, Function<Expression, Optional<Expression>> restate) {
    List<Expression> children = new ArrayList<>();
    for (Expression child : Scalas.<Expression>list(node.children())) {
      Optional<Expression> restated = restate.apply(child);
      if (restated.isEmpty()) {
        return restated;
      }
      children.add(restated.get());
    }
    return Optional.of(node)
        .filter(own -> !children.isEmpty())
        .map(own -> own.withNewChildren(Scalas.seq(children)));
  }

  /** Restates an expression by a computed key that reads the same column. */
  private Optional<Expression> fromFunction(IndexKey key, Expression wanted) {
    Expression stored = column(key.stored().root());
    Optional<TimeBucket> bucket = TimeBucket.of(key.value(), zone);
    if (wanted instanceof IsNull || wanted instanceof IsNotNull) {
      Expression tested = wanted.children().head();
      return Optional.of(wanted.withNewChildren(Scalas.seqOf(stored)))
          .filter(
              test ->
                  bucket.filter(own -> equal(own.time(), tested)).isPresent()
                      || isNullWith(key.value(), tested));
    }
    if (wanted instanceof GreaterThanOrEqual || wanted instanceof LessThan) {
      return bucket
          .filter(own -> equal(own.time(), wanted.children().head()))
          .flatMap(own -> atBoundary(key, (BinaryComparison) wanted));
    }
    TimeBucket fine = bucket.filter(own -> TimeBucket.truncates(key.value())).orElse(null);
    TimeBucket coarse = fine == null ? null : TimeBucket.of(wanted, zone).orElse(null);
    if (fine == null
        || coarse == null
        || !fine.grain().nestsIn(coarse.grain())
        || !equal(fine.time(), coarse.time())) {
      return Optional.empty();
    }
    if ((fine.isZoned() || coarse.isZoned())
        && !TimeBucket.regularTimes(zone, KeyType.of(fine.time().dataType())).equals(Domain.ALL)) {
      Optional<Column> time = Column.of(coarse.time(), schema);
      if (time.isEmpty()) {
        return Optional.empty();
      }
      zonedTimes.add(time.get());
    }
    // The start of a bucket has the coarser fields of every time in it.
    Expression start = Exprs.cast(stored, coarse.time().dataType());
    return Optional.of(
        Exprs.replaceOutermost(wanted, node -> node.equals(coarse.time()) ? start : node));
  }

  /**
   * Whether a key is NULL in just the rows in which a top-level column is, as {@code lower(name)}
   * is.
   */
  private boolean isNullWith(Expression key, Expression column) {
    return column instanceof AttributeReference
        && !key.exists(
            node ->
                node instanceof Attribute
                    ? !equal(node, column)
                    : !(node instanceof Literal || node.nullIntolerant()))
        && !Exprs.replace(
                key,
                node -> node instanceof AttributeReference own ? own.withNullability(false) : node)
            .nullable();
  }

  /**
   * Restates a comparison of a time with the start of a bucket, if the key's passes the very same
   * rows.
   */
  private Optional<Expression> atBoundary(IndexKey key, BinaryComparison wanted) {
    if (!(wanted.left() instanceof Attribute time && wanted.right() instanceof Literal bound)) {
      return Optional.empty();
    }
    Expression computed = WholeBuckets.keyOver(key, time);
    return WholeBuckets.keyAt(key, bound)
        .filter(
            start ->
                implies(new LessThan(computed, start), new LessThan(time, bound))
                    && implies(
                        new GreaterThanOrEqual(computed, start),
                        new GreaterThanOrEqual(time, bound)))
        .map(start -> wanted.withNewChildren(Scalas.seqOf(column(key.stored().root()), start)));
  }

  /** Whether every row that passes one test of a column passes another. */
  private boolean implies(Expression test, Expression other) {
    return ScanFilter.of(List.of(other), schema, conf).conjuncts().stream()
        .anyMatch(
            own ->
                own.bracket().must() instanceof Constraint.Within must
                    && ScanFilter.of(List.of(test), schema, conf)
                        .may()
                        .domains()
                        .getOrDefault(must.column(), Domain.ALL)
                        .minus(must.domain())
                        .isEmpty());
  }
}
