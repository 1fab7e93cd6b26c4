package dev.turnout.rules.aggregate;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.types.DataTypes;

/**
 * Removes the grouping keys that a filter has fixed to one value.
 *
 * <pre>{@code
 * Aggregate [k] k, sum(x)   ==>   Project 'a' AS k, total
 *   Filter k = 'a'                  Filter rows > 0
 *                                     Aggregate [] sum(x) AS total, count(*) AS rows
 *                                       Filter k = 'a'
 * }</pre>
 *
 * Sound because every row has that very value, so the key splits no group. With no key left an
 * aggregate returns a row even for no input, which the count removes before anything is computed
 * from it. A user's function would still be run on no rows, so it keeps its keys.
 */
public final class DropFixedGrouping {
  private static final String NAME = "aligned.fixed_keys";

  private DropFixedGrouping() {}

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof Aggregate aggregate && aggregate.groupingExpressions().nonEmpty()
                ? ScanChain.of(aggregate.child())
                    .map(chain -> drop(planning, aggregate, chain))
                    .orElse(node)
                : node);
  }

  private static LogicalPlan drop(Planning planning, Aggregate aggregate, ScanChain chain) {
    Map<Column, Domain> domains = chain.scan().request().filter().may().domains();
    Map<ExprId, Literal> fixed = new HashMap<>();
    List<Expression> free = new ArrayList<>();
    for (Expression key : Scalas.list(aggregate.groupingExpressions())) {
      Optional<Literal> value =
          chain
              .column(key)
              .flatMap(column -> onlyValue(column, domains.getOrDefault(column, Domain.ALL)));
      if (value.isPresent() && key instanceof Attribute attribute) {
        fixed.put(attribute.exprId(), new Literal(value.get().value(), key.dataType()));
      } else {
        free.add(key);
      }
    }
    if (fixed.isEmpty() || (free.isEmpty() && callsUsersCode(aggregate))) {
      return aggregate;
    }
    planning.fired(
        NAME,
        chain.scan().name(),
        "the filter fixes %s of %s grouping keys"
            .formatted(fixed.size(), fixed.size() + free.size()));

    Map<Expression, NamedExpression> computed = new LinkedHashMap<>();
    free.forEach(
        key ->
            computed.put(
                key.canonicalized(),
                key instanceof Attribute column ? column : Exprs.alias(key, "key")));
    List<NamedExpression> results = new ArrayList<>();
    for (NamedExpression result : Scalas.list(aggregate.aggregateExpressions())) {
      results.add(
          Exprs.standIn(
              overComputed(Exprs.unaliased((Expression) result), fixed, computed), result));
    }
    List<Expression> guard =
        free.isEmpty()
            ? List.of(
                new GreaterThan(
                    overComputed(
                        new Count(Scalas.seqOf(new Literal(1, DataTypes.IntegerType)))
                            .toAggregateExpression(),
                        fixed,
                        computed),
                    new Literal(0L, DataTypes.LongType)))
            : List.of();
    LogicalPlan narrower =
        new Aggregate(
            Scalas.seq(free), Scalas.seq(computed.values()), aggregate.child(), aggregate.hint());
    return new Project(Scalas.seq(results), Plans.filter(guard, narrower));
  }

  private static boolean callsUsersCode(Aggregate aggregate) {

    return !Plans.calls(aggregate).stream().allMatch(AggregateCalls::isBuiltIn);
  }

  private static Optional<Literal> onlyValue(Column column, Domain domain) {
    if (!column.type().isReliable() || domain.hasNull()) {
      return Optional.empty();
    }
    // A range may hold one key that is no value of the type, such as the INT after the greatest.
    return domain
        .keys(1)
        .filter(
            keys ->
                keys.size() == 1
                    && column.type().encode(column.type().decode(keys.get(0))).equals(keys.get(0)))
        .map(keys -> column.type().literal(keys.get(0)));
  }

  /** Restates a result over the new aggregate's columns, and adds its calls to {@code computed}. */
  private static Expression overComputed(
      Expression node, Map<ExprId, Literal> fixed, Map<Expression, NamedExpression> computed) {
    if (node instanceof AggregateExpression) {
      return computed
          .computeIfAbsent(
              node.deterministic() ? node.canonicalized() : node,
              unused -> Exprs.alias(node, "value"))
          .toAttribute();
    }
    NamedExpression key = computed.get(node.canonicalized());
    if (key != null) {
      return key.toAttribute();
    }
    return node instanceof Attribute column && fixed.containsKey(column.exprId())
        ? fixed.get(column.exprId())
        : node.mapChildren(child -> overComputed(child, fixed, computed));
  }
}
