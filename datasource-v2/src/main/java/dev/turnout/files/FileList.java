package dev.turnout.files;

import com.google.common.collect.Iterables;
import dev.turnout.delta.Authorship;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeletedRows;
import dev.turnout.domain.Key;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot's files and the statistics of some of its columns, immutable. A file keeps its number
 * from one version to the next, so that versions share all chunks that no commit has touched.
 */
final class FileList implements Serializable {
  private static final long serialVersionUID = 1L;

  /** About what a partition's values take as objects. */
  private static final int PARTITION_BYTES = 400;

  final Set<StatsColumn> columns;
  final List<FileChunk> chunks;
  final Numbering numbering;
  final Dictionary<Map<String, String>> partitions;

  /** The files' sort orders, as physical column names. An unsorted file's order is empty. */
  final Dictionary<List<String>> orders;

  final PartitionValues partitionValues;
  final BitSet listed;
  final BitSet live;
  final BitSet unproven;
  final long totalBytes;

  /** Each chunk's entries. This is an array because every access to a file goes through it. */
  private final FileChunk.Columns[] entries;

  private transient volatile @Nullable Map<StatsColumn, ColumnStats> stats;
  private transient volatile long memoryBytes;

  /** {@code like} gives the columns and dictionaries that the chunks were built with. */
  FileList(FileListBuilder like, List<FileChunk> chunks, Numbering numbering) {
    this.columns = like.columns;
    this.partitions = like.partitionValues.partitions;
    this.partitionValues = like.partitionValues;
    this.orders = like.orders;
    this.chunks = List.copyOf(chunks);
    this.numbering = numbering;
    entries = chunks.stream().map(chunk -> chunk.columns).toArray(FileChunk.Columns[]::new);
    listed = joined(chunk -> chunk.columns.listed);
    live = joined(chunk -> chunk.columns.live);
    unproven = joined(chunk -> chunk.unproven);
    totalBytes = chunks.stream().mapToLong(chunk -> chunk.columns.totalBytes).sum();
  }

  private BitSet joined(Function<FileChunk, BitSet> bits) {
    int wordsPerChunk = FileChunk.SIZE / Long.SIZE;
    long[] words = new long[chunks.size() * wordsPerChunk];
    for (int chunk = 0; chunk < chunks.size(); chunk++) {
      long[] own = bits.apply(chunks.get(chunk)).toLongArray();
      System.arraycopy(own, 0, words, chunk * wordsPerChunk, own.length);
    }
    return BitSet.valueOf(words);
  }

  static FileList of(Iterator<DataFile> files, Set<StatsColumn> columns, Authorship authorship) {
    FileListBuilder builder = new FileListBuilder(columns);
    files.forEachRemaining(file -> builder.add(file, authorship.writerOf(file)));
    return builder.build();
  }

  /** The files of some lists, numbered anew. */
  static FileList concat(List<FileList> lists, Set<StatsColumn> columns) {
    FileListBuilder builder = new FileListBuilder(columns);
    lists.forEach(list -> list.listed.stream().forEach(file -> builder.copy(list, file)));
    return builder.build();
  }

  /** Returns a list of some of the files, numbered anew in the order given. */
  FileList select(List<Integer> some) {
    FileListBuilder builder = new FileListBuilder(columns);
    some.forEach(file -> builder.copy(this, file));
    return builder.build();
  }

  /** The list as it would be if every unproven file were proved. It must not serve a query. */
  FileList asClaimed() {
    return withChunks(FileChunk::asClaimed);
  }

  /** Returns the list without its claims, which saves memory. Unproven files stay untrusted. */
  FileList withoutClaims() {
    return withChunks(FileChunk::withoutClaims);
  }

  private FileList withChunks(UnaryOperator<FileChunk> change) {
    return unproven.isEmpty()
        ? this
        : new FileList(new FileListBuilder(this), chunks.stream().map(change).toList(), numbering);
  }

  /** The list once the footers of the {@code checked} files have shown which are {@code proved}. */
  FileList afterProof(BitSet checked, BitSet proved) {
    FileList claimed = asClaimed();
    FileList refuted = withoutClaims();
    FileListBuilder builder = new FileListBuilder(this);
    builder.carryOver(
        this, checked, file -> builder.copy(proved.get(file) ? claimed : refuted, file));
    return builder.build(numbering);
  }

