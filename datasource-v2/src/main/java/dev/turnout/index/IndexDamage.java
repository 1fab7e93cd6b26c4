package dev.turnout.index;

import com.google.common.base.Preconditions;
import dev.turnout.memory.Caches;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Folder;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Remembers, for this JVM, which files of indexes could not be read, and warns of each once. */
public final class IndexDamage {
  private static final Logger LOG = LoggerFactory.getLogger(IndexDamage.class);

  /** When each file or folder last failed. */
  private static final Caches.Region<Path, Long> FAILED = new Caches.Region<>(time -> 0);

  /** When each run's parts were last seen to be there. */
  private static final Caches.Region<Path, Long> WHOLE = new Caches.Region<>(time -> 0);

  private static final Caches.Region<Path, Boolean> WARNED_OF_LOSS = new Caches.Region<>(run -> 0);

  private IndexDamage() {}

  /** Notes that a run's folder, or a file beside it, cannot be read. */
  public static void report(Path what, Exception failure) {
    if (!hasFailed(what)) {
      LOG.warn(
          "Cannot read {}, so queries use the table in its place. CALL turnout.maintain repairs a run, and DROP INDEX removes an index. The cause: {}",
          what,
          String.valueOf(failure));
    }
    FAILED.put(what, System.nanoTime());
    WHOLE.remove(what);
    Optional.ofNullable(what.getParent().getParent()).ifPresent(IndexStore::forget);
  }

  /** Warns once if another engine's VACUUM has deleted runs of an index. */
  public static void reportLoss(IndexStore store, IndexDefinition index) {
    store.lostRunsOf(index).stream()
        .map(run -> store.recordOf(index, run))
        .findFirst()
        .filter(record -> WARNED_OF_LOSS.find(record).isEmpty())
        .ifPresent(
            record -> {
              WARNED_OF_LOSS.put(record, true);
              LOG.warn(
                  "A VACUUM without Turnout has deleted runs of the index {} on {}. Queries read the table in their place until CALL turnout.maintain rebuilds them.",
                  index.name(),
                  store.location());
            });
  }

  public static boolean hasFailed(Path what) {
    return FAILED.find(what).isPresent();
  }

  /** Whether a file or folder has failed since a time of {@link System#nanoTime}. */
  static boolean hasFailedSince(Path what, long time) {
    return FAILED.find(what).filter(failed -> failed - time > 0).isPresent();
  }

  /** Whether each part of a run lies in its folder with its size. This lists the folder. */
  public static boolean isWhole(Run run, Folder folder) {
    Map<String, Long> sizes =
        folder.entries().stream()
            .collect(Collectors.toMap(part -> part.getPath().getName(), FileStatus::getLen));
    return run.parts().stream()
        .allMatch(part -> sizes.getOrDefault(part.name(), -1L) == part.bytes());
  }

  /**
   * Answers {@link #isWhole} for a query: storage is asked once a minute, and a failure is damage.
   */
  public static boolean seemsWhole(Run run, Path folder, Configuration conf) {
    if (WHOLE
        .find(folder)
        .filter(seen -> System.nanoTime() - seen < IndexStore.FRESH.toNanos())
        .isPresent()) {
      return true;
    }
    try {
      Preconditions.checkState(
          isWhole(run, Folder.at(folder, conf)), "a part is missing, or has another size");
      WHOLE.put(folder, System.nanoTime());
      return true;
    } catch (Exception damaged) {
      Cancellation.passOn(damaged);
      report(folder, damaged);
      return false;
    }
  }
}
