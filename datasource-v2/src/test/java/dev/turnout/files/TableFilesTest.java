package dev.turnout.files;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.BitSet;
import java.util.Random;
import org.junit.jupiter.api.Test;

class TableFilesTest {
  @Test
  void selectingOnManyThreadsKeepsTheSameFiles() {
    BitSet among = new BitSet();
    new Random(1).ints(150_000, 0, 200_001).forEach(among::set);
    BitSet before = (BitSet) among.clone();
    BitSet kept = TableFiles.select(among, file -> file % 3 == 0, true);
    assertArrayEquals(
        among.stream().filter(file -> file % 3 == 0).toArray(), kept.stream().toArray());
    assertEquals(before, among);
  }
}
