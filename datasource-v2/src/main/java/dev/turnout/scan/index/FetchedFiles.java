package dev.turnout.scan.index;

import dev.turnout.cost.CostModel;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.search.Hits;
import dev.turnout.index.search.IndexEntry;
import dev.turnout.index.search.Lookup;
import dev.turnout.jobs.Jobs;
import dev.turnout.memory.DriverBudget;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.Selection;
import dev.turnout.support.BitSets;
import dev.turnout.support.Bitmaps;
import dev.turnout.support.ReadMeter;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * A table's files, narrowed by an index search. A small search runs on the driver, and a wide one
 * with few hits in a job. Where the hits are many, each task of the scan searches for its own
 * files, and no position passes through the driver.
 *
 * @param unsearched the files that are left to the tasks
 */
record FetchedFiles(
    Selection selection,
    LookupPlan plan,
    Map<Integer, Roaring64NavigableMap> found,
    BitSet unsearched,
    Coverage grouping)
    implements OpenFiles {

  /** A task of a search job takes at most this many runs, which bounds its memory. */
  private static final int MAX_RUNS_PER_TASK = 64;

  static FetchedFiles open(Selection selection, LookupPlan plan, CostModel costs) {
    Coverage grouping = plan.indexes().get(0).coverage(selection.files());
    List<BitSet> groups = List.of(plan.files());
    List<@Nullable Hits> results = Collections.singletonList(null);
    if (!plan.isSearchedInTasks()) {
      Optional<Hits> onDriver =
          costs.searchesOnDriver(plan.searchCost())
              ? DriverBudget.SHARED.run(
                  0,
                  Long.MAX_VALUE,
                  () -> plan.lookup().apply(plan.files()).find(Bitmaps.of(plan.files())))
              : Optional.empty();
      groups = onDriver.isPresent() ? groups : byRuns(plan.files(), grouping, costs.cores());
      results =
          onDriver.isPresent()
              ? List.of(onDriver.get())
              : inJob(selection.files().table().session(), plan, groups, costs);
    }

    BitSet unsearched = new BitSet();
    BitSet files = new BitSet();
    Map<Integer, Roaring64NavigableMap> positions = new HashMap<>();
    for (int group = 0; group < groups.size(); group++) {
      Hits hits = results.get(group);
      if (hits == null) {
        unsearched.or(groups.get(group));
      } else {
        hits.reportDamage();
        hits.files().stream().forEach(files::set);
        positions.putAll(hits.positions());
      }
    }
    files.or(unsearched);
    return new FetchedFiles(selection.keep(files), plan, positions, unsearched, grouping);
  }

  /** The rows of some entries, and the selection's files that the plan's index does not cover. */
  static FetchedFiles of(Selection selection, LookupPlan plan, List<IndexEntry> entries) {
    Coverage coverage = plan.indexes().get(0).coverage(selection.files());
    Map<Integer, Roaring64NavigableMap> positions =
        IndexEntry.Place.byFile(entries.stream().map(IndexEntry::inTable));
    BitSet files = coverage.uncovered(selection.chosen());
    positions.keySet().forEach(files::set);
    return new FetchedFiles(selection.keep(files), plan, positions, new BitSet(), coverage);
  }

  /** Shares files out so that no run is in two groups. */
  private static List<BitSet> byRuns(BitSet files, Coverage coverage, int cores) {
    int[] runs = files.stream().map(coverage::runOf).distinct().sorted().toArray();
    int count = Math.min(runs.length, Math.max(cores, runs.length / MAX_RUNS_PER_TASK + 1));
    List<BitSet> groups = Stream.generate(BitSet::new).limit(count).toList();
    files.stream()
        .forEach(
            file -> groups.get(Arrays.binarySearch(runs, coverage.runOf(file)) % count).set(file));
    return groups;
  }

  /**
   * Searches in a job, and returns each group's hits, or null for a group with more than its share
   * of what the driver may collect.
   */
  private static List<@Nullable Hits> inJob(
      SparkSession session, LookupPlan plan, List<BitSet> groups, CostModel costs) {
    long maxResult =
        session.sparkContext().conf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    long share =
        Math.min(costs.maxCollectedHits(), maxResult > 0 ? maxResult / 16 : Long.MAX_VALUE)
            / Math.max(1, groups.size());
    List<Finder> tasks =
        groups.stream()
            .map(files -> new Finder(plan.lookup().apply(files), Bitmaps.of(files)))
            .toList();
    List<@Nullable Hits> hits = new ArrayList<>();
    for (Searched result :
        Jobs.collect(
            Jobs.distribute(session, tasks, tasks.size()).map(task -> task.findAtMost(share)))) {
      ReadMeter.current().indexBytes.add(result.bytesRead);
      hits.add(result.hits);
    }
    return hits;
  }

  /** What one task of a search job found, unless that was too much, and what it read. */
  private record Searched(@Nullable Hits hits, long bytesRead) implements Serializable {}

  /** A lookup, and the files for which one task evaluates it. */
  private record Finder(Lookup lookup, RoaringBitmap files) implements ReadTask.RowFinder {
    Searched findAtMost(long positions) {
      ReadMeter meter = new ReadMeter();
      Hits hits = meter.during(() -> lookup.find(files));
      return new Searched(hits.positionCount() <= positions ? hits : null, meter.indexBytes.sum());
    }

    @Override
    public List<FileSplit> narrow(List<FileSplit> splits) {
      Hits hits = lookup.find(files);
      hits.reportDamage();
      List<FileSplit> narrowed = new ArrayList<>();
      for (FileSplit split : splits) {
        int file = split.file().number();
        Roaring64NavigableMap positions = hits.positions().get(file);
        if (!files.contains(file) || hits.files().contains(file)) {
          narrowed.add(positions == null ? split : split.at(positions));
        }
      }
      return narrowed;
    }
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
