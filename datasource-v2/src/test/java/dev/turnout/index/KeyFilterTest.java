package dev.turnout.index;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.turnout.domain.Key;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KeyFilterTest {
  private static final Configuration CONF = new Configuration();

  @TempDir java.nio.file.Path folder;

  private static List<Key> keys(int from, int until) {
    return IntStream.range(from, until).<Key>mapToObj(Key.Num::new).toList();
  }

  private int write(String part, List<Key> keys) throws IOException {
    int blocks =
        KeyFilter.write(keys.stream().mapToLong(KeyFilter::hash).toArray(), path(part), CONF);
    Files.delete(folder.resolve("." + part + ".filter.crc"));
    return blocks;
  }

  private Path path(String part) {
    return new Path(folder.resolve(part + ".parquet").toUri());
  }

  private int passing(List<Key> keys, int blocks) {
    return KeyFilter.passing(keys, path("a"), blocks, CONF).size();
  }

  @Test
  void everyKeyPassesAndFewOthers() throws IOException {
    int blocks = write("a", keys(0, 20_000));
    assertEquals(20_000, passing(keys(0, 20_000), blocks));
    assertTrue(passing(keys(20_000, 40_000), blocks) < 400);
  }

  @Test
  void aFilterThatIsZeroedSwappedCutOrGoneRulesNothingOut() throws IOException {
    List<Key> keys = keys(0, 2_000);
    int blocks = write("a", keys);
    java.nio.file.Path own = folder.resolve("a.filter");
    write("b", keys(5_000, 7_000));
    assertEquals(keys.size(), passing(keys, blocks - 1));
    for (byte[] spoilt :
        List.of(
            new byte[(int) Files.size(own)],
            Files.readAllBytes(folder.resolve("b.filter")),
            new byte[9])) {
      Files.write(own, spoilt);
      assertEquals(keys.size(), passing(keys, blocks));
    }
    Files.delete(own);
    assertEquals(keys.size(), passing(keys, blocks));
  }
}
