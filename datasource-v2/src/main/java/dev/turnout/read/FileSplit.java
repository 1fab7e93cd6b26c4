package dev.turnout.read;

import dev.turnout.delta.DeletedRows;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.files.TableFiles;
import java.io.Serializable;
import java.net.URI;
import java.util.BitSet;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/**
 * The row groups of one file whose middles lie in a range of its bytes.
 *
 * @param plan which of the scan's plans reads it
 * @param partitionValues for the partition columns that the scan reads
 * @param covered which of the task's row filters, by position, every row of this file passes
 * @param least in a task with an order, a key that no row sorts before, if one is known
 * @param rank set if the task needs only its first rows
 * @param positions if set, the only rows that the reader returns, ascending
 */
@SuppressWarnings("ArrayRecordComponent")
public record FileSplit(
    int plan,
    URI path,
    long fileBytes,
    long modified,
    long start,
    long length,
    InternalRow partitionValues,
    @Nullable DeletedRows deletedRows,
    BitSet covered,
    @Nullable Key least,
    @Nullable Rank rank,
    long @Nullable [] positions)
    implements Serializable {
  /**
   * What a file has to do with the first rows.
   *
   * @param bounds of the sort key
   * @param counts whether each live row that passes the plan's test passes the whole filter
   */
  public record Rank(TopRows top, Bounds bounds, boolean counts) implements Serializable {}

  /** All of one of an index's files, or the rows at some positions. */
  public static FileSplit ofIndex(URI path, long bytes, long @Nullable [] positions) {
    return new FileSplit(
        0,
        path,
        bytes,
        0,
        0,
        bytes,
        InternalRow.empty(),
        null,
        new BitSet(),
        null,
        null,
        positions);
  }

  /** All of one of a table's files, but for the {@code deleted} rows. */
  public static FileSplit of(
      ReadPlan plan, TableFiles files, int file, @Nullable DeletedRows deleted) {
    long bytes = files.bytes(file);
    return new FileSplit(
        0,
        files.path(file).toUri(),
        bytes,
        files.modified(file),
        0,
        bytes,
        plan.partitionValues(files, file),
        deleted,
        new BitSet(),
        null,
        null,
        null);
  }

  /** Only the rows at some positions, deleted or not. */
  public FileSplit at(long[] rows) {
    return new FileSplit(
        plan,
        path,
        fileBytes,
        modified,
        start,
        length,
        partitionValues,
        null,
        covered,
        least,
        rank,
        rows);
  }
}
