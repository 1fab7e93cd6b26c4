package dev.turnout.delta;

import dev.turnout.support.Scalas;
import io.delta.tables.execution.VacuumTableCommand;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.delta.DeltaAnalysis;
import org.apache.spark.sql.delta.DeltaOptions;
import org.apache.spark.sql.delta.TableChanges;
import org.apache.spark.sql.delta.catalog.DeltaTableV2;
import org.apache.spark.sql.delta.commands.DeltaGenerateCommand;
import org.apache.spark.sql.delta.commands.DeltaReorgTable;
import org.apache.spark.sql.delta.commands.DescribeDeltaDetailCommand;
import org.apache.spark.sql.delta.commands.DescribeDeltaHistory;
import org.apache.spark.sql.delta.commands.OptimizeTableCommand;
import org.apache.spark.sql.delta.sources.DeltaSink;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.streaming.OutputMode;

/** Delta's own commands, and the extension that they need. */
public final class DeltaTables {
  private DeltaTables() {}

  public static Sink sink(Table table, OutputMode mode, Map<String, String> options) {
    DeltaTableV2 delta = (DeltaTableV2) table;
    SparkSession spark = (SparkSession) delta.spark();
    return new DeltaSink(
        spark.sqlContext(),
        delta.deltaLog().dataPath(),
        Scalas.seqOf(),
        mode,
        new DeltaOptions(Scalas.scalaMap(options), spark.sessionState().conf()),
        delta.catalogTable());
  }

  public static boolean isExtensionOn(org.apache.spark.sql.SparkSession session) {
    return session
        .sessionState()
        .analyzer()
        .extendedResolutionRules()
        .exists(DeltaAnalysis.class::isInstance);
  }

  /** Where a Delta table lies, without reading its log. */
  public static Optional<Path> locationOf(Table table) {
    return table instanceof DeltaTableV2 delta ? Optional.of(delta.path()) : Optional.empty();
  }

  /** Whether a plan is one of Delta's own statements, such as OPTIMIZE. */
  public static boolean isStatement(LogicalPlan plan) {
    return plan instanceof DescribeDeltaHistory
        || plan instanceof DescribeDeltaDetailCommand
        || plan instanceof DeltaGenerateCommand
        || plan instanceof TableChanges
        || plan instanceof VacuumTableCommand
        || rearranges(plan);
  }

  /** Whether a plan is OPTIMIZE or REORG. */
  public static boolean rearranges(LogicalPlan plan) {
    return plan instanceof OptimizeTableCommand || plan instanceof DeltaReorgTable;
  }
}