  /** One more than the greatest number of a file. */
  int size() {
    return chunks.isEmpty()
        ? 0
        : (chunks.size() - 1) * FileChunk.SIZE + Iterables.getLast(chunks).size();
  }

  private FileChunk.Columns at(int file) {
    return entries[FileChunk.numberOf(file)];
  }

  String path(int file) {
    return at(file).paths.get(FileChunk.slotOf(file)).toString();
  }

  long identity(int file) {
    return at(file).identities[FileChunk.slotOf(file)];
  }

  long bytes(int file) {
    return at(file).bytes[FileChunk.slotOf(file)];
  }

  long modified(int file) {
    return at(file).modified[FileChunk.slotOf(file)];
  }

  long rows(int file) {
    return at(file).rows[FileChunk.slotOf(file)];
  }

  int partition(int file) {
    return at(file).partition(FileChunk.slotOf(file));
  }

  int order(int file) {
    return at(file).order(FileChunk.slotOf(file));
  }

  @Nullable DeletedRows deletedRows(int file) {
    return at(file).deletedRows.get(FileChunk.slotOf(file));
  }

  boolean hasDeletedRows() {
    return Arrays.stream(entries).anyMatch(chunk -> !chunk.deletedRows.isEmpty());
  }

  boolean isTrusted(int file) {
    return chunks.get(FileChunk.numberOf(file)).trusted.get(FileChunk.slotOf(file));
  }

  long bytes(BitSet some) {
    return sum(some, chunk -> chunk.totalBytes, this::bytes);
  }

  /** Returns the live rows of some files, or -1 if unknown for any of them. */
  long rows(BitSet some) {
    return sum(some, chunk -> chunk.totalRows, this::rows);
  }

  /** Sums a measure over some files, using a chunk's total where all of its files are included. */
  private long sum(BitSet some, ToLongFunction<FileChunk.Columns> total, IntToLongFunction each) {
    long sum = 0;
    int file = some.nextSetBit(0);
    while (file >= 0) {
      boolean isWhole =
          FileChunk.slotOf(file) == 0
              && some.get(file, file + FileChunk.SIZE).equals(at(file).listed);
      long value = isWhole ? total.applyAsLong(at(file)) : each.applyAsLong(file);
      if (value < 0) {
        return -1;
      }
      sum += value;
      file = some.nextSetBit(file + (isWhole ? FileChunk.SIZE : 1));
    }
    return sum;
  }

  /** The statistics of one of {@link #columns}. */
  ColumnStats stats(StatsColumn column) {
    Map<StatsColumn, ColumnStats> known = stats;
    if (known == null) {
      known = new ConcurrentHashMap<>();
      stats = known;
    }
    return known.computeIfAbsent(
        column,
        own ->
            ColumnStats.ofChunks(
                chunks.stream().map(chunk -> Objects.requireNonNull(chunk.stats.get(own)))));
  }

  /** Returns the files at some paths. A stored path is decoded only if its hash matches. */
  BitSet filesAt(Set<String> paths) {
    int[] hashes =
        paths.stream().mapToInt(path -> Key.Bytes.of(path).hashCode()).sorted().toArray();
    BitSet found = new BitSet();
    for (int chunk = 0; chunk < entries.length; chunk++) {
      int[] own = entries[chunk].pathHashes;
      for (int slot = 0; slot < own.length; slot++) {
        if (Arrays.binarySearch(hashes, own[slot]) >= 0) {
          found.set(chunk * FileChunk.SIZE + slot);
        }
      }
    }
    return TableFiles.select(found, file -> listed.get(file) && paths.contains(path(file)));
  }

  long memoryBytes() {
    if (memoryBytes == 0) {
      memoryBytes = memoryBytes(List.of(this));
    }
    return memoryBytes;
  }

  /** Returns the memory that some lists hold together, counting what they share once. */
  static long memoryBytes(List<FileList> lists) {
    return lists.stream()
            .flatMap(list -> list.chunks.stream())
            .distinct()
            .mapToLong(FileChunk::memoryBytes)
            .sum()
        + lists.stream()
            .map(list -> list.partitions)
            .distinct()
            .mapToLong(values -> (long) PARTITION_BYTES * values.size())
            .sum();
  }
}
