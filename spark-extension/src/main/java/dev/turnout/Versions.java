package dev.turnout;

import com.google.common.base.Throwables;
import com.google.common.io.Resources;
import dev.turnout.support.Internals;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkThrowable;

/** Refuses a Spark or Delta whose internals Turnout was not built for. */
final class Versions {
  /** The Spark that this jar was built for, such as 4.1. */
  static final String SPARK_LINE = builtFor();

  private static final List<String> SPARK_LINES = List.of("4.0", "4.1", "4.2");

  /** Made of nothing that another Spark could lack. */
  private static final class Unsupported extends IllegalStateException implements SparkThrowable {
    private static final long serialVersionUID = 1L;
    private static final String CONDITION = "TURNOUT_INVALID_SETUP";
    private static final String SQL_STATE = "56038";

    Unsupported(String text) {
      super("[%s] %s SQLSTATE: %s".formatted(CONDITION, text, SQL_STATE));
    }

    @Override
    public String getCondition() {
      return CONDITION;
    }

    @Override
    public String getSqlState() {
      return SQL_STATE;
    }
  }

  private Versions() {}

  static void checkInstalled() {
    check(org.apache.spark.package$.MODULE$.SPARK_VERSION(), installedDelta());
    try {
      Internals.check();
    } catch (LinkageError changed) {
      throw new Unsupported(
          "This Spark's internals are not those that Turnout knows: %s. Run it on the latest Spark %s."
              .formatted(Throwables.getRootCause(changed), SPARK_LINE));
    }
  }

  static void check(String spark, Optional<String> delta) {
    String line = spark.replaceFirst("^(\\d+\\.\\d+).*", "$1");
    if (!line.equals(SPARK_LINE)) {
      throw new Unsupported(
          "This Turnout jar needs Spark %s, but this is Spark %s. %s"
              .formatted(
                  SPARK_LINE,
                  spark,
                  SPARK_LINES.contains(line)
                      ? "Use dev.turnout:turnout-spark-" + line + "_2.13 in its place."
                      : "There are jars for Spark "
                          + String.join(", ", SPARK_LINES)
                          + ". Run one of those, or take dev.turnout.TurnoutExtension out of spark.sql.extensions."));
    }
    if (delta.filter(version -> version.startsWith("4.4.")).isEmpty()) {
      throw new Unsupported(
          "Turnout needs Delta Lake 4.4, but found %s. Start Spark with --packages io.delta:delta-spark_%s_2.13:4.4.1."
              .formatted(delta.orElse("none"), SPARK_LINE));
    }
  }

  private static String builtFor() {
    try {
      return Resources.toString(
          Resources.getResource(Versions.class, "spark-line"), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Optional<String> installedDelta() {
    try {
      return Optional.of(io.delta.package$.MODULE$.VERSION());
    } catch (NoClassDefFoundError missing) {
      return Optional.empty();
    }
  }
}
