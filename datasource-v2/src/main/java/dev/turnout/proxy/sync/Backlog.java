package dev.turnout.proxy.sync;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.turnout.delta.Commit;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.TableLog;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;

/**
 * The primary's commits that a follower lacks, proved from both logs. A marker survives RESTORE,
 * REPLACE and direct writes, so it counts only if no other commit since the version that it read
 * has changed the follower's rows or columns.
 */
record Backlog(Marker marker, List<Commit> commits) {
  /** Reads a table's commits after a version, if it can. */
  interface Commits extends BiFunction<TableLog, Long, Optional<List<Commit>>> {}

  static Backlog of(DeltaSnapshot primary, DeltaSnapshot follower, Commits history)
      throws Unproven {
    Marker marker =
        Marker.in(follower, primary)
            .orElseThrow(() -> new Unproven("the primary has been replaced since the last sync"));
    boolean onlyTheSync = follower.version() == marker.followerVersion() + 1;
    List<Commit> own =
        onlyTheSync
            ? List.of()
            : history
                .apply(follower.log(), marker.followerVersion())
                .orElseThrow(
                    () -> new Unproven("its log since the last sync has expired or is too long"));
    if (own.stream()
        .anyMatch(
            commit -> commit.changesRows() && !marker.isWrittenBy(commit, primary, follower))) {
      throw new Unproven("it was written to directly");
    }
    if (marker.followerSchema() != follower.definition().fingerprint()) {
      throw new Unproven("its columns were changed directly");
    }
    if (marker.primaryVersion() > primary.version()) {
      throw new Unproven("it is ahead of the primary");
    }
    if (marker.isOfAnotherHistory(primary)) {
      throw new Unproven("the primary's log has been replaced since the last sync");
    }
    return new Backlog(
        marker,
        history
            .apply(primary.log(), marker.primaryVersion())
            .orElseThrow(
                () ->
                    new Unproven(
                        "the primary's log since the last sync has expired or is too long")));
  }

  /** The files whose rows the primary has gained, less those that it has lost again. */
  List<DataFile> gained() {
    return net(true);
  }

  /** The files whose rows the primary has lost. One may be gained too, with more rows deleted. */
  List<DataFile> lost() {
    return net(false);
  }

  private List<DataFile> net(boolean added) {
    Map<String, Boolean> live = new HashMap<>();
    List<Commit.Change> net = new ArrayList<>();
    for (Commit.Change change : changes()) {
      String file = change.file().identity();
      // To add a live file, or remove a dead one, changes no row whatever the action claims.
      boolean takesEffect = !Objects.equals(live.put(file, change.adds()), change.adds());
      if (takesEffect && change.changesRows()) {
        net.add(change);
      }
    }
    Multiset<String> cancelled = HashMultiset.create();
    net.stream()
        .filter(change -> change.adds() != added)
        .forEach(change -> cancelled.add(change.file().identity()));
    List<DataFile> files = new ArrayList<>();
    for (Commit.Change change : net) {
      if (change.adds() == added && !cancelled.remove(change.file().identity())) {
        files.add(change.file());
      }
    }
    return files;
  }

  private List<Commit.Change> changes() {
    return commits.stream().flatMap(commit -> commit.changes().stream()).toList();
  }

  /** Whether Spark made every commit, so that they can be trusted without row counts. */
  boolean isBySpark() {
    return commits.stream().allMatch(Commit::isBySpark);
  }

  /** Whether compaction has taken a gained file out of the primary. */
  boolean isCompacted() {
    Map<String, Boolean> live = new HashMap<>();
    changes().forEach(change -> live.put(change.file().identity(), change.adds()));
    return !gained().stream().allMatch(file -> live.getOrDefault(file.identity(), false));
  }
}
