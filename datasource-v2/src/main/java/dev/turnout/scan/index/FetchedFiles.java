package dev.turnout.scan.index;

import dev.turnout.cost.CostModel;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.search.IndexEntry;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.Selection;
import dev.turnout.scan.goals.FirstRows;
import dev.turnout.support.BitSets;
import dev.turnout.support.Bitmaps;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * A table's files, narrowed by an index search. Where the hits are few, an {@link EarlySearch}
 * finds them. Where they are many, each task of the scan searches for its own files, and no
 * position passes through the driver.
 *
 * @param unsearched the files that are left to the tasks
 */
record FetchedFiles(
    Selection selection,
    LookupPlan plan,
    Map<Integer, Roaring64NavigableMap> found,
    BitSet unsearched,
    Coverage grouping,
    boolean mayStopEarly)
    implements OpenFiles {

  /** {@code first} is set if only the first rows in some order are wanted. */
  static FetchedFiles open(
      Selection selection, LookupPlan plan, CostModel costs, @Nullable FirstRows first) {
    Coverage grouping = plan.indexes().get(0).coverage(selection.files());
    EarlySearch search = new EarlySearch(plan, grouping, costs);
    boolean ranks =
        first != null
            && first.canBeCountedIn(selection.files().table())
            && costs.isOrdered(selection.files().overlap(first.key(), selection.chosen()));
    if (first != null && ranks) {
      search.searchFirst(first);
      ranks = !search.unsearched.isEmpty() || search.hitCount() > 2L * first.count();
    } else if (!plan.isSearchedInTasks()) {
      search.search(plan.files());
    }
    return new FetchedFiles(
        selection.keep(search.files), plan, search.positions, search.unsearched, grouping, ranks);
  }

  /** The rows of some entries, and the selection's files that the plan's index does not cover. */
  static FetchedFiles of(Selection selection, LookupPlan plan, List<IndexEntry> entries) {
    Coverage coverage = plan.indexes().get(0).coverage(selection.files());
    Map<Integer, Roaring64NavigableMap> positions =
        IndexEntry.Place.byFile(entries.stream().map(IndexEntry::inTable));
    BitSet files = coverage.uncovered(selection.chosen());
    positions.keySet().forEach(files::set);
    return new FetchedFiles(selection.keep(files), plan, positions, new BitSet(), coverage, false);
  }

  @Override
  public Estimate estimate() {
    TableFiles files = selection.files();
    BitSet whole = TableFiles.select(selection.chosen(), file -> !found.containsKey(file));
    double rows =
        Estimate.Size.of(files, whole).rows()
            + found.values().stream().mapToLong(Roaring64NavigableMap::getLongCardinality).sum();
    Estimate.Size size = Estimate.Size.of(files, selection.chosen()).withRows(rows);
    double bytes =
        selection.chosen().stream().mapToDouble(file -> files.bytes(file) * share(file)).sum();
    return new Estimate(
        (long) bytes + plan.context().costs().openBytes() * size.files(),
        size,
        size,
        plan.indexes().stream()
            .map(view -> Estimate.IndexUse.of(view, IndexFetch.ACCESS, files))
            .toList(),
        null);
  }

  @Override
  public double likelyRows() {
    return (unsearched.isEmpty() ? estimate() : plan.estimate()).likely().rows();
  }

  @Override
  public @Nullable Roaring64NavigableMap positions(int file) {
    return found.get(file);
  }

  @Override
  public double share(int file) {
    Roaring64NavigableMap rows = found.get(file);
    return rows == null
        ? 1
        : plan.context()
            .costs()
            .fetchShare(
                pagesOf(rows), (double) selection.files().rows(file), plan.context().keyShare());
  }

  /** Rows that lie close together share a page. */
  private static double pagesOf(Roaring64NavigableMap rows) {
    long span = rows.getReverseLongIterator().next() - rows.getLongIterator().next();
    return Math.min((double) rows.getLongCardinality(), 1 + span / 1_000.0);
  }

  @Override
  public int group(int file) {
    return unsearched.get(file) ? grouping.runOf(file) + 1 : 0;
  }

  @Override
  public ReadTask.@Nullable RowFinder finder(BitSet files) {
    BitSet own = BitSets.both(files, unsearched);
    return own.isEmpty() ? null : new Finder(plan.lookup().apply(own), Bitmaps.of(own));
  }
}
