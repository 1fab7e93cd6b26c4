package dev.turnout.delta;

import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.InputFileName;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.metric.IncrementMetric;
import org.apache.spark.sql.execution.metric.SQLMetric;

/** A MERGE that is running on this thread, and the queries that it makes of its target. */
public final class MergeSteps {
  private final Merge merge;
  private final MergeIntoCommand command;

  public MergeSteps(Merge merge) {
    this.merge = merge;
    this.command = merge.command;
  }

  /** What each step joins with. A retry has another. */
  public LogicalPlan source() {
    return command.getMergeSource().df().queryExecution().analyzed();
  }

  /**
   * Whether a step ignores each target row that no clause applies to. Copy-on-write does not, once
   * it has found its files: it carries over all their other rows.
   */
  public boolean ignoresOtherRows(LogicalPlan step, DeltaSnapshot table) {
    return merge.onlyInserts()
        || merge.writesVectors(table.session(), OptimisticTransaction.getActive().get())
        || step.exists(node -> node.expressions().exists(MergeSteps::namesTouchedFile));
  }

  private static boolean namesTouchedFile(Object expression) {
    return expression instanceof Alias alias
        && alias.child() instanceof InputFileName
        && alias.name().equals("_file_name_");
  }

  /**
   * The step without its count of the source's rows, which are known. It counts them in a join,
   * which Spark skips if the narrowed target turns out empty.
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
