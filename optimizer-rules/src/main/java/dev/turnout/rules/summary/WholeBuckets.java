package dev.turnout.rules.summary;

import com.google.common.collect.Lists;
import com.google.common.math.LongMath;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.index.IndexKey;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.rules.plan.TurnoutRelation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.util.DateTimeConstants;

/**
 * The buckets of a key that lie wholly within a filter's range of the column under that key. Their
 * entries stand for their rows, and the rows at the range's edges are read from the table.
 *
 * @param settled the conjuncts that every row in those buckets passes
 * @param entries the conjuncts that keep those buckets' entries
 * @param edges the conjuncts that keep all other rows
 */
record WholeBuckets(List<Conjunct> settled, List<Expression> entries, List<Expression> edges) {
  /**
   * Near a change of the clocks, a key may fall back. Two days from any time, it has passed it for
   * good.
   */
  private static final long CLOCK_MARGIN = 2 * DateTimeConstants.MICROS_PER_DAY;

  /**
   * Returns the whole buckets of the first key that has any, under conjuncts that the keys cannot
   * decide.
   */
  static Optional<WholeBuckets> of(
      List<Conjunct> conjuncts, StoredValues stored, TurnoutRelation scan) {
    return stored.summary().keys().stream()
        .flatMap(key -> of(key, conjuncts, stored, scan).stream())
        .findFirst();
  }

  private static Optional<WholeBuckets> of(
      IndexKey key, List<Conjunct> conjuncts, StoredValues stored, TurnoutRelation scan) {
    Column column =
        ScanFilter.columnUnder(key.value(), scan.request().layouts().schema()).orElse(null);
    if (column == null
        || column.path().size() > 1
        || column.type().usesBytes()
        || !column.type().isReliable()) {
      return Optional.empty();
    }
    List<Conjunct> settled =
        conjuncts.stream()
            .filter(
                own ->
                    own.bracket().must() instanceof Constraint.Within must
                        && must.column().equals(column))
            .toList();
    Domain range =
        Constraint.and(settled.stream().map(own -> own.bracket().must()).toList())
            .domains()
            .get(column);
    if (range == null || range.ranges().isEmpty()) {
      return Optional.empty();
    }
    Ranged ranged = new Ranged(key, column, column.in(scan.columns()).orElseThrow(), range, scan);
    Expression entry = stored.column(key.stored().root());
    return (column.type().isTimestamp() ? Stream.of(0L, CLOCK_MARGIN) : Stream.of(0L))
        .flatMap(margin -> ranged.buckets(margin, entry, settled).stream())
        .findFirst();
  }

  /**
   * A key, and the values of the column under it that pass. {@code value} reads that column from
   * the scan.
   */
  private record Ranged(
      IndexKey key, Column column, Expression value, Domain passing, TurnoutRelation scan) {
    /**
     * Guesses the buckets from the key just outside the widest range, and then proves the guess.
     */
    Optional<WholeBuckets> buckets(long margin, Expression entry, List<Conjunct> settled) {
      Domain.Range range = widest(passing);
      List<UnaryOperator<Expression>> tests = new ArrayList<>();
      if (range.from() instanceof Key.Num from && from.value() > column.type().least()) {
        Optional<Literal> before =
            keyAt(key, literal(LongMath.saturatedAdd(from.value() - 1, margin)));
        tests.add(
            own ->
                before
                    .<Expression>map(bound -> new GreaterThan(own, bound))
                    .orElse(Literal.FalseLiteral()));
      }
      if (range.until() instanceof Key.Num until && until.value() <= column.type().greatest()) {
        Optional<Literal> after =
            keyAt(key, literal(LongMath.saturatedSubtract(until.value(), margin)));
        tests.add(
            own ->
                after
                    .<Expression>map(bound -> new LessThan(own, bound))
                    .orElse(Literal.FalseLiteral()));
      }
      Expression computed = keyOver(key, value);
      List<Expression> inside = tests.stream().map(test -> test.apply(computed)).toList();
      ScanFilter rows =
          ScanFilter.of(inside, scan.request().layouts().schema(), scan.request().conf());
      Domain may = rows.may().domains().get(column);
      Domain must =
          Constraint.and(Lists.transform(rows.conjuncts(), own -> own.bracket().must()))
              .domains()
              .get(column);
      if (may == null || must == null || must.ranges().isEmpty() || !may.minus(passing).isEmpty()) {
        return Optional.empty();
      }
      // The first conjunct follows from the second, and spares most rows the key's computation.
      return Optional.of(
          new WholeBuckets(
              settled,
              tests.stream().map(test -> test.apply(entry)).toList(),
              List.of(
                  outside(widest(must)),
                  new Or(new IsNull(computed), new Not(Exprs.and(inside))))));
    }

    private Domain.Range widest(Domain domain) {
      return Collections.max(
          domain.ranges(),
          Comparator.comparingDouble(range -> (double) last(range) - first(range)));
    }

    private long first(Domain.Range range) {
      return range.from() instanceof Key.Num from
          ? Math.max(from.value(), column.type().least())
          : column.type().least();
    }

    private long last(Domain.Range range) {
      return range.until() instanceof Key.Num until
          ? Math.min(until.value() - 1, column.type().greatest())
          : column.type().greatest();
    }

    private Expression outside(Domain.Range range) {
      return Exprs.or(
          List.of(
              new IsNull(value),
              new LessThan(value, literal(first(range))),
              new GreaterThan(value, literal(last(range)))));
    }

    private Literal literal(long at) {
      return column.type().literal(new Key.Num(at));
    }
  }

  /** Returns a key of one column, computed from an operand in that column's place. */
  static Expression keyOver(IndexKey key, Expression operand) {
    return Exprs.replace(key.value(), node -> node instanceof Attribute ? operand : node);
  }

  /** Returns such a key's value for a value of its column, or empty if it has none. */
  static Optional<Literal> keyAt(IndexKey key, Literal value) {
    try {
      return Optional.ofNullable(keyOver(key, value).eval(InternalRow.empty()))
          .map(own -> new Literal(own, key.value().dataType()));
    } catch (Exception undefined) {
      return Optional.empty();
    }
  }
}
