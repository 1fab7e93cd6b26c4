package dev.turnout.config;

import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.apache.spark.internal.config.ConfigBuilder;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.network.util.ByteUnit;
import org.apache.spark.sql.internal.SQLConf;

/** Turnout's settings. Spark's registry types them, so {@code SET} refuses a bad value by name. */
public final class Settings {
  private Settings() {}

  /** How a proxy chooses its target. */
  public enum RoutingModel {
    COST,
    CLUSTERING
  }

  private static final List<ConfigEntry<?>> ENTRIES = new ArrayList<>();

  public static final Setting<Boolean> ENABLED =
      flag("enabled", true, "If false, Delta tables get the stock plan and proxies their default.");

  public static final Setting<Boolean> RANGES =
      switchOf(Feature.RANGES, "ranges.enabled", "Turns predicates into key ranges.");

  public static final Setting<Boolean> DELIMITER =
      switchOf(
          Feature.DELIMITER,
          "delimiter.enabled",
          "Prunes one side of a join by the keys of the other.");

  public static final Setting<Boolean> ALIGNED =
      switchOf(
          Feature.ALIGNED, "aligned.enabled", "Drops shuffles that the layout has made needless.");

  public static final Setting<Boolean> COST_GATES =
      flag("costGates.enabled", true, "If false, every sound rewrite applies, however small.");

  public static final Setting<Integer> COST_SCALE =
      count("costGates.scale", 1, "How many times larger than they are tables count.");

  public static final Setting<Boolean> FAIL_ON_RULE_ERROR =
      flag("failOnRuleError", false, "Fails the query when a rule throws, instead of warning.");

  public static final Setting<RoutingModel> ROUTING_MODEL =
      new Setting<>(
          declare("routing.model", "How a proxy chooses its target: cost or clustering.")
              .stringConf()
              .transform(value -> value.strip().toLowerCase(Locale.ROOT))
              .checkValues(Scalas.seqOf("cost", "clustering").toSet())
              .createWithDefault("cost"),
          value -> RoutingModel.valueOf(value.toString().toUpperCase(Locale.ROOT)));

  public static final Setting<Long> FILE_LIST_MAX_BYTES =
      size("index.maxBytes", "512m", 0, "The most driver memory for one table's file list.");

  public static final Setting<Integer> RANGES_MAX_VALUES =
      count("ranges.maxValues", 250_000, "The most literals in a predicate that is analysed.");

  public static final Setting<Integer> DELIMITER_MAX_EXACT_KEYS =
      count("delimiter.maxExactKeys", 50_000, "The most outer keys kept as an exact set.");

  public static final Setting<Integer> DELIMITER_MAX_KEYS =
      count("delimiter.maxKeys", 1_000_000, "The most outer keys kept in a Bloom filter.");

  public static final Setting<Long> LAYOUT_FILE_BYTES =
      size("layout.fileBytes", "32m", 1, "The size of the files that Turnout writes.");

  public static final Setting<Boolean> INDEXES =
      switchOf(
          Feature.INDEXES, "indexes.enabled", "Reads and keeps up the indexes of Delta tables.");
  public static final Setting<Long> INDEX_RUN_BYTES =
      size("indexes.runBytes", "1g", 1, "The most of a table that one run of an index covers.");

  public static final Setting<Boolean> WRITES =
      switchOf(
          Feature.KEYED_WRITES,
          "writes.enabled",
          "Narrows MERGE, UPDATE and DELETE, and allows their subqueries.");

  public static final Setting<Boolean> SMALL_WRITES =
      switchOf(
          Feature.SMALL_WRITES,
          "smallWrites.enabled",
          "Commits a small MERGE, UPDATE or DELETE without having Delta list the table.");

  public static final Setting<Long> DRIVER_MAX_BYTES =
      new Setting<>(
          bytes(
              "driver.maxBytes",
              "8m",
              0,
              "The most that a scan may read on the driver, with no job."),
          value -> Feature.DRIVER.isOn() ? (Long) value : 0L,
          Feature.DRIVER);

  public static final Setting<Long> DRIVER_MAX_LOG_BYTES =
      size("driver.maxLogBytes", "64m", 0, "The most of a log that the driver reads, with no job.");

  /** One setting. A switch reads as off while its feature is off. */
  public record Setting<T>(ConfigEntry<?> entry, Function<Object, T> convert, Feature feature) {
    public Setting {
      ENTRIES.add(entry);
    }

    Setting(ConfigEntry<?> entry, Function<Object, T> convert) {
      this(entry, convert, Feature.CORE);
    }

    /** Explains why a flag reads as false: its feature is off, or it is set to false. */
    public String whyOff() {
      return feature.whyOff().orElse(key() + " is false");
    }

    public T in(SQLConf conf) {
      return convert.apply(conf.getConf(entry));
    }

    public String key() {
      return entry.key();
    }
  }

  /** Loads this class, which registers the settings with Spark. */
  public static void register() {}

  /** All settings, as Spark knows them. */
  public static List<ConfigEntry<?>> entries() {
    return List.copyOf(ENTRIES);
  }

  private static ConfigBuilder declare(String name, String doc) {

    return SQLConf.buildConf("spark.turnout." + name).doc(doc).version("0.1.0");
  }

  private static Setting<Boolean> flag(String name, boolean byDefault, String doc) {
    return new Setting<>(
        declare(name, doc).booleanConf().createWithDefault(byDefault), Boolean.class::cast);
  }

  private static Setting<Boolean> switchOf(Feature feature, String name, String doc) {
    return new Setting<>(
        declare(name, doc).booleanConf().createWithDefault(true),
        value -> (Boolean) value && feature.isOn(),
        feature);
  }

  private static Setting<Integer> count(String name, int byDefault, String doc) {
    return new Setting<>(
        declare(name, doc)
            .intConf()
            .checkValue(value -> (Integer) value > 0, "It must be positive.")
            .createWithDefault(byDefault),
        Integer.class::cast);
  }

  private static Setting<Long> size(String name, String byDefault, long least, String doc) {
    return new Setting<>(bytes(name, byDefault, least, doc), Long.class::cast);
  }

  private static ConfigEntry<?> bytes(String name, String byDefault, long least, String doc) {
    return declare(name, doc)
        .bytesConf(ByteUnit.BYTE)
        .checkValue(
            value -> (Long) value >= least && (Long) value < Integer.MAX_VALUE,
            "It must be at least " + least + " and under 2g.")
        .createWithDefaultString(byDefault);
  }
}
