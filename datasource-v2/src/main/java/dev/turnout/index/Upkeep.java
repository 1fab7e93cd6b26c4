package dev.turnout.index;

import com.google.common.collect.Iterables;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.support.Progress;
import dev.turnout.support.Settings;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;

/**
 * Brings one index closer to one version of its table. There is a single step: cover some files
 * with a new run, and retire the runs that this makes needless. Merging, dropping dead entries and
 * repairing only differ in which files they take.
 */
public final class Upkeep {
  /** Each uncovered file costs a lookup a few milliseconds, and each of its megabytes some more. */
  private static final int MAX_UNCOVERED_FILES = 8;

  private static final long MAX_UNCOVERED_BYTES = 1 << 20;

  /** Runs over less of the table than this are always worth merging. */
  private static final long SMALL_RUN_BYTES = 32 << 20;

  /** A build is cut into at most this many runs, since a lookup opens each. */
  private static final int MAX_BATCHES = 8;

  /** What was done. */
  public record Outcome(String action, int runsAdded, int runsRemoved, long bytesWritten) {
    static final Outcome NOTHING = new Outcome("nothing", 0, 0, 0);

    /** This and what was done after it, under the first action that did anything. */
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
  private final BitSet taken = new BitSet();

  /** The files that are known to be copyable, or have been left out of {@link #taken}. */
  private final BitSet checked = new BitSet();

  private final BitSet erasing = new BitSet();
  private final Set<Run> replaced = new HashSet<>();
  private final List<Run> unfit;
  private boolean coversAll = true;

  /** {@code inspect} has it look at storage for damaged runs. */
  Upkeep(IndexFolder folder, Index index, DeltaSnapshot table, boolean inspect) {
    this.folder = folder;
    this.index = index;
    this.files = FileLists.whole(table);
    this.copyable = new CopyableFiles(folder, index.definition(), files, index::reads);
    IndexStore store = folder.store();
    Map<Boolean, List<Run>> fits =
        store.storedRunsOf(index.definition()).stream()
            .sorted(Comparator.comparingLong(Run::bytes).reversed())
            .collect(
                Collectors.partitioningBy(
                    run ->
                        index.isCurrent(run)
                            && !store.hasFailed(index.definition(), run)
                            && (!inspect || folder.isWhole(index.definition(), run))));
    this.coverage = Coverage.of(files, fits.getOrDefault(true, List.of()));
    this.unfit = fits.getOrDefault(false, List.of());
    coverage.runs().stream()
        .filter(run -> !store.mustMove(index.definition(), run))
        .forEach(run -> checked.or(coverage.liveFilesOf(run)));
    // What has been erased stays so.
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

  /** What upkeep may read after a write that added {@code written} bytes. */
  static long budgetAfter(long written) {
    return Math.max(SMALL_RUN_BYTES, 2 * written);
  }

  /** After a write, and at about its cost. */
  Outcome afterWrite(long budget) {
    BitSet lacking = lacking();
    if (!isWorthARun(lacking)) {
      return Outcome.NOTHING;
    }
    takeNewest(lacking, budget);
    BitSet refused = copyable.refused(taken);
    checked.or(taken);
    taken.andNot(refused);
    if (!refused.isEmpty() && !isWorthARun(taken)) {
      return Outcome.NOTHING;
    }
    // As in a binary counter, a row is written again only when its run doubles.
    absorb(run -> bytesOf(run) <= files.bytes(taken) * 1.5, 2 * budget);
    return apply();
  }

  private boolean isWorthARun(BitSet some) {
    return some.cardinality() >= MAX_UNCOVERED_FILES || files.bytes(some) >= MAX_UNCOVERED_BYTES;
  }

  /** Covers new files, drops dead entries and merges runs, reading at most {@code budget} bytes. */
  Outcome maintain(long budget) {
    takeNewest(lacking(), budget);
    absorb(coverage::hasDeadEntries, budget);
    long batch = batchBytes(files.tableBytes());
    absorb(
        run ->
            files.bytes(taken) + bytesOf(run) <= batch
                && bytesOf(run) <= Math.max(SMALL_RUN_BYTES, 4 * files.bytes(taken)),
        budget);
    if (replaced.size() == 1
        && !coverage.hasDeadEntries(replaced.iterator().next())
        && coverage.uncovered(taken).isEmpty()) {
      replaced.clear();
      taken.clear();
    }
    return apply();
  }

  /** Why some uncovered file may not be copied, by a look at the first few. */
  Optional<String> refusal() {
    BitSet sample = new BitSet();
    lacking().stream().limit(64).forEach(sample::set);
    copyable.refused(sample);
    return copyable.reason();
  }

  private BitSet lacking() {
    BitSet lacking = coverage.uncovered(files.all());
    lacking.andNot(coverage.failed());
    return lacking;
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

  /** Takes the live files of each run that passes a test, smallest first. */
  private void absorb(java.util.function.Predicate<Run> wanted, long budget) {
    for (Run run :
        coverage.runs().stream().sorted(Comparator.comparingLong(this::bytesOf)).toList()) {
      if (!replaced.contains(run)
          && wanted.test(run)
          && files.bytes(taken) + bytesOf(run) <= budget) {
        replaced.add(run);
        taken.or(coverage.liveFilesOf(run));
      }
    }
  }

  private long bytesOf(Run run) {
    return files.bytes(coverage.liveFilesOf(run));
  }

  private long batchBytes(long total) {
    return Math.max(Settings.INDEX_RUN_BYTES.in(files.table().conf()), total / MAX_BATCHES);
  }

  /** Each batch is published as it finishes, so a build that fails goes on from there. */
  private Outcome apply() {
    List<BitSet> batches = new ArrayList<>();
    long limit = batchBytes(files.bytes(taken));
    long filled = limit;
    for (int file : taken.stream().toArray()) {
      if (filled >= limit) {
        batches.add(new BitSet());
        filled = 0;
      }
      Iterables.getLast(batches).set(file);
      filled += files.bytes(file);
    }
    long written = 0;
    int added = 0;
    for (int number = 0; number < batches.size(); number++) {
      BitSet batch = batches.get(number);
      BitSet refused = copyable.refused(TableFiles.select(batch, file -> !checked.get(file)));
      batch.andNot(refused);
      taken.andNot(refused);
      if (!batch.isEmpty()) {
        Run run =
            Progress.step(
                "indexing %s files for %s (run %s of %s)"
                    .formatted(batch.cardinality(), index.name(), number + 1, batches.size()),
                () -> build(batch));
        folder.publish(index.definition(), run);
        written += run.bytes();
        added++;
      }
    }
    if (coversAll) {
      replaced.addAll(unfit);
      folder.markComplete(index.definition());
    }
    replaced.forEach(run -> folder.retire(index.definition(), run));
    String action =
        !coverage.uncovered(taken).isEmpty()
            ? "covered"
            : replaced.isEmpty() ? "nothing" : "merged";
    return new Outcome(action, added, replaced.size(), written);
  }

  private Run build(BitSet batch) {
    String id = UUID.randomUUID().toString();
    Run run =
        RunBuilder.build(
            index, files, batch, erasing, id, folder.store().partsOf(index.definition(), id));
    if (run.failed().isEmpty()) {
      return run;
    }
    // A file in which a key failed has left the entries before that row, which nothing would erase.
    Run clean =
        new Erasure(folder, index.definition(), files)
            .copy(run, batch)
            .orElseThrow(
                () -> new IllegalStateException("Cannot read the run that was just written"));
    folder.abandon(index.definition(), id);
    return clean;
  }
}
