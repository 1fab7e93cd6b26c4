package dev.turnout.files;

import dev.turnout.delta.Authorship;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Key;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Fills the chunks of a {@link FileList}, one file after another. */
final class FileListBuilder {
  final Set<StatsColumn> columns;
  final PartitionValues partitionValues;
  final Dictionary<List<String>> orders;
  private final List<FileChunk> chunks = new ArrayList<>();
  private FileChunk.@Nullable Builder open;

  FileListBuilder(Set<StatsColumn> columns) {
    this.columns = Set.copyOf(columns);
    this.partitionValues = new PartitionValues();
    this.orders = new Dictionary<>();
  }

  /** Starts another version of a list, which may share that list's chunks. */
  FileListBuilder(FileList like) {
    this.columns = like.columns;
    this.partitionValues = like.partitionValues;
    this.orders = like.orders;
  }

  void add(DataFile file, Authorship.Writer writer) {
    boolean isTrusted = writer == Authorship.Writer.SPARK;
    FileStats logged = new FileStats(file, isTrusted);
    boolean provable = writer == Authorship.Writer.UNKNOWN && logged.rows() >= 0;
    next()
        .add(
            new FileChunk.Entry(
                Key.Bytes.of(file.path()),
                file.bytes(),
                file.modified(),
                logged.rows(),
                partitionValues.partitions.numberOf(new HashMap<>(file.partitionValues())),
                orders.numberOf(SortKeys.orderOf(file)),
                file.deletedRows()),
            isTrusted,
            logged::bounds,
            provable ? logged.trusted()::bounds : null);
  }

  /** Adds a file that no log lists, sorted by some columns. */
  void add(FileLists.Sorted file, List<String> order) {
    next()
        .add(
            new FileChunk.Entry(
                Key.Bytes.of(file.path().toUri().toString()),
                file.bytes(),
                0,
                file.rows(),
                partitionValues.partitions.numberOf(Map.of()),
                orders.numberOf(order),
                null),
            false,
            column -> file.bounds(),
            null);
  }

  void copy(FileList from, int file) {
    FileChunk chunk = from.chunks.get(FileChunk.numberOf(file));
    FileChunk.Entry entry = chunk.columns.entry(FileChunk.slotOf(file));
    next()
        .copy(
            chunk,
            FileChunk.slotOf(file),
            from.partitionValues == partitionValues
                ? entry
                : new FileChunk.Entry(
                    entry.path(),
                    entry.bytes(),
                    entry.modified(),
                    entry.rows(),
                    partitionValues.partitions.numberOf(from.partitions.get(entry.partition())),
                    orders.numberOf(from.orders.get(entry.order())),
                    entry.deleted()));
  }

  void leaveEmpty() {
    next().leaveEmpty();
  }

  /**
   * Starts with a list's files under their numbers, sharing each full chunk that has no changed
   * file. {@code change} must fill the slot of the file that it is given.
   */
  void carryOver(FileList from, BitSet changed, IntConsumer change) {
    for (int first = 0; first < from.size(); first += FileChunk.SIZE) {
      FileChunk chunk = from.chunks.get(FileChunk.numberOf(first));
      if (chunk.size() == FileChunk.SIZE && changed.get(first, first + FileChunk.SIZE).isEmpty()) {
        close();
        chunks.add(chunk);
        continue;
      }
      for (int file = first; file < first + chunk.size(); file++) {
        if (changed.get(file)) {
          change.accept(file);
        } else {
          copy(from, file);
        }
      }
    }
  }

  private FileChunk.Builder next() {
    if (open == null || open.size() == FileChunk.SIZE) {
      close();
      open = new FileChunk.Builder(columns);
    }
    return open;
  }

  private void close() {
    if (open != null) {
      chunks.add(open.build());
      open = null;
    }
  }

  FileList build() {
    close();
    return new FileList(this, chunks, new Numbering(chunks));
  }

  /** Builds a list whose files keep the numbers that they had in another list. */
  FileList build(Numbering same) {
    close();
    return new FileList(this, chunks, same);
  }
}
