package dev.turnout.rules.aggregate;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Internals;
import dev.turnout.rules.aligned.SlicedExec;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateMode;
import org.apache.spark.sql.catalyst.expressions.aggregate.Complete$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Final$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial$;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Aggregates in one pass where no shuffle lies between the partial and the final one.
 *
 * <pre>{@code
 * Aggregate final sum       ==>   Aggregate complete sum
 *   Aggregate partial sum           Sliced
 *     Sliced
 * }</pre>
 *
 * Sound because a partial aggregate returns each group of its task once, so the second pass has
 * nothing to merge, and only evaluates the buffer.
 */
public final class FuseAggregates extends Rule<SparkPlan> {
  @Override
  public SparkPlan apply(SparkPlan plan) {
    return plan.transformUp(
        Scalas.total(
            node ->
                node instanceof BaseAggregateExec upper
                        && upper.child() instanceof BaseAggregateExec lower
                        && areHalves(upper, lower)
                    ? fuse(upper, lower)
                    : node));
  }

  private static boolean areHalves(BaseAggregateExec upper, BaseAggregateExec lower) {
    return upper.getClass() == lower.getClass()
        && upper.requiredChildDistributionExpressions().isDefined()
        && lower.requiredChildDistributionExpressions().isEmpty()
        && upper.aggregateExpressions().size() == lower.aggregateExpressions().size()
        && Scalas.map(upper.groupingExpressions(), NamedExpression::exprId)
            .equals(Scalas.map(lower.groupingExpressions(), NamedExpression::exprId))
        && !upper.isStreaming()
        && upper.aggregateExpressions().forall(AggregateCalls::canSkipMerge)
        && readsSlices((SparkPlan) lower);
  }

  /**
   * Whether a plan reads a sliced scan with no exchange between. Rules ask this so that plans that
   * owe nothing to Turnout stay as they are.
   */
  public static boolean readsSlices(SparkPlan plan) {
    return plan instanceof SlicedExec
        || (!(plan instanceof Exchange) && plan.children().exists(FuseAggregates::readsSlices));
  }

  private static SparkPlan fuse(BaseAggregateExec upper, BaseAggregateExec lower) {
    List<AggregateExpression> calls = new ArrayList<>();
    for (int i = 0; i < upper.aggregateExpressions().size(); i++) {
      AggregateExpression last = upper.aggregateExpressions().apply(i);
      AggregateExpression first = lower.aggregateExpressions().apply(i);
      AggregateMode mode =
          last.mode() != Final$.MODULE$
              ? first.mode()
              : first.mode() == Partial$.MODULE$ ? Complete$.MODULE$ : Final$.MODULE$;
      calls.add(
          new AggregateExpression(
              first.aggregateFunction(),
              mode,
              first.isDistinct(),
              first.filter(),
              last.resultId()));
    }
    Seq<NamedExpression> keys = lower.groupingExpressions();
    Option<Seq<Expression>> distribution =
        upper
            .requiredChildDistributionExpressions()
            .map(required -> Scalas.map(required, key -> Exprs.inlined(key, keys)));
    return Internals.aggregate(
        upper,
        distribution,
        false,
        Option.empty(),
        keys,
        Scalas.seq(calls),
        upper.aggregateAttributes(),
        lower.initialInputBufferOffset(),
        upper.resultExpressions(),
        lower.child());
  }
}
