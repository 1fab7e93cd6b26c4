package dev.turnout.scan.index;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterators;
import dev.turnout.cost.CostModel;
import dev.turnout.files.ColumnStats;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.search.Hits;
import dev.turnout.jobs.Jobs;
import dev.turnout.memory.DriverBudget;
import dev.turnout.scan.goals.FirstRows;
import dev.turnout.support.Bitmaps;
import dev.turnout.support.ReadMeter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Evaluates a lookup before the scan's tasks start: on the driver if it is short, and else in a
 * job. What it leaves unsearched, each task searches for its own files.
 */
final class EarlySearch {
  /** A task of a search job takes at most this many runs, which bounds its memory. */
  private static final int MAX_RUNS_PER_TASK = 64;

  private final LookupPlan plan;
  private final Coverage grouping;
  private final CostModel costs;

  /** The files that have a hit, or are unsearched. */
  final BitSet files;

  final BitSet unsearched;
  final Map<Integer, Roaring64NavigableMap> positions = new HashMap<>();

  /** Starts with every file unsearched. */
  EarlySearch(LookupPlan plan, Coverage grouping, CostModel costs) {
    this.plan = plan;
    this.grouping = grouping;
    this.costs = costs;
    this.files = (BitSet) plan.files().clone();
    this.unsearched = (BitSet) plan.files().clone();
  }

  long hitCount() {
    return positions.values().stream().mapToLong(Roaring64NavigableMap::getLongCardinality).sum();
  }

  /**
   * Searches runs in the order of a top-N's key, twice as many each time, until the hits seem to be
   * enough. They are only a superset, so a task that turns out to lack rows searches further.
   */
  void searchFirst(FirstRows first) {
    ColumnStats stats = plan.context().table().stats(first.key());
    List<Integer> runs =
        plan.files().stream()
            .boxed()
            .sorted(Comparator.comparing(stats::bounds, first.nearestFirst()))
            .map(grouping::runOf)
            .distinct()
            .toList();
    boolean isWhole = true;
    for (int done = 0;
        done < runs.size() && isWhole && !costs.fillsFirstRows(hitCount(), first.count());
        done = 2 * done + 1) {
      Set<Integer> next = Set.copyOf(runs.subList(done, Math.min(runs.size(), 2 * done + 1)));
      BitSet some = TableFiles.select(plan.files(), file -> next.contains(grouping.runOf(file)));
      search(some);
      isWhole = !some.intersects(unsearched);
    }
  }

  /** Searches some files, but for those whose hits are too many for the driver. */
  void search(BitSet some) {
    double share = (double) some.cardinality() / Math.max(1, plan.files().cardinality());
    Optional<Hits> onDriver =
        costs.searchesOnDriver(share * plan.searchCost())
            ? DriverBudget.SHARED.run(
                0, Long.MAX_VALUE, () -> plan.lookup().apply(some).find(Bitmaps.of(some)))
            : Optional.empty();
    onDriver.ifPresentOrElse(hits -> add(some, hits), () -> searchInJob(byRuns(some)));
  }

  private void add(BitSet searched, Hits hits) {
    hits.reportDamage();
    unsearched.andNot(searched);
    files.andNot(searched);
    hits.files().stream().forEach(files::set);
    positions.putAll(hits.positions());
  }

  /** Shares files out so that no run is in two groups. */
  private List<BitSet> byRuns(BitSet some) {
    int[] runs = some.stream().map(grouping::runOf).distinct().sorted().toArray();
    int count = Math.min(runs.length, Math.max(costs.cores(), runs.length / MAX_RUNS_PER_TASK + 1));
    List<BitSet> groups = Stream.generate(BitSet::new).limit(count).toList();
    some.stream()
        .forEach(
            file -> groups.get(Arrays.binarySearch(runs, grouping.runOf(file)) % count).set(file));
    return groups;
  }

  /** Searches groups of files. A task with more than its share of hits returns none. */
  private void searchInJob(List<BitSet> groups) {
    SparkSession session = plan.context().table().table().session();
    // Runs differ in size, so each core gets about two shares.
    int shares = Math.max(1, 2 * costs.cores() / Math.max(1, groups.size()));
    List<List<Finder>> byGroup =
        groups.stream()
            .map(
                group ->
                    plan.lookup().apply(group).shares(shares).stream()
                        .map(share -> new Finder(share, Bitmaps.of(group)))
                        .toList())
            .toList();
    List<Finder> tasks = byGroup.stream().flatMap(List::stream).toList();
    long maxResult =
        session.sparkContext().conf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    long maxHits =
        Math.min(costs.maxCollectedHits(), maxResult > 0 ? maxResult / 16 : Long.MAX_VALUE)
            / Math.max(1, tasks.size());
    Iterator<Finder.Result> results =
        Jobs.collect(
                Jobs.distribute(session, tasks, tasks.size()).map(task -> task.findAtMost(maxHits)))
            .iterator();
    for (int group = 0; group < groups.size(); group++) {
      List<Finder.Result> own =
          ImmutableList.copyOf(Iterators.limit(results, byGroup.get(group).size()));
      own.forEach(result -> ReadMeter.current().indexBytes.add(result.bytesRead()));
      List<Hits> found = own.stream().flatMap(result -> Stream.ofNullable(result.hits())).toList();
      if (found.size() == own.size()) {
        add(groups.get(group), found.stream().reduce(Hits::or).orElseThrow());
      }
    }
  }
}
