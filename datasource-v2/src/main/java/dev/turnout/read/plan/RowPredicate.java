package dev.turnout.read.plan;

import java.util.List;

/**
 * Drops rows of a decoded batch. Everything that drops rows in the reader is one of these: ranges,
 * the residual, positions, deletion vectors, dead index entries and a top-N's threshold. One task
 * owns each.
 */
public interface RowPredicate {
  /** The top-level columns that must have been decoded. */
  List<String> columns();

  /**
   * Moves the passing rows among the first {@code count} of {@code rows} to the front, and returns
   * their number.
   */
  int keep(DecodedRows batch, int[] rows, int count);

  /** Fills {@code rows} with the batch's rows that pass every predicate, and counts them. */
  static int keepAll(List<? extends RowPredicate> predicates, DecodedRows batch, int[] rows) {
    int count = batch.size();
    for (int row = 0; row < count; row++) {
      rows[row] = row;
    }
    for (int i = 0; i < predicates.size() && count > 0; i++) {
      count = predicates.get(i).keep(batch, rows, count);
    }
    return count;
  }
}
