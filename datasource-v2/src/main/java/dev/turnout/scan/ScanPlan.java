package dev.turnout.scan;

import com.google.common.base.Preconditions;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A request, and what the operators above its scan have come to rely on. Equal plans read equal
 * rows into equal tasks, which is what lets Spark reuse exchanges and subqueries.
 *
 * @param fixedRoute set once an operator relies on the files of one access path
 * @param enforced domains that the scan applies to each row, since their filter is gone
 * @param slicing how rows are dealt to tasks, since their shuffle is gone
 */
public record ScanPlan(
    ScanRequest request,
    @Nullable Route fixedRoute,
    Map<Column, Domain> enforced,
    @Nullable Slicing slicing) {
  public ScanPlan {
    boolean cut = slicing != null && slicing.key() != null;
    Preconditions.checkArgument(
        fixedRoute != null
            || (enforced.isEmpty() && !cut && !request.goal().reliesOnDroppedFiles()),
        "What is proved of some files holds only for those");
    Preconditions.checkArgument(
        !cut || request.goal().equals(Goal.ALL_ROWS), "A slice holds every row");
    for (Column column : tested(request, enforced, slicing)) {
      Preconditions.checkArgument(
          request.output().getFieldIndex(column.root()).isDefined(),
          "The reader cannot test %s",
          column);
    }
  }

  public static ScanPlan of(ScanRequest request) {
    return new ScanPlan(request, null, Map.of(), null);
  }

  /** Returns the same plan for another request, which must only narrow this one. */
  public ScanPlan asking(ScanRequest narrower) {
    return new ScanPlan(narrower, fixedRoute, enforced, slicing);
  }

  public ScanPlan enforcing(Map<Column, Domain> domains, Route route) {
    return new ScanPlan(request, route, domains, slicing);
  }

  public ScanPlan sliced(Slicing slices, @Nullable Route route) {
    return new ScanPlan(request, route, enforced, slices);
  }

  /** Whether run-time keys may still change the scan's access path. */
  public boolean mayReroute() {
    return fixedRoute == null
        && !request.runtimeFilters().isEmpty()
        && request.choices().size() > 1;
  }

  /** Returns a candidate for each path that the scan may take. See {@link ScanRequest#via}. */
  public List<Candidate> candidates(Column... withStats) {
    List<AccessPath> paths = fixedRoute == null ? request.choices() : List.of(fixedRoute.path());
    return paths.stream().map(path -> request.via(path, withStats)).toList();
  }

  /** The columns that the reader itself tests, and so must read. */
  public Set<Column> readerColumns() {
    return tested(request, enforced, slicing);
  }

  private static Set<Column> tested(
      ScanRequest request, Map<Column, Domain> enforced, @Nullable Slicing slicing) {
    Set<Column> columns = new HashSet<>(enforced.keySet());
    request.runtimeFilters().forEach(runtime -> columns.addAll(runtime.columns()));
    columns.removeIf(Column::isDerived);
    if (slicing != null && slicing.key() != null) {
      columns.add(slicing.key());
      columns.addAll(slicing.order());
    }
    return columns;
  }
}
