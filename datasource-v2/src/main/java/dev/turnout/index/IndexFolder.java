package dev.turnout.index;

import com.google.common.collect.Maps;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.TableStorage;
import dev.turnout.support.Folder;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;

/**
 * Every write and deletion in a table's {@code _turnout} folder. It deletes only names that have
 * the form which it gives them, and never touches the table.
 */
final class IndexFolder {
  private static final String BUILDING = ".building";
  private static final String RETIRED = ".retired";
  private static final Pattern OURS =
      Pattern.compile("([0-9a-f-]{36})(\\.[0-9a-f-]{36})?(\\.run|\\.retired|\\.building)?");

  /** How long a replaced run stays for the queries that have planned to read it. */
  private static final Duration READERS_GRACE = Duration.ofMinutes(15);

  private final DeltaSnapshot table;
  private final Folder folder;
  private IndexStore store;

  IndexFolder(DeltaSnapshot table) {
    this.table = table;
    this.store = IndexStore.list(table);
    this.folder = Folder.at(store.folder, table.hadoopConf());
  }

  IndexStore store() {
    return store;
  }

  /** False if the name is taken. */
  boolean define(IndexDefinition index) {
    write(index.id() + BUILDING, new byte[0]);
    boolean created =
        new TableStorage(table)
            .createFile(path(index.name() + IndexStore.DEFINITION), IndexStore.textOf(index));
    if (!created) {
      delete(index.id() + BUILDING);
    }
    store = IndexStore.list(table);
    return created;
  }

  /** Whether its first build has yet to finish. */
  boolean isBuilding(IndexDefinition index) {
    return store.entries.containsKey(index.id() + BUILDING);
  }

  void finishBuilding(IndexDefinition index) {
    if (isBuilding(index)) {
      delete(index.id() + BUILDING);
    }
  }

  void undefine(String name) {
    delete(name + IndexStore.DEFINITION);
    store = IndexStore.list(table);
  }

  /** The run counts from this moment. */
  void publish(IndexDefinition index, Run run) {
    write(
        store.partsOf(index, run.id()).getName() + IndexStore.MANIFEST,
        Scalas.io(() -> IndexStore.bytesOf(run)));
    store = IndexStore.list(table);
  }

  void retire(IndexDefinition index, Run run) {
    String name = store.partsOf(index, run.id()).getName();
    write(name + RETIRED, new byte[0]);
    delete(name + IndexStore.MANIFEST);
  }

  /** Whether each part of a run is there with its size. */
  boolean isWhole(IndexDefinition index, Run run) {
    Map<String, Long> sizes =
        folder.child(store.partsOf(index, run.id())).entries().stream()
            .collect(Collectors.toMap(part -> part.getPath().getName(), FileStatus::getLen));
    return run.parts().stream()
        .allMatch(part -> sizes.getOrDefault(part.name(), -1L) == part.bytes());
  }

  /**
   * Deletes what no query will read again.
   *
   * @param patience how long a run may have gone without a manifest, and still be in the making
   * @param erasing whether replaced runs go at once
   */
  void sweep(Duration patience, boolean erasing) {
    store = IndexStore.list(table);
    Map<String, IndexDefinition> defined =
        Maps.uniqueIndex(store.definitions().values(), IndexDefinition::id);
    // A definition that could not be read just now may own any of them.
    boolean allKnown = defined.size() == store.names().size();
    boolean deleted = false;
    for (String name : store.entries.keySet()) {
      Matcher parts = OURS.matcher(name);
      if (parts.matches()) {
        IndexDefinition index = defined.get(parts.group(1));
        boolean litter =
            index == null
                ? allKnown || erasing
                : index.format() == IndexDefinition.FORMAT
                    && parts.group(2) != null
                    && isLitter(index, parts.group(2).substring(1), patience, erasing);
        if (litter) {
          delete(name);
          deleted = true;
        }
      }
    }
    store = deleted ? IndexStore.list(table) : store;
  }

  private boolean isLitter(IndexDefinition index, String run, Duration patience, boolean erasing) {
    Path parts = store.partsOf(index, run);
    FileStatus retired = store.entries.get(parts.getName() + RETIRED);
    if (retired != null) {
      return erasing || isOlder(retired, READERS_GRACE);
    }
    if (store.storedRunsOf(index).stream().anyMatch(known -> known.id().equals(run))) {
      return false;
    }
    // With a manifest that cannot be read, it is no longer in the making.
    if (erasing && store.entries.containsKey(parts.getName() + IndexStore.MANIFEST)) {
      return true;
    }
    List<FileStatus> written = folder.child(parts).entries();
    // In an object store a folder's time is always now.
    return (written.isEmpty()
            ? Stream.ofNullable(store.entries.get(parts.getName()))
            : written.stream())
        .allMatch(entry -> isOlder(entry, patience));
  }

  private static boolean isOlder(FileStatus file, Duration age) {
    return file.getModificationTime() <= System.currentTimeMillis() - age.toMillis();
  }

  private Path path(String name) {
    return new Path(folder.path(), name);
  }

  private void write(String name, byte[] bytes) {
    try (OutputStream out = folder.files().create(path(name), true)) {
      out.write(bytes);
    } catch (IOException e) {
      throw Scalas.unchecked(e);
    }
  }

  private void delete(String name) {
    Scalas.io(() -> folder.files().delete(path(name), true));
  }
}
