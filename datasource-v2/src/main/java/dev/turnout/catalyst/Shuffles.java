package dev.turnout.catalyst;

import java.util.Arrays;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;

/** Sends rows to chosen tasks by the hash shuffle, which is the one that every Spark has. */
public final class Shuffles {
  private static final int SPARKS_SEED = 42;

  private Shuffles() {}

  /** Returns, for each task, an INT that a hash shuffle into {@code tasks} tasks sends to it. */
  public static int[] addresses(int tasks) {
    int[] addresses = new int[tasks];
    Arrays.fill(addresses, -1);
    for (int value = 0, missing = tasks; missing > 0; value++) {
      int task = Math.floorMod(Murmur3_x86_32.hashInt(value, SPARKS_SEED), tasks);
      if (addresses[task] < 0) {
        addresses[task] = value;
        missing--;
      }
    }
    return addresses;
  }
}
