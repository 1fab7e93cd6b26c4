package dev.turnout.scan.index;

import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.index.covering.GroupEndEntries;
import dev.turnout.index.covering.IndexParts;
import dev.turnout.index.search.IndexEntry;
import dev.turnout.index.search.IndexView;
import dev.turnout.index.search.OrderedSearch;
import dev.turnout.index.search.SearchEstimate;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.scan.Access;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.FileScan;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.goals.GroupEnds;
import dev.turnout.support.BitSets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Reads the parts of an index in place of the table's files.
 *
 * @param table the table's files that may match, covered or not
 */
record PartScan(IndexView view, IndexParts parts, Selection table) implements Access {
  @Override
  public Estimate estimate(Selection selection, ScanRequest request) {
    Estimate byFilter = ofFilter(selection, search(selection, request), request);
    return ordered(selection, request, byFilter).map(Ordered::estimate).orElse(byFilter);
  }

  private record Ordered(OrderedRead read, Estimate estimate) {}

  /** Returns the read in the goal's order, if it beats reading all that the filter leaves. */
  private Optional<Ordered> ordered(Selection selection, ScanRequest request, Estimate byFilter) {
    CostModel costs = request.indexCosts();
    return OrderedRead.of(view, table, request)
        .map(
            read -> {
              SearchEstimate found = read.estimate();
              return new Ordered(read, estimate(selection, found, found.rows(), request));
            })
        .filter(
            own ->
                !costs.gated()
                    || costs.orderPays(
                        own.estimate.cost(), (double) own.estimate.cost(), byFilter.cost()));
  }

  private SearchEstimate search(Selection selection, ScanRequest request) {
    return view.estimate(
        parts.coverage(), table.chosen(), selection.rows().domains(), request.costs());
  }

  @Override
  public Estimate estimateKeys(Selection selection, ScanRequest request, long keys) {
    return ofFilter(
        selection,
        view.estimateKeys(parts.coverage(), table.chosen(), keys, request.costs()),
        request);
  }

  private Estimate ofFilter(Selection selection, SearchEstimate found, ScanRequest request) {
    // A listed key may be far commoner than the mean, and one task must not be left with its rows.
    boolean mayBeCommon = view.listsOnlyLeadingKeys(selection.rows().domains());
    return estimate(selection, found, mayBeCommon ? found.maxRows() : found.rows(), request);
  }

  private Estimate estimate(
      Selection selection, SearchEstimate found, double rows, ScanRequest request) {
    CostModel costs = request.costs();
    Estimate.Size all = Estimate.Size.of(selection.files(), selection.chosen());
    double maxRows = Math.min(all.rows(), found.maxRows());
    Estimate.Size likely = all.some(Math.max(1, found.partsOpened()), rows);

    // Spark scales a scan's size by the table's columns, so the worst case is in the table's bytes.
    Estimate.Size covered =
        Estimate.Size.of(table.files(), BitSets.both(table.chosen(), parts.coverage().covered()));
    long tableBytes =
        (long)
            Math.ceil(
                covered.bytes() * Math.min(1, maxRows / Math.max(1, LookupPlan.rowsOf(covered))));
    return new Estimate(
        (long)
            (costs.coveringCost(
                        Math.min(2 * all.rows(), found.entriesRead()),
                        covered.bytes() / Math.max(1, LookupPlan.rowsOf(covered)))
                    * shareForGoal(request)
                + costs.searchCost(0, (double) likely.files(), found.filtersRead(), 0)),
        likely,
        new Estimate.Size(all.files(), tableBytes, maxRows),
        List.of(Estimate.IndexUse.of(view, "covering", table.files())),
        null);
  }

  /** The manifests count the values of the leading key alone, and so only its groups. */
  private double shareForGoal(ScanRequest request) {
    if (IndexKeys.groupEnds(view, request).filter(ends -> ends.groups().size() == 1).isEmpty()) {
      return 1;
    }
    return request
        .costs()
        .groupEndsShare(
            (double) view.keys().stream().mapToLong(run -> run.distinct).sum(),
            (double) view.keys().stream().mapToLong(run -> run.rows).sum());
  }

