package dev.turnout.proxy.sync;

import dev.turnout.config.Feature;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.rewrite.TableRewrite;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.errors.UserError;
import dev.turnout.jobs.Progress;
import dev.turnout.support.Folder;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.fs.Path;

/**
 * A table that is proved to be a copy of a primary, and so Turnout's to overwrite or delete. Every
 * sync, recluster and disposal of a follower goes through one of these.
 *
 * <p>A name, a path and table properties prove nothing: tables are dropped, renamed and cloned. The
 * proof is a {@link Marker}, which names the ids of both tables, or else the rows themselves.
 */
public final class Owned {
  private final String name;
  private final DeltaSnapshot table;

  private Owned(String name, DeltaSnapshot table) {
    this.name = name;
    this.table = table;
  }

  /** Returns a proved follower, or throws with the reason that {@link #doubt} gives. */
  public static Owned follower(String name, DeltaSnapshot table, DeltaSnapshot primary) {
    Optional<String> doubt = doubt(table, primary);
    if (doubt.isPresent()) {
      throw UserError.NOT_OWNED.of(
          "Turnout leaves %s alone, since %s. It is the table with the id %s at %s. Take it out of the proxy with turnout.remove_layout, without drop_data, and add a new layout.",
          name, doubt.get(), table.tableId().id(), table.location());
    }
    return new Owned(name, table);
  }

  /**
   * A follower, or a layout that was created under this very name and has never held a row.
   *
   * @param fullName as in {@link LayoutProperties#of}
   */
  public static Owned layout(
      String name, String fullName, DeltaSnapshot table, DeltaSnapshot primary) {
    return LayoutProperties.isUnfilled(table, fullName)
        ? new Owned(name, table)
        : follower(name, table, primary);
  }

  /** A table that the user has named as a copy, and that has exactly the other's rows. */
  public static Owned verifiedCopy(
      String name, DeltaSnapshot table, RowDigest expected, String expectedOwner) {
    RowDigest own = Progress.step("verifying " + name, () -> RowDigest.of(table, "true"));
    own.differenceFrom(expected, name, expectedOwner)
        .ifPresent(
            difference -> {
              throw UserError.TARGETS_DIFFER.of(
                  "Turnout cannot take %s for a copy, since they differ now: %s. Nothing was changed. Make them equal, or take it out of the targets.",
                  name, difference);
            });
    return new Owned(name, table);
  }

  /** Why a table may be something other than a follower of {@code primary}. */
  public static Optional<String> doubt(DeltaSnapshot table, DeltaSnapshot primary) {
    Marker marker = Marker.in(table, primary).orElse(null);
    if (marker == null) {
      return Marker.predecessor(table, primary)
          .filter(then -> Marker.in(table, then).isPresent())
          .map(then -> doubt(table, then))
          .orElse(Optional.of("it has no record of following this primary"));
    }
    if (table.version() == marker.followerVersion() + 1) {
      return Optional.empty();
    }
    // An overwrite with other columns keeps a table's id and its markers.
    boolean replaced =
        table
            .log()
            .commitsSince(marker.followerVersion())
            .map(
                commits ->
                    commits.stream()
                        .anyMatch(
                            commit ->
                                commit.replacesTable()
                                    && !marker.isWrittenBy(commit, primary, table)))
            .orElseGet(() -> marker.followerSchema() != table.definition().fingerprint());
    return replaced
        ? Optional.of("another table has replaced it since its last sync")
        : Optional.empty();
  }

  public String name() {
    return name;
  }

  public DeltaSnapshot table() {
    return table;
  }

  TableRewrite rewrite() {
    Feature.FOLLOWERS.require();
    return new TableRewrite(table);
  }

  /** Deletes the table's log and the files that it names. All else in the folder stays. */
  public void delete() {
    new TableStorage(table).delete(false);
  }

  /** Deletes the given files unless they are live, and returns how many were still there. */
  public long deleteRemoved(Set<String> paths) {
    Set<String> removed = new HashSet<>(paths);
    table.log().liveFiles().forEach(file -> removed.remove(file.path()));
    return new TableStorage(table).deleteFiles(removed);
  }

  /**
   * Deletes the table and any data files that no commit lists. Call it only for a folder that the
   * caller found empty and failed to fill.
   */
  public void deleteWithLitter() {
    new TableStorage(table).delete(true);
  }

  /** Clears a folder that holds only a log with no commit, as an interrupted creation leaves. */
  public static void deleteIfEmptyLog(Folder folder) {
    if (folder.child(new Path(folder.path(), Folder.LOG)).entries().stream()
        .allMatch(
            entry -> entry.isDirectory() && folder.child(entry.getPath()).entries().isEmpty())) {
      TableStorage.deleteLog(folder);
    }
  }
}
