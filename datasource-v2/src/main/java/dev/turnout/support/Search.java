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
}
