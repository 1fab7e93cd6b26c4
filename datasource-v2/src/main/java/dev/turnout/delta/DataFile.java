package dev.turnout.delta;

import com.google.common.collect.Maps;
import dev.turnout.catalyst.Internals;
import dev.turnout.support.Scalas;
import java.net.URI;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.actions.RemoveFile;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** One file of a table, with all that its log says of it. */
public record DataFile(AddFile action) {

  /** Describes a removed file. The action may omit its size, and never has its write time. */
  public static DataFile of(RemoveFile remove) {
    boolean described = remove.size().isDefined() && remove.partitionValues() != null;
    return new DataFile(
        (AddFile)
            DeltaCalls.NEW_ADD_FILE.on(
                null,
                remove.path(),
                Scalas.scalaMap(orEmpty(remove.partitionValues())),
                described ? (Long) remove.size().get() : -1L,
                0L,
                remove.dataChange(),
                remove.stats(),
                remove.tags(),
                remove.deletionVector(),
                remove.baseRowId(),
                remove.defaultRowCommitVersion(),
                Option.empty()));
  }

  public static long totalBytes(Collection<DataFile> files) {
    return files.stream().mapToLong(DataFile::bytes).sum();
  }

  /** Returns a key that is equal for two log entries with the same path and deletion vector. */
  public static String identity(String path, @Nullable DeletedRows deleted) {
    return deleted == null ? path : path + "#" + deleted.id();
  }

  public String identity() {
    return identity(path(), deletedRows());
  }

  /** Returns the logged path: URI-encoded, and relative to the table unless absolute. */
  public String path() {
    return action.path();
  }

  /** Where a file of the table in {@code folder} lies. */
  public static Path locate(String path, Path folder) {
    Path own = new Path(URI.create(path));
    return own.isAbsolute() ? own : new Path(folder, own);
  }

  /** Returns the last segment of the path. */
  public String name() {
    return path().substring(path().lastIndexOf('/') + 1);
  }

  /** Returns the file's size, or -1 for a removed file whose size the log left out. */
  public long bytes() {
    return action.size();
  }

  /** Returns when the file was written, in milliseconds. */
  public long modified() {
    return action.modificationTime();
  }

  /** Returns the partition values by physical column name. A value may be null. */
  public Map<String, String> partitionValues() {
    return orEmpty(action.partitionValues());
  }

  /** Returns the statistics as JSON, by physical column name. */
  public @Nullable String stats() {
    return action.stats();
  }

  public @Nullable DeletedRows deletedRows() {
    return action.deletionVector() == null ? null : new DeletedRows(action.deletionVector());
  }

  public long deletedCount() {
    return action.numDeletedRecords();
  }

  /** Returns the logged row count, deleted rows included, or empty if the log has none. */
  public OptionalLong storedRows() {
    return Scalas.optional(action.numPhysicalRecords()).stream()
        .mapToLong(Long.class::cast)
        .findAny();
  }

  public Map<String, String> tags() {
    return Maps.filterValues(orEmpty(action.tags()), Objects::nonNull);
  }

  /** Whether adding or removing this file changes the table's rows ({@code dataChange}). */
  boolean changesRows() {
    return action.dataChange();
  }

  public DataFile tagged(Map<String, String> more) {
    Map<String, String> all = new HashMap<>(tags());
    all.putAll(more);
    return new DataFile(copy(path(), changesRows(), Scalas.scalaMap(all)));
  }

  DataFile at(String otherPath) {
    return otherPath.equals(path())
        ? this
        : new DataFile(copy(otherPath, changesRows(), action.tags()));
  }

  /** Returns the file with other statistics, and without the empty tags that parsing gives it. */
  public DataFile withStats(@Nullable String stats) {
    return new DataFile(
        Internals.copy(
            action,
            List.of("stats", "tags"),
            stats,
            orEmpty(action.tags()).isEmpty() ? null : action.tags()));
  }

  public AddFile toAction(boolean changesRows) {
    return copy(path(), changesRows, action.tags());
  }

  private AddFile copy(
      String path, boolean changesRows, scala.collection.immutable.Map<String, String> tags) {
    return Internals.copy(action, List.of("path", "dataChange", "tags"), path, changesRows, tags);
  }

  private static Map<String, String> orEmpty(scala.collection.@Nullable Map<String, String> map) {
    return map == null ? Map.of() : Scalas.javaMap(map);
  }
}
