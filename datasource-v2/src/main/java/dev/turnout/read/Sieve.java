package dev.turnout.read;

import java.util.List;

/** Picks rows by a few of their columns. One task owns it. */
interface Sieve {
  /** The top-level columns that it needs, in the order in which its batches hold them. */
  List<String> columns();

  /**
   * Keeps some of the first {@code count} of {@code rows}, and counts them.
   *
   * @param positions for each row of the batch, its place in its row group
   */
  int keep(BatchDecoder decoder, int[] rows, int count, long[] positions);

  /** Whether it must be shown every row, even once it is clear that it keeps too many. */
  default boolean needsEveryRow() {
    return false;
  }

  static Sieve of(RowMatcher matcher) {
    return new Sieve() {
      @Override
      public List<String> columns() {
        return List.of(matcher.filter().column().root());
      }

      @Override
      public int keep(BatchDecoder decoder, int[] rows, int count, long[] positions) {
        return matcher.keep(decoder, 0, rows, count);
      }
    };
  }
}
