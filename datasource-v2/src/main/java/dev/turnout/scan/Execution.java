package dev.turnout.scan;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.IndexEntries;
import dev.turnout.read.ReadPlan;
import dev.turnout.read.ReadTask;
import dev.turnout.read.Readers;
import dev.turnout.read.RowFilter;
import dev.turnout.read.RowTest;
import dev.turnout.read.SourceFilters;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Expression;

/**
 * A scan as it runs: its final route, now that the run-time filters are known, and its tasks.
 *
 * @param parts the files to read, for each table that they are in
 * @param keyCount how many keys the run-time filters brought
 */
record Execution(
    Route route, List<Selection> parts, Readers readers, List<ReadTask> tasks, long keyCount) {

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
    Route route = reroute ? Route.of(plan.request().withFilter(filter)) : planned.get();
    List<Selection> parts =
        route.candidate().parts().stream()
            .map(part -> reroute ? part : part.where(learnt))
            .toList();
    List<ReadPlan> plans = new ArrayList<>();
    for (Selection part : parts) {
      DeltaSnapshot table = part.files().table();
      String repair = table.equals(route.target().table()) ? route.target().repair() : null;
      ReadPlan own =
          ReadPlan.of(
              table,
              plan.request().output(),
              SourceFilters.of(filter, stated, table, plan.request().output()),
              rowFilters(plan, part, keys),
              RowTest.of(plan.request().tested(filter, table)),
              repair);
      Supplier<IndexEntries> entries = part.indexed().entries();
      plans.add(entries == null || part.chosen().isEmpty() ? own : own.from(entries.get(), table));
    }
    return new Execution(
        route,
        parts,
        new Readers(plans),
        new TaskPlanner(plan, parts, plans).tasks(),
        found.stream().mapToLong(RuntimeFilter.Found::keyCount).sum());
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
                // A filter above the scan tests ranges faster than the reader. A sort does not.
                boolean thin =
                    RowFilter.namesKeys(domain) || plan.request().goal() instanceof FirstRows;
                filters.add(
                    RowFilter.of(
                        column,
                        domain,
                        thin ? RowFilter.Duty.THIN_ROWS : RowFilter.Duty.SKIP_PAGES));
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
