package dev.turnout.cost;

import com.google.common.primitives.Doubles;

/** Judges an index that does not exist yet, in the unit of a {@link CostModel}. */
public record IndexWorth(CostModel costs) {
  /** Whether an index would make a scan cheaper by more than a sample's error, and than a job. */
  public boolean indexHelps(double with, double without) {
    return with < (costs.gated() ? 0.75 : 1) * without && !costs.isSmall(without - with);
  }

  /** Whether an index saves a workload more than writing so many bytes costs. */
  public boolean indexPays(long saved, long indexBytes) {
    return saved > (costs.gated() ? indexBytes : 0);
  }

  /**
   * Returns what reading all of a sorted copy saves a scan of so many bytes that is then shuffled.
   * Shuffling and sorting every row costs at least the scan again.
   */
  public double savedBySortedCopy(double scanBytes, double tableBytes) {
    return indexHelps(tableBytes, 2 * scanBytes) ? 2 * scanBytes - tableBytes : 0;
  }

  /** Returns the rows that are taken to pass a filter of which nothing is known. */
  public double rowsPassing(double rows) {
    return rows / 3;
  }

  /** Returns the share of a scan's work that its keys take, given their width and a row's. */
  public static double keyShare(double keyWidth, int rowWidth) {
    return Doubles.constrainToRange(keyWidth / Math.max(1, rowWidth), 0.1, 1);
  }
}
