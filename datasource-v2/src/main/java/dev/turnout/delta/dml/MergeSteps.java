package dev.turnout.delta.dml;

import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.metric.IncrementMetric;
import org.apache.spark.sql.execution.metric.SQLMetric;

/** A MERGE that is running on this thread, and the queries that it makes of its target. */
public final class MergeSteps {
  private final MergeIntoCommand command;

  public MergeSteps(Merge merge) {
    this.command = merge.command;
  }

  /** Returns the source that each step joins with. A retry has a new one. */
  public LogicalPlan source() {
    LogicalPlan source = command.getMergeSource().df().queryExecution().analyzed();
    // Without the operator that gives them to one task, rows on the driver are read with no job.
    return source instanceof Repartition one && one.child() instanceof LocalRelation held
        ? held
        : source;
  }

  /**
   * Removes a step's counter of source rows, and sets the metric to {@code rows}. The step counts
   * in a join, which Spark skips if the narrowed target turns out empty.
   */
  public LogicalPlan knowingSourceRows(LogicalPlan step, long rows) {
    SQLMetric count = command.metrics().apply("numSourceRows");
    return step.transformAllExpressionsWithSubqueries(
        Scalas.total(
            node -> {
              if (node instanceof IncrementMetric counter && counter.metric().id() == count.id()) {
                count.set(rows);
                return counter.child();
              }
              return node;
            }));
  }
}
