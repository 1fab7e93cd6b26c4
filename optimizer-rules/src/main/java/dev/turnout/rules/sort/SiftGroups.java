package dev.turnout.rules.sort;

import dev.turnout.cost.CostModel;
import dev.turnout.rules.aggregate.FuseAggregates;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.DenseRank;
import org.apache.spark.sql.catalyst.expressions.RowNumber;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;

/**
 * Drops the rows that cannot be among the first of their group before they are sorted.
 *
 * <pre>{@code
 * WindowGroupLimit row_number <= 1   ==>   WindowGroupLimit row_number <= 1
 *   Sort k, ts                               Sort k, ts
 *     Sliced k                                 SiftGroups first 1 of k by ts
 *                                                Sliced k
 * }</pre>
 *
 * Sound because the limit stays, and a row is dropped only once enough others of its group rank
 * before it. It pays because a slice brings each group's rows close together.
 */
public final class SiftGroups extends Rule<SparkPlan> {

  @Override
  public SparkPlan apply(SparkPlan plan) {
    return plan.transformUp(
        Scalas.total(
            node ->
                node instanceof WindowGroupLimitExec limit
                        && limit.child() instanceof SortExec sort
                        && !(sort.child() instanceof SiftGroupsExec)
                        && canPrefilter(limit)
                        && FuseAggregates.readsSlices(sort)
                    ? limit.withNewChildren(
                        Scalas.seqOf(
                            sort.withNewChildren(Scalas.seqOf(prefiltered(limit, sort.child())))))
                    : node));
  }

  /**
   * Whether the limit is small enough for a top-N before the sort. Under dense_rank it must be 1,
   * since a row may rank second however many rows come before it.
   */
  private static boolean canPrefilter(WindowGroupLimitExec limit) {
    return limit.limit() > 0
        && limit.limit()
            <= (limit.rankLikeFunction() instanceof DenseRank ? 1 : CostModel.maxPrefilteredRank());
  }

  private static SparkPlan prefiltered(WindowGroupLimitExec limit, SparkPlan rows) {
    return new SiftGroupsExec(
        limit.partitionSpec(),
        limit.orderSpec(),
        limit.limit(),
        !(limit.rankLikeFunction() instanceof RowNumber),
        rows);
  }
}
