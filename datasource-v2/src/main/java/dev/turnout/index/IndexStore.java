package dev.turnout.index;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimap;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Folder;
import dev.turnout.support.Memory;
import dev.turnout.support.Parallel;
import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a table's {@code _turnout} folder held at one moment. It has no log: an index is its
 * definition and whichever runs are there, since any set of runs gives right answers.
 */
public final class IndexStore {
  private static final Logger LOG = LoggerFactory.getLogger(IndexStore.class);
  private static final ObjectMapper JSON =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
  private static final Duration FRESH = Duration.ofSeconds(55);
  static final String DEFINITION = ".index";
  static final String MANIFEST = ".run";

  private static final Memory.Shelf<Path, IndexStore> LISTED =
      new Memory.Shelf<>(store -> 1024L * store.entries.size());
  private static final Memory.Shelf<Path, Run> RUNS =
      new Memory.Shelf<>(
          run ->
              8L * run.files().length
                  + 512L * run.parts().size()
                  + run.erased().values().stream()
                      .mapToLong(rows -> 8L * rows.positions().length)
                      .sum());

  /** The files that could not be read, so that each warns once and no query tries it again soon. */
  private static final Memory.Shelf<Path, Long> DAMAGED = new Memory.Shelf<>(time -> 0);

  final Path folder;
  final Map<String, FileStatus> entries;
  private final long listedAt = System.nanoTime();
  private final Map<String, IndexDefinition> definitions = new TreeMap<>();
  private final Multimap<String, Run> runs = ArrayListMultimap.create();

  private IndexStore(Folder storage) {
    folder = storage.path();
    entries = Maps.uniqueIndex(entriesOf(storage), entry -> entry.getPath().getName());
    for (String name : names()) {
      read(
              storage,
              new Path(folder, name + DEFINITION),
              in -> JSON.readValue(in, IndexDefinition.class))
          .filter(definition -> name.equals(definition.name()) && definition.id() != null)
          .ifPresent(definition -> definitions.put(name, definition));
    }
    for (IndexDefinition index : definitions.values()) {
      List<Path> manifests =
          entries.keySet().stream()
              .filter(name -> name.startsWith(index.id()) && name.endsWith(MANIFEST))
              .sorted()
              .map(name -> new Path(folder, name))
              .toList();
      Parallel.map(
              manifests,
              path ->
                  RUNS.find(path)
                      .or(
                          () ->
                              read(storage, path, IndexStore::readRun)
                                  .map(run -> RUNS.put(path, run))))
          .forEach(run -> run.ifPresent(found -> runs.put(index.id(), found)));
    }
  }

  /** As it was at most a minute ago, or when this application last changed it. */
  public static IndexStore of(Path table, Supplier<Configuration> conf) {
    return LISTED
        .find(folderOf(table))
        .filter(store -> System.nanoTime() - store.listedAt < FRESH.toNanos())
        .orElseGet(() -> list(table, conf.get()));
  }

  public static IndexStore of(DeltaSnapshot table) {
    return of(table.location(), table::hadoopConf);
  }

  /** As it is now. */
  public static IndexStore list(DeltaSnapshot table) {
    return list(table.location(), table.hadoopConf());
  }

  private static IndexStore list(Path table, Configuration conf) {
    return LISTED.put(folderOf(table), new IndexStore(Folder.at(folderOf(table), conf)));
  }

  /** A reader may have the right to the table's files, and none to this folder. */
  private static List<FileStatus> entriesOf(Folder storage) {
    try {
      return storage.entries();
    } catch (Exception unreadable) {
      reportDamage(storage.path(), unreadable);
      return List.of();
    }
  }

  private static Path folderOf(Path table) {
    return new Path(table, "_turnout");
  }

  /** Those whose definitions cannot be read too. */
  public List<String> names() {
    return entries.keySet().stream()
        .filter(name -> name.matches("\\w+\\" + DEFINITION))
        .map(name -> StringUtils.removeEnd(name, DEFINITION))
        .sorted()
        .toList();
  }

  public Map<String, IndexDefinition> definitions() {
    return definitions;
  }

  /** Largest first, and without those that have just failed to be read. */
  public List<Run> runsOf(IndexDefinition index) {
    return runs.get(index.id()).stream()
        .filter(
            run ->
                DAMAGED
                    .find(partsOf(index, run.id()))
                    .filter(time -> time - listedAt > -FRESH.toNanos())
                    .isEmpty())
        .sorted(Comparator.comparingLong(Run::bytes).reversed())
        .toList();
  }

  /** All whose manifests could be read. */
  Collection<Run> storedRunsOf(IndexDefinition index) {
    return runs.get(index.id());
  }

  boolean hasFailed(IndexDefinition index, Run run) {
    return DAMAGED.find(partsOf(index, run.id())).isPresent();
  }

  /** The folder of a run's parts. Its manifest lies beside it. */
  Path partsOf(IndexDefinition index, String run) {
    return new Path(folder, index.id() + "." + run);
  }

  /** Notes that a run's folder, or a file beside it, cannot be read. */
  static void reportDamage(Path what, Exception failure) {
    if (DAMAGED.find(what).isEmpty()) {
      LOG.warn(
          "Cannot read {}, so queries use the table in its place. CALL turnout.maintain repairs a run, and DROP INDEX removes an index. The cause: {}",
          what,
          String.valueOf(failure));
    }
    DAMAGED.put(what, System.nanoTime());
    LISTED.remove(what.getParent());
  }

  private static <T> Optional<T> read(
      Folder storage, Path file, Parallel.Request<InputStream, T> parser) {
    try (InputStream in = storage.files().open(file)) {
      return Optional.of(parser.apply(in));
    } catch (FileNotFoundException justRemoved) {
      return Optional.empty();
    } catch (IOException | RuntimeException failure) {
      reportDamage(file, failure);
      return Optional.empty();
    }
  }

  /** Reading to the end checks gzip's checksum, so a manifest counts whole or not at all. */
  private static Run readRun(InputStream in) throws IOException {
    return JSON.readValue(new GZIPInputStream(in).readAllBytes(), Run.class);
  }

  static byte[] bytesOf(Run run) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    JSON.writeValue(new GZIPOutputStream(bytes), run);
    return bytes.toByteArray();
  }

  static String textOf(IndexDefinition index) {
    return JSON.valueToTree(index).toString();
  }
}
