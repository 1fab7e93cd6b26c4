package dev.turnout.index.covering;

import dev.turnout.memory.Caches;
import dev.turnout.protection.SourceFile;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.support.Parallel;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.execution.SQLExecution;

/**
 * Proves, in one task of a covering scan, that the user could read the files whose rows it returns.
 * A folder's ACL or a vacuumed file stops stock Spark with an error, and an index must be no way
 * round that.
 */
final class SourceAccess {
  /**
   * Off the local disk, a query checks this many files one by one. After that, one file stands for
   * its folder, unless VACUUM may have deleted it.
   */
  private static final int MAX_SINGLE_CHECKS = 64;

  /** What the tasks of one scan in one execution have checked in this JVM. */
  private static final Caches.Region<List<Object>, Set<URI>> CHECKED =
      new Caches.Region<>(paths -> 64 << 10);

  private final Set<URI> checked;
  private final BitSet known = new BitSet();
  private final List<SourceFile> pending = new ArrayList<>();
  private final Set<URI> pendingProofs = new HashSet<>();

  SourceAccess(UUID scan) {
    String execution = TaskContext.get().getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
    checked =
        execution == null
            ? new HashSet<>()
            : CHECKED.get(List.of(scan, execution), ConcurrentHashMap::newKeySet);
  }

  boolean knows(int place) {
    return known.get(place);
  }

  /**
   * Adds a file to the next {@link #check}, unless an earlier check already proves access to it.
   */
  void require(int place, FileSplit file, boolean mayBeVacuumed) {
    known.set(place);
    URI folder = file.path().resolve(".");
    boolean alone =
        mayBeVacuumed
            || isLocal(file.path())
            || checked.size() + pending.size() < MAX_SINGLE_CHECKS;
    URI proof = alone ? file.path() : folder;
    if (!checked.contains(proof) && pendingProofs.add(proof)) {
      pending.add(new SourceFile(file.path(), file.file().bytes()));
    }
  }

  /** Throws the error that reading the required files would throw, if any. */
  void check(Configuration conf) throws IOException {
    if (!pending.isEmpty() && isLocal(pending.get(0).path())) {
      for (SourceFile file : pending) {
        file.checkReadable(conf);
      }
    } else {
      Parallel.map(
          pending,
          file -> {
            file.checkReadable(conf);
            return file;
          });
      checked.addAll(pendingProofs);
    }
    pending.clear();
    pendingProofs.clear();
  }

  private static boolean isLocal(URI file) {
    return "file".equals(file.getScheme());
  }
}
