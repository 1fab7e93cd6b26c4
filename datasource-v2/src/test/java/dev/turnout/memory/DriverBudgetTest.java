package dev.turnout.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class DriverBudgetTest {
  private static final long MB = 1 << 20;

  private final DriverBudget budget = new DriverBudget(30 * MB, 3, Duration.ZERO);

  /**
   * Starts work in one new thread after another, each while the last runs, until one is refused.
   */
  private int admittedAtOnce(long bytes) {
    return CompletableFuture.supplyAsync(
            () -> budget.run(bytes, 99 * MB, () -> 1 + admittedAtOnce(bytes)).orElse(0),
            work -> new Thread(work).start())
        .join();
  }

  private Optional<Boolean> charging(long bytes, long maxBytes) {
    return budget.run(
        0,
        maxBytes,
        () -> {
          Objects.requireNonNull(DriverBudget.current()).charge(bytes);
          return true;
        });
  }

  @Test
  void limitsHowMuchRunsAtOnce() {
    assertEquals(3, admittedAtOnce(0));
    assertEquals(2, admittedAtOnce(15 * MB));
    assertEquals(0, admittedAtOnce(31 * MB));
  }

  @Test
  void workThatOutgrowsItsLimitOrTheBudgetIsRefusedAndGivesAllBack() {
    assertEquals(Optional.of(true), charging(30 * MB, 99 * MB));
    assertEquals(Optional.empty(), charging(31 * MB, 99 * MB));
    assertEquals(Optional.empty(), charging(2 * MB, MB));
    assertNull(DriverBudget.current());
    assertEquals(3, admittedAtOnce(0));
  }

  @Test
  void nestedWorkTakesNoShareAndNeverWaits() {
    DriverBudget patient = new DriverBudget(8 * MB, 1, Duration.ofDays(1));
    assertEquals(
        Optional.of(Optional.of(1)), patient.run(0, MB, () -> patient.run(0, MB, () -> 1)));
    assertEquals(
        Optional.of(Optional.empty()), patient.run(0, MB, () -> patient.run(MB, MB, () -> 1)));
  }

  @Test
  void anInterruptEndsTheWait() {
    Thread.currentThread().interrupt();
    try {
      assertThrows(Exception.class, () -> budget.admit(0, MB));
    } finally {
      Thread.interrupted();
    }
    assertEquals(3, admittedAtOnce(0));
  }
}
