package dev.turnout.delta.dml;

import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.delta.small.SmallTransaction;
import dev.turnout.errors.UserError;
import dev.turnout.support.Scalas;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaConfigs;
import org.apache.spark.sql.delta.DeltaErrors;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.DeltaOperations;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.actions.FileAction;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.sources.DeltaSQLConf;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Option;
import scala.collection.immutable.Seq;

/** Takes the steps of Delta's MERGE, but commits and reports them as a DELETE or an UPDATE. */
final class ChangeByMerge {
  /** What MERGE calls each metric of DELETE and UPDATE, where the names differ. */
  private static final Map<String, String> METRICS =
      Map.of(
          "numDeletedRows", "numTargetRowsDeleted",
          "numUpdatedRows", "numTargetRowsUpdated",
          "numCopiedRows", "numTargetRowsCopied",
          "numAddedFiles", "numTargetFilesAdded",
          "numRemovedFiles", "numTargetFilesRemoved",
          "numAddedBytes", "numTargetBytesAdded",
          "numRemovedBytes", "numTargetBytesRemoved",
          "numAddedChangeFiles", "numTargetChangeFilesAdded");

  private final RowChange change;
  private final Merge merge;
  private final MergeIntoCommand steps;
  private final SparkSession spark;

  ChangeByMerge(RowChange change, Merge merge, SparkSession spark) {
    this.change = change;
    this.merge = merge;
    this.steps = merge.command;
    this.spark = spark;
  }

  Seq<Row> run() {
    if (!(Boolean) steps.shouldMaterializeSource(spark, steps.source(), false)._1()) {
      throw UserError.UNSUPPORTED.of(
          "A subquery in DELETE or UPDATE must be evaluated once, which %s forbids. Set it to auto.",
          DeltaSQLConf.MERGE_MATERIALIZE_SOURCE().key());
    }
    DeltaLog log = steps.targetDeltaLog();
    Seq<Row> result =
        steps.runWithMaterializedSourceLostRetries(spark, log, steps.metrics(), same -> attempt());
    merge.finish(spark, new WrittenTable(steps.target()).relation());
    return result;
  }

  private Seq<Row> attempt() {
    Optional<Seq<Row>> small =
        merge.search == null || MergeAliases.areIn(steps)
            ? Optional.empty()
            : SmallTransaction.run(
                steps.targetDeltaLog(), steps.catalogTable(), own -> Optional.of(run(own)));
    return small.orElseGet(() -> MergeAliases.inTransaction(steps, this::run));
  }

  private Seq<Row> run(OptimisticTransaction transaction) {
    long start = System.nanoTime();
    if ((Boolean) DeltaConfigs.IS_APPEND_ONLY().fromMetaData(transaction.metadata())) {
      throw Scalas.unchecked(
          DeltaErrors.modifyAppendOnlyTableException(transaction.metadata().name()));
    }
    if (steps.hasBeenExecuted(transaction, spark, Option.empty())) {
      return Scalas.seqOf();
    }
    if (!steps.targetFileIndex().metadata().schema().equals(transaction.metadata().schema())) {
      throw Scalas.unchecked(
          DeltaErrors.schemaChangedSinceAnalysis(
              steps.target().schema(), transaction.metadata().schema(), false));
    }
    MergeWrites writes = new MergeWrites(merge, spark, transaction);
    chooseRows(transaction, writes);
    List<FileAction> changes = writes.write();
    metric("executionTimeMs").set(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
    registerMetrics(transaction);
    writes.commit(
        changes,
        change.deletes()
            ? new DeltaOperations.Delete(Scalas.seqOf(change.condition()))
            : new DeltaOperations.Update(Option.apply(change.condition())));
    return Scalas.seqOf(
        RowFactory.create(
            metric(change.deletes() ? "numTargetRowsDeleted" : "numTargetRowsUpdated").value()));
  }

  /**
   * Evaluates the source. Finding the touched files later records the outer query's reads, but a
   * subquery on the table itself may depend on any row, so it counts as a read of the whole table.
   */
  private void chooseRows(OptimisticTransaction transaction, MergeWrites writes) {
    if (steps.source().subqueriesAll().exists(subquery -> subquery.exists(merge::isTarget))) {
      transaction.readWholeTable();
    }
    DeltaRelations.withReadsRecorded(writes::prepareSource);
  }

  private void registerMetrics(OptimisticTransaction transaction) {
    Map<String, SQLMetric> reported = new HashMap<>(Scalas.javaMap(steps.metrics()));
    METRICS.forEach((name, own) -> reported.put(name, metric(own)));
    for (String how : List.of("Added", "Removed", "Updated")) {
      reported.put("numDeletionVectors" + how, metric("numTargetDeletionVectors" + how));
    }
    transaction.registerSQLMetrics(spark, Scalas.scalaMap(reported));
  }

  private SQLMetric metric(String name) {
    return steps.metrics().apply(name);
  }
}
