package dev.turnout.analysis;

import dev.turnout.config.Settings;
import dev.turnout.delta.dml.DeltaWrites;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.index.upkeep.Indexes;
import dev.turnout.support.Cancellation;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.command.ExecutedCommandExec;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Follows each write to an indexed table with upkeep.
 *
 * <pre>{@code
 * Execute MergeIntoCommand   ==>   Then keep up indexes
 *                                    Execute MergeIntoCommand
 * }</pre>
 *
 * This rule works on the physical plan, since {@code DeltaTable.merge} never passes through the
 * analyzer. The command has committed before the work starts, and upkeep cannot fail it.
 */
public final class KeepIndexes extends Rule<SparkPlan> {
  private final SparkSession session;

  public KeepIndexes(SparkSession session) {
    this.session = session;
  }

  @Override
  public SparkPlan apply(SparkPlan plan) {
    LogicalPlan command =
        plan instanceof ExecutedCommandExec executed
            ? (LogicalPlan) executed.cmd()
            : plan.logicalLink().getOrElse(() -> null);
    if (!(command instanceof Command) || plan instanceof ThenExec || Vacuums.isVacuum(command)) {
      return plan;
    }
    return wantingUpkeep(() -> DeltaWrites.by(command, session), session)
        .<SparkPlan>map(
            table -> ThenExec.after("keep up indexes", () -> Indexes.keepUp(table.latest()), plan))
        .orElse(plan);
  }

  /**
   * Returns the written table if it has an index that keeps itself up, and otherwise empty. With
   * Turnout or indexes switched off, nothing is opened.
   */
  static Optional<DeltaWrites.Written> wantingUpkeep(
      Supplier<Optional<DeltaWrites.Written>> written, SparkSession session) {
    SQLConf conf = session.sessionState().conf();
    if (!Settings.ENABLED.in(conf) || !Settings.INDEXES.in(conf)) {
      return Optional.empty();
    }
    try {
      return written
          .get()
          .filter(
              table ->
                  IndexStore.of(table.location(), table.conf()).definitions().values().stream()
                      .anyMatch(IndexDefinition::keepsItself));
    } catch (Exception unreachable) {
      Cancellation.passOn(unreachable);
      // The write meets the same failure, and reports it as it would without Turnout.
      return Optional.empty();
    }
  }
}
