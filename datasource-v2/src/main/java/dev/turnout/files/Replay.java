package dev.turnout.files;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import dev.turnout.delta.Authorship;
import dev.turnout.delta.Commit;
import dev.turnout.delta.DataFile;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Applies commits to a file list, in work that grows with the commits. */
final class Replay {
  /** The last change to each pair of a path and a deletion vector, which wins as in Delta. */
  private final Map<String, Commit.Change> latest = new LinkedHashMap<>();

  /** The identities that the commits remove without having added them. */
  private final Set<String> presumedListed = new HashSet<>();

  /**
   * For each added path, whether Spark wrote the file. An add by Spark does not prove that: Spark
   * adds another writer's file again when it deletes some of its rows.
   */
  private final Map<String, Boolean> bySpark = new HashMap<>();

  private final Authorship authorship;

  private Replay(List<Commit> commits, Authorship authorship) {
    this.authorship = authorship;
    for (Commit commit : commits) {
      for (Commit.Change change : commit.changes()) {
        if (change.adds()) {
          bySpark.merge(
              change.file().path(),
              Authorship.isWrittenBySpark(change.file(), commit),
              Boolean::logicalAnd);
        }
        if (latest.put(change.file().identity(), change) == null && !change.adds()) {
          presumedListed.add(change.file().identity());
        }
      }
    }
  }

  /** Returns the list after some commits, or empty if they remove a file that the list lacks. */
  static Optional<FileList> of(FileList before, List<Commit> commits, Authorship authorship) {
    return new Replay(commits, authorship).applyTo(before);
  }

  private Optional<FileList> applyTo(FileList before) {
    BitSet changed = new BitSet();
    Set<String> paths =
        latest.values().stream().map(change -> change.file().path()).collect(Collectors.toSet());
    for (int file : before.filesAt(paths).stream().toArray()) {
      if (!before.isTrusted(file)) {
        bySpark.replace(before.path(file), false);
      }
      String identity = DataFile.identity(before.path(file), before.deletedRows(file));
      presumedListed.remove(identity);
      changed.set(file, latest.containsKey(identity));
    }
    if (!presumedListed.isEmpty()) {
      return Optional.empty();
    }

    ListMultimap<String, DataFile> added =
        MultimapBuilder.linkedHashKeys().arrayListValues().build();
    latest.values().stream()
        .filter(Commit.Change::adds)
        .forEach(change -> added.put(change.file().path(), change.file()));
    FileListBuilder builder = new FileListBuilder(before);
    builder.carryOver(
        before,
        changed,
        file -> {
          List<DataFile> again = added.get(before.path(file));
          if (again.isEmpty()) {
            builder.leaveEmpty();
          } else {
            add(builder, again.remove(0));
          }
        });
    added.values().forEach(file -> add(builder, file));
    FileList after = builder.build();
    // Closing the gaps copies every file, so it waits until a quarter of the slots are empty.
    return Optional.of(
        4L * after.listed.cardinality() < 3L * after.size()
            ? FileList.concat(List.of(after), after.columns)
            : after);
  }

  private void add(FileListBuilder builder, DataFile file) {
    builder.add(
        file,
        bySpark.getOrDefault(file.path(), false)
            ? Authorship.Writer.SPARK
            : authorship.writerOf(file));
  }
}
