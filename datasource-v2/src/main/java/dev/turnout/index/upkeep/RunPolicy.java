package dev.turnout.index.upkeep;

import com.google.common.collect.Iterables;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;

/**
 * Decides by sizes alone which files share a run. No run covers more than {@code runBytes} of the
 * table or {@link #MAX_FILES} files, so searching, merging or erasing one is bounded work.
 */
record RunPolicy(long runBytes) {
  static final int MAX_FILES = 4_096;

  /** Each uncovered file costs a lookup a few milliseconds, and each of its megabytes some more. */
  private static final int MAX_UNCOVERED_FILES = 8;

  private static final long MAX_UNCOVERED_BYTES = 1 << 20;

  /** Runs over less of the table than this are always worth merging. */
  private static final long SMALL_RUN_BYTES = 32 << 20;

  /** So many indexes may each merge in full after a write. More share what these would read. */
  private static final int FULLY_MERGED_INDEXES = 8;

  /** A number of a table's files, and their bytes. */
  record Size(int files, long bytes) {
    Size plus(Size other) {
      return new Size(files + other.files, bytes + other.bytes);
    }
  }

  /** What upkeep may read after a write that added {@code written} bytes. */
  static long budgetAfter(long written) {
    return Math.max(SMALL_RUN_BYTES, 2 * written);
  }

  /** What each of some indexes may read after a write, counting the runs that it merges. */
  static long mergeBudget(long budget, long indexes) {
    return 2 * budget * FULLY_MERGED_INDEXES / Math.max(FULLY_MERGED_INDEXES, indexes);
  }

  static boolean isWorthARun(Size uncovered) {
    return uncovered.files >= MAX_UNCOVERED_FILES || uncovered.bytes >= MAX_UNCOVERED_BYTES;
  }

  /**
   * Whether a write merges a run into the files it has taken. As in a binary counter, it does so
   * only if that about doubles the run.
   */
  boolean mergesAfterWrite(Size taken, Size run) {
    return run.bytes <= 1.5 * taken.bytes && fits(taken.plus(run));
  }

  boolean mergesInMaintenance(Size taken, Size run) {
    return run.bytes <= Math.max(SMALL_RUN_BYTES, 4 * taken.bytes) && fits(taken.plus(run));
  }

  /** Whether maintenance must split a run, as one of format 2 or built under a larger setting. */
  boolean isOversized(Size run) {
    return run.files > 1 && (run.bytes > 2 * runBytes || run.files > 2 * MAX_FILES);
  }

  private boolean fits(Size run) {
    return run.bytes <= runBytes && run.files <= MAX_FILES;
  }

  /** Cuts a sequence of files into runs. A file that is too large for one gets its own. */
  List<List<Integer>> batches(List<Integer> files, IntToLongFunction bytes) {
    List<List<Integer>> batches = new ArrayList<>();
    Size filled = new Size(0, 0);
    for (int file : files) {
      Size own = new Size(1, bytes.applyAsLong(file));
      filled = filled.plus(own);
      if (batches.isEmpty() || !fits(filled)) {
        batches.add(new ArrayList<>());
        filled = own;
      }
      Iterables.getLast(batches).add(file);
    }
    return batches;
  }
}
