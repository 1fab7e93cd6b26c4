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

/** A cheap check on the logs' arithmetic, which a writer that mislabels its commits would upset. */
final class RowCounts {
  private RowCounts() {}

  /** Whether the follower, so changed, has the primary's count, if the statistics can tell. */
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
