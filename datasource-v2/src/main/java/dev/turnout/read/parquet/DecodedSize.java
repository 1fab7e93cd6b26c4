package dev.turnout.read.parquet;

import dev.turnout.memory.DriverBudget;
import java.util.List;
import org.apache.parquet.column.statistics.SizeStatistics;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.schema.MessageType;

/** Estimates from a footer how large some rows are once they are decoded. */
final class DecodedSize {
  /** A column vector takes about this much for a number, or for the place of a string. */
  private static final int VALUE_BYTES = 8;

  private DecodedSize() {}

  /** Charges a read on the driver for some rows of each row group. A job's tasks pay nothing. */
  static void charge(List<BlockMetaData> groups, List<RowRanges> rows, MessageType columns) {
    DriverBudget.Lease lease = DriverBudget.current();
    if (lease == null) {
      return;
    }
    double bytes = 0;
    for (int group = 0; group < rows.size(); group++) {
      long wanted = rows.get(group).rowCount();
      if (wanted > 0) {
        bytes += (double) of(groups.get(group), columns) * wanted / groups.get(group).getRowCount();
      }
    }
    lease.charge((long) bytes);
  }

  private static long of(BlockMetaData group, MessageType columns) {
    return group.getColumns().stream()
        .filter(chunk -> columns.containsPath(chunk.getPath().toArray()))
        .mapToLong(DecodedSize::of)
        .sum();
  }

  /**
   * Returns a chunk's decoded size. It may be too low for dictionary-encoded strings, whose full
   * size only newer writers record.
   */
  private static long of(ColumnChunkMetaData chunk) {
    SizeStatistics sizes = chunk.getSizeStatistics();
    long strings = sizes == null ? 0 : sizes.getUnencodedByteArrayDataBytes().orElse(0L);
    return Math.max(
        chunk.getTotalUncompressedSize(), strings + VALUE_BYTES * chunk.getValueCount());
  }
}
