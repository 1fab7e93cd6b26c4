package dev.turnout.rules.writes;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.dml.Merge;
import dev.turnout.delta.dml.MergeExecution;
import dev.turnout.delta.dml.RowChange;
import dev.turnout.delta.dml.WrittenTable;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.rules.plan.Planning;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.command.ExecutedCommandExec;

/** Plans and explains MERGE, UPDATE and DELETE. */
public final class WriteStatements {
  private WriteStatements() {}

  /**
   * Returns the plan of a keyed write, or empty if Spark should plan the command as usual. The
   * planner does this because {@code DeltaTable.merge} meets no earlier rule.
   */
  public static Optional<SparkPlan> plan(LogicalPlan command, Planning planning) {
    if (command instanceof SubqueryWrites.Statement statement) {
      Merge merge = ChosenRows.asMerge(statement.change, planning.session());
      return Optional.of(run(merge, command, planning));
    }
    return Merge.of(command)
        .filter(
            merge ->
                NarrowWrites.isOn(planning) && new SourceKeys(merge, planning).areWorthFinding())
        .map(merge -> run(merge, command, planning));
  }

  private static SparkPlan run(Merge merge, LogicalPlan command, Planning planning) {
    return new ExecutedCommandExec(
        new MergeExecution(merge, command.output(), new SourceKeys(merge, planning)::run));
  }

  /** Reports whether a command is narrowed, and gives the query that finds its rows or its keys. */
  public static Optional<LogicalPlan> explain(LogicalPlan command, Planning planning) {
    if (command instanceof SubqueryWrites.Statement statement) {
      Merge merge = ChosenRows.asMerge(statement.change, planning.session());
      planning.fired(
          NarrowWrites.NAME,
          merge.table().sql(),
          "its subqueries choose the rows once, as a SELECT");
      return Optional.of(merge.source());
    }
    Optional<Merge> merge = Merge.of(command);
    if (merge.isPresent()) {
      new SourceKeys(merge.get(), planning).areWorthFinding();
      return merge.map(Merge::source);
    }
    return RowChange.of(command).map(change -> explain(change, planning));
  }

  private static LogicalPlan explain(RowChange change, Planning planning) {
    DeltaSnapshot table = DeltaRelations.pin(new WrittenTable(change.target()).relation());
    NarrowWrites.objection(table, planning)
        .ifPresentOrElse(
            why -> planning.declined(NarrowWrites.NAME, table.sql(), why),
            () ->
                planning.fired(NarrowWrites.NAME, table.sql(), "by its condition, as a SELECT is"));
    return new Filter(change.condition(), change.target());
  }
}
