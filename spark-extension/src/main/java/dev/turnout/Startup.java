package dev.turnout;

import com.google.common.base.Throwables;
import dev.turnout.catalyst.Internals;
import dev.turnout.config.Feature;
import dev.turnout.config.Installed;
import dev.turnout.delta.DeltaCalls;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSessionExtensions;
import org.slf4j.LoggerFactory;

/** Turns off the features that the installed Spark and Delta rule out, with one warning. */
final class Startup {
  /**
   * The system property that allows keyed writes on an unlisted Delta, so that the twin tests can
   * try that Delta before it is listed.
   */
  private static final String TWIN_TESTS = "turnout.twinTests";

  private static final List<String> ENTRY_POINTS =
      List.of(
          "dev/turnout/Wiring",
          "dev/turnout/TurnoutCatalog",
          "dev/turnout/proxy/table/ProxyProvider");

  /** The classes that only one feature runs, by the start of their names. All others are core. */
  private static final Map<Feature, List<String>> CLASSES =
      Map.of(
          Feature.RANGES, List.of("rules/ranges/"),
          Feature.DELIMITER, List.of("rules/delimiter/"),
          Feature.ALIGNED, List.of("rules/aligned/", "rules/aggregate/", "rules/sort/"),
          Feature.DRIVER, List.of("rules/driver/"),
          Feature.INDEXES, List.of("index/", "partials/", "rules/summary/"),
          Feature.KEYED_WRITES,
              List.of(
                  "rules/writes/",
                  "delta/dml/ChangeByMerge",
                  "delta/dml/Merge",
                  "delta/dml/RowChange",
                  "delta/dml/TargetJoin",
                  "delta/dml/WriteExecution",
                  "delta/dml/WriteScan",
                  "delta/dml/WrittenTable"),
          Feature.SMALL_WRITES, List.of("delta/small/", "delta/dml/SmallMerge"),
          Feature.FOLLOWERS,
              List.of(
                  "delta/rewrite/MicrosSession",
                  "delta/rewrite/TableRewrite",
                  "delta/rewrite/VectorFile"),
          Feature.ERASURE, List.of("delta/storage/Vacuum"));

  private static boolean done;

  private Startup() {}

  static synchronized void checkOnce() {
    if (done) {
      return;
    }
    Map<Feature, String> off =
        check(new Versions(Installed.sparkLineOfJar(), Installed.spark(), Installed.delta()));
    off.forEach(Feature::turnOff);
    done = true;
    if (!off.isEmpty()) {
      LoggerFactory.getLogger(Startup.class).warn(warning(off));
    }
  }

  private static Map<Feature, String> check(Versions versions) {
    Optional<String> objection = versions.objection();
    if (objection.isPresent()) {
      return Map.of(Feature.CORE, objection.get());
    }
    Map<Feature, String> off = new EnumMap<>(Feature.class);
    try {
      Internals.check();
      // Reading class files takes time, so a release that is known to link is spared it.
      List<String> packages = new ArrayList<>();
      boolean isSparkKnown = versions.isSparkKnown() && Installed.isApachesSpark();
      if (!isSparkKnown) {
        packages.addAll(List.of("org/apache/spark/", "org/apache/parquet/"));
      }
      if (!isSparkKnown || !versions.isDeltaKnown()) {
        packages.addAll(
            List.of(
                "org/apache/spark/sql/delta/",
                "org/apache/spark/sql/catalyst/plans/logical/Delta",
                "io/delta/"));
        off.putAll(unlinked(Startup.class.getClassLoader(), packages));
        DeltaCalls.check();
        // The rules are injected on trial, since an extension that fails halfway cannot be taken
        // out of a session.
        off.forEach(Feature::turnOff);
        Wiring.inject(new SparkSessionExtensions());
      }
    } catch (LinkageError | RuntimeException changed) {
      off.putIfAbsent(Feature.CORE, lacking(Throwables.getRootCause(changed).toString()));
    }
    if (!Boolean.getBoolean(TWIN_TESTS)) {
      versions.objectionToWrites().ifPresent(why -> off.putIfAbsent(Feature.KEYED_WRITES, why));
      versions
          .objectionToSmallWrites()
          .ifPresent(why -> off.putIfAbsent(Feature.SMALL_WRITES, why));
    }
    Optional.ofNullable(off.get(Feature.KEYED_WRITES))
        .ifPresent(why -> off.put(Feature.SMALL_WRITES, why));
    return off;
  }

  /**
   * Returns each feature that refers to something that one of {@code packages} lacks, with the
   * reason to turn it off.
   */
  static Map<Feature, String> unlinked(ClassLoader loader, List<String> packages) {
    Map<Feature, String> off = new EnumMap<>(Feature.class);
    Linkage linkage = new Linkage(loader, packages);
    for (String own : linkage.reachable(ENTRY_POINTS)) {
      for (String missing : linkage.missingFrom(own)) {
        // The core needs this class too, since it tests every statement for being a VACUUM.
        Feature feature = missing.endsWith("/VacuumTableCommand") ? Feature.CORE : featureOf(own);
        off.putIfAbsent(feature, lacking(missing.replaceFirst(":.*", "").replace('/', '.')));
      }
    }
    // Erasure rewrites indexes and followers, so it is off if either is.
    for (Feature copies : List.of(Feature.INDEXES, Feature.FOLLOWERS)) {
      Optional.ofNullable(off.get(copies)).ifPresent(why -> off.putIfAbsent(Feature.ERASURE, why));
    }
    return off;
  }

  private static Feature featureOf(String own) {
    return CLASSES.entrySet().stream()
        .filter(
            entry ->
                entry.getValue().stream().anyMatch(start -> own.startsWith("dev/turnout/" + start)))
        .map(Map.Entry::getKey)
        .findAny()
        .orElse(Feature.CORE);
  }

  private static String lacking(String what) {
    return "This Spark or Delta does not have %s as Turnout knows it. Run versions that docs/compatibility.md lists."
        .formatted(what);
  }

  private static String warning(Map<Feature, String> off) {
    return off.containsKey(Feature.CORE)
        ? "Turnout is off, so tables get Spark's own plans. " + off.get(Feature.CORE)
        : "Turnout runs without %s. %s"
            .formatted(
                off.keySet().stream().map(Feature::label).collect(Collectors.joining(", ")),
                off.values().stream().distinct().collect(Collectors.joining(" ")));
  }
}
