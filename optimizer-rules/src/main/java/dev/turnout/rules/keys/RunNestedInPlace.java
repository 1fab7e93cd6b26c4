package dev.turnout.rules.keys;

import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ReusedSubqueryExec;
import org.apache.spark.sql.execution.ScalarSubquery;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SubqueryExec;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;

/**
 * Runs a capture that has subqueries of its own in the thread that waits for it.
 *
 * <pre>{@code
 * Filter (Subquery Capture)   ==>   Filter (InPlace Capture)
 * }</pre>
 *
 * All queries share a pool of 16 threads for subqueries. Under adaptive execution a subquery queues
 * its own only once it has a thread, so 16 such captures would wait for ever. Sound because the
 * same plan runs, and still before the scan.
 */
public final class RunNestedInPlace extends Rule<SparkPlan> {
  @Override
  public SparkPlan apply(SparkPlan plan) {
    return plan.transformAllExpressions(Scalas.total(RunNestedInPlace::inPlace));
  }

  private static Expression inPlace(Expression node) {
    if (!(node instanceof ScalarSubquery subquery)) {
      return node;
    }
    SparkPlan own =
        subquery.plan() instanceof ReusedSubqueryExec reused ? reused.child() : subquery.plan();
    return own instanceof SubqueryExec pooled
            && pooled.child() instanceof AdaptiveSparkPlanExec adaptive
            && adaptive.inputPlan() instanceof CaptureExec capture
            && capture.subqueriesAll().nonEmpty()
        ? subquery.withNewPlan(new InPlaceExec(adaptive))
        : node;
  }
}
