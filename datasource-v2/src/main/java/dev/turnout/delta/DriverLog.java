package dev.turnout.delta;

import com.google.common.base.Verify;
import com.google.common.collect.Comparators;
import com.google.common.collect.Iterators;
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
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.delta.LogSegment;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.actions.Action;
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

  private DriverLog(CheckpointReader checkpoint, List<Commit> commits) {
    this.checkpoint = checkpoint;
    this.commits = commits;
  }

  /** Returns what {@code use} makes of a table's log, or empty if Delta's job must read the log. */
  static <T> Optional<T> read(DeltaSnapshot table, Function<DriverLog, T> use) {
    if (table.snapshot.getClass() != Snapshot.class || table.unknownFeature().isPresent()) {
      return Optional.empty();
    }
    try (DriverBudget.Lease lease = admit(table).orElse(null)) {
      if (lease == null) {
        return Optional.empty();
      }
      try (CheckpointReader checkpoint = new CheckpointReader(table)) {
        return Optional.of(use.apply(open(table, checkpoint, lease)));
      }
    } catch (Exception failure) {
      Cancellation.passOn(failure);
      LOG.debug("The driver leaves the log of {} to a job.", table.location(), failure);
      return Optional.empty();
    }
  }

  private static Optional<DriverBudget.Lease> admit(DeltaSnapshot table) {
    LogSegment segment = table.snapshot.logSegment();
    return DriverBudget.SHARED.admit(
        weight(Scalas.list(segment.checkpointProvider().topLevelFiles()))
            + weight(Scalas.list(segment.deltas())),
        Settings.DRIVER_MAX_LOG_BYTES.in(table.conf()));
  }

  private static long weight(List<FileStatus> files) {
    return files.stream().mapToLong(file -> file.getLen() + OPENING_BYTES).sum();
  }

  private static DriverLog open(
      DeltaSnapshot table, CheckpointReader checkpoint, DriverBudget.Lease lease) {
    LogSegment segment = table.snapshot.logSegment();
    List<FileStatus> top = Scalas.list(segment.checkpointProvider().topLevelFiles());
    List<FileStatus> deltas = Scalas.list(segment.deltas());
    verifyOrder(top, deltas, table.version());
    lease.charge(weight(top) + weight(deltas));

    // A V2 checkpoint in JSON has the form of a commit.
    Map<Boolean, List<FileStatus>> isJson =
        top.stream()
            .collect(Collectors.partitioningBy(file -> file.getPath().getName().endsWith(".json")));
    List<Commit> commits = new ArrayList<>(table.log().read(isJson.getOrDefault(true, List.of())));
    checkpoint.include(isJson.getOrDefault(false, List.of()));
    List<FileStatus> sidecars =
        Stream.concat(
                commits.stream()
                    .flatMap(commit -> commit.actions(SidecarFile.class))
                    .map(sidecar -> sidecar.toFileStatus(segment.logPath())),
                checkpoint.sidecars().stream())
            .toList();
    Verify.verify(
        sidecars.isEmpty() || (top.size() == 1 && table.supportsFeature("v2Checkpoint")),
        "a classic checkpoint has sidecars");
    lease.charge(weight(sidecars));
    checkpoint.include(sidecars);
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

  /** The live files, of which only the commits' are held in memory. They may lack row ids. */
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
