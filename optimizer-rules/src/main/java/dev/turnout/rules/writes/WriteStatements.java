package dev.turnout.rules.writes;

import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.dml.Merge;
import dev.turnout.delta.dml.RowChange;
import dev.turnout.delta.dml.WriteExecution;
import dev.turnout.delta.dml.WrittenTable;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.delta.small.SmallChange;
import dev.turnout.rules.adopt.AdoptScans;
import dev.turnout.rules.adopt.Guards;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Resolution;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.exec.TurnoutScan;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.command.ExecutedCommandExec;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/** Plans and explains MERGE, UPDATE and DELETE. */
public final class WriteStatements {
  private WriteStatements() {}

  /**
   * Returns the plan of a keyed or a small write, or empty if Spark should plan the command as
   * usual. The planner does this because {@code DeltaTable.merge} meets no earlier rule.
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
        .map(merge -> run(merge, command, planning))
        .or(() -> smallChange(command, planning));
  }

  private static Optional<SparkPlan> smallChange(LogicalPlan command, Planning planning) {
    if (!SmallWrites.isOn(planning)) {
      return Optional.empty();
    }
    return SmallChange.of(command, planning.session())
        .filter(change -> change.objection(change.table()).isEmpty())
        .map(
            change ->
                new ExecutedCommandExec(
                    new WriteExecution(
                        new WriteExecution.Original(change.command(), command.nodeName()),
                        command.output(),
                        () -> change.run(new DriverSearch(planning)))));
  }

  private static SparkPlan run(Merge merge, LogicalPlan command, Planning planning) {
    return new ExecutedCommandExec(
        new WriteExecution(
            merge.original(), command.output(), new SourceKeys(merge, planning)::run));
  }

  /**
   * Reports whether a MERGE, or a write with subqueries, is narrowed, and gives the query that
   * finds its keys. Any other command gives none.
   */
  public static Optional<LogicalPlan> explainSource(LogicalPlan command, Planning planning) {
    if (command instanceof SubqueryWrites.Statement statement) {
      Merge merge = ChosenRows.asMerge(statement.change, planning.session());
      planning.fired(
          NarrowWrites.NAME,
          merge.table().sql(),
          "its subqueries choose the rows once, as a SELECT");
      return Optional.of(merge.source());
    }
    Optional<Merge> merge = Merge.of(command);
    merge.ifPresent(own -> new SourceKeys(own, planning).areWorthFinding());
    return merge.map(Merge::source);
  }

  /**
   * Reports whether a DELETE or UPDATE is narrowed, given its optimized condition. Returns the scan
   * that {@link NarrowWrites} would give it, or a plan with no scan if Delta's stays.
   */
  public static LogicalPlan explainScan(
      LogicalPlan command, RowChange change, List<Expression> conjuncts, Planning planning) {
    LogicalRelation relation = new WrittenTable(change.target()).relation();
    DeltaSnapshot table = DeltaRelations.pin(relation);
    LayoutSet layouts = NarrowWrites.layoutsOf(table);
    ScanRequest request = ScanRequest.of(layouts, relation.schema(), conjuncts);
    Optional<String> guard =
        DeltaRelations.reasonToLeave(relation)
            .or(
                () ->
                    new Guards(Plans.filter(conjuncts, relation), planning, expression -> false)
                        .reasonToLeave(relation, request, conjuncts));
    Optional<String> objection =
        SmallWrites.suit(command, guard, request, planning)
            ? Optional.empty()
            : NarrowWrites.objection(table, planning).or(() -> guard).or(() -> whyNoScan(request));
    if (objection.isPresent()) {
      planning.declined(NarrowWrites.NAME, table.sql(), objection.get());
      return Exprs.relation(List.of());
    }
    planning.fired(NarrowWrites.NAME, table.sql(), "by its condition, as a SELECT is");
    LogicalPlan scan =
        new TurnoutRelation(
            new TurnoutRelation.Deferred(
                new Resolution(layouts, null).deferring(relation, List.of())),
            new TurnoutScan(ScanPlan.of(request)),
            relation.output());
    return AdoptScans.trim(new Project(Scalas.seqOf(), Plans.filter(conjuncts, scan)));
  }

  private static Optional<String> whyNoScan(ScanRequest request) {
    if (!request.filter().may().isSelective()) {
      return Optional.of("its condition puts no range on a column or an index's key");
    }
    return Optional.of("its condition names whole partitions, so Delta searches no file")
        .filter(
            why ->
                request.filter().expressions().stream()
                    .flatMap(conjunct -> Exprs.columnNames(conjunct).stream())
                    .allMatch(request.layouts().table()::isPartitionColumn));
  }
}
