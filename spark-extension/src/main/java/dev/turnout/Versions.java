package dev.turnout;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What is known of a Spark and a Delta from their versions alone.
 *
 * @param line the Spark that the jar was built for, such as 4.1
 */
record Versions(String line, String spark, Optional<String> delta) {
  /** For each Spark that has a jar, the first Delta that works with it. */
  private static final Map<String, String> OLDEST_DELTAS =
      Map.of("4.0", "4.0.1", "4.1", "4.1.0", "4.2", "4.4.0");

  /** The releases in which every reference of the jar is known to resolve. */
  private static final Set<String> LINKED_SPARKS =
      Set.of("4.0.5", "4.1.1", "4.1.2", "4.1.4", "4.2.1");

  private static final Set<String> LINKED_DELTAS =
      Set.of("4.0.1", "4.1.0", "4.2.0", "4.3.0", "4.3.1", "4.4.0", "4.4.1");

  /** The releases on which the twin tests of writes have passed. See docs/testing.md. */
  private static final List<String> TWIN_TESTED_DELTAS =
      List.of("4.0.1", "4.1.0", "4.2.0", "4.3.0", "4.3.1", "4.4.0", "4.4.1");

  /** Small writes repeat parts of Delta's commands, so their own twin tests must have passed. */
  private static final List<String> SMALL_WRITE_DELTAS = List.of("4.2.0", "4.4.1");

  private static final Pattern NUMBER = Pattern.compile("(\\d{1,3})\\.(\\d{1,3})\\.(\\d{1,3})");

  /** Returns why Turnout must be off altogether, or empty if it may run. */
  Optional<String> objection() {
    String running = spark.replaceFirst("^(\\d+\\.\\d+).*", "$1");
    if (!running.equals(line)) {
      return Optional.of(
          "This Turnout jar needs Spark %s, but this is Spark %s. %s"
              .formatted(
                  line,
                  spark,
                  OLDEST_DELTAS.containsKey(running)
                      ? "Use dev.turnout:turnout-spark-" + running + "_2.13 in its place."
                      : "There are jars for Spark "
                          + String.join(", ", new TreeSet<>(OLDEST_DELTAS.keySet()))
                          + ". Run one of those, or take dev.turnout.TurnoutExtension out of spark.sql.extensions."));
    }
    String oldest = Objects.requireNonNull(OLDEST_DELTAS.get(line));
    if (delta.filter(version -> rank(version) >= rank(oldest)).isEmpty()) {
      return Optional.of(
          "Turnout needs Delta Lake %s or later, but found %s. Start Spark with --packages io.delta:delta-spark_%s_2.13:4.4.1."
              .formatted(oldest, delta.orElse("none"), line));
    }
    return Optional.empty();
  }

  /**
   * Returns why keyed writes must be off, or empty if they may run. They run inside Delta's
   * commands, so a release must be tested, and not merely link.
   */
  Optional<String> objectionToWrites() {
    return unlessAmong(TWIN_TESTED_DELTAS, "Keyed writes");
  }

  Optional<String> objectionToSmallWrites() {
    return unlessAmong(SMALL_WRITE_DELTAS, "Small writes");
  }

  private Optional<String> unlessAmong(List<String> tested, String what) {
    return delta
        .filter(version -> !tested.contains(version))
        .map(
            version ->
                "%s have been tested on Delta Lake %s, but this is %s."
                    .formatted(what, String.join(", ", tested), version));
  }

  boolean isSparkKnown() {
    return LINKED_SPARKS.contains(spark);
  }

  boolean isDeltaKnown() {
    return delta.filter(LINKED_DELTAS::contains).isPresent();
  }

  /** Orders versions by their first three numbers, whatever a vendor adds to them. */
  private static int rank(String version) {
    Matcher parts = NUMBER.matcher(version);
    int rank = 0;
    for (int i = 1; i <= 3 && parts.lookingAt(); i++) {
      rank = rank * 1_000 + Integer.parseInt(parts.group(i));
    }
    return rank;
  }
}
