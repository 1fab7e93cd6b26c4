package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.ReadPlan;
import dev.turnout.read.ReadTask;
import dev.turnout.read.Readers;
import dev.turnout.read.RowFilter;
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
  static Execution of(ScanSpec spec, Supplier<Route> planned, List<RuntimeFilter.Found> found) {
    List<Expression> predicates = found.stream().flatMap(f -> f.predicates().stream()).toList();
    List<RowFilter> keys = found.stream().flatMap(f -> f.keys().stream()).toList();
    ScanFilter learnt =
        keys.stream()
            .map(key -> ScanFilter.ofKeys(key.column(), key.domain()))
            .reduce(spec.source().filterOf(predicates), ScanFilter::and);
    ScanFilter filter = spec.filter().and(learnt);

    boolean reroute = spec.pinned() == null && !learnt.conjuncts().isEmpty();
    Route route = reroute ? Route.of(spec.withFilter(filter)) : planned.get();
    List<Selection> parts =
        route.candidate().parts().stream()
            .map(part -> reroute ? part : part.where(learnt))
            .toList();
    List<ReadPlan> plans =
        parts.stream()
            .map(
                part ->
                    ReadPlan.of(
                        part.files().table(),
                        spec.output(),
                        filter.expressions(),
                        rowFilters(spec, part, keys),
                        spec.source().repairOf(part.files().table())))
            .toList();
    return new Execution(
        route,
        parts,
        new Readers(plans),
        new TaskPlanner(spec, parts, plans).tasks(),
        found.stream().mapToLong(RuntimeFilter.Found::keyCount).sum());
  }

  private static List<RowFilter> rowFilters(
      ScanSpec spec, Selection selection, List<RowFilter> keys) {
    List<RowFilter> filters = new ArrayList<>(keys);
    spec.enforced()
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
                boolean thin = RowFilter.namesKeys(domain) || spec.goal() instanceof FirstRows;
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
                || Column.fields(filter.column().path(), spec.output()).isEmpty());
    return filters;
  }
}
