package dev.turnout.analysis;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.DeltaTables;
import dev.turnout.delta.DeltaWrites;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.index.Indexes;
import dev.turnout.support.Settings;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.command.ExecutedCommandExec;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Follows each write to an indexed table with upkeep, and each VACUUM with erasure.
 *
 * <pre>{@code
 * Execute MergeIntoCommand   ==>   Then keep up indexes
 *                                    Execute MergeIntoCommand
 * }</pre>
 *
 * It works on the physical plan, since {@code DeltaTable.merge} never passes through the analyzer.
 * The command has committed before the work starts, and upkeep cannot fail it.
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
    DeltaWrites.Written table =
        command instanceof Command && !(plan instanceof ThenExec)
            ? DeltaWrites.by(command, session).orElse(null)
            : null;
    if (table == null) {
      return plan;
    }
    if (DeltaTables.deletesFiles(command)) {
      // Erasure cannot wait a minute to notice an index, nor be switched off.
      return new ThenExec("erase from indexes", () -> erase(table.latest().get(), command), plan);
    }
    return wantsUpkeep(table, session)
        ? new ThenExec("keep up indexes", () -> Indexes.keepUp(table.latest()), plan)
        : plan;
  }

  private static void erase(DeltaSnapshot table, LogicalPlan vacuum) {
    new Indexes(table).erase(DeltaWrites.retention(vacuum, table));
  }

  private static boolean wantsUpkeep(DeltaWrites.Written table, SparkSession session) {
    SQLConf conf = session.sessionState().conf();
    return Settings.ENABLED.in(conf)
        && Settings.INDEXES.in(conf)
        && IndexStore.of(table.location(), table.conf()).definitions().values().stream()
            .anyMatch(IndexDefinition::keepsItself);
  }

  /** A stream's sink, followed by upkeep if it writes an indexed table. */
  static Table following(Table sink, SparkSession session) {
    return DeltaWrites.by(sink, session)
        .filter(table -> wantsUpkeep(table, session))
        .<Table>map(table -> new KeepingSink((Sink) sink, table))
        .orElse(sink);
  }

  private record KeepingSink(Sink delta, DeltaWrites.Written table) implements Sink {
    @Override
    public void addBatch(long batchId, Dataset<Row> batch) {
      delta.addBatch(batchId, batch);
      Indexes.keepUp(table.latest());
    }

    @Override
    public String toString() {
      return delta.toString();
    }
  }
}