  @Override
  public List<OpenFiles> open(Selection planned, ScanRequest request, boolean isSliced) {
    Estimate byFilter = ofFilter(planned, search(planned, request), request);
    Ordered ordered = ordered(planned, request, byFilter).orElse(null);
    if (ordered == null) {
      return openParts(planned, request, isSliced);
    }
    OrderedSearch.Found first = ordered.read.run(byFilter.cost()).orElse(null);
    if (first == null) {
      // The index may have been chosen for its order alone.
      Selection covered = table.keep(BitSets.both(table.chosen(), parts.coverage().covered()));
      return FileScan.INSTANCE.estimate(covered, request).cost() < byFilter.cost()
          ? FileScan.INSTANCE.open(covered, request, false)
          : openParts(planned, request, isSliced);
    }
    Selection reached = planned.within(ordered.read.reachOf(first));
    return first.entries() == null
        ? openParts(reached, request, isSliced)
        : List.of(openEntries(reached, first.entries(), request));
  }

  private OpenFiles openEntries(Selection selection, List<IndexEntry> found, ScanRequest request) {
    Map<Integer, Roaring64NavigableMap> positions =
        IndexEntry.Place.byFile(found.stream().map(IndexEntry::inIndex));
    BitSet chosen = new BitSet();
    positions.keySet().forEach(chosen::set);
    Selection read = selection.keep(chosen);
    int rows = found.size();
    SearchEstimate exact = new SearchEstimate(rows, rows, 0, rows, positions.size(), 0, 0);
    return new Open(
        read,
        estimate(read, exact, rows, request),
        parts,
        parts.entries(table.chosen()),
        positions);
  }

  /**
   * Opens the parts that may match. The table's files replace a run that has lost a part, at the
   * cost of stock's scan.
   */
  private List<OpenFiles> openParts(Selection selection, ScanRequest request, boolean isSliced) {
    Map<Column, Domain> domains = selection.rows().domains();
    BitSet chosen = BitSets.both(selection.chosen(), parts.mayMatch(table.chosen(), domains));
    CostModel costs = request.costs();
    chosen = parts.passingFilters(chosen, domains, costs);
    // Lost parts are looked for here if several tasks would each scan a run's files to rebuild one.
    BitSet lost =
        isSliced || chosen.cardinality() <= parts.runCount(chosen)
            ? new BitSet()
            : parts.damaged(chosen);
    Selection read = selection.keep(BitSets.minus(chosen, lost));
    List<OpenFiles> opened = new ArrayList<>();
    opened.add(
        new Open(
            read,
            ofFilter(read, search(read, request).opening(read.fileCount()), request),
            parts,
            entries(request),
            Map.of()));
    if (!lost.isEmpty()) {
      Selection instead =
          table.keep(BitSets.both(table.chosen(), parts.coveredBy(lost))).within(selection.rows());
      opened.addAll(FileScan.INSTANCE.open(instead, request, false));
    }
    return opened;
  }

  private IntFunction<IndexEntries> entries(ScanRequest request) {
    IntFunction<IndexEntries> all = parts.entries(table.chosen());
    GroupEnds ends = IndexKeys.groupEnds(view, request).orElse(null);
    return ends == null
        ? all
        : part -> new GroupEndEntries(all.apply(part), List.copyOf(ends.groups()), ends.ranged());
  }

  @Override
  public boolean keepsFiles() {
    return false;
  }

  @Override
  public boolean isIntact(Selection selection) {
    return parts.damaged(selection.chosen()).isEmpty();
  }

  /** {@code found} has the only wanted entries of the parts in which a search has found them. */
  private record Open(
      Selection selection,
      Estimate estimate,
      IndexParts parts,
      IntFunction<IndexEntries> runs,
      Map<Integer, Roaring64NavigableMap> found)
      implements OpenFiles {
    @Override
    public @Nullable Roaring64NavigableMap positions(int file) {
      return found.get(file);
    }

    @Override
    public ReadPlan plan(ReadPlan ofTable) {
      return parts.plan(ofTable, selection.rows().domains());
    }

    @Override
    public IndexEntries entries(int file) {
      return runs.apply(file);
    }
  }
}
