package dev.turnout.index;

import dev.turnout.delta.DeletedRows;
import dev.turnout.files.TableFiles;
import dev.turnout.support.Memory;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Which of a snapshot's files some runs cover. A file that two runs hold counts in the first. */
public final class Coverage {
  private static final Memory.Shelf<List<Object>, Coverage> KNOWN =
      new Memory.Shelf<>(
          coverage ->
              coverage.fileAt.values().stream().mapToLong(files -> 5L * files.length).sum());

  /** For each run, the snapshot's number for the file at each place, or -1. */
  private final Map<Run, int[]> fileAt = new LinkedHashMap<>();

  private final BitSet covered = new BitSet();
  private final BitSet failed = new BitSet();

  private Coverage(TableFiles files, List<Run> runs) {
    runs.forEach(
        run -> fileAt.put(run, IntStream.range(0, run.files().length).map(place -> -1).toArray()));
    IntToLongFunction partitionOf = Run.partitionHashes(files);
    for (int file : runs.isEmpty() ? new int[0] : files.all().stream().toArray()) {
      long identity = files.identity(file);
      for (Run run : runs) {
        int place = Arrays.binarySearch(run.files(), identity);
        if (place < 0 || !run.hasPartition(place, partitionOf.applyAsLong(file))) {
          continue;
        }
        if (run.failed().contains(place)) {
          failed.set(file);
        } else if (filesOf(run)[place] < 0
            && lacksNoLiveRow(run.erased().get(place), files, file)) {
          filesOf(run)[place] = file;
          covered.set(file);
          break;
        }
      }
    }
  }

  static Coverage of(TableFiles files, List<Run> runs) {
    return KNOWN.get(List.of(files.listing(), runs), () -> new Coverage(files, runs));
  }

  /** RESTORE and time travel can bring back rows that a run has erased. */
  private static boolean lacksNoLiveRow(Run.@Nullable Erased erased, TableFiles files, int file) {
    DeletedRows deleted = files.deletedRows(file);
    if (erased == null || deleted == null || deleted.id().equals(erased.vector())) {
      return erased == null || deleted != null;
    }
    long[] positions = deleted.load(files.table().hadoopConf(), files.table().location());
    return Arrays.stream(erased.positions())
        .allMatch(row -> Arrays.binarySearch(positions, row) >= 0);
  }

  public Set<Run> runs() {
    return fileAt.keySet();
  }

  public BitSet covered() {
    return covered;
  }

  /** Those of {@code among} that must be read without the index. */
  public BitSet uncovered(BitSet among) {
    BitSet rest = (BitSet) among.clone();
    rest.andNot(covered);
    return rest;
  }

  /** The files that a build has tried, and found a key to fail on. */
  BitSet failed() {
    return failed;
  }

  int[] filesOf(Run run) {
    return Objects.requireNonNull(fileAt.get(run));
  }

  /** Whether a run has entries of a file that the snapshot lacks, or reads through another run. */
  boolean hasDeadEntries(Run run) {
    int[] own = filesOf(run);
    return IntStream.range(0, own.length)
        .anyMatch(place -> own[place] < 0 && !run.failed().contains(place));
  }

  /** Whether a run has entries of rows that are under a deletion vector. */
  boolean hasDeletedRows(Run run, TableFiles files) {
    int[] own = filesOf(run);
    return IntStream.range(0, own.length)
        .anyMatch(
            place -> {
              DeletedRows deleted = own[place] < 0 ? null : files.deletedRows(own[place]);
              Run.Erased erased = run.erased().get(place);
              return deleted != null
                  && (erased == null || erased.positions().length < deleted.count());
            });
  }

  BitSet liveFilesOf(Run run) {
    BitSet live = new BitSet();
    Arrays.stream(filesOf(run)).filter(file -> file >= 0).forEach(live::set);
    return live;
  }
}
