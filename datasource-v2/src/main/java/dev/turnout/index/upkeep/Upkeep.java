package dev.turnout.index.upkeep;

import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDamage;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.index.Run;
import dev.turnout.index.build.RunBuilder;
import dev.turnout.index.search.IndexView;
import dev.turnout.support.BitSets;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;

/**
 * Brings one index closer to one version of its table. There is a single step: cover some files
 * with a new run, and retire the runs that this makes needless. Merging, dropping dead entries and
 * repairing only differ in which files they take. This class chooses the files, and an {@link
 * UpkeepRound} builds the runs.
 */
public final class Upkeep {
  /** What a step of upkeep did. */
  public record Outcome(String action, int runsAdded, int runsRemoved, long bytesWritten) {
    static final Outcome NOTHING = new Outcome("nothing", 0, 0, 0);
    static final Outcome SKIPPED = new Outcome("skipped", 0, 0, 0);

    /** Adds a later outcome to this one, keeping the first action that did anything. */
    Outcome plus(Outcome later) {
      return new Outcome(
          equals(NOTHING) ? later.action : action,
          runsAdded + later.runsAdded,
          runsRemoved + later.runsRemoved,
          bytesWritten + later.bytesWritten);
    }
  }

  private final IndexFolder folder;
  private final Index index;
  private final TableFiles files;
  private final Coverage coverage;
  private final CopyableFiles copyable;
  private final RunPolicy policy;
  private final Map<Run, RunPolicy.Size> sizes = new HashMap<>();
  private final BitSet taken = new BitSet();

  /** The files that runs already cover, and so are known to be copyable. */
  private final BitSet checked = new BitSet();

  private final BitSet erasing = new BitSet();
  private final Set<Run> replaced = new HashSet<>();
  private final List<Run> unfit;
  private boolean coversAll = true;
  private final AtomicInteger runsAdded = new AtomicInteger();
  private final AtomicLong bytesWritten = new AtomicLong();

  /** With {@code inspect}, storage is checked for runs that have lost a part. */
  Upkeep(
      IndexFolder folder, Index index, TableFiles files, CopyableFiles copyable, boolean inspect) {
    this.folder = folder;
    this.index = index;
    this.policy = new RunPolicy(Settings.INDEX_RUN_BYTES.in(files.table().conf()));
    this.files = files;
    this.copyable = copyable;
    IndexStore store = folder.store();
    Map<Boolean, List<Run>> fits =
        store.storedRunsOf(index.definition()).stream()
            .sorted(Run.LARGEST_FIRST)
            .collect(
                Collectors.partitioningBy(
                    run ->
                        index.isCurrent(run)
                            && !IndexDamage.hasFailed(store.partsOf(index.definition(), run.id()))
                            && (!inspect || store.isWhole(index.definition(), run))));
    this.coverage = Coverage.of(files, fits.getOrDefault(true, List.of()));
    this.unfit = fits.getOrDefault(false, List.of());
    coverage.runs().stream()
        .filter(run -> !store.mustMove(index.definition(), run))
        .flatMapToInt(run -> Arrays.stream(coverage.filesOf(run)))
        .filter(file -> file >= 0)
        .forEach(checked::set);
    // Rows that a run has erased must stay out of any run that replaces it.
    Set<Long> erased =
        store.storedRunsOf(index.definition()).stream()
            .flatMap(run -> run.erased().keySet().stream().map(place -> run.files()[place]))
            .collect(Collectors.toSet());
    if (!erased.isEmpty()) {
      erasing.or(
          TableFiles.select(
              files.all(),
              file -> files.deletedRows(file) != null && erased.contains(files.identity(file))));
    }
  }

  /** Whether the last listing of a table's indexes shows any that a write should look after. */
  static boolean isDue(DeltaSnapshot table) {
    IndexStore store = IndexStore.of(table);
    return store.definitions().values().stream()
        .filter(IndexDefinition::keepsItself)
        .anyMatch(
            definition ->
                store.hasRunsToMove(definition)
                    || Optional.ofNullable(Index.bind(definition, table).index())
                        .filter(
                            index ->
                                lags(IndexView.of(index, store, table), FileLists.whole(table)))
                        .isPresent());
  }

  private static boolean lags(IndexView view, TableFiles files) {
    return !view.isCurrent()
        || RunPolicy.isWorthARun(sizeOf(lacking(view.coverage(files), files), files));
  }

  Index index() {
    return index;
  }

  /**
   * Plans to cover new files and merge small runs after a write, at about the cost of that write.
   * Returns false if too little is uncovered.
   */
  boolean planAfterWrite(long budget) {
    BitSet lacking = lacking(coverage, files);
    if (!RunPolicy.isWorthARun(sizeOf(lacking, files))) {
      return false;
    }
    takeNewest(lacking, budget);
    BitSet refused = copyable.refused(taken);
    taken.andNot(refused);
    if (!refused.isEmpty() && !RunPolicy.isWorthARun(sizeOf(taken, files))) {
      return false;
    }
    long indexes =
        folder.store().definitions().values().stream().filter(IndexDefinition::keepsItself).count();
    absorb(
        (size, run) -> policy.mergesAfterWrite(size, sizeOf(run)),
        RunPolicy.mergeBudget(budget, indexes));
    return true;
  }

