package dev.turnout.scan.index;

import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.index.search.IndexView;
import dev.turnout.scan.Access;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.FileScan;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Target;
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
    return Optional.of("nothing constrains a leading key")
        .filter(why -> indexes.stream().noneMatch(view -> IndexKeys.constrained(view, request)));
  }

  @Override
  public boolean isLayout() {
    return false;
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
    Estimate estimate =
        IndexKeys.ordering(indexes, request)
            .map(first -> planner.ofFirst(first.view(), first.top()))
            .orElseGet(planner::ofFilter)
            .estimate();
    return estimate.indexes().isEmpty() ? estimate.objecting(planner.whyNoIndex()) : estimate;
  }

  @Override
  public List<OpenFiles> open(Selection selection, ScanRequest request, boolean isSliced) {
    if (!selection.files().isComplete()) {
      return FileScan.INSTANCE.open(selection, request, isSliced);
    }
    Selection narrowed = IndexKeys.withinFirstRows(selection, selection.files(), indexes, request);
    // A top-N's bound comes from the entries themselves, so no cost estimate may overrule it.
    CostModel costs =
        narrowed.equals(selection) ? request.indexCosts() : request.costs().withoutGates();
    LookupPlan plan = new LookupPlanner(indexes, narrowed, costs, request.shareOfKeys()).ofFilter();
    return plan.indexes().isEmpty()
        ? FileScan.INSTANCE.open(narrowed, request, isSliced)
        : List.of(FetchedFiles.open(narrowed, plan, request.costs()));
  }
}
