package dev.turnout.rules.plan;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.KeyType;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.predicate.Searchable;
import dev.turnout.predicate.Shape;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.scan.RuntimeFilter;
import dev.turnout.scan.ScanRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.DoubleSupplier;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;

/**
 * Gathers what the rules found no index for in one statement, and adds its scans to a {@link
 * Workload}. That waits for the finished plan, since a later rule may narrow a scan in another way.
 */
public final class Needs {
  /** A need of the scan that has these columns. A rule makes a new leaf, but keeps its columns. */
  private record Noted(AttributeSet columns, Need need) {}

  /** A join's keys that prune the scan that has these columns, and the share that they leave. */
  private record Pruned(AttributeSet columns, DoubleSupplier share) {}

  private final Workload workload;
  private final List<Noted> noted = new ArrayList<>();
  private final List<Pruned> pruned = new ArrayList<>();

  public Needs(Workload workload) {
    this.workload = workload;
  }

  /** Notes that the keys of {@code outer} would prune a scan, if some path could seek a column. */
  public void join(TurnoutRelation scan, Column column, LogicalPlan outer) {
    rowsOf(outer, scan.request().costs())
        .ifPresent(
            rows -> noted.add(new Noted(scan.outputSet(), new Need.Join(column.toString(), rows))));
  }

  /** Notes that the values of {@code key} in {@code outer} will prune a scan by a column. */
  public void pruned(TurnoutRelation scan, Column column, LogicalPlan outer, Expression key) {
    pruned.add(new Pruned(scan.outputSet(), () -> PrunedShare.of(scan, column, outer, key)));
  }

  /** Notes that a scan would be spared its shuffle, if some path were in a column's order. */
  public void order(TurnoutRelation scan, Column column) {
    // A filter that may drop most rows leaves little to shuffle.
    if (scan.request().runtimeFilters().isEmpty()
        && scan.request().filter().conjuncts().stream()
            .allMatch(own -> own.shape() == Shape.NOT_NULL || own.shape() == Shape.RANGE)) {
      noted.add(new Noted(scan.outputSet(), new Need.Order(column.toString())));
    }
  }

  /** Notes that a summary could stand in for a scan. */
  public void summary(TurnoutRelation scan, Need.Summary need) {
    noted.add(new Noted(scan.outputSet(), need));
  }

  /** Adds the scans of a finished plan to the workload, and returns the plan. */
  public LogicalPlan record(LogicalPlan plan) {
    // The copy of a join's outer side, which finds its keys, is not a scan of the user's.
    Set<List<Object>> seen = new HashSet<>();
    for (TurnoutRelation scan : Plans.all(plan, TurnoutRelation.class)) {
      Set<Need> needs = new HashSet<>(lookups(scan.request()));
      noted.stream()
          .filter(own -> scan.outputSet().intersect(own.columns).nonEmpty())
          .forEach(own -> needs.add(own.need));
      if (!needs.isEmpty() && seen.add(List.of(scan.columns(), needs))) {

        ScanRequest request = scan.request();
        DeltaSnapshot table = request.layouts().table();
        long bytes =
            request.canPrune()
                ? Math.min(scan.route().candidate().cost(), scan.route().candidate().bytes())
                : table.bytes();
        Workload.Scan.of(
                table,
                (long) (bytes * shareLeft(scan, plan)),
                Set.of(request.output().fieldNames()),
                needs)
            .ifPresent(workload::add);
      }
    }
    noted.clear();
    pruned.clear();
    return plan;
  }

  /**
   * Returns how much of a scan is left by keys that are not known yet, such as a star join's dates.
   * Where that cannot be told it is 0, since an index might read more than they leave.
   */
  private double shareLeft(TurnoutRelation scan, LogicalPlan plan) {
    if (Plans.all(plan, Filter.class).stream()
        .anyMatch(
            filter ->
                filter.child().equals(scan)
                    && Exprs.contains(filter.condition(), DynamicPruningSubquery.class))) {
      return 0;
    }
    return scan.request().runtimeFilters().stream().allMatch(RuntimeFilter::skipsNoFiles)
        ? 1
        : pruned.stream()
            .filter(own -> scan.outputSet().intersect(own.columns).nonEmpty())
            .mapToDouble(own -> own.share.getAsDouble())
            .min()
            .orElse(0);
  }

  private static List<Need> lookups(ScanRequest request) {
    List<Need> needs = new ArrayList<>();
    request
        .filter()
        .operands()
        .forEach(
            (operand, values) -> {
              if (KeyType.of(operand.dataType()).isOrdered() && ExprTraits.isRepeatable(operand)) {
                String key =
                    Column.of(operand, request.layouts().schema())
                        .map(Column::toString)
                        .orElseGet(operand::sql);
                needs.add(new Need.Lookup(key, values));
              }
            });
    StructType schema = request.layouts().schema();
    for (Expression value : Searchable.in(request.filter(), schema)) {
      if (ExprTraits.isRepeatable(value)) {
        needs.add(
            new Need.Search(
                Column.of(value, schema).map(Column::toString).orElseGet(value::sql),
                value.dataType() instanceof StringType ? "text" : "members"));
      }
    }
    return needs;
  }

  /** Estimates a plan's rows, or returns empty if nothing bounds them. */
  private static Optional<Need.OuterRows> rowsOf(LogicalPlan outer, CostModel costs) {
    double most = PlanSize.maxRows(outer);
    if (!Double.isFinite(most)) {
      // Only a small file passes, and a row of one takes a few bytes at least.
      return PlanSize.fitsDriver(outer)
          ? Optional.of(Need.OuterRows.of((long) PlanSize.bytesRead(outer) / Integer.BYTES))
          : Optional.empty();
    }
    List<LogicalPlan> leaves = Plans.leaves(outer);
    if (!(leaves.size() == 1 && leaves.get(0) instanceof TurnoutRelation scan)) {
      return Optional.of(Need.OuterRows.of((long) most));
    }
    ScanFilter filter = scan.request().filter();
    Map<String, Long> listed = new HashMap<>();
    filter
        .may()
        .domains()
        .forEach(
            (column, domain) -> {
              if (!column.isDerived() && RowFilter.namesKeys(domain)) {
                listed.put(
                    column.toString(), (long) domain.keys(Integer.MAX_VALUE).orElseThrow().size());
              }
            });
    if (!listed.isEmpty()) {
      String table = scan.request().layouts().table().sql();
      return Optional.of(new Need.OuterRows((long) most, table, listed));
    }
    boolean isFiltered = filter.conjuncts().stream().anyMatch(own -> own.shape() != Shape.NOT_NULL);
    return Optional.of(Need.OuterRows.of((long) (isFiltered ? costs.rowsPassing(most) : most)));
  }
}
