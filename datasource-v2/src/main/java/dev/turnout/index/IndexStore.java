package dev.turnout.index;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Multimap;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.memory.Caches;
import dev.turnout.protection.Encryption;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Folder;
import dev.turnout.support.Parallel;
import dev.turnout.support.Scalas;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ChecksumException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * What a table's index folders held at one moment. They have no log: an index is its definition and
 * whichever runs are there, since any set of runs gives right answers.
 *
 * <p>Definitions lie in {@link TableStorage#HIDDEN_FOLDER}, which no VACUUM enters. Runs hold
 * users' values, so they lie in {@link TableStorage#VACUUMED_FOLDER}, where any engine's VACUUM
 * deletes them as it does the files that they describe. An index whose {@code erasure} is {@code
 * turnout} keeps its runs in the hidden folder too.
 */
public final class IndexStore {

  public static final String DEFINITION = ".index";
  public static final String MANIFEST = ".run";
  public static final String RETIRED = ".retired";
  public static final String PUBLISHED = ".published";
  static final String UUID_FORM = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";

  /** Matches every name but a definition's: an index's id, a run's id if any, and a suffix. */
  public static final Pattern OURS =
      Pattern.compile(
          "(%1$s)(?:\\.(%1$s))?(|\\.run|\\.retired|\\.published|\\.building|\\.draft)"
              .formatted(UUID_FORM));

  static final Duration FRESH = Duration.ofSeconds(55);

  private record Version(Path path, long bytes, long modified) {}

  private static final Caches.Region<Path, IndexStore> LISTED =
      new Caches.Region<>(IndexStore::memoryBytes);
  private static final Caches.Region<Version, Run> RUNS = new Caches.Region<>(Run::memoryBytes);

  public final Folder hidden;
  final Folder vacuumed;
  public final Map<Path, FileStatus> entries = new TreeMap<>();
  private final long listedAt = System.nanoTime();
  private final Map<String, IndexDefinition> definitions = new TreeMap<>();
  private final Multimap<String, Run> runs = ArrayListMultimap.create();
  private final Set<Path> runFolders = new HashSet<>();
  private final Set<String> withRunsToMove = new HashSet<>();
  private @Nullable Exception listingFailure;
  private volatile @Nullable Exception readFailure;

  private IndexStore(Folder table, boolean forQueries) {
    hidden = table.child(new Path(table.path(), TableStorage.HIDDEN_FOLDER));
    vacuumed = table.child(new Path(table.path(), TableStorage.VACUUMED_FOLDER));
    addEntriesOf(hidden);
    // A table with no index costs its queries one listing.
    if (!forQueries || !names().isEmpty()) {
      addEntriesOf(vacuumed);
    }
    for (String name : names()) {
      read(
              new Path(hidden.path(), name + DEFINITION),
              StoredJson.MAX_DEFINITION_BYTES,
              stored -> StoredJson.definition(stored, name))
          .filter(own -> definitions.values().stream().noneMatch(o -> o.id().equals(own.id())))
          .ifPresent(definition -> definitions.put(name, definition));
    }
    AtomicLong allowance = new AtomicLong(StoredJson.MAX_MANIFEST_BYTES);
    for (IndexDefinition index : definitions.values()) {
      if (index.hasKnownFormat()) {
        Parallel.map(runIds(index, MANIFEST), id -> readRun(index, id, allowance))
            .forEach(run -> run.ifPresent(found -> add(index, found)));
      }
    }
  }

  private void add(IndexDefinition index, Run run) {
    runs.put(index.id(), run);
    runFolders.add(partsOf(index, run.id()));
    if (mustMove(index, run)) {
      withRunsToMove.add(index.id());
    }
  }

  /** Has the next query list the folders again. */
  public static void forget(Path table) {
    LISTED.remove(table);
  }

  public Path location() {
    return Objects.requireNonNull(hidden.path().getParent());
  }

  public long memoryBytes() {
    return 1024L * entries.size();
  }

  /** Returns a cached listing, which is under a minute old and has this application's changes. */
  public static IndexStore of(Path table, Supplier<Configuration> conf) {
    return LISTED
        .find(table)
        .filter(store -> System.nanoTime() - store.listedAt < FRESH.toNanos())
        .orElseGet(() -> LISTED.put(table, new IndexStore(Folder.at(table, conf.get()), true)));
  }

  public static IndexStore of(DeltaSnapshot table) {
    return of(table.location(), table::hadoopConf);
  }

  /** Lists the table's index folders afresh, and caches the result. */
  public static IndexStore list(DeltaSnapshot table) {
    return list(table.location(), table.hadoopConf());
  }

  public static IndexStore list(Path table, Configuration conf) {
    return LISTED.put(table, new IndexStore(Folder.at(table, conf), false));
  }

  /**
   * Lists a folder, and records a failure instead of throwing it: a user who may read the table's
   * files may have no right to the index folders.
   */
  private void addEntriesOf(Folder folder) {
    try {
      folder
          .entries()
          .forEach(entry -> entries.put(new Path(folder.path(), entry.getPath().getName()), entry));
    } catch (Exception unreadable) {
      Cancellation.passOn(unreadable);
      listingFailure = unreadable;
      IndexDamage.report(folder.path(), unreadable);
    }
  }

  /** Throws if a folder could not be listed. Only queries can do without knowing what is there. */
  public IndexStore checkListed() {
    if (listingFailure != null) {
      throw Scalas.unchecked(listingFailure);
    }
    return this;
  }

  /** Throws if storage refused to read a definition or manifest, which may yet be sound. */
  public void checkRead() {
    Exception failure = readFailure;
    if (failure != null) {
      throw Scalas.unchecked(failure);
    }
  }

  /** Returns the names of all indexes, including any whose definition cannot be read. */
  public List<String> names() {
    return entries.keySet().stream()
        .filter(path -> hidden.path().equals(path.getParent()))
        .map(Path::getName)
        .filter(name -> name.matches("\\w+\\" + DEFINITION))
        .map(name -> StringUtils.removeEnd(name, DEFINITION))
        .sorted()
        .toList();
  }

  public Map<String, IndexDefinition> definitions() {
    return definitions;
  }

  /** Returns an index's runs, largest first, except any that recently could not be read. */
  public List<Run> runsOf(IndexDefinition index) {
    return runs.get(index.id()).stream()
        .filter(
            run ->
                !IndexDamage.hasFailedSince(partsOf(index, run.id()), listedAt - FRESH.toNanos()))
        .sorted(Run.LARGEST_FIRST)
        .toList();
  }

  /** Returns all of an index's runs whose manifests could be read. */
  public Collection<Run> storedRunsOf(IndexDefinition index) {
    return runs.get(index.id());
  }

  /** Whether a folder holds the parts of a run whose manifest could be read. */
  public boolean hasRunIn(Path parts) {
    return runFolders.contains(parts);
  }

  public boolean hasRunsToMove(IndexDefinition index) {
    return withRunsToMove.contains(index.id());
  }

  /** Whether each part of a run is there with its size. */
  public boolean isWhole(IndexDefinition index, Run run) {
    return IndexDamage.isWhole(run, hidden.child(partsOf(index, run.id())));
  }

  /** Where an index's new runs go. */
  public Folder homeOf(IndexDefinition index) {
    return index.isHiddenFromVacuum() ? hidden : vacuumed;
  }

  /** The folder of a run's parts. Its manifest lies beside it. */
  public Path partsOf(IndexDefinition index, String run) {
    Path old = new Path(hidden.path(), index.id() + "." + run);
    return entries.containsKey(old.suffix(MANIFEST))
        ? old
        : new Path(homeOf(index).path(), old.getName());
  }

  /**
   * Whether a run lies outside its index's home folder. Such a run is of format 2, which kept runs
   * hidden and copied files without checking their protection.
   */
  public boolean mustMove(IndexDefinition index, Run run) {
    return !homeOf(index).path().equals(partsOf(index, run.id()).getParent());
  }

  /** Whether a run of format 2 may hold encrypted columns in the clear, and so must not serve. */
  public boolean mayHoldSecrets(IndexDefinition index, Run run, DeltaSnapshot table) {
    return mustMove(index, run) && Encryption.isLikelyIn(table);
  }

  /** The hidden, empty file that outlives a run which another engine's VACUUM deletes. */
  public Path recordOf(IndexDefinition index, String run) {
    return new Path(hidden.path(), index.id() + "." + run + PUBLISHED);
  }

  /** The ids of the runs that were published, and are gone though Turnout did not retire them. */
  public List<String> lostRunsOf(IndexDefinition index) {
    List<String> lost = new ArrayList<>(runIds(index, PUBLISHED));
    lost.removeAll(Set.copyOf(runIds(index, MANIFEST)));
    lost.removeAll(Set.copyOf(runIds(index, RETIRED)));
    return listingFailure == null ? lost : List.of();
  }

  private List<String> runIds(IndexDefinition index, String suffix) {
    return entries.keySet().stream()
        .map(Path::getName)
        .filter(name -> name.endsWith(suffix) && name.startsWith(index.id()))
        .map(OURS::matcher)
        .filter(name -> name.matches() && name.group(2) != null)
        .map(name -> name.group(2))
        .distinct()
        .toList();
  }

  private Optional<Run> readRun(IndexDefinition index, String id, AtomicLong allowance) {
    Path path = partsOf(index, id).suffix(MANIFEST);
    FileStatus listed = entries.get(path);
    if (listed == null) {
      return Optional.empty();
    }
    Version version = new Version(path, listed.getLen(), listed.getModificationTime());
    Optional<Run> known = RUNS.find(version);
    known.ifPresent(run -> allowance.addAndGet(-run.memoryBytes()));
    return known.or(
        () ->
            read(path, allowance.get() / 2, stored -> StoredJson.manifest(stored, id, allowance))
                .map(run -> RUNS.put(version, run)));
  }

  private <T> Optional<T> read(Path file, long maxBytes, Parallel.Request<byte[], T> parser) {
    FileStatus listed = Objects.requireNonNull(entries.get(file));
    if (!listed.isFile() || listed.getLen() > maxBytes) {
      IndexDamage.report(file, new IOException("it is too large, or no file"));
      return Optional.empty();
    }
    byte[] stored;
    try (InputStream in = hidden.files().open(file)) {
      stored = in.readNBytes((int) listed.getLen());
    } catch (FileNotFoundException justRemoved) {
      return Optional.empty();
    } catch (IOException | RuntimeException failure) {
      Cancellation.passOn(failure);
      if (!(failure instanceof ChecksumException)) {
        readFailure = failure;
      }
      IndexDamage.report(file, failure);
      return Optional.empty();
    }
    try {
      return Optional.of(parser.apply(stored));
    } catch (Exception malformed) {
      IndexDamage.report(file, malformed);
      return Optional.empty();
    }
  }
}
