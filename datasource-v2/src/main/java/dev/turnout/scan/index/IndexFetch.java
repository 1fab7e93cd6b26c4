package dev.turnout.scan.index;

import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.index.search.IndexView;
import dev.turnout.index.search.OrderedSearch;
import dev.turnout.scan.Access;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.FileScan;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Target;
import dev.turnout.scan.goals.FirstRows;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds rows through a table's indexes, and fetches them from its files by position. The scan's
 * filter stays, so too many rows do no harm. {@link LookupPlanner} decides what to search.
 */
public record IndexFetch(Target target, List<IndexView> indexes) implements AccessPath, Access {
  static final String ACCESS = "fetch";

  @Override
  public String name() {
    return target.name()
        + " by index "
        + indexes.stream().map(view -> view.index().name()).collect(Collectors.joining(", "));
  }

  @Override
  public List<Selection> select(ScanRequest request, Set<Column> columns) {
    return List.of(target.select(request, columns).get(0).readBy(this));
  }

  @Override
  public Optional<String> objection(ScanRequest request) {
    return Optional.of("nothing constrains its leading key")
        .filter(why -> indexes.stream().noneMatch(view -> IndexKeys.constrained(view, request)));
  }

  @Override
  public boolean isLayout() {
    return false;
  }

  @Override
  public AccessPath through(List<IndexView> some) {
    return some.isEmpty() ? target : new IndexFetch(target, some);
  }

  @Override
  public boolean usesIndex() {
    return true;
  }

  @Override
  public boolean seeks(Column column) {
    return indexes.stream().anyMatch(view -> view.index().seeks(column));
  }

  @Override
  public boolean followsGoal(ScanRequest request) {
    Selection own = request.via(this).selections().get(0);
    LookupPlanner planner =
        new LookupPlanner(indexes, own, request.indexCosts(), request.shareOfKeys());
    return own.files().isComplete()
        && ordered(own, request, planner, planner.ofFilter()).isPresent();
  }

  @Override
  public Stream<DerivedKey> derivedKeys(boolean isInProxy) {
    return indexes.stream().flatMap(view -> view.index().derivedKeys());
  }

  @Override
  public Optional<Estimate> estimateKeys(ScanRequest request, Column column, long keys) {
    Selection own = request.via(target).selections().get(0);
    return indexes.stream()
        .filter(view -> view.index().seeks(column) && own.files().isComplete())
        .map(
            view ->
                new LookupPlanner(indexes, own, request.costs(), request.shareOfKeys())
                    .ofAnyKeys(view, keys)
                    .estimate())
        .min(Comparator.comparingLong(Estimate::cost));
  }

  @Override
  public Estimate estimate(Selection selection, ScanRequest request) {
    if (!selection.files().isComplete() || selection.chosen().isEmpty()) {
      return FileScan.INSTANCE
          .estimate(selection, request)
          .objecting(
              selection.chosen().isEmpty()
                  ? "statistics rule out every file"
                  : "the table's file list exceeds " + Settings.FILE_LIST_MAX_BYTES.key());
    }
    LookupPlanner planner =
        new LookupPlanner(indexes, selection, request.indexCosts(), request.shareOfKeys());
    LookupPlan byFilter = planner.ofFilter();
    Estimate estimate =
        ordered(selection, request, planner, byFilter)
            .map(Ordered::plan)
            .orElse(byFilter)
            .estimate();
    return estimate.indexes().isEmpty() ? estimate.objecting(planner.whyNoIndex()) : estimate;
  }

  @Override
  public List<OpenFiles> open(Selection selection, ScanRequest request, boolean isSliced) {
    if (!selection.files().isComplete()) {
      return FileScan.INSTANCE.open(selection, request, isSliced);
    }
    LookupPlanner planner =
        new LookupPlanner(indexes, selection, request.indexCosts(), request.shareOfKeys());
    LookupPlan byFilter = planner.ofFilter();
    Ordered ordered = ordered(selection, request, planner, byFilter).orElse(null);
    OrderedSearch.Found first =
        ordered == null ? null : ordered.read.run(byFilter.estimate().cost()).orElse(null);
    if (ordered == null || first == null) {
      return open(selection, byFilter, request, isSliced);
    }
    Selection reached = selection.within(ordered.read.reachOf(first));
    if (first.entries() != null) {
      return List.of(FetchedFiles.of(reached, ordered.plan, first.entries()));
    }
    LookupPlan ofTies =
        new LookupPlanner(indexes, reached, request.indexCosts(), request.shareOfKeys()).ofFilter();
    return open(reached, ofTies, request, isSliced);
  }

  private static List<OpenFiles> open(
      Selection selection, LookupPlan plan, ScanRequest request, boolean isSliced) {
    return plan.indexes().isEmpty()
        ? FileScan.INSTANCE.open(selection, request, isSliced)
        : List.of(
            FetchedFiles.open(
                selection,
                plan,
                request.costs(),
                request.goal() instanceof FirstRows first ? first : null));
  }

  private record Ordered(OrderedRead read, LookupPlan plan, long cost) {}

  /** Returns the cheapest read of an index in the goal's order, if it beats the filter's lookup. */
  private Optional<Ordered> ordered(
      Selection selection, ScanRequest request, LookupPlanner planner, LookupPlan byFilter) {
    CostModel costs = request.indexCosts();
    return indexes.stream()
        .flatMap(view -> OrderedRead.of(view, selection, request).stream())
        .map(
            read -> {
              LookupPlan plan = planner.ofOrdered(read.view(), read.estimate());
              return new Ordered(read, plan, plan.estimate().cost());
            })
        .filter(own -> !own.plan.indexes().isEmpty())
        .filter(
            own ->
                (!costs.gated() && own.plan.indexes().containsAll(byFilter.indexes()))
                    || costs.orderPays(own.cost, own.plan.searchCost(), byFilter.estimate().cost()))
        // Of two that seem alike, the index that follows more sort keys leaves fewer ties.
        .min(
            Comparator.comparingLong(Ordered::cost)
                .thenComparingInt(own -> -own.read.searches().get(0).order().keys().size()));
  }
}
