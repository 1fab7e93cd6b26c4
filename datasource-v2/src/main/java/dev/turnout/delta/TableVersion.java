package dev.turnout.delta;

import dev.turnout.support.Scalas;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.delta.LogSegment;
import org.apache.spark.sql.delta.util.FileNames;
import org.jspecify.annotations.Nullable;

/**
 * Names a table's content, as the key of whatever is cached about it.
 *
 * <p>An id and a version number are not enough: a folder that is restored from a copy has other
 * commits under the same numbers. So this also holds the length and time of the log files that
 * Delta listed for the snapshot, and the transaction id in its checksum. A new checkpoint changes
 * which files are listed, so two versions are equal if all that both know agrees.
 */
public final class TableVersion {
  private static final long UNKNOWN = -1;

  private record LogFile(long bytes, long modified) {
    LogFile(FileStatus status) {
      this(status.getLen(), status.getModificationTime());
    }

    /**
     * Whether the two differ in length or time. Times may be compared in seconds, since a store may
     * give milliseconds in a listing and whole seconds for one file.
     */
    boolean contradicts(@Nullable LogFile other) {
      if (other == null) {
        return false;
      }
      long unit = modified % 1000 == 0 || other.modified % 1000 == 0 ? 1000 : 1;
      return modified / unit != other.modified / unit
          || (bytes != other.bytes && bytes != UNKNOWN && other.bytes != UNKNOWN);
    }
  }

  private final DeltaSnapshot.TableId table;
  private final long number;
  private final @Nullable String transaction;
  private final Map<String, LogFile> logFiles = new HashMap<>();

  TableVersion(DeltaSnapshot of) {
    table = of.tableId();
    number = of.version();
    transaction = of.checksum().flatMap(sum -> Scalas.optional(sum.txnId())).orElse(null);
    LogSegment segment = of.snapshot.logSegment();
    // A coordinator's commit gets another time when it is copied into the log.
    if (!of.hasCommitCoordinator()) {
      logFiles.put(
          FileNames.unsafeDeltaFile(segment.logPath(), number).getName(),
          new LogFile(UNKNOWN, segment.lastCommitFileModificationTimestamp()));
    }
    for (var files : List.of(segment.checkpointProvider().topLevelFiles(), segment.deltas())) {
      Scalas.<FileStatus>list(files)
          .forEach(file -> logFiles.put(file.getPath().getName(), new LogFile(file)));
    }
  }

  public DeltaSnapshot.TableId table() {
    return table;
  }

  public long number() {
    return number;
  }

  /** True if a log file is not the one of that name from which this version was read. */
  boolean contradicts(FileStatus file) {
    return new LogFile(file).contradicts(logFiles.get(file.getPath().getName()));
  }

  /**
   * Whether a log file differs from the listed one, ignoring a commit that a checkpoint stands in
   * for. Delta keeps its snapshot, and so the old time, when that commit's file is stored again.
   */
  boolean contradictsSegment(FileStatus file) {
    LogFile known = logFiles.get(file.getPath().getName());
    return known != null && known.bytes != UNKNOWN && contradicts(file);
  }

  /** True if the two were read from different log files of one name. */
  boolean contradicts(TableVersion other) {
    return logFiles.entrySet().stream()
        .anyMatch(file -> file.getValue().contradicts(other.logFiles.get(file.getKey())));
  }

  long memoryBytes() {
    return 150L * logFiles.size();
  }

  @Override
  public boolean equals(Object other) {
    return this == other
        || (other instanceof TableVersion that
            && number == that.number
            && table.equals(that.table)
            && (transaction == null
                || that.transaction == null
                || transaction.equals(that.transaction))
            && !contradicts(that));
  }

  @Override
  public int hashCode() {
    return Objects.hash(table, number);
  }
}
