package dev.turnout.index;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import dev.turnout.delta.DeletedRows;
import dev.turnout.files.Numbering;
import dev.turnout.files.TableFiles;
import dev.turnout.memory.Caches;
import dev.turnout.support.BitSets;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Which of a snapshot's files some runs cover. After a commit, only the files near those that it
 * touched are looked up again.
 */
public final class Coverage {
  private static final int VERSIONS_KEPT = 3;

  /** For each list of runs, the coverage of the last few snapshots, the latest first. */
  private static final Caches.Region<List<Run>, List<Coverage>> RECENT =
      new Caches.Region<>(
          recent ->
              recent.get(0).slots.memoryBytes()
                  + recent.stream()
                      .mapToLong(own -> 4L * (own.fileInSlot.length + own.slotOfFile.length))
                      .sum());

  private final RunSlots slots;
  private final Numbering numbering;

  /** The snapshot's number for the file in each slot, or -1. */
  private final int[] fileInSlot;

  /** Each covered file's slot. The value is meaningless for a file that is not covered. */
  private final int[] slotOfFile;

  private final BitSet covered;
  private final BitSet failed;
  private final Supplier<BitSet> liveRuns = Suppliers.memoize(this::findLiveRuns);

  /** With {@code shares}, a file that two runs hold counts in both. */
  private Coverage(TableFiles files, RunSlots slots, @Nullable Coverage earlier, boolean shares) {
    this.slots = slots;
    this.numbering = files.numbering();
    BitSet changed = (BitSet) files.all().clone();
    if (earlier == null) {
      fileInSlot = new int[slots.size()];
      Arrays.fill(fileInSlot, -1);
      slotOfFile = new int[changed.length()];
      covered = new BitSet();
      failed = new BitSet();
    } else {
      BitSet differing = numbering.differencesFrom(earlier.numbering);
      fileInSlot = earlier.fileInSlot.clone();
      differing.stream()
          .filter(earlier.covered::get)
          .forEach(file -> fileInSlot[earlier.slotOfFile[file]] = -1);
      slotOfFile =
          Arrays.copyOf(earlier.slotOfFile, Math.max(earlier.slotOfFile.length, changed.length()));
      covered = BitSets.minus(earlier.covered, differing);
      failed = BitSets.minus(earlier.failed, differing);
      changed.and(differing);
    }
    IntToLongFunction partitionOf = Run.partitionHashes(files);
    changed.stream().forEach(file -> assign(files, file, partitionOf, shares));
  }

  private void assign(TableFiles files, int file, IntToLongFunction partitionOf, boolean shares) {
    for (int slot : slots.holding(files.identity(file))) {
      int number = slots.runAt(slot);
      Run run = slots.runs().get(number);
      int place = slot - slots.firstOf(number);
      if (!run.hasPartition(place, partitionOf.applyAsLong(file))) {
        continue;
      }
      if (run.failed().contains(place)) {
        failed.set(file);
      } else if ((shares || !covered.get(file))
          && fileInSlot[slot] < 0
          && lacksNoLiveRow(run.erased().get(place), files, file)) {
        fileInSlot[slot] = file;
        slotOfFile[file] = slot;
        covered.set(file);
      }
    }
  }

  /** Returns the coverage of a snapshot. A file that two of the runs hold counts in the first. */
  public static Coverage of(TableFiles files, List<Run> runs) {
    List<Coverage> recent = RECENT.find(runs).orElse(List.of());
    for (Coverage known : recent) {
      if (known.numbering.equals(files.numbering())) {
        return known;
      }
    }
    Coverage earlier = Iterables.getFirst(recent, null);
    Coverage coverage =
        new Coverage(files, earlier == null ? new RunSlots(runs) : earlier.slots, earlier, false);
    RECENT.put(
        runs, Stream.concat(Stream.of(coverage), recent.stream()).limit(VERSIONS_KEPT).toList());
    return coverage;
  }

  /** Returns what each run would cover if it were the only one. */
  public static Coverage ofEach(TableFiles files, List<Run> runs) {
    return new Coverage(files, new RunSlots(runs), null, true);
  }

