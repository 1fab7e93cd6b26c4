package dev.turnout.proxy.sync;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/** Compares row counts from the logs: a cheap check for a writer that mislabels its commits. */
final class RowCounts {
  private RowCounts() {}

  /**
   * Returns whether the follower would have the primary's row count after this change, or empty if
   * the statistics cannot tell.
   */
  static Optional<Boolean> agree(
      DeltaSnapshot primary, DeltaSnapshot follower, List<DataFile> added, List<DataFile> removed) {
    List<OptionalLong> counts =
        List.of(of(primary), of(follower), of(follower, added), of(follower, removed));
    return counts.contains(OptionalLong.empty())
        ? Optional.empty()
        : Optional.of(
            counts.get(0).getAsLong()
                == counts.get(1).getAsLong()
                    + counts.get(2).getAsLong()
                    - counts.get(3).getAsLong());
  }

  private static OptionalLong of(DeltaSnapshot table) {
    return FileLists.of(table, Set.of(), ZoneOffset.UTC)
        .map(RowCounts::of)
        .orElse(OptionalLong.empty());
  }

  private static OptionalLong of(DeltaSnapshot table, List<DataFile> some) {
    return of(FileLists.ofSome(table, some, Set.of(), ZoneOffset.UTC));
  }

  private static OptionalLong of(TableFiles files) {
    return files.rows(files.all());
  }
}
