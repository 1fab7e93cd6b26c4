package dev.turnout.read.plan;

import dev.turnout.delta.DeletedRows;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.files.TableFiles;
import java.io.Serializable;
import java.net.URI;
import java.util.BitSet;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * The row groups of one file whose middles lie in a range of its bytes.
 *
 * @param plan which of the scan's plans reads it
 * @param positions if set, the only rows that the reader returns. Nobody may change them.
 */
public record FileSplit(
    int plan,
    File file,
    long start,
    long length,
    Known known,
    @Nullable Roaring64NavigableMap positions)
    implements Serializable {

  /**
   * A file to read.
   *
   * @param number the file's number in its list, or -1 for an index's part that is in none
   * @param partitionValues for the partition columns that the scan reads
   * @param entries set if the file is an index's, and stands in for the table's rows
   */
  public record File(
      int number,
      URI path,
      long bytes,
      long modified,
      InternalRow partitionValues,
      @Nullable DeletedRows deletedRows,
      @Nullable IndexEntries entries)
      implements Serializable {
    public static File of(
        ReadPlan plan,
        TableFiles files,
        int file,
        @Nullable DeletedRows deleted,
        @Nullable IndexEntries entries) {
      return new File(
          file,
          files.path(file).toUri(),
          files.bytes(file),
          files.modified(file),
          plan.columns().partitionValues(files, file),
          deleted,
          entries);
    }
  }

  /**
   * What the file's statistics tell its reader.
   *
   * @param passed which of the task's row filters, by position, every row of the file passes
   * @param least in a task with an order, a key that no row sorts before, if one is known
   * @param rank set if the task needs only its first rows
   */
  public record Known(BitSet passed, @Nullable Key least, @Nullable Rank rank)
      implements Serializable {
    static final Known NOTHING = new Known(new BitSet(), null, null);
  }

  /**
   * What a top-N needs to know of a file.
   *
   * @param bounds of the sort key
   * @param counts whether each live row that passes the plan's test passes the whole filter
   */
  public record Rank(TopRows top, Bounds bounds, boolean counts) implements Serializable {}

  /** Returns a whole part of an index. {@code entries} is set if its entries stand in for rows. */
  public static FileSplit ofIndex(URI path, long bytes, @Nullable IndexEntries entries) {
    return whole(new File(-1, path, bytes, 0, InternalRow.empty(), null, entries));
  }

  /** Returns a whole file of a table, except for the {@code deleted} rows. */
  public static FileSplit of(
      ReadPlan plan, TableFiles files, int file, @Nullable DeletedRows deleted) {
    return whole(File.of(plan, files, file, deleted, null));
  }

  private static FileSplit whole(File file) {
    return new FileSplit(0, file, 0, file.bytes, Known.NOTHING, null);
  }

  /** Returns the same split, narrowed to the live rows at some positions. */
  public FileSplit at(Roaring64NavigableMap rows) {
    return new FileSplit(plan, file, start, length, known, rows);
  }

  /** Whether the file is an index's, and not one of a table's own. */
  public boolean isOfIndex() {
    return file.number < 0 || file.entries != null;
  }

  public URI path() {
    return file.path;
  }
}
