package dev.turnout.rules.aligned;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.turnout.domain.Key;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class CutsTest {
  /** File number n starts at the key 10 n. */
  private static List<Long> cuts(int slices, long... bytes) {
    SortedMap<Key, Long> files = new TreeMap<>();
    for (int file = 0; file < bytes.length; file++) {
      files.put(new Key.Num(10L * file), bytes[file]);
    }
    return Cuts.even(files, slices).stream().map(cut -> ((Key.Num) cut).value()).toList();
  }

  @Test
  void equalFilesAreSharedEqually() {
    assertEquals(List.of(20L, 40L), cuts(3, 5, 5, 5, 5, 5, 5));
  }

  @Test
  void aLargeFileGetsASliceOfItsOwnAndNoSliceIsEmpty() {
    assertEquals(List.of(10L), cuts(2, 100, 1, 1, 1));
    assertEquals(List.of(10L), cuts(16, 7, 7));
    assertEquals(List.of(), cuts(4, 7));
  }

  @Test
  void aLateLargeSliceHoldsUpTheStage() {
    assertEquals(4, Cuts.duration(new long[] {4, 1, 1, 1, 1}, 2));
    assertEquals(6, Cuts.duration(new long[] {1, 1, 1, 1, 4}, 2));
  }
}
