package dev.turnout.rules.aligned;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.files.ColumnStats;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.routing.Reason;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Slicing;
import dev.turnout.scan.SortOrders;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Chooses where to cut a key for some scans, and judges whether that beats a shuffle. */
final class SlicePlanner {
  /** A scan, the route that would be sliced, and the order that its files are proved to have. */
  record Input(SliceableScan sliceable, Route route, List<Column> order) {
    Candidate candidate() {
      return route.candidate();
    }
  }

  /**
   * A way to slice the inputs.
   *
   * @param duration the bytes that the busiest core reads
   * @param objection why stock's plan is better, or null if it is not
   */
  record Plan(List<Input> inputs, List<Key> cuts, double duration, @Nullable String objection) {}

  private final List<Input> inputs;
  private final ShuffleSize shuffle;
  private final Planning planning;
  private final CostModel costs;
  private final int cores;
  private final long bytes;
  private final long stockBytes;
  private final long taskBytes;

  SlicePlanner(Planning planning, List<SliceableScan> sliceables, ShuffleSize shuffle) {
    this.planning = planning;
    this.costs = planning.costs();
    this.cores = costs.cores();
    this.inputs = sliceables.stream().map(SlicePlanner::bestLayout).toList();
    this.shuffle = shuffle;
    this.bytes = inputs.stream().mapToLong(input -> input.candidate().bytes()).sum();
    // Shuffling and sorting every row costs at least a scan again, and sorted files save both.
    boolean sorted = inputs.stream().noneMatch(input -> input.order().isEmpty());
    this.stockBytes =
        sliceables.stream()
                .mapToLong(sliceable -> sliceable.scan().route().candidate().bytes())
                .sum()
            + (sorted ? shuffle.wholeBytes() : 0);
    this.taskBytes = costs.taskBytes();
  }

  /** Whether a scan seeks so few rows that one task should take them all. */
  static boolean fitsOneTask(TurnoutRelation scan) {
    ScanFilter filter = scan.request().filter();
    Candidate chosen = scan.route().candidate();
    CostModel costs = scan.request().costs();
    boolean gated = costs.gated();
    int maxKeys = gated ? Integer.MAX_VALUE : 1;
    List<Column> sought =
        filter.may().domains().entrySet().stream()
            .filter(
                e ->
                    e.getKey().type().isReliable()
                        && !e.getKey().isDerived()
                        && RowFilter.namesKeys(e.getValue())
                        && e.getValue().keys(maxKeys).isPresent())
            .map(Map.Entry::getKey)
            .filter(
                column ->
                    isLayoutKey(
                        scan.request().withFilter(ScanFilter.NONE).via(chosen.path(), column),
                        column))
            .toList();
    if (sought.isEmpty() || !gated) {
      return !sought.isEmpty();
    }
    // A file that holds only the sought keys is read whole. In any other the reader seeks them.
    List<Conjunct> onKeys =
        filter.conjuncts().stream().filter(c -> sought.contains(c.column())).toList();
    long readWhole =
        chosen.selections().stream()
            .mapToLong(selection -> selection.files().bytes(selection.allPassing(onKeys)))
            .sum();
    Estimate.Size likely = chosen.estimate().likely();
    if (!costs.isSmall((double) readWhole)) {
      return false;
    }
    // Small files with many rows compress so well because their values repeat.
    return costs.isSmall((double) (chosen.usesIndex() ? chosen.cost() : likely.bytes()))
        ? likely.rows() <= costs.rowsForOneTask() || Double.isInfinite(likely.rows())
        : !chosen.usesIndex() && likely.files() <= costs.filesPerKey();
  }

  private static boolean isLayoutKey(Candidate candidate, Column column) {
    return candidate.path().clusters(column, candidate.costs())
        || (candidate.fileCount() > 1 && candidate.costs().isOrdered(candidate.overlap(column)))
        || DeclaredKeys.of(candidate.target().table()).contains(column);
  }

  /**
   * Chooses the path that would read least for a scan, counting overlapping files as read again.
   */
  private static Input bestLayout(SliceableScan sliceable) {
    Column column = sliceable.column();
    // An index that does not cluster the column is worth slicing only if the filter chose it.
    List<Candidate> candidates =
        sliceable.scan().plan().candidates(column).stream()
            .filter(
                c ->
                    !c.usesIndex()
                        || c.path().equals(sliceable.scan().route().path())
                        || c.path().clusters(column, c.costs()))
            // Slices need proof of where NULLs lie. Run-time keys may leave most files unread.
            .map(
                c ->
                    c.hasUnprovenFiles()
                            && sliceable.scan().request().runtimeFilters().isEmpty()
                            && isLayoutKey(c, column)
                        ? c.proved()
                        : c)
            .toList();
    Route current = sliceable.scan().route();
    Candidate best =
        Collections.min(
            candidates,
            Comparator.<Candidate, Boolean>comparing(c -> !isLayoutKey(c, column))
                .thenComparingDouble(
                    c ->
                        c.cost()
                            * (SortOrders.of(c, column).isEmpty()
                                ? 1 + c.overlap(column) * c.fileCount()
                                : c.costs().sortedFactor()))
                .thenComparing(c -> !c.path().equals(current.path())));
    Route route =
        new Route(best, candidates.size() > 1 ? Reason.ALIGNED_WITH_KEYS : current.reason());
    return new Input(sliceable, route, sliceable.order(route));
  }

