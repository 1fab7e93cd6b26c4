package dev.turnout.proxy.sync;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.TableLog;
import dev.turnout.delta.TableVersion;
import dev.turnout.memory.Caches;
import dev.turnout.protection.Encryption;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Whether a follower can stand in for one version of its primary.
 *
 * @param versionsBehind the primary's changes of rows or metadata that the follower lacks; null if
 *     unknown
 * @param tail the primary's files to read with the follower
 * @param problem why the follower cannot stand in, or null if it can
 */
public record Lag(@Nullable Long versionsBehind, List<DataFile> tail, @Nullable String problem) {
  /** The most files in a tail, since each query lists the tail anew. */
  private static final int MAX_TAIL_FILES = 1_000;

  private record Versions(TableVersion primary, TableVersion follower) {}

  private static final Caches.Region<Versions, Lag> CACHE =
      new Caches.Region<>(lag -> 2048L * (lag.tail.size() + 2));

  public static Lag of(DeltaSnapshot primary, DeltaSnapshot follower) {
    Versions versions = new Versions(primary.tableVersion(), follower.tableVersion());
    return CACHE.get(versions, () -> judge(primary, follower));
  }

  /** The version of the primary that a follower claims to hold, if the primary's log has it. */
  public static Optional<DeltaSnapshot> reflected(DeltaSnapshot primary, DeltaSnapshot follower) {
    return Marker.in(follower, primary)
        .flatMap(marker -> primary.log().at(marker.primaryVersion()))
        .or(() -> Marker.predecessor(follower, primary));
  }

  private static Lag judge(DeltaSnapshot primary, DeltaSnapshot follower) {
    Backlog backlog;
    try {
      backlog = Backlog.of(primary, follower, TableLog::recentCommitsSince);
    } catch (Unproven unproven) {
      Long behind =
          Marker.in(follower, primary)
              .map(marker -> Math.max(0, primary.version() - marker.primaryVersion()))
              .orElse(null);
      return new Lag(behind, List.of(), Owned.doubt(follower, primary).orElse(unproven.why()));
    }
    long behind =
        backlog.commits().stream()
            .filter(commit -> commit.changesRows() || commit.changesMetadata())
            .count();
    String problem = problem(primary, follower, backlog);
    return new Lag(behind, problem == null ? backlog.gained() : List.of(), problem);
  }

  private static @Nullable String problem(
      DeltaSnapshot primary, DeltaSnapshot follower, Backlog backlog) {
    if (Encryption.isDeclaredBy(primary) && !Encryption.isDeclaredBy(follower)) {
      return "the primary is encrypted, and this copy is not";
    }
    if (backlog.marker().primarySchema() != primary.definition().fingerprint()) {
      return "the primary's columns have changed since the last sync";
    }
    if (!backlog.lost().isEmpty()
        || backlog.gained().stream().anyMatch(file -> file.deletedRows() != null)) {
      return "rows of the primary have been updated or deleted since the last sync";
    }
    if (backlog.isCompacted()) {
      return "the primary's newer files have been compacted";
    }
    if (backlog.gained().size() > MAX_TAIL_FILES) {
      return "it lacks more than " + MAX_TAIL_FILES + " files of the primary";
    }
    return backlog.commits().isEmpty()
            || RowCounts.agree(primary, follower, backlog.gained(), List.of())
                .orElseGet(backlog::isBySpark)
        ? null
        : "its row count does not add up to the primary's";
  }
}
