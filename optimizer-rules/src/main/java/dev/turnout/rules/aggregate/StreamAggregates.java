package dev.turnout.rules.aggregate;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.KeyType;
import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Complete$;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import scala.collection.immutable.Seq;

/**
 * Aggregates rows that arrive sorted one group at a time, with no hash map.
 *
 * <pre>{@code
 * HashAggregate [k] complete sum   ==>   StreamAggregate [k] sum
 *   Sliced k, sorted by k                  Sliced k, sorted by k
 * }</pre>
 *
 * Sound because a group's rows are neighbours, and Spark's own expressions update its buffer with
 * them in the same order.
 */
public final class StreamAggregates extends Rule<SparkPlan> {
  /** Bounds the update expressions, which become one method that the JIT must still compile. */
  private static final int MAX_UPDATE_NODES = 300;

  @Override
  public SparkPlan apply(SparkPlan plan) {
    return plan.transformUp(
        Scalas.total(
            node ->
                node instanceof BaseAggregateExec aggregate
                        && arrivesSorted(aggregate)
                        && generatesCode(aggregate)
                        && FuseAggregates.readsSlices(node)
                    ? new StreamAggregateExec(
                        aggregate.groupingExpressions(),
                        aggregate.aggregateExpressions(),
                        aggregate.aggregateAttributes(),
                        aggregate.resultExpressions(),
                        aggregate.child())
                    : node));
  }

  private static boolean arrivesSorted(BaseAggregateExec aggregate) {
    List<NamedExpression> keys = Scalas.list(aggregate.groupingExpressions());
    Seq<Expression> sorted =
        Scalas.seq(
            Scalas.<SortOrder>list(aggregate.child().outputOrdering()).stream()
                .limit(keys.size())
                .map(SortOrder::child)
                .toList());
    // With no keys, Spark generates code itself unless a buffer holds a string or the like.
    return (!keys.isEmpty()
            || (aggregate instanceof SortAggregateExec sorting && !sorting.supportCodegen()))
        && aggregate.requiredChildDistributionExpressions().isDefined()
        && keys.stream().distinct().count() == keys.size()
        && keys.stream()
            .allMatch(
                key ->
                    key instanceof Attribute column
                        && KeyType.of(column.dataType()).isReliable()
                        && Exprs.isAmong(column, sorted));
  }

  private static boolean generatesCode(BaseAggregateExec aggregate) {
    List<AggregateExpression> calls = Scalas.list(aggregate.aggregateExpressions());
    return !aggregate.isStreaming()
        && calls.stream()
            .allMatch(
                call ->
                    call.mode() == Complete$.MODULE$
                        && call.aggregateFunction() instanceof DeclarativeAggregate)
        && calls.stream()
                .flatMap(StreamAggregateExec::updates)
                .mapToInt(update -> update.collect(Scalas.<Expression>total(node -> node)).size())
                .sum()
            <= MAX_UPDATE_NODES;
  }
}