  Plan plan() {
    List<SliceableScan> scattered =
        inputs.stream()
            .filter(input -> !isLayoutKey(input.candidate(), input.sliceable().column()))
            .map(Input::sliceable)
            .toList();
    if (!scattered.isEmpty()) {
      // An index on one side of a join saves nothing while the other side is scattered too.
      if (scattered.size() == 1 && !shuffle.tiny()) {
        planning.needs().order(scattered.get(0).scan(), scattered.get(0).column());
      }
      return new Plan(inputs, List.of(), 0, "no layout brings its rows together");
    }
    // The slices make whole waves of tasks, so that no core idles at the end.
    int wanted =
        (int)
            Math.min(
                100_000,
                LongMath.divide(Math.max(bytes, 1), taskBytes * cores, RoundingMode.CEILING)
                    * cores);
    Plan plan = cut(wanted);
    // A file that straddles a cut is read twice, so fewer cuts may remove the objection.
    for (int slices = wanted / 2; plan.objection() != null && slices >= cores; slices /= 2) {
      Plan coarser = cut(slices);
      plan = coarser.objection() == null ? coarser : plan;
    }
    // If an index has lost a part, each slice would have to make it again from all its run's files.
    return plan.objection() != null
            || inputs.stream().allMatch(input -> input.candidate().isIntact())
        ? plan
        : new Plan(inputs, List.of(), 0, "an index has lost a file");
  }

  private Plan cut(int slices) {
    List<Key> cuts = quantiles(slices);
    long[] load = new long[cuts.size() + 1];
    long largestFile = 0;
    for (Input input : inputs) {
      for (Selection selection : input.candidate().selections()) {
        List<List<Integer>> files =
            Slicing.of(input.sliceable().column(), cuts).filesBySlice(selection);
        // Each slice reads only its own pages of a sorted file.
        BitSet sorted =
            selection.files().sortedBy(List.of(input.sliceable().column()), selection.chosen());
        Multiset<Integer> readers = HashMultiset.create(Iterables.concat(files));
        for (int slice = 0; slice < load.length; slice++) {
          for (int file : files.get(slice)) {
            load[slice] +=
                selection.files().bytes(file) / (sorted.get(file) ? readers.count(file) : 1);
            largestFile = Math.max(largestFile, selection.files().bytes(file));
          }
        }
      }
    }
    double duration = (double) Cuts.duration(load, cores);
    return new Plan(
        inputs, cuts, duration, costs.gated() ? objection(load, duration, largestFile) : null);
  }

  private @Nullable String objection(long[] load, double duration, long largestFile) {
    long rows = inputs.stream().mapToLong(input -> input.candidate().rows().orElse(0)).sum();
    if (costs.isSmall((double) bytes) && costs.isFewRows((double) rows)) {
      return "the table is small, so its shuffle would be tiny";
    }
    if (inputs.stream().anyMatch(SlicePlanner::expectsKeys)) {
      return "run-time keys will leave a tiny shuffle";
    }
    if (costs.readsTooMuch(bytes, stockBytes) || inputs.stream().anyMatch(this::readsMoreRows)) {
      return "the filter prunes another layout better";
    }
    if (costs.readsTooMuch(Arrays.stream(load).sum(), stockBytes)) {
      return "files overlap, so too many bytes would be read twice";
    }
    // Stock Spark splits files, but not below this size.
    long leastTask = Longs.min(largestFile, taskBytes, planning.conf().filesOpenCostInBytes());
    double stockDuration = Math.max((double) stockBytes / cores, (double) leastTask);
    if (duration > stockDuration * costs.shuffleFactor(false)
        || costs.isSkewed(Longs.max(load), largestFile)) {
      return load.length < cores ? "too few slices for the cluster" : "the slices would be skewed";
    }
    return shuffle.tiny() && duration > stockDuration * costs.shuffleFactor(true)
        ? "there are few groups, so the shuffle would be tiny"
        : null;
  }

  /**
   * Whether an index has many more entries to read than the filter leaves of the table. Its bytes
   * do not show that, since the table's include the columns that are not read.
   */
  private boolean readsMoreRows(Input input) {
    long unsliced = input.sliceable().scan().route().candidate().rows().orElse(Long.MAX_VALUE);
    long worth = LongMath.saturatedMultiply(unsliced, shuffle.wholeBytes() > 0 ? 2 : 1);
    return input.candidate().usesIndex()
        && costs.readsTooMuch(input.candidate().rows().orElse(0), worth);
  }

  /**
   * Whether the scan expects few run-time keys, and so should not be sliced. Such keys either leave
   * few rows, or must be free to choose another target.
   */
  private static boolean expectsKeys(Input input) {
    ScanRequest request = input.sliceable().scan().request();
    long few = request.costs().fewKeys(input.candidate().rows().orElse(Long.MAX_VALUE));
    return request.runtimeFilters().stream()
        .filter(filter -> !filter.skipsNoFiles() && filter.maxKeys().orElse(0) <= few)
        .anyMatch(
            filter ->
                filter.columns().contains(input.sliceable().column())
                    || request.choices().size() > 1);
  }

  private List<Key> quantiles(int slices) {
    TreeMap<Key, Long> bytesByStart = new TreeMap<>();
    for (Input input : inputs) {
      for (Selection selection : input.candidate().selections()) {
        ColumnStats stats = selection.files().stats(input.sliceable().column());
        selection.chosen().stream()
            .filter(file -> stats.bounds(file).min() != null)
            .forEach(
                file ->
                    bytesByStart.merge(
                        stats.bounds(file).min(), selection.files().bytes(file), Long::sum));
      }
    }
    return Cuts.even(bytesByStart, slices);
  }
}
