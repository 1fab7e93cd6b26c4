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

  /** The plan that reads them, given the one that would read the table's own files. */
  default ReadPlan plan(ReadPlan ofTable) {
    return ofTable;
  }

  /** True if the files are the table's own, and no index narrows their rows. */
  default boolean isPlain() {
    return false;
  }

  /** The only rows of a file that can match, if those are known. */
  default @Nullable Roaring64NavigableMap positions(int file) {
    return null;
  }

  /** Set if a file is an index's. */
  default @Nullable IndexEntries entries(int file) {
    return null;
  }

  /** About what share of a file's bytes will be read. */
  default double share(int file) {
    return 1;
  }

  /** Files of one group are cheaper to read in one task. */
  default int group(int file) {
    return 0;
  }

  /** What a task with some of the files must ask for their rows, if anything. */
  default ReadTask.@Nullable RowFinder finder(BitSet files) {
    return null;
  }
}
