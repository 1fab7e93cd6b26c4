package dev.turnout.analysis;

import dev.turnout.delta.dml.DeltaWrites;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.index.upkeep.Indexes;
import dev.turnout.procedures.TableVacuum;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.support.Scalas;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.command.ExecutedCommandExec;

/**
 * Has each VACUUM erase from the table's indexes and followers what it erases from the table.
 *
 * <pre>{@code
 * Execute VacuumTableCommand   ==>   Then erase copies
 *                                      Execute VacuumTableCommand
 * }</pre>
 *
 * No setting turns it off, and if a copy cannot be erased the statement fails.
 */
public final class EraseWithVacuum extends Rule<SparkPlan> {
  /** Tags a VACUUM of a primary with the proxy that the statement named. */
  static final TreeNodeTag<ProxyTable> PROXY = new TreeNodeTag<>("turnout.vacuumed_proxy");

  private final SparkSession session;

  public EraseWithVacuum(SparkSession session) {
    this.session = session;
  }

  @Override
  public SparkPlan apply(SparkPlan plan) {
    if (!(plan instanceof ExecutedCommandExec executed
        && Vacuums.isVacuum((LogicalPlan) executed.cmd()))) {
      return plan;
    }
    LogicalPlan vacuum = (LogicalPlan) executed.cmd();
    return DeltaWrites.by(vacuum, session)
        .<SparkPlan>map(
            table -> new ThenExec("erase copies", deltas -> run(vacuum, table, deltas), plan))
        .orElse(plan);
  }

  private static InternalRow[] run(
      LogicalPlan vacuum, DeltaWrites.Written table, Supplier<InternalRow[]> deltas) {
    return Vacuums.deletesFiles(vacuum)
        ? new TableVacuum(
                table, Vacuums.hoursOf(vacuum), Scalas.optional(vacuum.getTagValue(PROXY)))
            .run(deltas, (follower, done) -> {})
        : Indexes.sparingRuns(table, deltas);
  }
}
