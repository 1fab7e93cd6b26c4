package dev.turnout.read;

import java.io.Serializable;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.types.StructType;

/** What the reader must know of files that hold an index's entries in place of a table's rows. */
public interface IndexEntries extends Serializable {
  /**
   * Columns to read after the table's. If any entry may be dead, its file and position come last.
   */
  StructType moreColumns();

  /** On those columns. */
  List<RowFilter> moreFilters();

  /** Whether some entries are of files or rows that the snapshot lacks. */
  boolean hasDeadEntries();

  boolean isLive(int file, int position, Configuration conf);

  /** Writes what a lost or spoilt split held to a local file, from the table's own rows. */
  FileSplit rebuild(FileSplit lost, Exception failure);
}
