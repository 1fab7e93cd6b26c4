package dev.turnout.files;

import com.google.common.base.Suppliers;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.jspecify.annotations.Nullable;

/**
 * The files of one snapshot. Files are numbered from 0, and sets of them are bit sets, which nobody
 * changes.
 */
public final class TableFiles {

  private final DeltaSnapshot table;
  private final FileList files;

  private final ZoneId zone;
  private final boolean complete;
  private final Map<Column, ColumnStats> stats = new ConcurrentHashMap<>();
  private final Supplier<List<PartitionValues.Parsed>> partitionColumns =
      Suppliers.memoize(this::parsePartitionColumns);

  TableFiles(DeltaSnapshot table, FileList files, ZoneId zone, boolean complete) {
    this.complete = complete;
    this.table = table;
    this.files = files;

    this.zone = zone;
  }

  public DeltaSnapshot table() {
    return table;
  }

  /** Every file that may hold a live row. */
  public BitSet all() {
    return files.live;
  }

  /** The files that {@link FileLists#prove} may yet show to be Spark's. */
  public BitSet unproven() {
    return files.unproven;
  }

  /**
   * Returns the files as if every unproven one were proved, only to tell which proofs would pay.
   */
  public TableFiles asClaimed() {
    return new TableFiles(table, files.asClaimed(), zone, complete);
  }

  /** Returns the files of {@code among} in which some row may satisfy the constraint. */
  public BitSet mayMatch(Constraint constraint, BitSet among) {
    return matching(constraint, among, false);
  }

  /** Returns the files of {@code among} in which every row is proved to satisfy the constraint. */
  public BitSet mustMatch(Constraint constraint, BitSet among) {
    return matching(constraint, among, true);
  }

  private BitSet matching(Constraint constraint, BitSet among, boolean everyRow) {
    if (constraint instanceof Constraint.Within within) {
      return stats(within.column()).matching(within.domain(), among, everyRow);
    }
    if (constraint instanceof Constraint.Holds) {
      return everyRow ? new BitSet() : among;
    }
    if (constraint instanceof Constraint.AllOf all) {
      BitSet result = among;
      for (Constraint part : all.parts()) {
        result = matching(part, result, everyRow);
      }
      return result;
    }
    BitSet result = new BitSet();
    for (Constraint part : ((Constraint.AnyOf) constraint).parts()) {
      result.or(matching(part, among, everyRow));
    }
    return result;
  }

  /** Returns the files of {@code among} whose partition passes a test, run once per partition. */
  public BitSet inPartitions(java.util.function.Predicate<InternalRow> test, BitSet among) {
    Map<Integer, Boolean> verdicts = new HashMap<>();
    return select(
        among,
        file ->
            verdicts.computeIfAbsent(files.partition(file), p -> test.test(partitionRow(file))));
  }

  public static BitSet select(BitSet among, IntPredicate keep) {
    return select(among, keep, false);
  }

  static BitSet select(BitSet among, IntPredicate keep, boolean parallel) {
    long[] words = among.toLongArray();
    IntStream each = IntStream.range(0, words.length);
    (parallel ? each.parallel() : each)
        .forEach(word -> words[word] = kept(words[word], word * Long.SIZE, keep));
    return BitSet.valueOf(words);
  }

  private static long kept(long word, int firstFile, IntPredicate keep) {
    long kept = 0;
    for (long rest = word; rest != 0; rest &= rest - 1) {
      if (keep.test(firstFile + Long.numberOfTrailingZeros(rest))) {
        kept |= Long.lowestOneBit(rest);
      }
    }
    return kept;
  }

  /**
   * Returns a column's bounds. They are all unknown unless the column partitions the table or was
   * loaded with the list.
   */
  public ColumnStats stats(Column column) {
    return stats.computeIfAbsent(column, this::findStats);
  }

  private ColumnStats findStats(Column column) {
    if (table.isPartitionColumn(column.root())) {
      return ColumnStats.shared(
          partitionColumns.get().get(table.partitionSchema().fieldIndex(column.root())).bounds(),
          files::partition);
    }
    StatsColumn stored = StatsColumn.of(column, table);
    return files.columns.contains(stored)
        ? files.stats(stored)
        : ColumnStats.shared(
            new PackedBounds.Builder(column.type()).add(Bounds.UNKNOWN).build(), file -> 0);
  }

  /** A file's values for the table's partition schema. */
  public InternalRow partitionRow(int file) {
    int partition = files.partition(file);
    return new GenericInternalRow(
        partitionColumns.get().stream().map(column -> column.values().get(partition)).toArray());
  }

