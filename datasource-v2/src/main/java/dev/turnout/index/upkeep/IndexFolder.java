package dev.turnout.index.upkeep;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Striped;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.index.Run;
import dev.turnout.index.StoredJson;
import dev.turnout.protection.Audience;
import dev.turnout.support.Folder;
import dev.turnout.support.LocalFiles;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.regex.Matcher;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Every write and deletion in a table's index folders. It deletes only names that have the form
 * which it gives them, and never touches the table.
 */
final class IndexFolder {
  private static final String BUILDING = ".building";
  private static final String DRAFT = ".draft";

  /** How long a replaced run stays for the queries that have planned to read it. */
  private static final Duration READERS_GRACE = Duration.ofMinutes(15);

  /** A local rename overwrites, so threads must take turns to claim a name. */
  private static final Striped<Lock> NAMES = Striped.lazyWeakLock(64);

  private final DeltaSnapshot table;
  private final FileSystem files;
  private IndexStore store;

  /** Throws if the folders cannot be listed. */
  IndexFolder(DeltaSnapshot table) {
    this.table = table;
    this.store = IndexStore.list(table).checkListed();
    this.files = store.hidden.files();
  }

  IndexStore store() {
    return store;
  }

  /**
   * Lists the folders again, which the methods that publish and remove runs leave to their caller.
   */
  void refresh() {
    store = IndexStore.list(table).checkListed();
  }

  /**
   * Stores a definition, and returns false if its name is taken. A rename makes the definition
   * appear whole. Delta's log store would too, but S3DynamoDBLogStore takes any file that passes
   * through it for the table's last commit.
   */
  boolean define(IndexDefinition index) {
    Path draft = hiddenPath(index.id() + DRAFT);
    Path definition = hiddenPath(index.name() + IndexStore.DEFINITION);
    boolean created;
    Lock turn = NAMES.get(definition);
    turn.lock();
    try {
      write(draft, Scalas.io(() -> StoredJson.bytesOf(index)));
      write(hiddenPath(index.id() + BUILDING), new byte[0]);
      created = Scalas.io(() -> claim(draft, definition));
    } finally {
      turn.unlock();
    }
    if (!created) {
      delete(hiddenPath(index.id() + BUILDING));
      delete(draft);
    }
    refresh();
    return created;
  }

  private boolean claim(Path draft, Path definition) throws IOException {
    try {
      if (!files.exists(definition) && files.rename(draft, definition)) {
        return true;
      }
    } catch (org.apache.hadoop.fs.FileAlreadyExistsException taken) {
      return false;
    }
    if (!files.exists(definition)) {
      throw new IOException("Cannot rename " + draft + " to " + definition);
    }
    return false;
  }

  /** Whether an index's first build has yet to finish. */
  boolean isBuilding(IndexDefinition index) {
    return store.entries.containsKey(hiddenPath(index.id() + BUILDING));
  }

  /** Notes that an index lacks no file: its first build is over, and lost runs are made good. */
  void markComplete(IndexDefinition index) {
    if (isBuilding(index)) {
      delete(hiddenPath(index.id() + BUILDING));
    }
    store.lostRunsOf(index).forEach(run -> delete(store.recordOf(index, run)));
  }

  void undefine(String name) {
    delete(hiddenPath(name + IndexStore.DEFINITION));
    refresh();
  }

  /** Who can read an index's runs. */
  Audience audienceOf(IndexDefinition index) {
    Folder home = store.homeOf(index);
    if (store.entries.keySet().stream().noneMatch(path -> home.path().equals(path.getParent()))) {
      Scalas.io(() -> files.mkdirs(home.path()));
    }
    return new Audience(home, table.hadoopConf());
  }

  /** Writes a run's manifest, which makes the run visible to queries. */
  void publish(IndexDefinition index, Run run) {
    write(
        store.partsOf(index, run.id()).suffix(IndexStore.MANIFEST),
        Scalas.io(() -> StoredJson.bytesOf(run)));
    write(store.recordOf(index, run.id()), new byte[0]);
    IndexStore.forget(store.location());
  }

