package dev.turnout;

import static org.junit.jupiter.api.Assertions.*;

import java.util.Optional;
import org.junit.jupiter.api.Test;

class VersionsTest {
  private static String refusal(String spark, String delta) {
    return assertThrows(
            IllegalStateException.class, () -> Versions.check(spark, Optional.ofNullable(delta)))
        .getMessage();
  }

  @Test
  void theVersionsOfTheBuildPass() {
    assertDoesNotThrow(Versions::checkInstalled);
  }

  @Test
  void aRefusalNamesWhatWasFoundAndTheFix() {
    String line = Versions.SPARK_LINE;
    String other = line.equals("4.0") ? "4.2" : "4.0";
    assertTrue(
        refusal(other + ".1", "4.4.1")
            .contains(
                "needs Spark %s, but this is Spark %s.1. Use dev.turnout:turnout-spark-%s_2.13"
                    .formatted(line, other, other)));
    assertTrue(refusal(line + "0.0", "4.4.1").contains("There are jars for Spark 4.0, 4.1, 4.2."));
    assertTrue(
        refusal(line + ".2", "4.1.0")
            .contains("found 4.1.0. Start Spark with --packages io.delta:delta-spark_" + line));
    assertTrue(refusal(line + ".2", null).contains("found none"));
  }
}
