package dev.turnout.proxy.sync;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.support.Search;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the files of a follower that may hold a row which its primary's VACUUM has erased.
 *
 * <p>The follower's own VACUUM would come too late for them. It counts the retention time from when
 * a file left the follower, and that waits for a sync and then for a purge.
 */
public final class ErasedFiles {
  private ErasedFiles() {}

  /**
   * Returns the logged paths of the files that had lost rows, or had left, by the time that the
   * follower caught up with a version of the primary. Later changes have not been erased from the
   * primary.
   */
  public static Set<String> upTo(
      long primaryVersion, DeltaSnapshot primary, DeltaSnapshot follower) {
    if (primaryVersion < 0) {
      return Set.of();
    }
    boolean isLatest =
        primaryVersion >= Marker.in(follower, primary).map(Marker::primaryVersion).orElse(0L);
    int version =
        isLatest
            ? Math.toIntExact(follower.version())
            : Search.firstWhere(
                Math.toIntExact(follower.version()),
                earlier ->
                    follower
                        .log()
                        .at(earlier)
                        .flatMap(then -> Marker.in(then, primary))
                        .filter(marker -> marker.primaryVersion() >= primaryVersion)
                        .isPresent());
    DeltaSnapshot then = follower.log().at(version).orElse(follower);
    return Stream.concat(
            then.log().liveFiles().stream().filter(file -> file.deletedRows() != null),
            new TableStorage(then).removedFiles().stream())
        .map(DataFile::path)
        .collect(Collectors.toSet());
  }
}