  /**
   * Plans to cover new files, drop dead entries, and merge and split runs, reading at most {@code
   * budget} bytes.
   */
  void planMaintenance(long budget) {
    takeNewest(lacking(coverage, files), budget);
    absorb((size, run) -> needsRebuilding(run), budget);
    absorb((size, run) -> policy.mergesInMaintenance(size, sizeOf(run)), budget);
    if (replaced.size() == 1
        && !needsRebuilding(replaced.iterator().next())
        && coverage.uncovered(taken).isEmpty()) {
      replaced.clear();
      taken.clear();
    }
  }

  private boolean needsRebuilding(Run run) {
    return coverage.hasDeadEntries(run)
        || (!index.kind().namesRows() && coverage.hasDeletedRows(run, files))
        || policy.isOversized(sizeOf(run));
  }

  /** Returns why some uncovered file may not be copied, or empty if the first few all may. */
  Optional<String> refusal() {
    BitSet sample = new BitSet();
    lacking(coverage, files).stream().limit(64).forEach(sample::set);
    copyable.refused(sample);
    return copyable.reason();
  }

  private static BitSet lacking(Coverage coverage, TableFiles files) {
    return BitSets.minus(coverage.uncovered(files.all()), coverage.failed());
  }

  private void takeNewest(BitSet lacking, long budget) {
    long bytes = 0;
    for (int file :
        lacking.stream()
            .boxed()
            .sorted(Comparator.comparingLong(files::modified).reversed())
            .toList()) {
      bytes += files.bytes(file);
      taken.set(file, bytes <= budget);
    }
    coversAll = bytes <= budget;
  }

  /**
   * Takes the live files of each run that is {@code wanted} and fits the budget, smallest first.
   */
  private void absorb(BiPredicate<RunPolicy.Size, Run> wanted, long budget) {
    RunPolicy.Size size = sizeOf(taken, files);
    for (Run run :
        coverage.runs().stream()
            .sorted(Comparator.comparingLong(own -> sizeOf(own).bytes()))
            .toList()) {
      if (!replaced.contains(run)
          && wanted.test(size, run)
          && size.bytes() + sizeOf(run).bytes() <= budget) {
        replaced.add(run);
        taken.or(coverage.liveFilesOf(run));
        size = size.plus(sizeOf(run));
      }
    }
  }

  private RunPolicy.Size sizeOf(Run run) {
    return sizes.computeIfAbsent(
        run,
        own ->
            Arrays.stream(coverage.filesOf(own))
                .filter(file -> file >= 0)
                .mapToObj(file -> new RunPolicy.Size(1, files.bytes(file)))
                .reduce(new RunPolicy.Size(0, 0), RunPolicy.Size::plus));
  }

  private static RunPolicy.Size sizeOf(BitSet some, TableFiles files) {
    return new RunPolicy.Size(some.cardinality(), files.bytes(some));
  }

  /** Groups the taken files by partition and time, so that pruning and erasure touch few runs. */
  List<List<Integer>> batches() {
    IdentityHashMap<Map<String, String>, String> names = new IdentityHashMap<>();
    return policy.batches(
        taken.stream()
            .boxed()
            .sorted(
                Comparator.<Integer, String>comparing(
                        file -> names.computeIfAbsent(files.loggedPartition(file), String::valueOf))
                    .thenComparingLong(files::modified)
                    .thenComparing(files::loggedPath))
            .toList(),
        files::bytes);
  }

  /** Returns a batch's files that may be copied, and gives up the rest. */
  BitSet withoutRefused(List<Integer> batch) {
    BitSet allowed = new BitSet();
    batch.forEach(allowed::set);
    BitSet refused = copyable.refused(BitSets.minus(allowed, checked));
    taken.andNot(refused);
    return BitSets.minus(allowed, refused);
  }

  /**
   * Returns those of some files whose deleted rows a new run must leave out. A summary leaves out
   * all.
   */
  BitSet erasingAmong(BitSet batch) {
    return TableFiles.select(
        batch,
        file -> index.kind().namesRows() ? erasing.get(file) : files.deletedRows(file) != null);
  }

  RunBuilder.Target newRun() {
    String id = UUID.randomUUID().toString();
    return new RunBuilder.Target(index, id, folder.store().partsOf(index.definition(), id));
  }

  /** Publishes a run that was built from a batch. Several threads may call this. */
  void publish(Run built, BitSet batch) {
    Run run = built.failed().isEmpty() ? built : withoutFailedFiles(built, batch);
    folder.publish(index.definition(), run);
    runsAdded.incrementAndGet();
    bytesWritten.addAndGet(run.bytes());
  }

  /**
   * Copies a run without the files in which a key failed. Those have left entries for their earlier
   * rows, which nothing else would erase.
   */
  private Run withoutFailedFiles(Run run, BitSet batch) {
    Run clean =
        new Erasure(folder, index.definition(), files)
            .copy(run, Coverage.ofEach(files, List.of(run)), batch)
            .orElseThrow(
                () -> new IllegalStateException("Cannot read the run that was just written"));
    folder.abandon(index.definition(), run.id());
    return clean;
  }

  /** Retires the replaced runs, once every new one is published. */
  Outcome finish() {
    if (coversAll) {
      replaced.addAll(unfit);
      folder.markComplete(index.definition());
    }
    replaced.forEach(run -> folder.retire(index.definition(), run));
    String action =
        !coverage.uncovered(taken).isEmpty()
            ? "covered"
            : replaced.isEmpty() ? "nothing" : "merged";
    return new Outcome(action, runsAdded.get(), replaced.size(), bytesWritten.get());
  }
}
