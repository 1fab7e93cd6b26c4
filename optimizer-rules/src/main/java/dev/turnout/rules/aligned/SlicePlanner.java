package dev.turnout.rules.aligned;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import dev.turnout.delta.DeclaredKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.files.ColumnStats;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.RowFilter;
import dev.turnout.routing.Reason;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.IndexCovering;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Slicing;
import dev.turnout.scan.SortOrders;
import dev.turnout.support.Settings;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Chooses where to cut a key for some scans, and judges whether that beats a shuffle. */
final class SlicePlanner {
  /** A shuffle costs at least this much of a scan's time again, unless it is tiny. */
  private static final double SHUFFLE_COST = 1.4;

  /** Sorted files are not read twice, and may save a sort. */
  private static final double SORTED_COST = 0.7;

  private static final double MAX_READ_FACTOR = 1.35;
  private static final double MAX_OVERLAP = 0.5;
  private static final long MIN_BYTES = 4 << 20;
  private static final long MIN_ROWS = 200_000;
  private static final long ROWS_PER_FEW_KEYS = 20;

  /** A slice may be this many times a stock task, or the largest file, before it counts as skew. */
  private static final int MAX_TASK_FACTOR = 3;

  /** A scan, and the path that it would slice, with the order that its files are proved to have. */
  record Input(Lane lane, Route route, List<Column> order) {
    Candidate candidate() {
      return route.candidate();
    }
  }

  /**
   * @param duration in bytes that the busiest core reads
   * @param objection why stock's plan is better, if it is
   */
  record Plan(List<Input> inputs, List<Key> cuts, double duration, @Nullable String objection) {}

  private final List<Input> inputs;
  private final ShuffleSize shuffle;
  private final Planning planning;
  private final int cores;
  private final long bytes;
  private final long stockBytes;
  private final long taskBytes;

  SlicePlanner(Planning planning, List<Lane> lanes, ShuffleSize shuffle) {
    this.planning = planning;
    this.cores = planning.session().leafNodeDefaultParallelism();
    this.inputs = lanes.stream().map(SlicePlanner::bestLayout).toList();
    this.shuffle = shuffle;
    this.bytes = inputs.stream().mapToLong(input -> input.candidate().bytes()).sum();
    // Shuffling and sorting every row costs at least a scan again, and sorted files save both.
    boolean sorted = inputs.stream().noneMatch(input -> input.order().isEmpty());
    this.stockBytes =
        lanes.stream().mapToLong(lane -> lane.scan().route().candidate().bytes()).sum()
            + (sorted ? shuffle.wholeBytes() : 0);
    this.taskBytes = planning.conf().filesMaxPartitionBytes();
  }

  /** Whether a scan seeks so few rows that one task should take them all. */
  static boolean fitsOneTask(TurnoutRelation scan) {
    ScanFilter filter = scan.request().filter();
    Candidate chosen = scan.route().candidate();
    boolean gated = Settings.COST_GATES.in(scan.request().conf());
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
    // A file that holds nothing but the keys is read whole. In any other they are sought.
    List<Conjunct> onKeys =
        filter.conjuncts().stream().filter(c -> sought.contains(c.column())).toList();
    long readWhole =
        chosen.parts().stream().mapToLong(part -> part.files().bytes(part.covered(onKeys))).sum();
    return readWhole <= MIN_BYTES && (chosen.fileCount() <= 2 || chosen.bytes() <= MIN_BYTES);
  }

  private static boolean isLayoutKey(Candidate candidate, Column column) {
    return (candidate.path() instanceof IndexCovering && candidate.path().seeks(column))
        || (candidate.fileCount() > 1 && candidate.overlap(column) <= MAX_OVERLAP)
        || DeclaredKeys.of(candidate.target().table()).contains(column);
  }

  /** The target that would read least, counting files that overlap as read again. */
  private static Input bestLayout(Lane lane) {
    Column column = lane.column();
    // Any other index is worth slicing only where the filter has already chosen it.
    List<Candidate> candidates =
        lane.scan().plan().candidates(column).stream()
            .filter(
                c ->
                    c.path().indexes().isEmpty()
                        || c.path().equals(lane.scan().route().path())
                        || (c.path() instanceof IndexCovering && c.path().seeks(column)))
            // Slices need proof of where NULLs lie. Run-time keys may leave most files unread.
            .map(
                c ->
                    c.hasUnprovenFiles()
                            && lane.scan().request().runtimeFilters().isEmpty()
                            && isLayoutKey(c, column)
                        ? c.proved()
                        : c)
            .toList();
    Route current = lane.scan().route();
    Candidate best =
        Collections.min(
            candidates,
            Comparator.<Candidate, Boolean>comparing(c -> !isLayoutKey(c, column))
                .thenComparingDouble(
                    c ->
                        c.cost()
                            * (SortOrders.of(c, column).isEmpty()
                                ? 1 + c.overlap(column) * c.fileCount()
                                : SORTED_COST))
                .thenComparing(c -> !c.path().equals(current.path())));
    Route route =
        new Route(best, candidates.size() > 1 ? Reason.ALIGNED_WITH_KEYS : current.reason());
    return new Input(lane, route, lane.order(route));
  }

