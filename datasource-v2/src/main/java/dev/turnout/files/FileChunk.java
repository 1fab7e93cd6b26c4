package dev.turnout.files;

import com.google.common.collect.Maps;
import com.google.common.hash.Hashing;
import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.delta.DeletedRows;
import dev.turnout.domain.Key;
import dev.turnout.support.BitSets;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Up to {@link #SIZE} consecutive files of a {@link FileList}, packed and immutable. A commit makes
 * new chunks only for the files that it touches. A removed file leaves its slot empty.
 */
final class FileChunk implements Serializable {
  private static final long serialVersionUID = 1L;

  private static final int SHIFT = 10;
  static final int SIZE = 1 << SHIFT;

  /** About what a deletion vector's descriptor takes as objects. */
  private static final int DELETION_VECTOR_BYTES = 200;

  /** Two chunks with equal ids hold the same files in the same slots. */
  final long id;

  final Columns columns;

  /** The files whose statistics may prove more than that a file can be skipped. */
  final BitSet trusted;

  /** The files that would be trusted if their footers showed that Spark wrote them. */
  final BitSet unproven;

  final Map<StatsColumn, PackedBounds> stats;

  /** The statistics as they would be with the unproven files trusted. Empty if there are none. */
  final Map<StatsColumn, PackedBounds> claims;

  /** What the log says of one file, apart from its columns' bounds. */
  record Entry(
      Key path,
      long bytes,
      long modified,
      long rows,
      int partition,
      int order,
      @Nullable DeletedRows deleted) {}

  /** The entries of a chunk, with one array for each field. */
  static final class Columns implements Serializable {
    private static final long serialVersionUID = 1L;

    final BitSet listed;

    /** The files that may hold a live row. */
    final BitSet live = new BitSet();

    final PackedKeys paths;
    final int[] pathHashes;
    final long[] identities;
    final long[] bytes;
    final long[] modified;

    /** Each file's live rows, or -1 if unknown. */
    final long[] rows;

    final Map<Integer, DeletedRows> deletedRows = new HashMap<>();
    final long totalBytes;

    /** The live rows of all the files, or -1 if any file's are unknown. */
    final long totalRows;

    /** Each file's number in the list's dictionaries. An array of only zeros is left empty. */
    private final int[] partitions;

    private final int[] orders;

    private Columns(Builder builder) {
      List<Entry> entries = builder.entries;
      PackedKeys.Builder packed = new PackedKeys.Builder(true);
      for (int slot = 0; slot < entries.size(); slot++) {
        Entry entry = entries.get(slot);
        packed.add(entry.path);
        live.set(slot, builder.listed.get(slot) && (entry.rows != 0 || !builder.trusted.get(slot)));
        if (entry.deleted != null) {
          deletedRows.put(slot, entry.deleted);
        }
      }
      listed = builder.listed;
      paths = packed.build();
      pathHashes = entries.stream().mapToInt(entry -> entry.path.hashCode()).toArray();
      identities = builder.identities.build().toArray();
      bytes = entries.stream().mapToLong(Entry::bytes).toArray();
      modified = entries.stream().mapToLong(Entry::modified).toArray();
      rows = entries.stream().mapToLong(Entry::rows).toArray();
      partitions = unlessZeros(entries.stream().mapToInt(Entry::partition).toArray());
      orders = unlessZeros(entries.stream().mapToInt(Entry::order).toArray());
      totalBytes = Arrays.stream(bytes).sum();
      totalRows = Arrays.stream(rows).anyMatch(count -> count < 0) ? -1 : Arrays.stream(rows).sum();
    }

    private static int[] unlessZeros(int[] numbers) {
      return Arrays.stream(numbers).allMatch(number -> number == 0) ? new int[0] : numbers;
    }

    int partition(int slot) {
      return partitions.length == 0 ? 0 : partitions[slot];
    }

    int order(int slot) {
      return orders.length == 0 ? 0 : orders[slot];
    }

    Entry entry(int slot) {
      return new Entry(
          paths.get(slot),
          bytes[slot],
          modified[slot],
          rows[slot],
          partition(slot),
          order(slot),
          deletedRows.get(slot));
    }

    private long memoryBytes() {
      return paths.memoryBytes()
          + 36L * bytes.length
          + 4L * (partitions.length + orders.length)
          + (long) DELETION_VECTOR_BYTES * deletedRows.size();
    }
  }

  private FileChunk(
      long id,
      Columns columns,
      BitSet trusted,
      BitSet unproven,
      Map<StatsColumn, PackedBounds> stats,
      Map<StatsColumn, PackedBounds> claims) {
    this.id = id;
    this.columns = columns;
    this.trusted = trusted;
    this.unproven = unproven;
    this.stats = stats;
    this.claims = claims;
  }

  static int numberOf(int file) {
    return file >>> SHIFT;
  }

  static int slotOf(int file) {
    return file & (SIZE - 1);
  }

  int size() {
    return columns.bytes.length;
  }

  /** The chunk as it would be if every unproven file were proved. */
  FileChunk asClaimed() {
    BitSet all = BitSets.either(trusted, unproven);
    return unproven.isEmpty()
        ? this
        : new FileChunk(id, columns, all, new BitSet(), claims, Map.of());
  }

  /** Returns the chunk without its claims, which saves memory. Unproven files stay untrusted. */
  FileChunk withoutClaims() {
    return unproven.isEmpty()
        ? this
        : new FileChunk(id, columns, trusted, new BitSet(), stats, Map.of());
  }

  long memoryBytes() {
    return columns.memoryBytes()
        + Stream.concat(stats.values().stream(), claims.values().stream())
            .mapToLong(PackedBounds::memoryBytes)
            .sum();
  }

  static final class Builder {
    private static final Entry REMOVED = new Entry(Key.Bytes.of(""), 0, 0, 0, 0, 0, null);

    private final List<Entry> entries = new ArrayList<>();
    private final ImmutableLongArray.Builder identities = ImmutableLongArray.builder();
    private final BitSet listed = new BitSet();
    private final BitSet trusted = new BitSet();
    private final BitSet unproven = new BitSet();
    private final Map<StatsColumn, PackedBounds.Builder> stats = new HashMap<>();
    private final Map<StatsColumn, PackedBounds.Builder> claims = new HashMap<>();

    Builder(Set<StatsColumn> columns) {
      columns.forEach(column -> stats.put(column, new PackedBounds.Builder(column.type())));
    }

    int size() {
      return entries.size();
    }

    /** Adds a file. {@code claimed} is null unless a footer could yet prove the file. */
    void add(
        Entry entry,
        boolean isTrusted,
        Function<StatsColumn, Bounds> known,
        @Nullable Function<StatsColumn, Bounds> claimed) {
      long identity =
          Hashing.murmur3_128()
              .newHasher()
              .putBytes(((Key.Bytes) entry.path).value())
              .putLong(entry.bytes)
              .putLong(entry.modified)
              .hash()
              .asLong();
      listed.set(size());
      append(entry, identity, isTrusted, known, claimed);
    }

    /**
     * Copies a file from another chunk. {@code entry} is that file's entry, renumbered for this
     * list's dictionaries.
     */
    void copy(FileChunk from, int slot, Entry entry) {
      listed.set(size(), from.columns.listed.get(slot));
      append(
          entry,
          from.columns.identities[slot],
          from.trusted.get(slot),
          column -> Objects.requireNonNull(from.stats.get(column)).get(slot),
          from.unproven.get(slot)
              ? column -> Objects.requireNonNull(from.claims.get(column)).get(slot)
              : null);
    }

    void leaveEmpty() {
      append(REMOVED, 0, false, column -> Bounds.UNKNOWN, null);
    }

    private void append(
        Entry entry,
        long identity,
        boolean isTrusted,
        Function<StatsColumn, Bounds> known,
        @Nullable Function<StatsColumn, Bounds> claimed) {
      // Claims are kept from the first unproven file on, so that other chunks pay nothing.
      if (claimed != null && unproven.isEmpty()) {
        stats.forEach((column, builder) -> claims.put(column, builder.copy(column.type())));
      }
      unproven.set(size(), claimed != null);
      trusted.set(size(), isTrusted);
      stats.forEach((column, builder) -> builder.add(known.apply(column)));
      claims.forEach(
          (column, builder) -> builder.add((claimed == null ? known : claimed).apply(column)));
      identities.add(identity);
      entries.add(entry);
    }

    FileChunk build() {
      return new FileChunk(
          ThreadLocalRandom.current().nextLong(),
          new Columns(this),
          trusted,
          unproven,
          Map.copyOf(Maps.transformValues(stats, PackedBounds.Builder::build)),
          Map.copyOf(Maps.transformValues(claims, PackedBounds.Builder::build)));
    }
  }
}
