package dev.turnout.read.predicates;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.IntUnaryOperator;
import org.junit.jupiter.api.Test;

class PayoffTest {
  /** How many of 1,000 batches are tested, if each keeps so many of its 4,096 rows. */
  private static int batchesTested(IntUnaryOperator kept) {
    Payoff payoff = Payoff.ofEarlyFilter();
    int tested = 0;
    for (int batch = 0; batch < 1_000; batch++) {
      if (payoff.isWorthTrying(4_096)) {
        payoff.paid(4_096, kept.applyAsInt(batch));
        tested++;
      }
    }
    return tested;
  }

  @Test
  void workThatDropsRowsGoesOn() {
    assertEquals(1_000, batchesTested(batch -> 2_000));
  }

  @Test
  void workThatKeepsAllIsSeldomTried() {
    assertTrue(batchesTested(batch -> 4_096) < 20);
  }

  @Test
  void workResumesAfterADenseStart() {
    assertTrue(batchesTested(batch -> batch < 20 ? 4_096 : 10) > 950);
  }
}
