package dev.turnout.read.predicates;

import com.google.common.math.LongMath;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.RowPredicate;
import java.util.List;

/**
 * The reader's one rule for giving up optional work that drops too few rows. The work rests once it
 * has kept too many, and each rest is twice as long as the last. One task owns each instance.
 */
public final class Payoff {
  /** Matches bunch up, so no verdict comes before this many. */
  private static final int MIN_KEPT_ROWS = 4_096;

  private final double maxKeptShare;
  private long tested;
  private long kept;
  private long rowsToRest;
  private long nextRest = 8 * MIN_KEPT_ROWS;

  private Payoff(double maxKeptShare) {
    this.maxKeptShare = maxKeptShare;
  }

  /** For decoding a few columns first. Skipping between denser matches saves nothing. */
  public static Payoff ofLateMaterialization() {
    return new Payoff(0.05);
  }

  /** For dropping decoded rows that an operator above would drop too. */
  static Payoff ofEarlyFilter() {
    return new Payoff(0.7);
  }

  /** Whether to do the work for the next {@code rows}. If not, they count towards the rest. */
  public boolean isWorthTrying(long rows) {
    boolean rests = rowsToRest > 0;
    rowsToRest = Math.max(0, rowsToRest - rows);
    return !rests;
  }

  /** Notes what the work has done, and returns false if it is to rest now. */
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

  /** A predicate that applies only while this pays. */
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
