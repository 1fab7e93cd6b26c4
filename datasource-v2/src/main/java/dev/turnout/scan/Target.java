package dev.turnout.scan;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.index.TableFiles;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One layout of a table's rows, under the name that the user gave it.
 *
 * @param tail what a follower lacks, if it is behind its primary
 * @param repair for a follower, what to do if one of its files is damaged
 */
public record Target(
    String name, DeltaSnapshot table, @Nullable Tail tail, @Nullable String repair) {
  public Target(String name, DeltaSnapshot table) {
    this(name, table, null, null);
  }

  /** The number of files that hold its rows. {@code own} is an index of its table. */
  long fileCount(TableFiles own) {
    return own.tableFiles() + (tail == null ? 0 : tail.files.size());
  }

  long bytes(TableFiles own) {
    return own.tableBytes() + (tail == null ? 0 : DataFile.totalBytes(tail.files));
  }

  /** The files that a primary has had appended since the version that a follower reflects. */
  public record Tail(DeltaSnapshot primary, List<DataFile> files) {
    /** Within one target, the primary's version decides the files. */
    @Override
    public boolean equals(Object other) {
      return other instanceof Tail tail && primary.equals(tail.primary);
    }

    @Override
    public int hashCode() {
      return primary.hashCode();
    }
  }
}
