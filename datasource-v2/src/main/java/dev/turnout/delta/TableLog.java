package dev.turnout.delta;

import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import dev.turnout.jobs.Jobs;
import dev.turnout.memory.Caches;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Parallel;
import dev.turnout.support.Scalas;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.actions.DomainMetadata;
import org.apache.spark.sql.delta.actions.SetTransaction;
import org.apache.spark.sql.delta.storage.ClosableIterator;
import org.apache.spark.sql.delta.storage.LogStore;
import org.apache.spark.sql.delta.util.FileNames;
import scala.Tuple2;

/** Reads a table's log up to one snapshot. */
public final class TableLog {
  /** The most commits, and bytes of them, that planning a query replays on the driver. */
  private static final int MAX_REPLAYED_COMMITS = 200;

  private static final long MAX_REPLAYED_BYTES = 64L << 20;

  private static final long MAX_KEPT_BYTES = 1 << 20;

  private record Replayed(
      TableVersion since, TableVersion until, List<Commit> commits, long bytes) {}

  /** The file list, the history and the files' actions each ask for the same new commits. */
  private static final Caches.Region<DeltaSnapshot.TableId, Replayed> LAST_REPLAYED =
      new Caches.Region<>(last -> 2 * (last.bytes + last.until.memoryBytes()));

  private final DeltaSnapshot table;
  private final Snapshot snapshot;

  TableLog(DeltaSnapshot table) {
    this.table = table;
    this.snapshot = table.snapshot;
  }

  /** Returns the commits after {@code earlier}, or empty if some are gone or they are too many. */
  public Optional<List<Commit>> recentCommitsSince(long earlier) {
    return table.version() - earlier > MAX_REPLAYED_COMMITS
        ? Optional.empty()
        : commitsSince(earlier, MAX_REPLAYED_BYTES);
  }

  /**
   * Returns the commits after {@code earlier}, or empty if some are gone, they are too many, or the
   * log has been replaced since.
   */
  public Optional<List<Commit>> recentCommitsSince(TableVersion earlier) {
    long count = table.version() - earlier.number();
    if (count <= 0 || count > MAX_REPLAYED_COMMITS || earlier.contradicts(table.tableVersion())) {
      return Optional.empty();
    }
    return LAST_REPLAYED
        .find(table.tableId())
        .filter(last -> last.since.equals(earlier) && last.until.equals(table.tableVersion()))
        .map(Replayed::commits)
        .or(() -> replay(earlier, count));
  }

  private Optional<List<Commit>> replay(TableVersion earlier, long count) {
    List<FileStatus> entries = entriesFrom(earlier.number());
    if (entries.isEmpty() || earlier.contradicts(entries.get(0))) {
      return Optional.empty();
    }
    List<FileStatus> later = entries.subList(1, entries.size());
    long bytes = later.stream().mapToLong(FileStatus::getLen).sum();
    Optional<List<Commit>> commits = readIfWhole(later, count, MAX_REPLAYED_BYTES);
    commits
        .filter(small -> bytes <= MAX_KEPT_BYTES)
        .ifPresent(
            small ->
                LAST_REPLAYED.put(
                    table.tableId(), new Replayed(earlier, table.tableVersion(), small, bytes)));
    return commits;
  }

  /** Returns the commits after {@code earlier}, or empty if some are gone. */
  public Optional<List<Commit>> commitsSince(long earlier) {
    return commitsSince(earlier, Long.MAX_VALUE);
  }

  private Optional<List<Commit>> commitsSince(long earlier, long maxBytes) {
    long count = table.version() - earlier;
    if (count <= 0) {
      return count == 0 ? Optional.of(List.of()) : Optional.empty();
    }
    return readIfWhole(entriesFrom(earlier + 1), count, maxBytes);
  }

  private Optional<List<Commit>> readIfWhole(List<FileStatus> entries, long count, long maxBytes) {
    // Delta passes over a gap in silence, and the log may have been replaced since the snapshot.
    return entries.size() != count
            || entries.stream().anyMatch(table.tableVersion()::contradictsSegment)
            || entries.stream().mapToLong(FileStatus::getLen).sum() > maxBytes
        ? Optional.empty()
        : Optional.of(read(entries));
  }

  /** The entries from a version on that the log still has. */
  @SuppressWarnings("unchecked")
  public List<FileStatus> entriesFrom(long first) {
    // Delta deprecates this call, but its replacements do not tell a commit's size before reading
    // it.
    var entries =
        (scala.collection.Iterator<Tuple2<Object, FileStatus>>)
            DeltaCalls.GET_CHANGE_LOG_FILES.on(
                snapshot.deltaLog(), first, table.version(), table.catalogTable, false);
    return Lists.transform(Scalas.list(entries.toList()), Tuple2::_2);
  }

  public List<Commit> read(List<FileStatus> entries) {
    Configuration conf = table.hadoopConf();
    LogStore store = snapshot.deltaLog().store();
    DeltaLog.CanonicalPathFunction canonical = new DeltaLog.CanonicalPathFunction(() -> conf);
    return Parallel.map(
        entries,
        entry ->
            new Commit(
                Scalas.list(store.read(entry, conf)),
                entry.getModificationTime(),
                canonical::apply));
  }

