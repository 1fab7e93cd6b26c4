package dev.turnout.scan.exec;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.memory.Caches;
import dev.turnout.support.Cancellation;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The followers of which a task of this application could not read a file. Queries go round such a
 * follower until that file has left its log, has changed in storage, or has been read again.
 */
public final class DamagedFollowers {
  /** A file that could not be read, and how it looked in storage then. */
  record BadFile(URI path, String status) implements Serializable {
    static BadFile of(URI path, Configuration conf) {
      try {
        Path file = new Path(path);
        FileStatus status = file.getFileSystem(conf).getFileStatus(file);
        return new BadFile(path, status.getLen() + " bytes at " + status.getModificationTime());
      } catch (IOException failure) {
        Cancellation.passOn(failure);
        return new BadFile(path, failure instanceof FileNotFoundException ? "missing" : "unknown");
      }
    }
  }

  /** A bad file, and a version of the follower that holds it. */
  private record Damage(BadFile file, long version) {}

  private static final Logger LOG = LoggerFactory.getLogger(DamagedFollowers.class);

  private static final Caches.Region<DeltaSnapshot.TableId, Damage> KNOWN =
      new Caches.Region<>(damage -> 1024);

  private DamagedFollowers() {}

  /** Returns why queries avoid a follower, or empty if they do not. A healthy one takes no I/O. */
  public static Optional<String> problem(DeltaSnapshot follower) {
    Damage damage = KNOWN.find(follower.tableId()).orElse(null);
    if (damage == null) {
      return Optional.empty();
    }
    BadFile file = damage.file();
    if (!file.equals(BadFile.of(file.path(), follower.hadoopConf()))
        || (damage.version() != follower.version() && !holds(follower, file))) {
      forget(follower);
      return Optional.empty();
    }
    KNOWN.put(follower.tableId(), new Damage(file, follower.version()));
    return Optional.of("a query could not read its file " + file.path());
  }

  private static boolean holds(DeltaSnapshot follower, BadFile file) {
    String name = new Path(file.path()).getName();
    return follower.log().liveFiles().stream()
        .anyMatch(live -> DataFile.locate(live.path(), follower.location()).getName().equals(name));
  }

  /** Clears a follower's record of damage, so that queries use it again. */
  public static void forget(DeltaSnapshot follower) {
    KNOWN.remove(follower.tableId());
  }

  static void failed(DeltaSnapshot follower, BadFile file) {
    LOG.warn(
        "Queries go round the layout {} until its file {} is repaired.",
        follower.sql(),
        file.path());
    KNOWN.put(follower.tableId(), new Damage(file, follower.version()));
  }

  /**
   * Clears the record of a file that a task's later attempt has read, as the failure was passing.
   */
  static void recovered(DeltaSnapshot follower, URI file) {
    if (KNOWN
        .find(follower.tableId())
        .filter(known -> known.file().path().equals(file))
        .isPresent()) {
      forget(follower);
    }
  }
}
