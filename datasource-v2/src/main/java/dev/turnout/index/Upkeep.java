package dev.turnout.index;

import com.google.common.collect.Iterables;
import dev.turnout.delta.DeletedRows;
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
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Brings one index closer to one version of its table. There is a single step: cover some files
 * with a new run, and retire the runs that this makes needless. Merging, dropping dead entries,
 * erasing and repairing only differ in which files they take.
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
  public record Outcome(String action, int runsAdded, int runsRemoved, long bytesWritten) {}

  private final IndexFolder folder;
  private final Index index;
  private final TableFiles files;
  private final Coverage coverage;
  private final BitSet taken = new BitSet();
  private final BitSet erasing = new BitSet();
  private final Set<Run> replaced = new HashSet<>();
  private final List<Run> unfit;
  private boolean coversAll = true;

  /** {@code inspect} has it look at storage for damaged runs. */
  Upkeep(IndexFolder folder, Index index, DeltaSnapshot table, boolean inspect) {
    this.folder = folder;
    this.index = index;
    this.files = FileLists.whole(table);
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

  /** After a write that added {@code written} bytes, and at about its cost. */
  Outcome afterWrite(long written) {
    BitSet lacking = lacking();
    if (lacking.cardinality() >= MAX_UNCOVERED_FILES
        || files.bytes(lacking) >= MAX_UNCOVERED_BYTES) {
      long budget = Math.max(SMALL_RUN_BYTES, 2 * written);
      takeNewest(lacking, budget);
      // As in a binary counter, a row is written again only when its run doubles.
      absorb(run -> bytesOf(run) <= files.bytes(taken) * 1.5, 2 * budget);
      return apply();
    }
    return new Outcome("nothing", 0, 0, 0);
  }

  /** Covers new files, drops dead entries and merges runs, reading at most {@code budget} bytes. */
  Outcome maintain(long budget) {
    takeNewest(lacking(), budget);
    absorb(this::hasDeadEntries, budget);
    long batch = batchBytes(files.tableBytes());
    absorb(
        run ->
            files.bytes(taken) + bytesOf(run) <= batch
                && bytesOf(run) <= Math.max(SMALL_RUN_BYTES, 4 * files.bytes(taken)),
        budget);
    if (replaced.size() == 1
        && !hasDeadEntries(replaced.iterator().next())
        && coverage.uncovered(taken).isEmpty()) {
      replaced.clear();
      taken.clear();
    }
    return apply();
  }

  /** Leaves no entry of a row that the table has lost. */
  Outcome erase() {
    erasing.or(files.all());
    // A file on which a key failed has left the entries before that row.
    absorb(
        run -> hasDeadEntries(run) || !run.failed().isEmpty() || hasDeletedRows(run),
        Long.MAX_VALUE);
    if (!unfit.isEmpty()) {
      taken.or(lacking());
    }
    return apply();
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

  private boolean hasDeadEntries(Run run) {
    int[] own = coverage.filesOf(run);
    return IntStream.range(0, own.length)
        .anyMatch(place -> own[place] < 0 && !run.failed().contains(place));
  }

  private boolean hasDeletedRows(Run run) {
    int[] own = coverage.filesOf(run);
    return IntStream.range(0, own.length)
        .anyMatch(
            place -> {
              DeletedRows deleted = files.deletedRows(own[place]);
              Run.Erased erased = run.erased().get(place);
              return deleted != null
                  && (erased == null || erased.positions().length < deleted.count());
            });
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
    for (int number = 0; number < batches.size(); number++) {
      BitSet batch = batches.get(number);
      String id = UUID.randomUUID().toString();
      Run run =
          Progress.step(
              "indexing %s files for %s (run %s of %s)"
                  .formatted(batch.cardinality(), index.name(), number + 1, batches.size()),
              () ->
                  RunBuilder.build(
                      index,
                      files,
                      batch,
                      erasing,
                      id,
                      folder.store().partsOf(index.definition(), id)));
      folder.publish(index.definition(), run);
      written += run.bytes();
    }
    if (coversAll) {
      replaced.addAll(unfit);
      folder.finishBuilding(index.definition());
    }
    replaced.forEach(run -> folder.retire(index.definition(), run));
    String action =
        !coverage.uncovered(taken).isEmpty()
            ? "covered"
            : replaced.isEmpty() ? "nothing" : "merged";
    return new Outcome(action, batches.size(), replaced.size(), written);
  }
}
