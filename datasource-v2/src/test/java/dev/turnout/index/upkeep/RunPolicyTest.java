package dev.turnout.index.upkeep;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RunPolicyTest {
  private static final long MB = 1 << 20;
  private static final RunPolicy POLICY = new RunPolicy(1024 * MB);

  private static List<Integer> sizes(int files, long bytes) {
    return POLICY.batches(IntStream.range(0, files).boxed().toList(), file -> bytes).stream()
        .map(List::size)
        .toList();
  }

  @Test
  void aRunDoesNotGrowWithItsTable() {
    assertEquals(List.of(5, 5, 5, 1), sizes(16, 200 * MB));
    assertEquals(Collections.nCopies(10_000, 8), sizes(80_000, 128 * MB));
    assertEquals(List.of(RunPolicy.MAX_FILES, 904), sizes(5_000, 1));
    assertEquals(List.of(1, 1), sizes(2, 5_000 * MB));
  }

  @Test
  void writesLeaveFewRunsAndRewriteEachRowFewTimes() {
    Deque<RunPolicy.Size> runs = new ArrayDeque<>();
    long written = 0;
    int writes = 5_000;
    for (int write = 0; write < writes; write++) {
      RunPolicy.Size taken = new RunPolicy.Size(1, MB);
      while (!runs.isEmpty() && POLICY.mergesAfterWrite(taken, runs.element())) {
        taken = taken.plus(runs.pop());
      }
      runs.push(taken);
      written += taken.bytes();
      assertTrue(taken.bytes() <= POLICY.runBytes() && runs.size() <= 15, runs::toString);
    }
    assertTrue(written < 7L * writes * MB, "wrote " + written / MB);
  }

  @Test
  void manyIndexesShareWhatAWriteMayMerge() {
    assertEquals(64 * MB, RunPolicy.mergeBudget(32 * MB, 1));
    assertEquals(64 * MB, RunPolicy.mergeBudget(32 * MB, 8));
    assertEquals(16 * MB, RunPolicy.mergeBudget(32 * MB, 32));
  }

  @Test
  void maintenanceSplitsOnlyWhatItCan() {
    assertTrue(POLICY.isOversized(new RunPolicy.Size(10_000, 1_250_000 * MB)));
    assertFalse(POLICY.isOversized(new RunPolicy.Size(1, 5_000 * MB)));
    assertFalse(POLICY.isOversized(new RunPolicy.Size(8, 1_500 * MB)));
    assertFalse(
        POLICY.mergesInMaintenance(
            new RunPolicy.Size(7, 900 * MB), new RunPolicy.Size(1, 200 * MB)));
  }
}
