package dev.turnout.predicate;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Settings;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.support.Scalas;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.OuterReference;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/**
 * The conjuncts above a scan that depend on the row alone, as key ranges.
 *
 * @param tooLarge whether the predicate was past the limits, and so was not analysed at all
 */
public record ScanFilter(List<Conjunct> conjuncts, Constraint may, boolean tooLarge) {
  public static final ScanFilter NONE = new ScanFilter(List.of(), Constraint.TRUE, false);

  /** The most expression nodes, outside IN lists, in a predicate that is analysed. */
  public static final int MAX_NODES = 10_000;

  /** Analyses predicates, leaving out any that is not {@link #isRowLocal}. */
  public static ScanFilter of(List<Expression> predicates, StructType schema, SQLConf conf) {
    return withKeys(predicates, schema, Map.of(), conf);
  }

  /** {@code derived} are the computed keys that have bounds or an index, {@link #asKey by form}. */
  public static ScanFilter withKeys(
      List<Expression> predicates,
      StructType schema,
      Map<Expression, List<Column>> derived,
      SQLConf conf) {
    if (isTooLarge(predicates, Settings.RANGES_MAX_VALUES.in(conf))) {
      return new ScanFilter(List.of(), Constraint.TRUE, true);
    }
    PredicateRanges ranges = new PredicateRanges(schema, derived, Settings.RANGES.in(conf));
    return of(
        predicates.stream()
            .filter(ScanFilter::isRowLocal)
            .map(predicate -> ranges.analyse(anonymous(predicate, schema)))
            .toList());
  }

  /** Stands for "the column is among keys that were found at run time". */
  public static ScanFilter ofKeys(Column column, Domain keys) {
    Bracket bracket = new Bracket(Constraint.within(column, keys), Constraint.FALSE);
    return of(List.of(new Conjunct(Literal.TrueLiteral(), bracket, Shape.IN, column)));
  }

  /** Stands for "the row is among those that a write may change". */
  public static ScanFilter of(Constraint rows) {
    return of(
        List.of(
            new Conjunct(
                Literal.TrueLiteral(), new Bracket(rows, Constraint.FALSE), Shape.OTHER, null)));
  }

  /** The rows in which an expression has one of some values. */
  public static Bracket rowsWith(
      Expression operand, Domain values, StructType schema, Map<Expression, List<Column>> derived) {
    return new PredicateRanges(schema, derived, true)
        .rowsWithin(anonymous(operand, schema), values, values);
  }

  /** The column under an operand, if only functions with ranges that can be inverted wrap it. */
  public static Optional<Column> columnUnder(Expression operand, StructType schema) {
    return Column.of(operand, schema)
        .or(() -> KeyFunctions.of(operand).flatMap(f -> columnUnder(f.operand(), schema)));
  }

  private static ScanFilter of(List<Conjunct> conjuncts) {
    return new ScanFilter(
        conjuncts, Constraint.and(Lists.transform(conjuncts, c -> c.bracket().may())), false);
  }

  /** Whether a predicate's value follows from the row and nothing else. */
  public static boolean isRowLocal(Expression predicate) {
    return predicate.deterministic()
        && !Exprs.contains(predicate, PlanExpression.class)
        && !Exprs.contains(predicate, OuterReference.class);
  }

  public ScanFilter and(ScanFilter other) {
    return other.conjuncts.isEmpty()
        ? this
        : of(Stream.concat(conjuncts.stream(), other.conjuncts.stream()).toList());
  }

  /** The analysed form of one of the predicates that this was made from. */
  public Optional<Conjunct> find(Expression predicate, StructType schema) {
    Expression wanted = anonymous(predicate, schema);
    return conjuncts.stream().filter(c -> c.expression().equals(wanted)).findAny();
  }

  /** The columns whose statistics could decide a conjunct. */
  public Set<Column> columns() {
    return conjuncts.stream()
        .flatMap(c -> Stream.concat(c.bracket().may().leaves(), c.bracket().must().leaves()))
        .map(Constraint.Within::column)
        .collect(Collectors.toSet());
  }

  public List<Expression> expressions() {
    return Lists.transform(conjuncts, Conjunct::expression);
  }

  /** Compares only the conjuncts, since the ranges follow from them. */
  @Override
  public boolean equals(Object other) {
    return other instanceof ScanFilter filter && conjuncts.equals(filter.conjuncts);
  }

  @Override
  public int hashCode() {
    return conjuncts.size();
  }

  /** An {@link #anonymous} expression in the form by which computed keys are known. */
  public static Expression asKey(Expression operand) {
    return KeySpelling.of(operand);
  }

  /**
   * Returns the columns and expressions that are tested with = or IN, and against how many values.
   */
  public Map<Expression, Long> operands() {
    return conjuncts.stream()
        .flatMap(conjunct -> Comparison.of(conjunct.expression()).stream())
        .filter(test -> test.shape() == Shape.EQUALITY || test.shape() == Shape.IN)
        .filter(test -> !test.whenTrue().hasNull())
        .collect(
            Collectors.toMap(
                test -> Exprs.replace(test.operand(), PredicateRanges::asWritten),
                test ->
                    test.whenTrue().keys(Integer.MAX_VALUE).map(List::size).orElse(1).longValue(),
                Math::min));
  }

  /** Drops what ties attributes to one place in a plan, so that equal scans compare equal. */
  public static Expression anonymous(Expression predicate, StructType schema) {
    return Exprs.replace(
        predicate,
        node ->
            node instanceof AttributeReference attribute
                ? Exprs.attribute(
                    Column.of(attribute, schema).map(Column::root).orElse(attribute.name()),
                    attribute.dataType(),
                    new ExprId(
                        Column.of(attribute, schema)
                            .map(c -> schema.fieldIndex(c.root()))
                            .orElse(-1),
                        new UUID(0, 0)))
                : node);
  }

  private static boolean isTooLarge(List<Expression> predicates, int maxValues) {
    Deque<Expression> pending = new ArrayDeque<>(predicates);
    long values = 0;
    for (int nodes = 1; !pending.isEmpty(); nodes++) {
      Expression next = pending.pop();
      if (next instanceof In in) {
        values += in.list().size();
        pending.push(in.value());
      } else {
        values += valuesIn(next);
        pending.addAll(Scalas.list(next.children()));
      }
      if (nodes > MAX_NODES || values > maxValues) {
        return true;
      }
    }
    return false;
  }

  private static int valuesIn(Expression node) {
    if (node instanceof Literal literal) {
      return literal.value() instanceof ArrayData list ? list.numElements() : 1;
    }
    return node instanceof InSet in ? in.hset().size() : 0;
  }
}