  private List<PartitionValues.Parsed> parsePartitionColumns() {
    return Arrays.stream(table.partitionSchema().fields())
        .map(
            field -> {
              Column column = new Column(List.of(field.name()), KeyType.of(field.dataType()));
              return files.partitionValues.of(
                  table.columns().physicalPath(column).get(0), field.dataType(), zone);
            })
        .toList();
  }

  /** Every file, even one whose rows are all deleted. */
  public BitSet listed() {
    return files.listed;
  }

  /** Returns the files that have one of some logged paths. */
  public BitSet at(Set<String> paths) {
    return files.filesAt(paths);
  }

  public String loggedPath(int file) {
    return files.path(file);
  }

  /** A file's partition values as its log has them. Files of one partition share the map. */
  public Map<String, String> loggedPartition(int file) {
    return files.partitions.get(files.partition(file));
  }

  /** Whether a file lies outside the table's folder, as those of a shallow clone's source do. */
  public boolean isBorrowed(int file) {
    return new Path(java.net.URI.create(files.path(file))).isAbsolute();
  }

  public Path path(int file) {
    return DataFile.locate(files.path(file), table.location());
  }

  /**
   * Returns a hash of a file's path, size and modification time, which stands for its contents. The
   * path alone would not do, since another writer may use it again.
   */
  public long identity(int file) {
    return files.identity(file);
  }

  public Numbering numbering() {
    return files.numbering;
  }

  public long modified(int file) {
    return files.modified(file);
  }

  public long bytes(int file) {
    return files.bytes(file);
  }

  public long bytes(BitSet some) {
    return files.bytes(some);
  }

  /** Returns a file's live rows, or -1 unless its writer is trusted to have counted them. */
  public long provenRows(int file) {
    return files.isTrusted(file) ? rows(file) : -1;
  }

  /** Returns a file's live rows as logged, or -1 if unknown. */
  public long rows(int file) {
    return files.rows(file);
  }

  /** Returns the live rows of some files, or empty if unknown for any of them. */
  public OptionalLong rows(BitSet some) {
    long rows = files.rows(some);
    return rows < 0 ? OptionalLong.empty() : OptionalLong.of(rows);
  }

  public @Nullable DeletedRows deletedRows(int file) {
    return files.deletedRows(file);
  }

  public boolean hasDeletedRows() {
    return files.hasDeletedRows();
  }

  public boolean hasSortedFiles() {
    return files.orders.from(0).stream().anyMatch(order -> !order.isEmpty());
  }

  /** The columns by which a file is proved sorted: ascending, with NULLs first. */
  public List<Column> sortOrder(int file) {
    return columnsNamed(files.orders.get(files.order(file)));
  }

  /** Returns the files of {@code among} whose sort order starts with {@code columns}. */
  public BitSet sortedBy(List<Column> columns, BitSet among) {
    List<Boolean> fits =
        files.orders.from(0).stream()
            .map(order -> Collections.indexOfSubList(columnsNamed(order), columns) == 0)
            .toList();
    return select(among, file -> fits.get(files.order(file)));
  }

  private List<Column> columnsNamed(List<String> physicalNames) {
    return physicalNames.stream()
        .map(table.columns()::storedAs)
        .takeWhile(Optional::isPresent)
        .map(Optional::orElseThrow)
        .toList();
  }

  /**
   * How badly some files are laid out for a column: the share of the others that a typical one
   * overlaps, from 0 if they are disjoint to 1 if each spans all values.
   */
  public double overlap(Column column, BitSet among) {
    int[] candidates = among.stream().toArray();
    if (candidates.length < 2) {
      return 0;
    }
    ColumnStats bounds = stats(column);
    int samples = Math.min(candidates.length, 16);
    long overlaps = 0;
    for (int sample = 0; sample < samples; sample++) {
      int file = candidates[(int) ((2L * sample + 1) * candidates.length / (2L * samples))];
      Domain span = bounds.bounds(file).interior();
      overlaps +=
          select(among, other -> other != file && bounds.mayMatch(other, span)).cardinality();
    }
    return (double) overlaps / samples / (candidates.length - 1);
  }

  /** Returns the number of files in the whole table, even if Delta listed only some. */
  public long tableFiles() {
    return complete ? files.listed.cardinality() : table.fileCount();
  }

  public long tableBytes() {
    return complete ? files.totalBytes : table.bytes();
  }

  /**
   * True if the list has all the table's files. A listing by Delta has only those that may match.
   */
  public boolean isComplete() {
    return complete;
  }
}
