package dev.turnout.rules.aligned;

import dev.turnout.domain.Key;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.SortedMap;

/** The arithmetic of slicing, apart from any plan. */
final class Cuts {
  private Cuts() {}

  /**
   * Cuts at files' least keys, so that about equal bytes start in each slice.
   *
   * @param bytesByStart for each least key, the bytes of the files that have it
   */
  static List<Key> even(SortedMap<Key, Long> bytesByStart, int slices) {
    double share = bytesByStart.values().stream().mapToDouble(Long::doubleValue).sum() / slices;
    List<Key> cuts = new ArrayList<>();
    long before = 0;
    int reached = 0;
    for (Map.Entry<Key, Long> start : bytesByStart.entrySet()) {
      int slice = (int) ((before + start.getValue() / 2.0) / share);
      if (slice > reached && before > 0) {
        cuts.add(start.getKey());
      }
      reached = Math.max(reached, before > 0 ? slice : 0);
      before += start.getValue();
    }
    return cuts;
  }

  /**
   * Returns the bytes that the busiest core reads. Spark starts each task on the core that is free
   * first.
   */
  static long duration(long[] bytesBySlice, int cores) {
    PriorityQueue<Long> busy = new PriorityQueue<>(Collections.nCopies(cores, 0L));
    Arrays.stream(bytesBySlice).forEach(bytes -> busy.add(busy.remove() + bytes));
    return Collections.max(busy);
  }
}
