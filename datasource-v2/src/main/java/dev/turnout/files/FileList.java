package dev.turnout.files;

import com.google.common.collect.Maps;
import com.google.common.primitives.ImmutableIntArray;
import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.delta.Authorship;
import dev.turnout.delta.Authorship.Writer;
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
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A snapshot's live files and the statistics of some of its columns, packed and immutable. */
final class FileList implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Rough costs of what is kept as objects. */
  private static final int PARTITION_BYTES = 400;

  private static final int DELETION_VECTOR_BYTES = 200;

  final long[] bytes;
  final UUID listing;
  final long totalBytes;
  final long[] modified;

  /** Live rows, or -1 if unknown. */
  final long[] rows;

  /** The files that may hold a live row. */
  final BitSet live;

  /** The files whose statistics may prove more than that a file can be skipped. */
  final BitSet trusted;

  /** The files that would be trusted if their footers showed that Spark wrote them. */
  final BitSet unproven;

  final int[] partitionOfFile;
  final List<Map<String, String>> partitions;
  final int[] orderOfFile;

  /** Each is a list of physical column names, and empty for files that are not sorted. */
  final List<List<String>> orders;

  final Map<Integer, DeletedRows> deletedRows;
  final Map<StatsColumn, ColumnStats> stats;

  /** The statistics as they would be with the unproven files trusted. Empty if there are none. */
  final Map<StatsColumn, ColumnStats> claims;

  private final PackedKeys paths;

  private FileList(Builder builder) {
    paths = builder.paths.build();
    bytes = builder.bytes.build().toArray();
    modified = builder.modified.build().toArray();
    totalBytes = Arrays.stream(bytes).sum();
    rows = builder.rows.build().toArray();
    listing = builder.listing;
    trusted = builder.trusted;
    unproven = builder.unproven;
    live = new BitSet();
    for (int file = 0; file < rows.length; file++) {
      live.set(file, rows[file] != 0 || !trusted.get(file));
    }
    partitionOfFile = builder.partitionOfFile.build().toArray();
    partitions = List.copyOf(builder.partitions.keySet());
    orderOfFile = builder.orderOfFile.build().toArray();
    orders = List.copyOf(builder.orders.keySet());
    deletedRows = builder.deletedRows;
    stats = Map.copyOf(Maps.transformValues(builder.stats, column -> column.build(null)));
    claims = Map.copyOf(Maps.transformValues(builder.claims, column -> column.build(null)));
  }

  /** The same files under other statistics, with none left to prove. */
  private FileList(FileList same, BitSet trusted, Map<StatsColumn, ColumnStats> stats) {
    this.trusted = trusted;
    this.stats = stats;
    unproven = new BitSet();
    claims = Map.of();
    paths = same.paths;
    bytes = same.bytes;
    modified = same.modified;
    totalBytes = same.totalBytes;
    rows = same.rows;
    listing = same.listing;
    live = same.live;
    partitionOfFile = same.partitionOfFile;
    partitions = same.partitions;
    orderOfFile = same.orderOfFile;
    orders = same.orders;
    deletedRows = same.deletedRows;
  }

  static FileList of(Iterator<DataFile> files, Set<StatsColumn> columns, Authorship authorship) {
    Builder builder = new Builder(columns);
    files.forEachRemaining(file -> builder.add(file, authorship.writerOf(file)));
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
    // Spark adds another writer's file again when it deletes some of its rows.
    Map<String, Boolean> bySpark = new HashMap<>();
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
    Builder builder = new Builder(stats.keySet());
    for (int file = 0; file < size(); file++) {
      String path = path(file);
      if (!trusted.get(file)) {
        bySpark.replace(path, false);
      }
      String identity = DataFile.identity(path, deletedRows.get(file));
      presumedListed.remove(identity);
      if (!latest.containsKey(identity)) {
        builder.copy(this, file);
      }
    }
    latest.values().stream()
        .filter(Commit.Change::adds)
        .map(Commit.Change::file)
        .forEach(
            file ->
                builder.add(
                    file,
                    bySpark.getOrDefault(file.path(), false)
                        ? Writer.SPARK
                        : authorship.writerOf(file)));
    return presumedListed.isEmpty() ? Optional.of(new FileList(builder)) : Optional.empty();
  }

  /** The list as it would be if every unproven file were proved. It must not serve a query. */
  FileList asClaimed() {
    BitSet all = (BitSet) trusted.clone();
    all.or(unproven);
    return unproven.isEmpty() ? this : new FileList(this, all, claims);
  }

  /** A smaller list, in which the unproven files stay untrusted. */
  FileList withoutClaims() {
    return new FileList(this, trusted, stats);
  }

  /** The list once the footers of the {@code checked} files have shown which are {@code proved}. */
  FileList afterProof(List<Integer> checked, BitSet proved) {
    Set<Integer> settled = new HashSet<>(checked);
    FileList claimed = asClaimed();
    FileList refuted = withoutClaims();
    Builder builder = new Builder(stats.keySet());
    builder.listing = listing;
    for (int file = 0; file < size(); file++) {
      builder.copy(proved.get(file) ? claimed : settled.contains(file) ? refuted : this, file);
    }
    return new FileList(builder);
  }

  /** Some of the files, numbered anew in the order given. */
  FileList select(List<Integer> some) {
    Builder builder = new Builder(stats.keySet());
    some.forEach(file -> builder.copy(this, file));
    return new FileList(builder);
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
        + stats.values().stream().mapToLong(ColumnStats::memoryBytes).sum()
        + claims.values().stream().mapToLong(ColumnStats::memoryBytes).sum();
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
    final BitSet unproven = new BitSet();
    final Map<StatsColumn, ColumnStats.Builder> claims = new HashMap<>();
    UUID listing = UUID.randomUUID();
    int size;

    Builder(Set<StatsColumn> columns) {
      columns.forEach(column -> stats.put(column, new ColumnStats.Builder(column.type())));
    }

    void add(DataFile file, Writer writer) {
      modified.add(file.modified());
      trusted.set(size, writer == Writer.SPARK);
      FileStats logged = new FileStats(file, trusted.get(size));
      boolean provable = writer == Writer.UNKNOWN && logged.rows() >= 0;
      FileStats claimed = provable ? logged.trusted() : logged;
      addBounds(provable, logged::bounds, claimed::bounds);
      append(
          Key.Bytes.of(file.path()),
          file.bytes(),
          logged.rows(),
          new HashMap<>(file.partitionValues()),
          SortKeys.orderOf(file),
          file.deletedRows());
    }

    void copy(FileList from, int file) {
      modified.add(from.modified[file]);
      trusted.set(size, from.trusted.get(file));
      addBounds(
          from.unproven.get(file),
          column -> Objects.requireNonNull(from.stats.get(column)).bounds(file),
          column -> Objects.requireNonNull(from.claims.get(column)).bounds(file));
      append(
          from.paths.get(file),
          from.bytes[file],
          from.rows[file],
          from.partitions.get(from.partitionOfFile[file]),
          from.orders.get(from.orderOfFile[file]),
          from.deletedRows.get(file));
    }

    /** Claims are kept from the first unproven file on, so that other lists pay nothing. */
    private void addBounds(
        boolean provable,
        Function<StatsColumn, Bounds> known,
        Function<StatsColumn, Bounds> claimed) {
      if (provable && unproven.isEmpty()) {
        stats.forEach((column, builder) -> claims.put(column, builder.copy(column.type())));
      }
      unproven.set(size, provable);
      stats.forEach((column, builder) -> builder.add(known.apply(column)));
      claims.forEach((column, builder) -> builder.add((provable ? claimed : known).apply(column)));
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
