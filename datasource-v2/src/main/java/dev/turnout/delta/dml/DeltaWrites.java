package dev.turnout.delta.dml;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.support.Scalas;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.ResolvedIdentifier;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTableAsSelect;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.delta.DeltaDynamicPartitionOverwriteCommand;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.catalog.DeltaTableV2;
import org.apache.spark.sql.delta.commands.DeleteCommand;
import org.apache.spark.sql.delta.commands.DeltaReorgTableCommand;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.commands.OptimizeTableCommand;
import org.apache.spark.sql.delta.commands.RestoreTableCommand;
import org.apache.spark.sql.delta.commands.UpdateCommand;
import org.apache.spark.sql.delta.sources.DeltaDataSource;
import org.apache.spark.sql.delta.sources.DeltaSink;
import org.apache.spark.sql.execution.datasources.SaveIntoDataSourceCommand;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** Recognises the statements that change a Delta table's files. */
public final class DeltaWrites {
  private DeltaWrites() {}

  /** A table that is written, to be opened with the credentials that its statement has. */
  public record Written(
      Path location, Supplier<Configuration> conf, Supplier<DeltaSnapshot> latest) {}

  public static Optional<Written> by(LogicalPlan command, SparkSession session) {
    if (command instanceof UpdateCommand update) {
      return of(update.tahoeFileIndex().deltaLog(), update.catalogTable());
    }
    if (command instanceof DeleteCommand delete) {
      return of(delete.deltaLog(), delete.catalogTable());
    }
    if (command instanceof WriteExecution run) {
      return by(run.command, session);
    }
    if (command instanceof MergeIntoCommand merge) {
      return of(merge.targetFileIndex().deltaLog(), merge.catalogTable());
    }
    if (command instanceof SaveIntoDataSourceCommand save
        && save.dataSource() instanceof DeltaDataSource
        && save.options().contains("path")) {
      return open(new Path(save.options().apply("path")), Option.empty(), save.options(), session);
    }
    if (command instanceof ReplaceTableAsSelect replace
        && replace.name() instanceof ResolvedIdentifier name) {
      return CatalogV2Util.loadTable(
                      name.catalog(), name.identifier(), Option.empty(), Option.empty())
                  .getOrElse(() -> null)
              instanceof DeltaTableV2 old
          ? open(old.path(), old.catalogTable(), replace.writeOptions(), session)
          : Optional.empty();
    }
    // A VACUUM of a missing table is left for Delta to refuse with its own error.
    return tableOf(command) instanceof DeltaTableV2 table
            && (!Vacuums.isVacuum(command) || table.tableExists())
        ? of(table.deltaLog(), table.catalogTable())
        : Optional.empty();
  }

  private static @Nullable Object tableOf(LogicalPlan command) {
    if (command instanceof DeltaDynamicPartitionOverwriteCommand overwrite) {
      return overwrite.deltaTable();
    }
    if (command instanceof RestoreTableCommand restore) {
      return restore.sourceTable();
    }
    if (command instanceof V2WriteCommand write) {
      return write.table() instanceof DataSourceV2Relation relation ? relation.table() : null;
    }

    LogicalPlan named =
        command instanceof DeltaReorgTableCommand reorg
            ? reorg.target()
            : command instanceof OptimizeTableCommand || Vacuums.isVacuum(command)
                ? command.children().head()
                : null;
    return named instanceof ResolvedTable resolved ? resolved.table() : null;
  }

  /** The table that a stream's sink writes. */
  public static Optional<Written> by(Table sink, SparkSession session) {
    return sink instanceof DeltaSink delta
        ? open(delta.path(), delta.catalogTable(), Scalas.scalaMap(Map.of()), session)
        : Optional.empty();
  }

  /** Describes a write to a table that is already open. */
  public static Written of(DeltaSnapshot table) {
    return of(table.snapshot.deltaLog(), table.catalogTable).orElseThrow();
  }

  /** Opens a log with the write's own options, since Hadoop keeps a store's first client. */
  private static Optional<Written> open(
      Path path,
      Option<CatalogTable> table,
      scala.collection.immutable.Map<String, String> options,
      SparkSession session) {
    return of(
        table.isDefined()
            ? DeltaLog.forTable(session, table.get(), options)
            : DeltaLog.forTable(session, path, options),
        table);
  }

  private static Optional<Written> of(DeltaLog log, Option<CatalogTable> table) {
    return Optional.of(
        new Written(log.dataPath(), log::newDeltaHadoopConf, () -> latest(log, table)));
  }

  private static DeltaSnapshot latest(DeltaLog log, Option<CatalogTable> table) {
    return new DeltaSnapshot(log.update(false, Option.empty(), table), table);
  }
}
