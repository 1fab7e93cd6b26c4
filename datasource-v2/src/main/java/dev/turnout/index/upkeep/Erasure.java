package dev.turnout.index.upkeep;

import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.Run;
import dev.turnout.index.build.RunCopy;
import dev.turnout.jobs.Progress;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.hadoop.fs.Path;

/**
 * Takes out of one index's runs the entries that must not stay there. It copies a run without them,
 * and evaluates no key, so it works in any session and on an index that can no longer serve.
 */
final class Erasure {
  private final IndexFolder folder;
  private final IndexDefinition index;
  private final TableFiles files;
  private final CopyableFiles copyable;

  Erasure(IndexFolder folder, IndexDefinition index, TableFiles files) {
    this.folder = folder;
    this.index = index;
    this.files = files;
    this.copyable = new CopyableFiles(folder, index, files, index.columnsReadIn(files.table()));
  }

  /** Erases the entries of every row that the table has lost. Runs with none are left alone. */
  Upkeep.Outcome eraseLostRows() {
    return rewrite(storedRuns(), true);
  }

  /**
   * Erases the entries of files that have vanished from storage or been restricted, and moves runs
   * of format 2 to the index's home folder.
   */
  Upkeep.Outcome withdrawFiles() {
    return rewrite(storedRuns(), false);
  }

  /** Moves up to {@code budget} bytes of runs of format 2 to the index's home folder. */
  Upkeep.Outcome moveRuns(long budget) {
    List<Run> chosen = new ArrayList<>();
    long left = budget;
    for (Run run : storedRuns()) {
      if (folder.store().mustMove(index, run) && run.bytes() <= left) {
        chosen.add(run);
        left -= run.bytes();
      }
    }
    return rewrite(chosen, false);
  }

  private List<Run> storedRuns() {
    return List.copyOf(folder.store().storedRunsOf(index));
  }

  private Upkeep.Outcome rewrite(List<Run> runs, boolean lostRows) {
    if (runs.isEmpty()) {
      return Upkeep.Outcome.NOTHING;
    }
    Upkeep.Outcome outcome = Upkeep.Outcome.NOTHING;
    Coverage each = Coverage.ofEach(files, runs);
    for (Run run : runs) {
      boolean moves = folder.store().mustMove(index, run);
      BitSet live = each.liveFilesOf(run);
      BitSet kept = (BitSet) live.clone();
      kept.andNot(copyable.vanished(kept));
      kept.andNot(moves ? copyable.refused(kept) : copyable.restricted(kept));
      if (moves
          || !kept.equals(live)
          || (lostRows && (each.hasDeadEntries(run) || each.hasDeletedRows(run, files)))) {
        if (index.totalsRows()) {
          // No row can be taken out of a summary's entry, so all the entries of its file go.
          kept.and(each.wholeFilesOf(run, files));
        }
        Optional<Run> copy = kept.isEmpty() ? Optional.empty() : copy(run, each, kept);
        copy.ifPresent(made -> folder.publish(index, made));
        folder.discard(index, run);
        outcome =
            outcome.plus(
                new Upkeep.Outcome(
                    moves ? "moved" : "erased",
                    copy.isPresent() ? 1 : 0,
                    1,
                    copy.map(Run::bytes).orElse(0L)));
      }
    }
    if (outcome.runsRemoved() > 0) {
      folder.refresh();
    }
    return outcome;
  }

  /**
   * Returns a copy of a run with only the live rows of some files, or empty if the run is damaged.
   */
  Optional<Run> copy(Run run, Coverage coverage, BitSet kept) {
    int[] fileAt = coverage.filesOf(run);
    String id = UUID.randomUUID().toString();
    Path from = folder.store().partsOf(index, run.id());
    Path to = folder.store().partsOf(index, id);
    Optional<Run> copy =
        Progress.step(
            "erasing from the index " + index.name(),
            () -> new RunCopy(index, run, files, fileAt, kept).write(from, to, id));
    if (copy.isEmpty()) {
      folder.abandon(index, id);
    }
    return copy;
  }
}
