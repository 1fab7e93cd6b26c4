package dev.turnout.files;

import com.google.common.collect.Maps;
import com.google.common.primitives.ImmutableIntArray;
import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.delta.Authorship;
import dev.turnout.delta.Commit;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Key;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A snapshot's live files and the statistics of some of its columns, packed and immutable. */
final class FileList implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Rough costs of what is kept as objects. */
  private static final int PARTITION_BYTES = 400;

  private static final int DELETION_VECTOR_BYTES = 200;

  final long[] bytes;
  final UUID listing = UUID.randomUUID();
  final long totalBytes;
  final long[] modified;

  /** Live rows, or -1 if unknown. */
  final long[] rows;

  /** The files that may hold a live row. */
  final BitSet live = new BitSet();

  /** The files whose statistics may prove more than that a file can be skipped. */
  final BitSet trusted;

  final int[] partitionOfFile;
  final List<Map<String, String>> partitions;
  final int[] orderOfFile;

  /** Each is a list of physical column names, and empty for files that are not sorted. */
  final List<List<String>> orders;

  final Map<Integer, DeletedRows> deletedRows;
  final Map<StatsColumn, ColumnStats> stats;
  private final PackedKeys paths;

  private FileList(Builder builder) {
    paths = builder.paths.build();
    bytes = builder.bytes.build().toArray();
    modified = builder.modified.build().toArray();
    totalBytes = Arrays.stream(bytes).sum();
    rows = builder.rows.build().toArray();
    trusted = builder.trusted;
    for (int file = 0; file < rows.length; file++) {
      live.set(file, rows[file] != 0 || !trusted.get(file));
    }
    partitionOfFile = builder.partitionOfFile.build().toArray();
    partitions = List.copyOf(builder.partitions.keySet());
    orderOfFile = builder.orderOfFile.build().toArray();
    orders = List.copyOf(builder.orders.keySet());
    deletedRows = builder.deletedRows;
    stats = Map.copyOf(Maps.transformValues(builder.stats, column -> column.build(null)));
  }

  static FileList of(Iterator<DataFile> files, Set<StatsColumn> columns, Authorship authorship) {
    Builder builder = new Builder(columns);
    files.forEachRemaining(file -> builder.add(file, authorship));
    return new FileList(builder);
  }

  /** Files that no log lists, sorted by some columns, with the bounds of the first if given. */
  static FileList ofSorted(
      List<FileLists.Sorted> files, List<String> order, Set<StatsColumn> leading) {
    Builder builder = new Builder(leading);
    for (FileLists.Sorted file : files) {
      builder.modified.add(0);
      builder.append(
          Key.Bytes.of(file.path().toUri().toString()),
          file.bytes(),
          file.rows(),
          Map.of(),
          order,
          null);
      builder.stats.values().forEach(column -> column.add(file.bounds()));
    }
    return new FileList(builder);
  }

  static FileList concat(List<FileList> parts, Set<StatsColumn> columns) {
    Builder builder = new Builder(columns);
    for (FileList part : parts) {
      for (int file = 0; file < part.size(); file++) {
        builder.copy(part, file);
      }
    }
    return new FileList(builder);
  }

  /** The list after some commits; empty if they remove a file that it lacks under that path. */
  Optional<FileList> after(List<Commit> commits, Authorship authorship) {
    // As in Delta, the last word on each pair of a path and a deletion vector stands.
    Map<String, Commit.Change> latest = new LinkedHashMap<>();
    Set<String> presumedListed = new HashSet<>();
    for (Commit commit : commits) {
      for (Commit.Change change : commit.changes()) {
        if (latest.put(change.file().identity(), change) == null && !change.adds()) {
          presumedListed.add(change.file().identity());
        }
      }
    }
    Builder builder = new Builder(stats.keySet());
    for (int file = 0; file < size(); file++) {
      String identity = DataFile.identity(path(file), deletedRows.get(file));
      presumedListed.remove(identity);
      if (!latest.containsKey(identity)) {
        builder.copy(this, file);
      }
    }
    latest.values().stream()
        .filter(Commit.Change::adds)
        .forEach(add -> builder.add(add.file(), authorship));
    return presumedListed.isEmpty() ? Optional.of(new FileList(builder)) : Optional.empty();
  }

  int size() {
    return bytes.length;
  }

  String path(int file) {
    return paths.get(file).toString();
  }

  long memoryBytes() {
    return paths.memoryBytes()
        + 32L * size()
        + (long) PARTITION_BYTES * partitions.size()
        + (long) DELETION_VECTOR_BYTES * deletedRows.size()
        + stats.values().stream().mapToLong(ColumnStats::memoryBytes).sum();
  }

  private static final class Builder {
    final PackedKeys.Builder paths = new PackedKeys.Builder(true);
    final ImmutableLongArray.Builder bytes = ImmutableLongArray.builder();
    final ImmutableLongArray.Builder rows = ImmutableLongArray.builder();
    final ImmutableIntArray.Builder partitionOfFile = ImmutableIntArray.builder();
    final Map<Map<String, String>, Integer> partitions = new LinkedHashMap<>();
    final ImmutableIntArray.Builder orderOfFile = ImmutableIntArray.builder();
    final Map<List<String>, Integer> orders = new LinkedHashMap<>();
    final Map<Integer, DeletedRows> deletedRows = new HashMap<>();
    final Map<StatsColumn, ColumnStats.Builder> stats = new HashMap<>();
    final ImmutableLongArray.Builder modified = ImmutableLongArray.builder();
    final BitSet trusted = new BitSet();
    int size;

    Builder(Set<StatsColumn> columns) {
      columns.forEach(column -> stats.put(column, new ColumnStats.Builder(column.type())));
    }

    void add(DataFile file, Authorship authorship) {
      modified.add(file.modified());
      trusted.set(size, authorship.isSparks(file));
      FileStats logged = new FileStats(file, trusted.get(size));
      append(
          Key.Bytes.of(file.path()),
          file.bytes(),
          logged.rows(),
          new HashMap<>(file.partitionValues()),
          SortKeys.orderOf(file),
          file.deletedRows());
      stats.forEach((column, builder) -> builder.add(logged.bounds(column)));
    }

    void copy(FileList from, int file) {
      modified.add(from.modified[file]);
      trusted.set(size, from.trusted.get(file));
      append(
          from.paths.get(file),
          from.bytes[file],
          from.rows[file],
          from.partitions.get(from.partitionOfFile[file]),
          from.orders.get(from.orderOfFile[file]),
          from.deletedRows.get(file));
      stats.forEach(
          (column, builder) ->
              builder.add(Objects.requireNonNull(from.stats.get(column)).bounds(file)));
    }

    private void append(
        Key path,
        long fileBytes,
        long fileRows,
        Map<String, String> partition,
        List<String> order,
        @Nullable DeletedRows deleted) {
      paths.add(path);
      bytes.add(fileBytes);
      rows.add(fileRows);
      partitionOfFile.add(partitions.computeIfAbsent(partition, values -> partitions.size()));
      orderOfFile.add(orders.computeIfAbsent(order, names -> orders.size()));
      if (deleted != null) {
        deletedRows.put(size, deleted);
      }
      size++;
    }
  }
}
