package dev.turnout.rules.plan;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Bounds that a join's condition requires of an expression on one side, by values of the other.
 * Both bounds count as inclusive, which at worst lets a row at an edge through to the join.
 */
public record JoinRange(Expression inner, @Nullable Expression from, @Nullable Expression to) {
  public static List<JoinRange> of(LogicalPlan outer, LogicalPlan inner, Expression condition) {
    Map<Expression, JoinRange> ranges = new LinkedHashMap<>();
    for (Expression conjunct : Exprs.conjuncts(condition)) {
      boolean rises = conjunct instanceof LessThan || conjunct instanceof LessThanOrEqual;
      boolean falls = conjunct instanceof GreaterThan || conjunct instanceof GreaterThanOrEqual;
      if (!(rises || falls) || !ScanFilter.isRowLocal(conjunct)) {
        continue;
      }
      Expression low = conjunct.children().apply(rises ? 0 : 1);
      Expression high = conjunct.children().apply(rises ? 1 : 0);
      if (JoinKey.readsOnly(low, outer) && JoinKey.readsOnly(high, inner)) {
        ranges.merge(high.canonicalized(), new JoinRange(high, low, null), JoinRange::and);
      } else if (JoinKey.readsOnly(low, inner) && JoinKey.readsOnly(high, outer)) {
        ranges.merge(low.canonicalized(), new JoinRange(low, null, high), JoinRange::and);
      }
    }
    return List.copyOf(ranges.values());
  }

  private JoinRange and(JoinRange other) {
    return new JoinRange(inner, from == null ? other.from : from, to == null ? other.to : to);
  }

  /** Returns the range as a key whose left is a struct of its bounds, which {@link #span} reads. */
  public JoinKey asKey() {
    List<Expression> fields = new ArrayList<>();
    if (from != null) {
      fields.addAll(List.of(Literal.create("from", DataTypes.StringType), from));
    }
    if (to != null) {
      fields.addAll(List.of(Literal.create("to", DataTypes.StringType), to));
    }
    return new JoinKey(new CreateNamedStruct(Scalas.seq(fields)), inner, JoinKey.Nulls.NEVER_MATCH);
  }

  /** Returns the values within one outer row's bounds, or none if a bound is NULL. */
  public static Domain span(InternalRow bounds, StructType fields) {
    Domain span = Domain.NOT_NULL;
    for (int i = 0; i < fields.size(); i++) {
      if (bounds.isNullAt(i)) {
        return Domain.NONE;
      }
      DataType type = fields.apply(i).dataType();
      Key edge = KeyType.of(type).encode(bounds.get(i, type));
      span =
          span.intersect(
              fields.apply(i).name().equals("from")
                  ? Domain.atLeast(edge)
                  : Domain.below(edge.next()));
    }
    return span;
  }
}