  /** Reads each entry's header from its first line, which is where Spark puts it. */
  public List<CommitHeader> headers(List<FileStatus> entries) {
    Configuration conf = table.hadoopConf();
    LogStore store = snapshot.deltaLog().store();
    return Parallel.map(
        entries,
        entry -> {
          try (ClosableIterator<String> lines = store.readAsIterator(entry, conf)) {
            long stored = entry.getModificationTime();
            return CommitHeader.in(lines.hasNext() ? lines.next() : "", stored)
                .orElse(CommitHeader.missing(stored));
          }
        });
  }

  /** The file of one commit, if the log has it. */
  Optional<FileStatus> commitFile(long version, Configuration conf) {
    Path file = FileNames.unsafeDeltaFile(snapshot.deltaLog().logPath(), version);
    try {
      return Optional.of(file.getFileSystem(conf).getFileStatus(file));
    } catch (FileNotFoundException absent) {
      return Optional.empty();
    } catch (IOException failure) {
      throw Scalas.unchecked(failure);
    }
  }

  /**
   * Returns a hash of a commit's first line, or empty if the log lacks that commit. Spark puts a
   * time and a random id there. Unlike a file's time, the hash survives a copy of the table.
   */
  public OptionalInt fingerprint(long version) {
    Path file = FileNames.unsafeDeltaFile(snapshot.deltaLog().logPath(), version);
    try (ClosableIterator<String> lines =
        snapshot.deltaLog().store().readAsIterator(file, table.hadoopConf())) {
      return OptionalInt.of(lines.hasNext() ? lines.next().hashCode() : 0);
    } catch (FileNotFoundException absent) {
      return OptionalInt.empty();
    } catch (IOException failure) {
      throw Scalas.unchecked(failure);
    }
  }

  /** An earlier version of the table, if the log still has it. */
  public Optional<DeltaSnapshot> at(long version) {
    if (version >= table.version()) {
      return Optional.of(table).filter(same -> version == table.version());
    }
    try {
      return Optional.of(
          new DeltaSnapshot(
              (Snapshot)
                  DeltaCalls.GET_SNAPSHOT_AT.on(
                      snapshot.deltaLog(), version, table.catalogTable, false),
              table.catalogTable));
    } catch (Exception expired) {
      Cancellation.passOn(expired);
      return Optional.empty();
    }
  }

  /** The last version that each application recorded. */
  public Map<String, Long> transactions() {
    List<SetTransaction> all =
        table
            .checksum()
            .flatMap(sum -> Scalas.optional(sum.setTransactions()))
            .map(Scalas::<SetTransaction>list)
            .orElseGet(
                () ->
                    // Which transactions have expired depends on when Delta looked.
                    snapshot.minSetTransactionRetentionTimestamp().isDefined()
                        ? Scalas.list(snapshot.setTransactions())
                        : LogSummary.of(table).transactions());
    return all.stream().collect(Collectors.toMap(SetTransaction::appId, SetTransaction::version));
  }

  List<DomainMetadata> domains() {
    return table
        .checksum()
        .flatMap(sum -> Scalas.optional(sum.domainMetadata()))
        .map(Scalas::<DomainMetadata>list)
        .orElseGet(() -> LogSummary.of(table).domains());
  }

  /** Whether Delta has run the job that it needs before it can list this snapshot's files. */
  public boolean isReconstructed() {
    return snapshot.stateReconstructionTriggered();
  }

  /** Whether the driver would try to read this log, going by the sizes that Delta listed. */
  public boolean fitsDriver() {
    return DriverLog.fits(table);
  }

  /** Lists every live file, which takes a job. */
  public List<DataFile> liveFiles() {
    return snapshot.allFiles().collectAsList().stream().map(DataFile::new).toList();
  }

  /**
   * Summarises the live files with no job, or returns empty if the log is too large for the driver
   * or not recognised. The summary must take all the files.
   */
  public <T> Optional<T> summarizeOnDriver(
      java.util.function.Function<Iterator<DataFile>, T> summary) {
    return DriverLog.read(table, log -> summary.apply(log.liveFiles()));
  }

  /** Runs a Spark job that summarises the live files, a share of them in each task. */
  public <T> List<T> summarizeFiles(Function<Iterator<DataFile>, T> summary) {
    return Jobs.collect(
        snapshot
            .allFiles()
            .javaRDD()
            .mapPartitions(
                adds ->
                    List.of(summary.call(Iterators.transform(adds, DataFile::new))).iterator()));
  }

  /** Runs Delta's own distributed listing. */
  public List<DataFile> filesMatching(List<Expression> filters) {
    return Lists.transform(addsMatching(filters), DataFile::new);
  }

  public List<AddFile> addsMatching(List<Expression> filters) {
    return Scalas.list(snapshot.filesForScan(Scalas.seq(filters), true).files());
  }
}
