package dev.turnout.read;

import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** What the reader must know of files that hold an index's entries in place of a table's rows. */
public interface IndexEntries extends Serializable {
  /** Columns to read after the table's. */
  StructType moreColumns();

  /** On those columns. */
  List<RowFilter> moreFilters();

  /**
   * Drops from the first {@code count} of {@code kept} the entries of files and rows that the
   * snapshot lacks, and counts the rest. It throws if the user could not read one from the table.
   */
  int keepLive(ColumnarBatch decoded, int[] kept, int count, Configuration conf) throws IOException;

  /** Writes what a lost or spoilt split held to a local file, from the table's own rows. */
  FileSplit rebuild(FileSplit lost, Exception failure);
}
