package dev.turnout.delta;

import com.google.common.base.Verify;
import com.google.common.collect.Comparators;
import com.google.common.collect.Iterators;
import com.google.common.collect.Streams;
import com.google.common.hash.Hashing;
import dev.turnout.config.Settings;
import dev.turnout.memory.DriverBudget;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.delta.LogSegment;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.CheckpointMetadata;
import org.apache.spark.sql.delta.actions.DomainMetadata;
import org.apache.spark.sql.delta.actions.SetTransaction;
import org.apache.spark.sql.delta.actions.SidecarFile;
import org.apache.spark.sql.delta.util.FileNames;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A snapshot's checkpoint and later commits, replayed on the driver.
 *
 * <p>Delta reconstructs a snapshot's state in a job of 50 tasks, which takes most of a new
 * application's first query. This reads the same log files, as Delta listed them for the snapshot,
 * and applies the same rule: the last action on a path and deletion vector wins. A log that is
 * large, damaged or ambiguous is left to Delta's job, which then gives its own answer or error.
 */
final class DriverLog {
  private static final Logger LOG = LoggerFactory.getLogger(DriverLog.class);

  /** Each log file counts as this much larger, so that very many small ones take a job too. */
  private static final long OPENING_BYTES = 64 << 10;

  /** Delta compares paths as URIs, for which {@code %3a} equals {@code %3A}. */
  private record FileKey(URI path, @Nullable String vector) {
    FileKey(DataFile file) {
      this(
          URI.create(file.path()),
          Optional.ofNullable(file.deletedRows()).map(DeletedRows::id).orElse(null));
    }
  }

  private final CheckpointReader checkpoint;
  private final List<Commit> commits;

  /** The sizes of the live files that have been taken. */
  private final LongSummaryStatistics sizes = new LongSummaryStatistics();

  private DriverLog(CheckpointReader checkpoint, List<Commit> commits) {
    this.checkpoint = checkpoint;
    this.commits = commits;
  }

  /** Whether a log is worth a try. A checkpoint's footers and sidecars may still rule it out. */
  static boolean fits(DeltaSnapshot table) {
    return table.snapshot.getClass() == Snapshot.class
        && table.unknownFeature().isEmpty()
        && DriverBudget.SHARED.couldAdmit(weight(table.snapshot.logSegment()), limit(table));
  }

  /**
   * Returns what {@code use} makes of a table's log, or empty if Delta's job must read the log.
   * {@code use} must take all the live files.
   */
  static <T> Optional<T> read(DeltaSnapshot table, Function<DriverLog, T> use) {
    if (!fits(table)) {
      return Optional.empty();
    }
    long weight = weight(table.snapshot.logSegment());
    try (DriverBudget.Lease lease = DriverBudget.SHARED.admit(weight, limit(table)).orElse(null)) {
      if (lease == null) {
        return Optional.empty();
      }
      lease.charge(weight);
      try (CheckpointReader checkpoint = new CheckpointReader(table)) {
        DriverLog log = open(table, checkpoint, lease);
        T result = use.apply(log);
        Verify.verify(log.agreesWithChecksum(table), "the checksum is of another log");
        return Optional.of(result);
      }
    } catch (Exception failure) {
      Cancellation.passOn(failure);
      LOG.debug("The driver leaves the log of {} to a job.", table.location(), failure);
      return Optional.empty();
    }
  }

  /** Delta takes a snapshot's protocol and schema from its checksum, and checks them only later. */
  private boolean agreesWithChecksum(DeltaSnapshot table) {
    return table.checksum().isEmpty()
        || (table.couldHave(sizes.getCount(), sizes.getSum())
            && isLastIfCommitted(table.snapshot.protocol())
            && isLastIfCommitted(table.snapshot.metadata()));
  }

  private boolean isLastIfCommitted(Action expected) {
    return Streams.findLast(commits.stream().flatMap(commit -> commit.actions(expected.getClass())))
        .map(expected::equals)
        .orElse(true);
  }

  private static long limit(DeltaSnapshot table) {
    return Settings.DRIVER_MAX_LOG_BYTES.in(table.conf());
  }

  private static long weight(LogSegment segment) {
    return weight(Scalas.list(segment.checkpointProvider().topLevelFiles()))
        + weight(Scalas.list(segment.deltas()));
  }

  /** JSON counts twice, since all of it is held both as lines and as actions. */
  private static long weight(List<FileStatus> files) {
    return files.stream()
        .mapToLong(file -> (isJson(file) ? 2 : 1) * file.getLen() + OPENING_BYTES)
        .sum();
  }

