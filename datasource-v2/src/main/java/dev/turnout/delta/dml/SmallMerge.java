package dev.turnout.delta.dml;

import com.google.common.base.Stopwatch;
import dev.turnout.delta.small.SmallTransaction;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.actions.FileAction;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.types.NullType;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.Option;
import scala.collection.immutable.Seq;

/** Runs a MERGE as Delta's command does, but in a {@link SmallTransaction}. */
final class SmallMerge {
  private final Merge merge;
  private final MergeIntoCommand steps;
  private final SparkSession spark;

  SmallMerge(Merge merge, SparkSession spark) {
    this.merge = merge;
    this.steps = merge.command;
    this.spark = spark;
  }

  Seq<Row> run() {
    // Delta refuses some new columns before it starts.
    if (steps
        .migratedSchema()
        .exists(schema -> schema.existsRecursively(NullType.class::isInstance))) {
      return steps.run(spark);
    }
    DeltaLog log = steps.targetDeltaLog();
    Function1<org.apache.spark.sql.SparkSession, @Nullable Seq<Row>> attempt =
        same -> SmallTransaction.run(log, steps.catalogTable(), this::run).orElse(null);
    Seq<Row> result =
        (Boolean) steps.shouldMaterializeSource(spark, steps.source(), steps.isInsertOnly())._1()
            ? steps.runWithMaterializedSourceLostRetries(spark, log, steps.metrics(), attempt)
            : attempt.apply(spark);
    if (result == null) {
      return steps.run(spark);
    }
    merge.finish(spark, steps.target());
    return result;
  }

  private Optional<Seq<Row>> run(SmallTransaction transaction) {
    // Delta judges a table whose definition has changed since the statement was analysed.
    if (!steps.targetFileIndex().metadata().equals(transaction.metadata())
        || !steps.targetFileIndex().protocol().equals(transaction.protocol())) {
      return Optional.empty();
    }
    if (steps.hasBeenExecuted(transaction, spark, Option.empty())) {
      return Optional.of(Scalas.seqOf());
    }
    Stopwatch time = Stopwatch.createStarted();
    if (steps.canMergeSchema()) {
      steps.updateMetadata(
          spark,
          transaction,
          Scalas.optional(steps.migratedSchema()).orElseGet(steps.target()::schema),
          transaction.metadata().partitionColumns(),
          transaction.metadata().configuration(),
          false,
          false);
    }
    steps.checkIdentityColumnHighWaterMarks(transaction);
    transaction.setTrackHighWaterMarks(steps.trackHighWaterMarks());

    MergeWrites writes = new MergeWrites(merge, spark, transaction);
    writes.prepareSource();
    List<FileAction> changes = writes.write();
    steps.checkNonDeterministicSource(spark);
    steps.setOperationNumSourceRowsMetric();
    steps.metrics().apply("executionTimeMs").set(time.elapsed().toMillis());
    transaction.registerSQLMetrics(spark, steps.metrics());
    writes.commit(changes, merge.operation());

    long updated = steps.metrics().apply("numTargetRowsUpdated").value();
    long deleted = steps.metrics().apply("numTargetRowsDeleted").value();
    long inserted = steps.metrics().apply("numTargetRowsInserted").value();
    return Optional.of(
        Scalas.seqOf(RowFactory.create(updated + deleted + inserted, updated, deleted, inserted)));
  }
}
