package dev.turnout;

import com.google.common.base.Throwables;
import dev.turnout.support.Internals;
import java.util.Optional;
import org.apache.spark.SparkThrowable;

/** Refuses a Spark or Delta whose internals Turnout was not built for. */
final class Versions {
  private static final String DELTA_PACKAGE = "io.delta:delta-spark_4.1_2.13:4.4.1";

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
          "This Spark's internals are not those that Turnout knows: %s. Run it on Spark 4.1.2 or later in 4.1."
              .formatted(Throwables.getRootCause(changed)));
    }
  }

  static void check(String spark, Optional<String> delta) {
    if (!spark.startsWith("4.1.")) {
      throw new Unsupported(
          "This Turnout jar needs Spark 4.1, but this is Spark "
              + spark
              + ". Run it on Spark 4.1, or take dev.turnout.TurnoutExtension out of spark.sql.extensions.");
    }
    if (delta.filter(version -> version.startsWith("4.4.")).isEmpty()) {
      throw new Unsupported(
          "Turnout needs Delta Lake 4.4, but found %s. Start Spark with --packages %s."
              .formatted(delta.orElse("none"), DELTA_PACKAGE));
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
