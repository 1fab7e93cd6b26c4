package dev.turnout.rules.writes;

import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.dml.WriteScan;
import dev.turnout.files.FileLists;
import dev.turnout.predicate.ScanFilter;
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
import dev.turnout.scan.goals.WrittenRows;
import dev.turnout.scan.index.IndexPaths;
import dev.turnout.support.Scalas;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * Puts Turnout's scan under the queries that MERGE, UPDATE and DELETE make of their target.
 *
 * <pre>{@code
 * Filter email = 'x'              ==>   Filter email = 'x'
 *   Relation (the listed files)           TurnoutRelation (those files; email in {'x'}, by index)
 * }</pre>
 *
 * Sound because the scan skips only rows that the filter right above it drops, or that {@link
 * SourceKeys} has shown this step to ignore. A MERGE's step that may copy a file's other rows, or
 * that is not recognised, is left alone. The statement's read set is not touched, so conflicts are
 * as in stock.
 */
public final class NarrowWrites {
  public static final String NAME = "writes";

  private NarrowWrites() {}

  static boolean isOn(Planning planning) {
    return planning.get(Settings.ENABLED) && planning.get(Settings.WRITES);
  }

  /** Returns why no write to a table is narrowed, or empty if one may be. */
  static Optional<String> objection(DeltaSnapshot table, Planning planning) {
    if (!isOn(planning)) {
      return Optional.of(
          (planning.get(Settings.ENABLED) ? Settings.WRITES : Settings.ENABLED).whyOff());
    }
    return Optional.of("the table is small")
        .filter(why -> planning.costs().isSmall((double) table.bytes()));
  }

  /**
   * Returns a table's layouts, without reads from a covering index alone. A write needs each row's
   * place in the table's own files, which such a read hides.
   */
  static LayoutSet layoutsOf(DeltaSnapshot table) {
    return IndexPaths.addTo(LayoutSet.plain(table.sql(), table), null, false);
  }

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    if (!WriteScan.isPossible() || !isOn(planning)) {
      return plan;
    }
    LogicalPlan narrowed = narrowTarget(plan, planning);
    return SourceKeys.running().isEmpty()
        ? narrowed
        : planning.guarded(NAME, narrowed, DeferSourceReads::apply);
  }

  private static LogicalPlan narrowTarget(LogicalPlan plan, Planning planning) {
    Optional<SourceKeys> merge = SourceKeys.running();
    IdentityHashMap<LogicalPlan, WriteScan> scans = new IdentityHashMap<>();
    Plans.nodes(plan).stream()
        .flatMap(node -> WriteScan.of(node, merge.isPresent()).stream())
        .filter(scan -> scan.isSearch() || objection(scan.table(), planning).isEmpty())
        .filter(scan -> scan.reasonToLeave().isEmpty())
        .forEach(scan -> scans.put(scan.relation(), scan));
    // A small write's search is Turnout's own query, which wants only the rows that ON matches.
    if (scans.isEmpty()
        || (!scans.values().stream().allMatch(WriteScan::isSearch)
            && merge
                .filter(keys -> !keys.stepOf(plan, scans::containsKey).ignoresOtherRows())
                .isPresent())) {
      return plan;
    }
    // This call is not guarded, since a source that fails or is cancelled must end the statement.
    Optional<SourceKeys.Wanted> wanted =
        merge.flatMap(keys -> keys.wantedOf(scans.values().iterator().next().table()));
    LogicalPlan narrowed =
        planning.guarded(NAME, plan, whole -> narrow(whole, scans, wanted, planning));
    return narrowed.fastEquals(plan)
        ? plan
        : merge.map(keys -> keys.counted(narrowed)).orElse(narrowed);
  }

  private static LogicalPlan narrow(
      LogicalPlan plan,
      IdentityHashMap<LogicalPlan, WriteScan> scans,
      Optional<SourceKeys.Wanted> wanted,
      Planning planning) {
    Guards guards = new Guards(plan, planning, WriteScan::numbersRows);
    LogicalPlan narrowed =
        Plans.topDown(
            plan,
            node -> {
              List<Expression> conjuncts =
                  node instanceof Filter filter && filter.condition().deterministic()
                      ? Exprs.conjuncts(filter.condition())
                      : List.of();
              return Optional.ofNullable(
                      scans.get(node instanceof Filter filter ? filter.child() : node))
                  .flatMap(scan -> narrow(scan, conjuncts, wanted, guards))
                  .map(
                      scan ->
                          node instanceof Filter ? node.withNewChildren(Scalas.seqOf(scan)) : scan)
                  .orElse(node);
            });
    return narrowed.fastEquals(plan) ? plan : AdoptScans.trim(narrowed);
  }

  private static Optional<LogicalPlan> narrow(
      WriteScan scan,
      List<Expression> conjuncts,
      Optional<SourceKeys.Wanted> wanted,
      Guards guards) {
    LogicalRelation relation = scan.relation();
    LayoutSet layouts =
        wanted.map(SourceKeys.Wanted::layouts).orElseGet(() -> layoutsOf(scan.table()));
    WrittenRows rows =
        new WrittenRows(scan.files(), wanted.map(SourceKeys.Wanted::keys).orElse(List.of()));
    ScanRequest own = ScanRequest.of(layouts, relation.schema(), conjuncts).withGoal(rows);
    ScanRequest request =
        wanted
            .map(keys -> own.withFilter(own.filter().and(ScanFilter.of(keys.rows()))))
            .orElse(own);
    if ((!scan.isSearch() && !request.filter().may().isSelective())
        || guards.reasonToLeave(relation, request, conjuncts).isPresent()
        || !FileLists.of(scan.table(), request.filter().columns(), request.zone())
            .filter(rows::isWithin)
            .isPresent()) {
      return Optional.empty();
    }
    return Optional.of(
        new TurnoutRelation(
            new TurnoutRelation.Deferred(
                new Resolution(layouts, null).deferring(relation, List.of())),
            new TurnoutScan(ScanPlan.of(request)),
            relation.output()));
  }
}
