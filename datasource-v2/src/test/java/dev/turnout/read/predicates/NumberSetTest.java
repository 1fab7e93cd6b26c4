package dev.turnout.read.predicates;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class NumberSetTest {
  @Test
  void agreesWithItsDomain() {
    Random random = new Random(1);
    long[] bases = {Long.MIN_VALUE, -50, 1L << 40, Long.MAX_VALUE - 99};
    for (int round = 0; round < 500; round++) {
      long[] near = {bases[random.nextInt(4)], bases[random.nextInt(4)]};
      List<Key> keys =
          random
              .longs(random.nextInt(40), 0, 100)
              .<Key>mapToObj(offset -> new Key.Num(near[random.nextInt(2)] + offset))
              .toList();
      Domain domain = random.nextBoolean() ? Domain.of(keys) : Domain.of(keys).complement();
      NumberSet set = new NumberSet(domain);
      for (long base : bases) {
        LongStream.range(0, 100)
            .forEach(
                offset ->
                    assertEquals(
                        domain.contains(new Key.Num(base + offset)),
                        set.contains(base + offset),
                        domain::toString));
      }
    }
  }
}
