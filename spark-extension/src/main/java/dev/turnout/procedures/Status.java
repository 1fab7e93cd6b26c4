package dev.turnout.procedures;

import dev.turnout.catalog.HoldsProxies;
import dev.turnout.config.Feature;
import dev.turnout.config.Installed;
import dev.turnout.config.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;

/** {@code CALL turnout.status()}. It is the one procedure that works while Turnout is off. */
final class Status {
  static final Procedure PROCEDURE =
      new Procedure(
          "status",
          "Lists the versions found, and each feature with whether it is on and why not.",
          List.of(),
          "name STRING, version STRING, enabled BOOLEAN, reason STRING",
          arguments -> rows());

  private Status() {}

  private static List<Row> rows() {
    List<Row> rows = new ArrayList<>();
    rows.add(version("turnout", Installed.turnout() + " for Spark " + Installed.sparkLineOfJar()));
    rows.add(version("spark", Installed.spark()));
    rows.add(version("delta", Installed.delta().orElse("none")));
    rows.add(version("java", Runtime.version().toString()));
    for (Feature feature : Feature.values()) {
      rows.add(feature(feature.label(), feature.whyOff().or(() -> switchedOff(feature))));
    }
    rows.add(feature("named_proxies", Feature.CORE.whyOff().or(Status::lacksCatalog)));
    return rows;
  }

  private static Row version(String name, String version) {
    return Procedure.row(name, version, null, null);
  }

  private static Row feature(String name, Optional<String> whyOff) {
    return Procedure.row(name, null, whyOff.isEmpty(), whyOff.orElse(null));
  }

  /** Returns which setting of the session turns a feature off, or empty if none does. */
  private static Optional<String> switchedOff(Feature feature) {
    Optional<String> all = ifFalse(Settings.ENABLED);
    return switch (feature) {
      case CORE -> all;
      case RANGES -> all.or(() -> ifFalse(Settings.RANGES));
      case DELIMITER -> all.or(() -> ifFalse(Settings.DELIMITER));
      case ALIGNED -> all.or(() -> ifFalse(Settings.ALIGNED));
      case INDEXES -> all.or(() -> ifFalse(Settings.INDEXES));
      case KEYED_WRITES -> all.or(() -> ifFalse(Settings.WRITES));
      case SMALL_WRITES ->
          all.or(() -> ifFalse(Settings.WRITES)).or(() -> ifFalse(Settings.SMALL_WRITES));
      case DRIVER ->
          all.or(
              () ->
                  Optional.of(Settings.DRIVER_MAX_BYTES.key() + " is 0")
                      .filter(why -> Settings.DRIVER_MAX_BYTES.in(SQLConf.get()) == 0));
      case FOLLOWERS, ERASURE -> Optional.empty();
    };
  }

  private static Optional<String> ifFalse(Settings.Setting<Boolean> flag) {
    return flag.in(SQLConf.get()) ? Optional.empty() : Optional.of(flag.whyOff());
  }

  private static Optional<String> lacksCatalog() {
    return SparkSession.active().sessionState().catalogManager().v2SessionCatalog()
            instanceof HoldsProxies
        ? Optional.empty()
        : Optional.of("spark.sql.catalog.spark_catalog is not dev.turnout.TurnoutCatalog");
  }
}
