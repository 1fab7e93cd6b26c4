package dev.turnout.delta.dml;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import dev.turnout.delta.small.MergeSearch;
import dev.turnout.delta.small.SmallTransaction;
import dev.turnout.delta.small.TouchedFiles;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaOperations;
import org.apache.spark.sql.delta.NumRecordsStats;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.RowTracking$;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.actions.FileAction;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.commands.merge.DeduplicateCDFDeletes;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Tuple2;
import scala.collection.immutable.Seq;

/**
 * Takes a MERGE's steps in a transaction, up to its commit. With a small source they change so:
 *
 * <pre>{@code
 * store the source on executors          ==>   hold the source on the driver
 * list the files, from the log's state         (nothing, unless another writer commits first)
 * join, to find the files                      join, to find positions and rows
 * join, to write the new rows                  the same, over the rows that were found
 * join, to write deletion vectors              write the vectors from the driver
 * }</pre>
 *
 * Either way Delta's code evaluates the clauses, and writes the rows and the change feed.
 */
final class MergeWrites {
  private final Merge merge;
  private final MergeIntoCommand steps;
  private final SparkSession spark;
  private final OptimisticTransaction transaction;
  private final @Nullable MergeSearch search;

  MergeWrites(Merge merge, SparkSession spark, OptimisticTransaction transaction) {
    this.merge = merge;
    this.steps = merge.command;
    this.spark = spark;
    this.transaction = transaction;
    this.search =
        merge.search != null && transaction instanceof SmallTransaction small
            ? new MergeSearch(steps, small, merge.search)
            : null;
  }

  void prepareSource() {
    Runnable byDelta = () -> merge.prepareSource(spark, steps.isInsertOnly());
    if (search == null) {
      byDelta.run();
    } else {
      search.prepareSource(byDelta);
    }
  }

  List<FileAction> write() {
    boolean writesVectors = merge.writesVectors(spark, transaction);
    if (search != null) {
      Stopwatch time = Stopwatch.createStarted();
      Optional<MergeSearch.Found> found = search.find(merge.onlyInserts(), writesVectors);
      metric("scanTimeMs").add(time.elapsed().toMillis());
      if (found.isPresent()) {
        return writeFound(search, found.get(), writesVectors);
      }
    }
    if (merge.onlyInserts()) {
      return Scalas.list(insertUnmatched(steps));
    }
    Tuple2<Seq<AddFile>, DeduplicateCDFDeletes> touched =
        steps.findTouchedFiles(spark, transaction);
    List<FileAction> actions =
        Scalas.list(writeRows(steps, touched._1(), touched._2(), writesVectors));
    if (touched._1().nonEmpty()) {
      actions.addAll(
          Scalas.list(
              writesVectors
                  ? steps.writeDVs(spark, transaction, touched._1())
                  : Scalas.map(touched._1(), AddFile::remove)));
    }
    return actions;
  }

  private List<FileAction> writeFound(
      MergeSearch search, MergeSearch.Found found, boolean writesVectors) {
    SmallTransaction small = (SmallTransaction) transaction;
    List<FileAction> actions;
    if (merge.onlyInserts()) {
      actions =
          Scalas.list(
              small.withListing(
                  found.files().actions(), () -> search.on(found, this::insertUnmatched)));
    } else {
      small.readUnlisted(steps.getTargetOnlyPredicates(spark));
      // Unless rows may be inserted, a file matters only if one of its rows changes.
      TouchedFiles touched = steps.isMatchedOnly() ? found.files().changed() : found.files();
      DeduplicateCDFDeletes noRepeats = new DeduplicateCDFDeletes(false, steps.includesInserts());
      actions =
          Scalas.list(
              search.on(found, own -> writeRows(own, touched.actions(), noRepeats, writesVectors)));
      actions.addAll(
          writesVectors ? deleteByVectors(touched) : remove(Scalas.list(touched.actions())));
    }
    // Each step read the same rows, whether or not it counted them.
    metric("numSourceRows").set(found.sourceRows());
    metric("numSourceRowsInSecondScan").set(found.sourceRows());
    return actions;
  }

  private Seq<FileAction> insertUnmatched(MergeIntoCommand command) {
    command.performedSecondSourceScan_$eq(false);
    return command.writeOnlyInserts(spark, transaction, true, "numSourceRows");
  }

  private Seq<FileAction> writeRows(
      MergeIntoCommand command,
      Seq<AddFile> touched,
      DeduplicateCDFDeletes repeats,
      boolean writesVectors) {
    return touched.isEmpty()
        ? command.writeOnlyInserts(spark, transaction, false, "numSourceRowsInSecondScan")
        : command.writeAllChanges(
            merge.writingSession(spark, transaction),
            transaction,
            touched,
            repeats,
            !writesVectors);
  }

  private List<FileAction> deleteByVectors(TouchedFiles touched) {
    TouchedFiles.Deletion deletion = touched.deleteByVectors();
    metric("numTargetDeletionVectorsAdded").set(deletion.vectorsAdded());
    metric("numTargetDeletionVectorsUpdated").set(deletion.vectorsUpdated());
    metric("numTargetDeletionVectorsRemoved").set(deletion.vectorsRemoved());
    countRemoved(deletion.emptied());
    return deletion.actions();
  }

  private List<FileAction> remove(List<AddFile> rewritten) {
    countRemoved(rewritten);
    return Lists.transform(rewritten, AddFile::remove);
  }

  private void countRemoved(List<AddFile> files) {
    metric("numTargetFilesRemoved").set(files.size());
    metric("numTargetBytesRemoved").set(files.stream().mapToLong(AddFile::size).sum());
  }

  /** Checks the row counts as Delta's MERGE does, and commits with the session's application id. */
  void commit(List<FileAction> changes, DeltaOperations.Operation operation) {
    List<Action> actions =
        Scalas.list(
            steps.createSetTransaction(spark, transaction.deltaLog(), Option.empty()).toList());
    actions.addAll(changes);
    steps.validateNumRecords(
        Scalas.seq(actions),
        NumRecordsStats.fromActions(Scalas.seq(actions)),
        merge.operation(),
        transaction.deltaLog());
    transaction.commitIfNeeded(
        Scalas.seq(actions),
        operation,
        RowTracking$.MODULE$.addPreservedRowTrackingTagIfNotSet(
            transaction.snapshot(), Scalas.scalaMap(Map.of())));
  }

  private SQLMetric metric(String name) {
    return steps.metrics().apply(name);
  }
}
