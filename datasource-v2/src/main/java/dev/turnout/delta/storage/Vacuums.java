package dev.turnout.delta.storage;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import dev.turnout.support.Search;
import io.delta.tables.execution.VacuumTableCommand;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.catalog.DeltaTableV2;
import org.apache.spark.sql.delta.commands.VacuumCommand$;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.apache.spark.sql.internal.SQLConf$;
import org.apache.spark.util.SystemClock;
import scala.Option;

/** Delta's VACUUM, and how long it keeps what has left a table. */
public final class Vacuums {
  /** A setting that makes VACUUM ignore RETAIN. It is given by name, since some Deltas lack it. */
  private static final String IGNORES_HOURS =
      "spark.databricks.delta.vacuum.retentionWindowIgnore.enabled";

  private Vacuums() {}

  public static boolean isVacuum(LogicalPlan plan) {
    return plan instanceof VacuumTableCommand;
  }

  /** Whether a plan is a VACUUM, and no dry run. */
  public static boolean deletesFiles(LogicalPlan plan) {
    return plan instanceof VacuumTableCommand vacuum && !vacuum.dryRun();
  }

  /** The hours that a VACUUM says to retain. */
  public static Optional<Double> hoursOf(LogicalPlan vacuum) {
    return Scalas.optional(((VacuumTableCommand) vacuum).horizonHours()).map(Double.class::cast);
  }

  /**
   * Returns the hours that Delta will retain, or empty for the table's own retention. Delta may be
   * set to ignore any number but 0.
   */
  public static Optional<Double> honoured(Optional<Double> hours, DeltaSnapshot table) {
    boolean ignores =
        SQLConf$.MODULE$.containsConfigKey(IGNORES_HOURS)
            && Boolean.parseBoolean(table.conf().getConfString(IGNORES_HOURS).strip());
    return hours.filter(given -> !ignores || Math.round(given) == 0);
  }

  /** Whether the table's catalog keeps VACUUM, OPTIMIZE and REORG to itself. */
  public static boolean isForbidden(DeltaSnapshot table) {
    return table.snapshot.isCatalogOwned();
  }

  public static Duration retention(Optional<Double> hours, DeltaSnapshot table) {
    return hours
        .map(own -> Duration.ofHours(Math.round(own)))
        .orElseGet(
            () -> Duration.ofMillis(DeltaLog.tombstoneRetentionMillis(table.snapshot.metadata())));
  }

  /** Raises the error that VACUUM would for too short a retention. */
  public static void checkRetention(DeltaSnapshot table, Optional<Double> hours) {
    VacuumCommand$.MODULE$.checkRetentionPeriodSafety(
        table.session(),
        Option.apply(hours.<Object>map(own -> retention(hours, table).toMillis()).orElse(null)),
        retention(Optional.empty(), table).toMillis());
  }

  /**
   * The last version whose removed files a VACUUM may just have deleted, or -1. A write dates its
   * removals before it commits, so this errs towards later versions by a tenth of the retention.
   */
  public static long lastExpiredVersion(DeltaSnapshot table, Optional<Double> hours) {
    long cutoff = System.currentTimeMillis() - retention(hours, table).toMillis() * 9 / 10;
    List<FileStatus> commits = table.log().entriesFrom(0);
    int later =
        Search.firstWhere(
            commits.size(),
            at -> table.log().headers(List.of(commits.get(at))).get(0).earliestTime() > cutoff);
    return table.version() - (commits.size() - later);
  }

  /** Runs VACUUM, and returns how many files it deleted. */
  public static long run(Table table, Optional<Double> hours) {
    SparkSession spark = (SparkSession) ((DeltaTableV2) table).spark();
    SQLMetric deleted = SQLMetrics.createMetric(spark.sparkContext(), "number of files deleted");
    VacuumCommand$.MODULE$.gc(
        spark,
        (DeltaTableV2) table,
        false,
        Option.apply(hours.orElse(null)),
        Option.empty(),
        Option.empty(),
        Scalas.scalaMap(Map.of("numDeletedFiles", deleted)),
        new SystemClock());
    return deleted.value();
  }

  /** Rewrites the files that hold deleted rows or dropped columns, and returns how many did. */
  public static long purge(DeltaSnapshot table) {
    return table
        .session()
        .sql("REORG TABLE " + table.sql() + " APPLY (PURGE)")
        .select("metrics.numFilesRemoved")
        .head()
        .getLong(0);
  }
}