  /**
   * Whether every row that a run has erased from a file is still deleted. RESTORE and time travel
   * can bring such rows back.
   */
  private static boolean lacksNoLiveRow(Run.@Nullable Erased erased, TableFiles files, int file) {
    if (erased == null) {
      return true;
    }
    DeletedRows deleted = files.deletedRows(file);
    if (deleted == null || deleted.id().equals(erased.vector())) {
      return deleted != null;
    }
    Roaring64NavigableMap back = erased.rows();
    back.andNot(deleted.load(files.table().hadoopConf(), files.table().location()));
    return back.isEmpty();
  }

  public List<Run> runs() {
    return slots.runs();
  }

  public BitSet covered() {
    return covered;
  }

  /** Returns the files of {@code among} that must be read without the index. */
  public BitSet uncovered(BitSet among) {
    return BitSets.minus(among, covered);
  }

  /** Returns the files that a build could not index, because computing a key failed. */
  public BitSet failed() {
    return failed;
  }

  /** Returns the place in {@link #runs} of the run that covers a file, or -1. */
  public int runOf(int file) {
    return covered.get(file) ? slots.runAt(slotOfFile[file]) : -1;
  }

  /** Returns the places in {@link #runs} of the runs that cover any of some files. */
  public BitSet runsOf(BitSet some) {
    if (BitSets.minus(covered, some).isEmpty()) {
      return liveRuns.get();
    }
    BitSet runs = new BitSet();
    BitSets.both(some, covered).stream().forEach(file -> runs.set(runOf(file)));
    return runs;
  }

  private BitSet findLiveRuns() {
    BitSet live = new BitSet();
    for (int run = 0; run < runs().size(); run++) {
      int slot = slots.firstOf(run);
      while (slot < slots.firstOf(run + 1) && fileInSlot[slot] < 0) {
        slot++;
      }
      live.set(run, slot < slots.firstOf(run + 1));
    }
    return live;
  }

  /** Returns the snapshot's number for the file at each place of a run, or -1. */
  public int[] filesOf(Run run) {
    int number = slots.numberOf(run);
    return Arrays.copyOfRange(fileInSlot, slots.firstOf(number), slots.firstOf(number + 1));
  }

  /** Whether a run has entries of a file that the snapshot lacks, or reads through another run. */
  public boolean hasDeadEntries(Run run) {
    int[] own = filesOf(run);
    return IntStream.range(0, own.length)
        .anyMatch(place -> own[place] < 0 && !run.failed().contains(place));
  }

  /** Whether a run has entries of rows that are under a deletion vector. */
  public boolean hasDeletedRows(Run run, TableFiles files) {
    int[] own = filesOf(run);
    return IntStream.range(0, own.length)
        .anyMatch(
            place ->
                own[place] >= 0 && deletedSince(run.erased().get(place), files, own[place]) > 0);
  }

  /** Returns how many rows of a covered file are deleted, and yet in its run. */
  public long deletedInRun(int file, TableFiles files) {
    int run = runOf(file);
    return deletedSince(
        runs().get(run).erased().get(slotOfFile[file] - slots.firstOf(run)), files, file);
  }

  /** Returns the files of a run that have no such row. */
  public BitSet wholeFilesOf(Run run, TableFiles files) {
    int[] own = filesOf(run);
    BitSet whole = new BitSet();
    IntStream.range(0, own.length)
        .filter(
            place ->
                own[place] >= 0 && deletedSince(run.erased().get(place), files, own[place]) == 0)
        .forEach(place -> whole.set(own[place]));
    return whole;
  }

  private static long deletedSince(Run.@Nullable Erased erased, TableFiles files, int file) {
    DeletedRows deleted = files.deletedRows(file);
    if (deleted == null || (erased != null && deleted.id().equals(erased.vector()))) {
      return 0;
    }
    return deleted.count() - (erased == null ? 0 : erased.rows().getLongCardinality());
  }

  public BitSet liveFilesOf(Run run) {
    BitSet live = new BitSet();
    Arrays.stream(filesOf(run)).filter(file -> file >= 0).forEach(live::set);
    return live;
  }
}
