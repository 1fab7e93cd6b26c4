package dev.turnout.read.plan;

import java.io.Serializable;

/** What the reader must know of files that hold an index's entries in place of a table's rows. */
public interface IndexEntries extends Serializable {
  /**
   * Keeps the entries of the rows that the snapshot has. The predicate throws if the user could not
   * read such a row from the table.
   */
  RowPredicate liveRows();

  /** Rebuilds a lost or damaged split as a local file, from the table's own rows. */
  FileSplit rebuild(FileSplit lost, Exception failure);
}
