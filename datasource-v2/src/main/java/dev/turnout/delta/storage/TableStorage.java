package dev.turnout.delta.storage;

import dev.turnout.delta.Authorship;
import dev.turnout.delta.Commit;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.TableLog;
import dev.turnout.support.Folder;
import dev.turnout.support.Parallel;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.delta.DeltaLog;

/** A table's files as storage has them. */
public record TableStorage(DeltaSnapshot table) {
  /** The folder for Turnout's files that hold none of the table's values. No VACUUM enters it. */
  public static final String HIDDEN_FOLDER = "_turnout";

  /** The folder for copies of values. Every engine's VACUUM enters {@code _delta_index*}. */
  public static final String VACUUMED_FOLDER = "_delta_index_turnout";

  /**
   * The folders that Delta makes for data (partitions, random prefixes, the change feed), and
   * Turnout's.
   */
  private static final Pattern DATA_FOLDER =
      Pattern.compile(".+=.*|\\w\\w|_change_data|" + HIDDEN_FOLDER + "|" + VACUUMED_FOLDER);

  public Folder folder() {
    return Folder.at(table.location(), table.hadoopConf());
  }

  /** Describes the first live file that is missing or not of its logged size. Opens no file. */
  public Optional<String> damage() {
    Folder folder = folder();
    Map<Path, Long> logged = new LinkedHashMap<>();
    table
        .log()
        .liveFiles()
        .forEach(file -> logged.put(DataFile.locate(file.path(), folder.path()), file.bytes()));
    Configuration conf = table.hadoopConf();
    Map<Path, Long> stored = new HashMap<>();
    Parallel.map(
            logged.keySet().stream().map(Path::getParent).distinct().toList(),
            parent -> Folder.at(parent, conf).entries())
        .forEach(entries -> entries.forEach(entry -> stored.put(entry.getPath(), entry.getLen())));
    return logged.entrySet().stream()
        .filter(file -> !file.getValue().equals(stored.get(file.getKey())))
        .findFirst()
        .map(
            file ->
                stored.containsKey(file.getKey())
                    ? "its file %s has %s bytes instead of %s"
                        .formatted(file.getKey(), stored.get(file.getKey()), file.getValue())
                    : "its file %s is missing".formatted(file.getKey()));
  }

  /** Whether the table reads a file in another folder, as a shallow clone does in its source's. */
  public boolean readsFrom(Folder other) {
    return table.log().liveFiles().stream()
        .map(file -> new Path(URI.create(file.path())))
        .filter(Path::isAbsolute)
        .map(Path::getParent)
        .distinct()
        .anyMatch(other::holds);
  }

  /**
   * Deletes the files in the table's folder that its log names, and then the log.
   *
   * @param unlisted whether also to delete data files that no commit lists, as a failed write
   *     leaves
   */
  public void delete(boolean unlisted) {
    Folder folder = folder();
    Parallel.map(namedFiles(), file -> folder.files().delete(new Path(folder.path(), file), false));
    deleteLog(folder);
    tidy(folder, unlisted);
    DeltaLog.invalidateCache(table.session(), folder.path());
  }

  /** Deletes a log. Call it only if the log has no commit, or the table has no file left. */
  public static void deleteLog(Folder folder) {
    Scalas.io(() -> folder.files().delete(new Path(folder.path(), Folder.LOG), true));
  }

  /** The files that have left the table within its retention time. This takes a job. */
  public List<DataFile> removedFiles() {
    return table.snapshot.tombstones().collectAsList().stream().map(DataFile::of).toList();
  }

  /** Returns the relative paths that the log names. An absolute path is another table's file. */
  private Set<Path> namedFiles() {
    TableLog log = table.log();
    List<Commit> commits = log.read(log.entriesFrom(0));
    List<DataFile> files = new ArrayList<>(log.liveFiles());
    files.addAll(removedFiles());
    commits.forEach(commit -> commit.changes().forEach(change -> files.add(change.file())));
    Stream<Path> vectors =
        files.stream()
            .map(file -> file.action().deletionVector())
            .filter(vector -> vector != null && vector.isRelative())
            .map(vector -> vector.absolutePath(new Path(".")));
    return Stream.concat(
            Stream.concat(
                    files.stream().map(DataFile::path),
                    commits.stream().flatMap(Commit::changeFeedPaths))
                .map(path -> new Path(URI.create(path))),
            vectors)
        .filter(TableStorage::isInside)
        .collect(Collectors.toSet());
  }

  /** Removes the folders that are empty now, but none that could be another table's. */
  private static void tidy(Folder folder, boolean unlisted) {
    List<FileStatus> entries = folder.entries();
    if (entries.stream().anyMatch(entry -> entry.getPath().getName().equals(Folder.LOG))) {
      return;
    }
    for (FileStatus entry : entries) {
      String name = entry.getPath().getName();
      if (entry.isDirectory() && DATA_FOLDER.matcher(name).matches()) {
        tidy(folder.child(entry.getPath()), unlisted);
      } else if (entry.isFile()
          && (ProxyNotes.isNote(name) || (unlisted && Authorship.isSparksName(name)))) {
        Scalas.io(() -> folder.files().delete(entry.getPath(), false));
      }
    }
    if (folder.entries().isEmpty()) {
      try {
        folder.files().delete(folder.path(), false);
      } catch (IOException holdsHiddenFiles) {
        // The folder holds a file that a listing does not show, such as a checksum.
      }
    }
  }

  /** Deletes some of the files that the log names, unless they lie in another table's folder. */
  public long deleteFiles(Collection<String> loggedPaths) {
    Folder folder = folder();
    return Parallel.filter(
            loggedPaths.stream()
                .map(path -> new Path(URI.create(path)))
                .filter(TableStorage::isInside)
                .map(path -> new Path(folder.path(), path))
                .toList(),
            file -> deleteOrFail(folder, file))
        .size();
  }

  /**
   * Deletes a path, and returns false if it was already gone. Throws if it remains, since some file
   * systems report a refusal only by their result.
   */
  public static boolean deleteOrFail(Folder folder, Path path) throws IOException {
    boolean deleted = folder.files().delete(path, true);
    if (!deleted && folder.files().exists(path)) {
      throw new IOException("Cannot delete " + path);
    }
    return deleted;
  }

  private static boolean isInside(Path logged) {
    return !logged.isAbsolute() && !logged.toString().startsWith("..");
  }
}
