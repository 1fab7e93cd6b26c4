package dev.turnout.index;

import java.util.Collections;
import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;

/** Makes an index's entries from the rows of one file after another, in one task. */
public interface EntryMaker {
  /**
   * Takes some rows of a file, and returns the entries that are complete, each valid until the
   * next.
   */
  Iterator<InternalRow> add(Iterator<InternalRow> rows);

  /** Returns the entries that had to wait for the file's last row. */
  default Iterator<InternalRow> endFile() {
    return Collections.emptyIterator();
  }
}
