package dev.turnout.read.predicates;

import com.google.common.math.LongMath;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.RowPredicate;
import java.util.List;

/**
 * The reader's one rule for giving up optional work that drops too few rows. The work pauses once
 * it has kept too many, and each pause is twice as long as the last. One task owns each instance.
 */
public final class Payoff {
  /** Matches come in bunches, so the work is not judged until it has kept this many rows. */
  private static final int MIN_KEPT_ROWS = 4_096;

  private final double maxKeptShare;
  private long tested;
  private long kept;
  private long rowsToRest;
  private long nextRest = 8 * MIN_KEPT_ROWS;

  private Payoff(double maxKeptShare) {
    this.maxKeptShare = maxKeptShare;
  }

  /** Returns the rule for late materialization, which saves nothing if matches are dense. */
  public static Payoff ofLateMaterialization() {
    return new Payoff(0.05);
  }

  /** Returns the rule for dropping decoded rows that an operator above would drop too. */
  static Payoff ofEarlyFilter() {
    return new Payoff(0.7);
  }

  /** Whether to do the work for the next {@code rows}. If not, they count towards the pause. */
  public boolean isWorthTrying(long rows) {
    boolean rests = rowsToRest > 0;
    rowsToRest = Math.max(0, rowsToRest - rows);
    return !rests;
  }

  /** Records how many rows the work tested and kept, and returns false if it must pause. */
  public boolean paid(int rowsTested, int rowsKept) {
    tested += rowsTested;
    kept += rowsKept;
    if (kept <= MIN_KEPT_ROWS || kept <= tested * maxKeptShare) {
      return true;
    }
    tested = 0;
    kept = 0;
    rowsToRest = nextRest;
    nextRest = LongMath.saturatedMultiply(nextRest, 2);
    return false;
  }

  /** Wraps a predicate so that it is applied only while it pays. */
  RowPredicate optional(RowPredicate predicate) {
    return new RowPredicate() {
      @Override
      public List<String> columns() {
        return predicate.columns();
      }

      @Override
      public int keep(DecodedRows batch, int[] rows, int count) {
        if (!isWorthTrying(count)) {
          return count;
        }
        int passed = predicate.keep(batch, rows, count);
        paid(count, passed);
        return passed;
      }
    };
  }
}
