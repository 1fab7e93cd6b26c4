package dev.turnout.support;

import java.util.function.IntPredicate;

/** Binary search by a test, where the JDK has only one by a value. */
public final class Search {
  private Search() {}

  /**
   * The first number below {@code size} that passes a test which all later ones pass, or {@code
   * size}.
   */
  public static int firstWhere(int size, IntPredicate test) {
    int low = 0;
    int high = size;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (test.test(middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  /** A binary search that first doubles its step, so that an answer near {@code from} is quick. */
  public static int firstNear(int from, int until, IntPredicate test) {
    int low = from;
    int step = 1;
    for (; low + step <= until && !test.test(low + step - 1); step *= 2) {
      low += step;
    }
    int start = low;
    return start + firstWhere(Math.min(step - 1, until - start), at -> test.test(start + at));
  }
}