  private static boolean isJson(FileStatus file) {
    return file.getPath().getName().endsWith(".json");
  }

  private static DriverLog open(
      DeltaSnapshot table, CheckpointReader checkpoint, DriverBudget.Lease lease) {
    LogSegment segment = table.snapshot.logSegment();
    List<FileStatus> top = Scalas.list(segment.checkpointProvider().topLevelFiles());
    List<FileStatus> deltas = Scalas.list(segment.deltas());
    verifyOrder(top, deltas, table.version());

    // A V2 checkpoint in JSON has the form of a commit.
    List<Commit> commits =
        new ArrayList<>(table.log().read(top.stream().filter(DriverLog::isJson).toList()));
    lease.charge(checkpoint.include(top.stream().filter(file -> !isJson(file)).toList()));
    List<FileStatus> sidecars =
        Stream.concat(
                commits.stream()
                    .flatMap(commit -> commit.actions(SidecarFile.class))
                    .map(sidecar -> sidecar.toFileStatus(segment.logPath())),
                checkpoint.sidecars().stream())
            .toList();
    if (!sidecars.isEmpty() || !commits.isEmpty()) {
      long headers =
          checkpoint.headers()
              + commits.stream().flatMap(json -> json.actions(CheckpointMetadata.class)).count();
      Verify.verify(
          top.size() == 1 && headers == 1 && table.supportsFeature("v2Checkpoint"),
          "the checkpoint is neither a classic one nor a whole V2 one");
    }
    lease.charge(weight(sidecars));
    lease.charge(checkpoint.include(sidecars));
    commits.addAll(table.log().read(deltas));
    return new DriverLog(checkpoint, commits);
  }

  /** Delta sorts actions by their file's version, which for compacted commits is the last. */
  private static void verifyOrder(List<FileStatus> top, List<FileStatus> deltas, long version) {
    List<Long> versions =
        Stream.concat(top.stream().limit(1), deltas.stream())
            .map(file -> FileNames.getFileVersion(file.getPath()))
            .toList();
    Verify.verify(
        Comparators.isInStrictOrder(versions, Comparator.naturalOrder())
            && versions.contains(version),
        "the log files do not lead to the snapshot's version");
  }

  /** The live files, of which only the commits' are held in memory. */
  Iterator<DataFile> liveFiles() {
    Map<FileKey, Commit.Change> latest = new LinkedHashMap<>();
    for (Commit commit : commits) {
      for (Commit.Change change : commit.changes()) {
        Commit.Change earlier = latest.put(new FileKey(change.file()), change);
        if (earlier != null) {
          verifySpelling(earlier.file(), change.file());
        }
      }
    }
    Set<Long> fingerprints = new HashSet<>();
    Iterator<DataFile> unchanged =
        Iterators.filter(
            checkpoint.files(),
            file -> {
              long fingerprint =
                  Hashing.farmHashFingerprint64()
                      .hashBytes(file.identity().getBytes(StandardCharsets.UTF_8))
                      .asLong();
              Verify.verify(fingerprints.add(fingerprint), "the checkpoint lists a file twice");
              Commit.Change later = latest.isEmpty() ? null : latest.get(new FileKey(file));
              if (later != null) {
                verifySpelling(file, later.file());
              }
              return later == null;
            });
    Iterator<DataFile> added =
        latest.values().stream().filter(Commit.Change::adds).map(Commit.Change::file).iterator();
    return Iterators.transform(
        Iterators.concat(unchanged, added),
        file -> {
          // A size that is left out reads as 0 here, where Delta's job fails.
          Verify.verify(file.bytes() > 0, "a file has no size");
          sizes.accept(file.bytes());
          return file;
        });
  }

  /** Whether Delta matches two spellings of one URI depends on the tasks that they hash to. */
  private static void verifySpelling(DataFile earlier, DataFile later) {
    Verify.verify(earlier.path().equals(later.path()), "a path is spelled in two ways");
  }

  /** The actions on metadata domains and on applications' transactions, oldest first. */
  Stream<Action> domainsAndTransactions() {
    return Stream.concat(
        checkpoint.domainsAndTransactions().stream(),
        commits.stream()
            .flatMap(commit -> commit.actions(Action.class))
            .filter(
                action -> action instanceof DomainMetadata || action instanceof SetTransaction));
  }
}
