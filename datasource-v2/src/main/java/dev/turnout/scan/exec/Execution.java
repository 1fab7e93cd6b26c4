package dev.turnout.scan.exec;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.index.IndexUsage;
import dev.turnout.index.search.IndexView;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.Readers;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.read.plan.RowTest;
import dev.turnout.read.plan.SourceFilters;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.Route;
import dev.turnout.scan.RuntimeFilter;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.goals.FirstRows;
import dev.turnout.scan.goals.WrittenRows;
import dev.turnout.support.ReadMeter;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Expression;

/**
 * A scan as it runs: its final route, now that the run-time filters are known, and its tasks.
 *
 * @param request the plan's, narrowed by the run-time filters
 * @param opened the files to read, for each table or index that they are in
 * @param keyCount how many keys the run-time filters brought
 * @param searchBytes what was read of indexes to find the files
 */
record Execution(
    ScanRequest request,
    Route route,
    List<OpenFiles> opened,
    Readers readers,
    List<ReadTask> tasks,
    long keyCount,
    long searchBytes) {

  List<Selection> selections() {
    return opened.stream().map(OpenFiles::selection).toList();
  }

  Estimate estimate() {
    return opened.stream().map(OpenFiles::estimate).reduce(Estimate.NOTHING, Estimate::plus);
  }

  List<IndexView> indexes() {
    return route.path().indexesIn(estimate());
  }

  /** Credits the indexes that are read, in equal shares, with the rows that they spare the scan. */
  void creditIndexes() {
    List<IndexView> indexes = indexes();
    if (!indexes.isEmpty()) {
      double spared =
          request.via(route.target()).estimate().likely().rows()
              - opened.stream().mapToDouble(OpenFiles::likelyRows).sum();
      long share = Double.isFinite(spared) ? Math.round(Math.max(0, spared) / indexes.size()) : 0;
      indexes.forEach(
          view -> IndexUsage.addScan(route.target().table(), view.index().definition(), share));
    }
  }

  /** {@code planned} gives the route that was chosen before anything ran. */
  static Execution of(ScanPlan plan, Supplier<Route> planned, List<RuntimeFilter.Found> found) {
    List<Expression> predicates = found.stream().flatMap(f -> f.predicates().stream()).toList();
    List<RowFilter> keys = found.stream().flatMap(f -> f.keys().stream()).toList();
    ScanFilter learnt =
        keys.stream()
            .map(key -> ScanFilter.ofKeys(key.column(), key.domain()))
            .reduce(plan.request().layouts().filterOf(predicates), ScanFilter::and);
    ScanFilter filter = plan.request().filter().and(learnt);
    List<Expression> stated = new ArrayList<>(plan.request().stated().expressions());
    found.stream()
        .filter(RuntimeFilter.Found::isStated)
        .flatMap(f -> f.predicates().stream())
        .forEach(p -> stated.add(ScanFilter.anonymous(p, plan.request().layouts().schema())));

    boolean reroute = plan.mayReroute() && !learnt.conjuncts().isEmpty();
    ScanRequest request = plan.request().withFilter(filter);
    Route route = reroute ? Route.of(request) : planned.get();
    boolean isSliced = plan.slicing() != null && plan.slicing().key() != null;
    ReadMeter meter = new ReadMeter();
    List<OpenFiles> opened =
        route.candidate().selections().stream()
            .map(selection -> reroute ? selection : selection.where(learnt))
            .flatMap(own -> meter.during(() -> own.access().open(own, request, isSliced)).stream())
            .toList();
    List<ReadPlan> plans = new ArrayList<>();
    for (OpenFiles files : opened) {
      DeltaSnapshot table = files.selection().files().table();
      ReadPlan.Filters filters =
          new ReadPlan.Filters(
              SourceFilters.of(filter, stated, table, request.output()),
              rowFilters(plan, files.selection(), keys),
              RowTest.of(request.tested(filter, table)),
              request
                  .costs()
                  .followsLayout(
                      files.selection().fileCount(), files.selection().files().tableFiles()));
      String repair = table.equals(route.target().table()) ? route.target().repair() : null;
      plans.add(files.plan(ReadPlan.of(table, request.output(), filters, repair)));
    }
    return new Execution(
        request,
        route,
        opened,
        new Readers(plans),
        new TaskPlanner(plan, opened, plans).tasks(),
        found.stream().mapToLong(RuntimeFilter.Found::keyCount).sum(),
        meter.indexBytes.sum());
  }

  private static List<RowFilter> rowFilters(
      ScanPlan plan, Selection selection, List<RowFilter> keys) {
    List<RowFilter> filters = new ArrayList<>(keys);
    if (plan.request().goal() instanceof WrittenRows written) {
      filters.addAll(written.keys());
    }
    plan.enforced()
        .forEach(
            (column, domain) -> filters.add(RowFilter.of(column, domain, RowFilter.Duty.EXACT)));
    Set<Column> taken = filters.stream().map(RowFilter::column).collect(Collectors.toSet());
    selection
        .rows()
        .domains()
        .forEach(
            (column, domain) -> {
              if (!taken.contains(column)
                  && column.type().isReliable()
                  && domain.restrictsValues()) {
                // A filter above the scan tests ranges faster than the reader does, so the reader
                // drops rows only for a lookup or a top-N.
                boolean drops =
                    RowFilter.namesKeys(domain) || plan.request().goal() instanceof FirstRows;
                filters.add(
                    RowFilter.of(
                        column,
                        domain,
                        drops ? RowFilter.Duty.DROP_IF_IT_PAYS : RowFilter.Duty.SKIP_PAGES));
              }
            });
    // Choosing the files has already applied a partition column's domain exactly.
    filters.removeIf(
        filter ->
            selection.files().table().isPartitionColumn(filter.column().root())
                || Column.fields(filter.column().path(), plan.request().output()).isEmpty());
    return filters;
  }
}
