package dev.turnout.scan.index;

import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.index.Coverage;
import dev.turnout.index.covering.IndexParts;
import dev.turnout.index.search.IndexView;
import dev.turnout.index.search.SearchEstimate;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.scan.Access;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.FileScan;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.support.BitSets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/**
 * Reads the parts of an index in place of the table's files.
 *
 * @param table the table's files that may match, covered or not
 */
record PartScan(IndexView view, IndexParts parts, Selection table) implements Access {
  @Override
  public Estimate estimate(Selection selection, ScanRequest request) {
    Coverage coverage = parts.coverage();
    return estimate(
        selection,
        IndexKeys.ordering(List.of(view), request)
            .map(
                first -> view.estimateFirst(coverage, table.chosen(), first.top(), request.costs()))
            .orElseGet(() -> search(selection, request)),
        request.costs());
  }

  private SearchEstimate search(Selection selection, ScanRequest request) {
    return view.estimate(
        parts.coverage(), table.chosen(), selection.rows().domains(), request.costs());
  }

  @Override
  public Estimate estimateKeys(Selection selection, ScanRequest request, long keys) {
    return estimate(
        selection,
        view.estimateKeys(parts.coverage(), table.chosen(), keys, request.costs()),
        request.costs());
  }

  private Estimate estimate(Selection selection, SearchEstimate found, CostModel costs) {
    Estimate.Size all = Estimate.Size.of(selection.files(), selection.chosen());
    double maxRows = Math.min(all.rows(), found.maxRows());
    // A listed key may be far commoner than the mean, and one task must not be left with its rows.
    double rows = view.listsOnlyLeadingKeys(selection.rows().domains()) ? maxRows : found.rows();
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
                + costs.searchCost(0, (double) likely.files(), found.filtersRead(), 0)),
        likely,
        new Estimate.Size(all.files(), tableBytes, maxRows),
        List.of(Estimate.IndexUse.of(view, "covering", table.files())),
        null);
  }

  /**
   * Opens the parts that may match. The table's files replace a run that has lost a part, at the
   * cost of stock's scan.
   */
  @Override
  public List<OpenFiles> open(Selection planned, ScanRequest request, boolean isSliced) {
    Selection selection = IndexKeys.withinFirstRows(planned, table.files(), List.of(view), request);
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
            estimate(read, search(read, request).opening(read.fileCount()), costs),
            parts,
            parts.entries(table.chosen())));
    if (!lost.isEmpty()) {
      Selection instead =
          table.keep(BitSets.both(table.chosen(), parts.coveredBy(lost))).within(selection.rows());
      opened.addAll(FileScan.INSTANCE.open(instead, request, false));
    }
    return opened;
  }

  @Override
  public boolean keepsFiles() {
    return false;
  }

  @Override
  public boolean isIntact(Selection selection) {
    return parts.damaged(selection.chosen()).isEmpty();
  }

  private record Open(
      Selection selection, Estimate estimate, IndexParts parts, IntFunction<IndexEntries> runs)
      implements OpenFiles {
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
