package dev.turnout.scan;

import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.ReadTask;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** Some files that a running scan will read, and what its tasks must know to read them. */
public interface OpenFiles {
  Selection selection();

  Estimate estimate();

  /** Returns about how many rows will be read, after any search that is left to the tasks. */
  default double likelyRows() {
    return estimate().likely().rows();
  }

  /** Returns the plan that reads these files, given the one that would read the table's own. */
  default ReadPlan plan(ReadPlan ofTable) {
    return ofTable;
  }

  /** True if the files are the table's own, and no index narrows their rows. */
  default boolean isPlain() {
    return false;
  }

  /** True if a task that counts its first rows may be spared some of the files. */
  default boolean mayStopEarly() {
    return isPlain();
  }

  /** Returns the only rows of a file that can match, or null if any row may. */
  default @Nullable Roaring64NavigableMap positions(int file) {
    return null;
  }

  /** Returns how to read a file as an index's entries, or null if it is a table's file. */
  default @Nullable IndexEntries entries(int file) {
    return null;
  }

  /** About what share of a file's bytes will be read. */
  default double share(int file) {
    return 1;
  }

  /** Returns a file's group. Files of one group are cheaper to read in one task. */
  default int group(int file) {
    return 0;
  }

  /** Returns the index search that a task with these files must run first, or null if none. */
  default ReadTask.@Nullable RowFinder finder(BitSet files) {
    return null;
  }
}
