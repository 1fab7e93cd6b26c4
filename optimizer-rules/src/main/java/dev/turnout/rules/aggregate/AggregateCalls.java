package dev.turnout.rules.aggregate;

import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.CentralMomentAgg;
import org.apache.spark.sql.catalyst.expressions.aggregate.Covariance;
import org.apache.spark.sql.catalyst.expressions.aggregate.PearsonCorrelation;
import org.apache.spark.sql.catalyst.expressions.aggregate.RegrIntercept;
import org.apache.spark.sql.catalyst.expressions.aggregate.RegrSlope;
import org.apache.spark.sql.catalyst.expressions.aggregate.V2Aggregator;
import org.apache.spark.sql.execution.aggregate.ScalaAggregator;
import org.apache.spark.sql.execution.aggregate.ScalaUDAF;

/** What the rules may assume of an aggregate function. */
final class AggregateCalls {
  private AggregateCalls() {}

  /** Whether a call's function is Spark's own. A user's function may fail on a group of no rows. */
  static boolean isBuiltIn(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    return function.getClass().getPackageName().equals(AggregateFunction.class.getPackageName())
        && !(function instanceof V2Aggregator);
  }

  /**
   * Whether merging one buffer into an empty one changes nothing, so the merge can be skipped. A
   * Hive function may keep another kind of buffer for each phase, and merging statistical moments
   * overflows on huge values.
   */
  static boolean canSkipMerge(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    if (function instanceof CentralMomentAgg
        || function instanceof Covariance
        || function instanceof PearsonCorrelation
        || function instanceof RegrSlope
        || function instanceof RegrIntercept) {
      return false;
    }
    return isBuiltIn(call)
        || function instanceof ScalaAggregator
        || function instanceof ScalaUDAF
        || function instanceof V2Aggregator;
  }
}