  /** Takes a run out of use. Its parts stay for a while, for the queries that are reading them. */
  void retire(IndexDefinition index, Run run) {
    Path parts = store.partsOf(index, run.id());
    write(parts.suffix(IndexStore.RETIRED), new byte[0]);
    delete(store.recordOf(index, run.id()));
    delete(parts.suffix(IndexStore.MANIFEST));
  }

  /** Deletes a run at once. Queries that are reading it fall back to the table. */
  void discard(IndexDefinition index, Run run) {
    Path parts = store.partsOf(index, run.id());
    retire(index, run);
    delete(parts);
    delete(parts.suffix(IndexStore.RETIRED));
    IndexStore.forget(store.location());
  }

  /** Deletes the parts of a run that will not be published. */
  void abandon(IndexDefinition index, String run) {
    delete(store.partsOf(index, run));
  }

  /**
   * Deletes what no query will read again.
   *
   * @param patience how long a run may have gone without a manifest, and still be in the making
   * @param erasing whether replaced runs go at once
   */
  void sweep(Duration patience, boolean erasing) {
    refresh();
    if (erasing) {
      store.checkRead();
    }
    Map<String, IndexDefinition> defined =
        Maps.uniqueIndex(store.definitions().values(), IndexDefinition::id);
    // A definition that could not be read may own any of the files.
    boolean allKnown = defined.size() == store.names().size();

    List<Path> litter = new ArrayList<>();
    for (Path path : store.entries.keySet()) {
      Matcher name = IndexStore.OURS.matcher(path.getName());
      if (name.matches()) {
        IndexDefinition index = defined.get(name.group(1));
        if (index == null
            ? (allKnown || erasing) && !isBeingDefined(name.group(1))
            : index.hasKnownFormat()
                && name.group(2) != null
                && (name.group(3).equals(IndexStore.PUBLISHED)
                    ? isRecordOfLitter(index, name.group(2), patience, erasing)
                    : isLitter(index, path.getParent(), name.group(2), patience, erasing))) {
          litter.add(path);
        }
      }
    }
    litter.forEach(this::delete);
    if (!litter.isEmpty()) {
      refresh();
    }
  }

  private boolean isBeingDefined(String id) {
    FileStatus draft = store.entries.get(hiddenPath(id + DRAFT));
    return draft != null && !isOlder(draft, READERS_GRACE);
  }

  /** Whether a run's record should be deleted with the run, so that it is not reported as lost. */
  private boolean isRecordOfLitter(
      IndexDefinition index, String run, Duration patience, boolean erasing) {
    Path parts = store.partsOf(index, run);
    return store.entries.containsKey(parts.suffix(IndexStore.MANIFEST))
        && isLitter(index, parts.getParent(), run, patience, erasing);
  }

  private boolean isLitter(
      IndexDefinition index, Path folder, String run, Duration patience, boolean erasing) {
    Path parts = new Path(folder, index.id() + "." + run);
    FileStatus retired = store.entries.get(parts.suffix(IndexStore.RETIRED));
    if (retired != null) {
      return erasing || isOlder(retired, READERS_GRACE);
    }
    if (store.hasRunIn(parts)) {
      return false;
    }
    // A run that has a manifest, even an unreadable one, is not still being built.
    if (erasing && store.entries.containsKey(parts.suffix(IndexStore.MANIFEST))) {
      return true;
    }
    List<FileStatus> written = store.hidden.child(parts).entries();
    // The files' times decide, since an object store gives a folder the current time.
    return (written.isEmpty() ? Stream.ofNullable(store.entries.get(parts)) : written.stream())
        .allMatch(entry -> isOlder(entry, patience));
  }

  private static boolean isOlder(FileStatus file, Duration age) {
    return file.getModificationTime() <= System.currentTimeMillis() - age.toMillis();
  }

  private Path hiddenPath(String name) {
    return new Path(store.hidden.path(), name);
  }

  private void write(Path path, byte[] bytes) {
    try (OutputStream out = LocalFiles.forCreating(files).create(path, true)) {
      out.write(bytes);
    } catch (IOException e) {
      throw Scalas.unchecked(e);
    }
  }

  private void delete(Path path) {
    Scalas.io(() -> TableStorage.deleteOrFail(store.hidden, path));
  }
}
