package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.predicate.ScanFilter;
import java.util.BitSet;
import java.util.Set;

/** What a query wants of the rows that pass its filter, where that is less than all of them. */
@SuppressWarnings("ClassInitializationDeadlock") // Only the constant here makes an AllRows.
public interface Goal {
  /** Every row. */
  Goal ALL_ROWS = new AllRows();

  /** Drops the files that cannot change the answer. {@code filter} must be the whole filter. */
  Selection narrow(Selection matching, ScanFilter filter);

  /** The files whose statistics, if they were trusted, would let {@link #narrow} drop files. */
  default BitSet worthProving(Selection matching, ScanFilter filter) {
    return new BitSet();
  }

  /** True if an operator takes some of the answer from the files that {@link #narrow} drops. */
  default boolean reliesOnDroppedFiles() {
    return false;
  }

  /**
   * True if {@link #narrow} relies on the filter being all that drops rows, so that no run-time
   * filter may be added.
   */
  default boolean needsWholeFilter() {
    return !equals(ALL_ROWS);
  }

  /** True if each task counts the rows that pass, so that even a filter that drops few matters. */
  default boolean countsRows() {
    return false;
  }

  /** Returns the columns whose statistics the goal needs. */
  default Set<Column> columns() {
    return Set.of();
  }

  /** See {@link #ALL_ROWS}. */
  record AllRows() implements Goal {
    @Override
    public Selection narrow(Selection matching, ScanFilter filter) {
      return matching;
    }
  }

  /** Any {@code count} rows. */
  record AnyRows(int count) implements Goal {
    @Override
    public BitSet worthProving(Selection matching, ScanFilter filter) {
      BitSet kept = narrow(matching.asClaimed(), filter).chosen();
      return kept.equals(matching.chosen()) ? new BitSet() : kept;
    }

    @Override
    public Selection narrow(Selection matching, ScanFilter filter) {
      BitSet passing = matching.allPassing(filter.conjuncts());
      BitSet enough = new BitSet();
      long rows = 0;
      for (int file = passing.nextSetBit(0);
          file >= 0 && rows < count;
          file = passing.nextSetBit(file + 1)) {
        if (matching.files().provenRows(file) > 0) {
          enough.set(file);
          rows += matching.files().provenRows(file);
        }
      }
      return rows >= count ? matching.keep(enough) : matching;
    }

    @Override
    public String toString() {
      return "any " + count + " rows";
    }
  }
}