  Plan plan() {
    List<Lane> scattered =
        inputs.stream()
            .filter(input -> !isLayoutKey(input.candidate(), input.lane().column()))
            .map(Input::lane)
            .toList();
    if (!scattered.isEmpty()) {
      if (bytes >= MIN_BYTES && !shuffle.tiny()) {
        scattered.forEach(
            lane -> planning.workload().note(lane.scan(), lane.column().toString(), true));
      }
      return new Plan(inputs, List.of(), 0, "no layout brings its rows together");
    }
    // Whole waves of tasks, so that no core idles at the end.
    int wanted =
        (int)
            Math.min(
                100_000,
                LongMath.divide(Math.max(bytes, 1), taskBytes * cores, RoundingMode.CEILING)
                    * cores);
    Plan plan = cut(wanted);
    // Each cut has the files that straddle it read twice, which fewer cuts may cure.
    for (int slices = wanted / 2; plan.objection() != null && slices >= cores; slices /= 2) {
      Plan coarser = cut(slices);
      plan = coarser.objection() == null ? coarser : plan;
    }
    return plan;
  }

  private Plan cut(int slices) {
    List<Key> cuts = quantiles(slices);
    long[] load = new long[cuts.size() + 1];
    long largestFile = 0;
    for (Input input : inputs) {
      for (Selection part : input.candidate().parts()) {
        List<List<Integer>> files = Slicing.of(input.lane().column(), cuts).filesBySlice(part);
        // Of a sorted file, each slice reads only its own pages.
        BitSet sorted = part.files().sortedBy(List.of(input.lane().column()), part.chosen());
        Multiset<Integer> readers = HashMultiset.create(Iterables.concat(files));
        for (int slice = 0; slice < load.length; slice++) {
          for (int file : files.get(slice)) {
            load[slice] += part.files().bytes(file) / (sorted.get(file) ? readers.count(file) : 1);
            largestFile = Math.max(largestFile, part.files().bytes(file));
          }
        }
      }
    }
    double duration = duration(load);
    return new Plan(
        inputs,
        cuts,
        duration,
        planning.get(Settings.COST_GATES) ? objection(load, duration, largestFile) : null);
  }

  private @Nullable String objection(long[] load, double duration, long largestFile) {
    long rows = inputs.stream().mapToLong(input -> input.candidate().rows().orElse(0)).sum();
    if (bytes < MIN_BYTES && rows < MIN_ROWS) {
      return "the table is small, so its shuffle would be tiny";
    }
    if (inputs.stream().anyMatch(SlicePlanner::expectsKeys)) {
      return "run-time keys will leave a tiny shuffle";
    }
    if (bytes > stockBytes * MAX_READ_FACTOR) {
      return "the filter prunes another layout better";
    }
    if (Arrays.stream(load).sum() > stockBytes * MAX_READ_FACTOR) {
      return "files overlap, so too many bytes would be read twice";
    }
    // Stock Spark splits files, but not below this size.
    long leastTask = Longs.min(largestFile, taskBytes, planning.conf().filesOpenCostInBytes());
    double stockDuration = Math.max((double) stockBytes / cores, (double) leastTask);
    if (duration > stockDuration * SHUFFLE_COST
        || Longs.max(load) > MAX_TASK_FACTOR * Math.max(taskBytes, largestFile)) {
      return load.length < cores ? "too few slices for the cluster" : "the slices would be skewed";
    }
    return shuffle.tiny() && duration > stockDuration * 1.05
        ? "there are few groups, so the shuffle would be tiny"
        : null;
  }

  /** Few keys either leave few rows, or must be free to choose another target. */
  private static boolean expectsKeys(Input input) {
    ScanRequest request = input.lane().scan().request();
    long few = input.candidate().rows().orElse(Long.MAX_VALUE) / ROWS_PER_FEW_KEYS;
    return request.runtimeFilters().stream()
        .filter(filter -> !filter.onlyThins() && filter.maxKeys().orElse(0) <= few)
        .anyMatch(
            filter ->
                filter.columns().contains(input.lane().column()) || request.choices().size() > 1);
  }

  /** Spark starts tasks in order, each on the core that is free first. */
  private double duration(long[] load) {
    PriorityQueue<Long> busy = new PriorityQueue<>(Collections.nCopies(cores, 0L));
    Arrays.stream(load).forEach(bytesOfSlice -> busy.add(busy.remove() + bytesOfSlice));
    return Collections.max(busy);
  }

  /** Cuts at files' least keys, so that about equal bytes start in each slice. */
  private List<Key> quantiles(int slices) {
    TreeMap<Key, Long> bytesByStart = new TreeMap<>();
    for (Input input : inputs) {
      for (Selection part : input.candidate().parts()) {
        ColumnStats stats = part.files().stats(input.lane().column());
        part.chosen().stream()
            .filter(file -> stats.bounds(file).min() != null)
            .forEach(
                file ->
                    bytesByStart.merge(
                        stats.bounds(file).min(), part.files().bytes(file), Long::sum));
      }
    }
    double share = bytesByStart.values().stream().mapToDouble(Long::doubleValue).sum() / slices;
    List<Key> cuts = new ArrayList<>();
    long before = 0;
    int reached = 0;
    for (Map.Entry<Key, Long> start : bytesByStart.entrySet()) {
      int slice = (int) ((before + start.getValue() / 2.0) / share);
      if (slice > reached && before > 0) {
        cuts.add(start.getKey());
      }
      reached = Math.max(reached, before > 0 ? slice : 0);
      before += start.getValue();
    }
    return cuts;
  }
}
