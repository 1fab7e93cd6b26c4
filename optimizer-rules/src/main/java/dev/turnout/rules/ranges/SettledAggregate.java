package dev.turnout.rules.ranges;

import com.google.common.collect.Iterables;
import dev.turnout.catalyst.Exprs;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Greatest;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Least;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.types.DataTypes;
import scala.collection.immutable.Seq;

/**
 * An aggregate of counts, minimums and maximums, restated over totals that are known in advance.
 *
 * @param totals for each group, its keys and then the value of each call
 */
record SettledAggregate(
    Aggregate aggregate, List<AggregateExpression> calls, List<InternalRow> totals) {

  /** Returns the result from the totals alone, for when they account for all the rows. */
  LogicalPlan alone() {
    LocalRelation known = known();
    LogicalPlan rows = new Project(results(known, (call, total) -> total), known);
    // Users' code may need an executor, so it is not evaluated here.
    if (!Operator.isSparksOwn(rows)) {
      return rows;
    }
    try {
      return ConvertToLocalRelation$.MODULE$.apply(rows);
    } catch (Exception failure) {
      // The failure is left to the query, since a HAVING above may drop the group that fails.
      return rows;
    }
  }

  /** Returns the result from the totals and the rows of {@code rest}, which the totals lack. */
  LogicalPlan with(LogicalPlan rest) {
    if (keys().isEmpty()) {
      return new Aggregate(
          Scalas.seqOf(),
          Scalas.map(aggregate.aggregateExpressions(), result -> restate(result, this::plusTotal)),
          rest,
          aggregate.hint());
    }
    List<NamedExpression> ofOneRow =
        Stream.concat(keys().stream(), calls.stream().map(SettledAggregate::ofOneRow))
            .<NamedExpression>map(value -> Exprs.alias(value, "total"))
            .toList();
    Union both =
        new Union(Scalas.seqOf(new Project(Scalas.seq(ofOneRow), rest), known()), false, false);
    return new Aggregate(
        Scalas.seq(Plans.output(both).subList(0, keys().size())),
        results(both, SettledAggregate::merged),
        both,
        aggregate.hint());
  }

  private List<Expression> keys() {
    return Scalas.list(aggregate.groupingExpressions());
  }

  private LocalRelation known() {
    List<Attribute> columns =
        Stream.concat(keys().stream(), calls.stream())
            .map(value -> Exprs.alias(value, "total").toAttribute())
            .toList();
    return Exprs.relation(columns, totals);
  }

  /**
   * Restates the aggregate's results over a plan that has the totals' columns. {@code value} makes
   * each call's value from the column of its total.
   */
  private Seq<NamedExpression> results(
      LogicalPlan source, BiFunction<AggregateExpression, Attribute, Expression> value) {
    List<Attribute> columns = Plans.output(source);
    List<Expression> keys = keys();
    return Scalas.map(
        aggregate.aggregateExpressions(),
        result ->
            restate(
                result,
                node -> {
                  // A constant is not replaced by an equal key, since some arguments must stay
                  // constants.
                  int key = node.foldable() ? -1 : Iterables.indexOf(keys, node::semanticEquals);
                  return node instanceof AggregateExpression call
                      ? value.apply(call, columns.get(keys.size() + calls.indexOf(call)))
                      : key < 0 ? node : columns.get(key);
                }));
  }

  private static NamedExpression restate(NamedExpression result, UnaryOperator<Expression> part) {
    return Exprs.standIn(
        Exprs.replaceOutermost(Exprs.unaliased((Expression) result), part), result);
  }

  private Expression plusTotal(Expression node) {
    if (!(node instanceof AggregateExpression call)) {
      return node;
    }
    Literal known =
        new Literal(totals.get(0).get(calls.indexOf(call), call.dataType()), call.dataType());
    if (call.aggregateFunction() instanceof Count) {
      return new Add(call, known);
    }
    Seq<Expression> both = Scalas.seqOf(call, known);
    return call.aggregateFunction() instanceof Min ? new Least(both) : new Greatest(both);
  }

  private static Expression ofOneRow(AggregateExpression call) {
    Expression argument = call.aggregateFunction().children().head();
    return call.aggregateFunction() instanceof Count
        ? new If(
            new IsNull(argument),
            new Literal(0L, DataTypes.LongType),
            new Literal(1L, DataTypes.LongType))
        : argument;
  }

  private static Expression merged(AggregateExpression call, Attribute parts) {
    if (call.aggregateFunction() instanceof Count) {
      return new Coalesce(
          Scalas.seqOf(
              new Sum(parts).toAggregateExpression(), new Literal(0L, DataTypes.LongType)));
    }
    return (call.aggregateFunction() instanceof Min ? new Min(parts) : new Max(parts))
        .toAggregateExpression();
  }
}
