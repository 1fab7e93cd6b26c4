package dev.turnout.scan.index;

import dev.turnout.cost.CostModel;
import dev.turnout.files.TableFiles;
import dev.turnout.index.search.IndexView;
import dev.turnout.index.search.Lookup;
import dev.turnout.index.search.SearchEstimate;
import dev.turnout.scan.Estimate;
import dev.turnout.support.BitSets;
import dev.turnout.support.Bitmaps;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A {@link Lookup} that has been costed and not yet made.
 *
 * @param files the files that may hold a matching row
 * @param whole the files among them whose rows no index narrows
 * @param found the rows in the others, and the work of finding them
 * @param indexes the indexes that are searched, in that order
 * @param lookup makes the lookup for some of the files
 */
record LookupPlan(
    Context context,
    BitSet files,
    BitSet whole,
    SearchEstimate found,
    List<IndexView> indexes,
    Function<BitSet, Lookup> lookup) {

  record Context(TableFiles table, CostModel costs, double keyShare) {}

  /** Every row of some files. */
  static LookupPlan ofFiles(Context context, BitSet files) {
    return new LookupPlan(
        context,
        files,
        files,
        SearchEstimate.NOTHING,
        List.of(),
        some -> new Lookup.InFiles(Bitmaps.of(BitSets.both(files, some))));
  }

  LookupPlan and(LookupPlan other) {
    BitSet both = BitSets.both(files, other.files);
    boolean mine = !whole.intersects(both);
    boolean theirs = !other.whole.intersects(both);
    // A side that narrows every file bounds the rows by itself. If neither does, the rows add up.
    SearchEstimate work = found.plus(other.found);
    SearchEstimate rows =
        mine && theirs
            ? (found.rows() <= other.found.rows() ? found : other.found)
            : mine ? found : theirs ? other.found : work;
    return new LookupPlan(
        context,
        both,
        BitSets.both(whole, other.whole),
        work.finding(rows),
        Stream.concat(indexes.stream(), other.indexes.stream()).distinct().toList(),
        some -> new Lookup.Both(lookup.apply(some), other.lookup.apply(some)));
  }

  static LookupPlan anyOf(Context context, List<LookupPlan> arms) {
    BitSet files = new BitSet();
    BitSet whole = new BitSet();
    for (LookupPlan arm : arms) {
      files.or(arm.files);
      whole.or(arm.whole);
    }
    return new LookupPlan(
        context,
        files,
        whole,
        arms.stream().map(LookupPlan::found).reduce(SearchEstimate.NOTHING, SearchEstimate::plus),
        arms.stream().flatMap(arm -> arm.indexes.stream()).distinct().toList(),
        some -> new Lookup.AnyOf(arms.stream().map(arm -> arm.lookup.apply(some)).toList()));
  }

  /** Whether the hits are so many that the scan's tasks should search, each for its own files. */
  boolean isSearchedInTasks() {
    return found.rows() > context.costs.maxCollectedHits();
  }

  /** The cost of evaluating the lookup once. */
  double searchCost() {
    Estimate.Size all = Estimate.Size.of(context.table, files);
    double rowBytes = all.bytes() / Math.max(1, rowsOf(all));
    return found.termCost()
        + context.costs.searchCost(
            found.entriesRead(),
            found.partsOpened(),
            found.filtersRead(),
            rowBytes * context.keyShare);
  }

  Estimate estimate() {
    CostModel costs = context.costs;
    Estimate.Size scanned = Estimate.Size.of(context.table, whole);
    Estimate.Size sought = Estimate.Size.of(context.table, BitSets.minus(files, whole));
    Estimate.Size opened =
        sought.some(
            SearchEstimate.saturated(found.tablePages(), (double) sought.files()), found.rows());
    double searches = 1;
    if (isSearchedInTasks()) {
      // Each task that has some files of a run searches that run again.
      double tasks = Math.max(costs.cores(), (double) sought.bytes() / costs.taskBytes());
      searches = Math.max(1, tasks / Math.max(1, indexes.get(0).runCount()));
    }
    double cost =
        scanned.bytes()
            + sought.bytes()
                * costs.fetchShare(found.tablePages(), rowsOf(sought), context.keyShare)
            + (double) costs.openBytes() * (scanned.files() + opened.files())
            + searches * searchCost();
    return new Estimate(
        (long) cost,
        scanned.plus(opened),
        scanned.plus(sought.some(found.maxRows(), found.maxRows())),
        indexes.stream()
            .map(view -> Estimate.IndexUse.of(view, IndexFetch.ACCESS, context.table))
            .toList(),
        null);
  }

  /** Returns the rows of some files, assuming 100 bytes to a row if the log does not count them. */
  static double rowsOf(Estimate.Size size) {
    return Double.isFinite(size.rows())
        ? size.rows()
        : size.bytes() / (double) CostModel.ASSUMED_ROW_BYTES;
  }
}
