package dev.turnout.delta.small;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Internals;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaErrors;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.DeltaOperations;
import org.apache.spark.sql.delta.DeltaTableUtils;
import org.apache.spark.sql.delta.NumRecordsStats;
import org.apache.spark.sql.delta.RowTracking$;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.actions.FileAction;
import org.apache.spark.sql.delta.commands.DeleteCommand;
import org.apache.spark.sql.delta.commands.DeltaCommand;
import org.apache.spark.sql.delta.commands.UpdateCommand;
import org.apache.spark.sql.delta.files.TahoeBatchFileIndex;
import org.apache.spark.sql.delta.metric.IncrementMetric;
import org.apache.spark.sql.delta.sources.DeltaSQLConf;
import org.apache.spark.sql.execution.command.RunnableCommand;
import scala.Option;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.immutable.Seq;

/**
 * Runs a DELETE or an UPDATE whose rows Turnout's scan finds. It makes the commit that Delta's
 * command would, with the same metrics, but never has Delta list the table's files.
 */
public abstract sealed class SmallChange permits SmallDelete, SmallUpdate {
  private static final Internals.Call PRESERVE_ROW_TRACKING =
      Internals.method(
          UpdateCommand.class,
          "preserveRowTrackingColumns",
          "targetDfWithoutRowTrackingColumns",
          "snapshot",
          "targetOutput",
          "updateExpressions");

  final SparkSession spark;
  final LogicalPlan target;
  final Expression condition;
  private final RunnableCommand command;
  private final DeltaLog log;
  private final Option<CatalogTable> catalogTable;

  SmallChange(
      SparkSession spark,
      RunnableCommand command,
      DeltaLog log,
      Option<CatalogTable> catalogTable,
      LogicalPlan target,
      Expression condition) {
    this.spark = spark;
    this.command = command;
    this.log = log;
    this.catalogTable = catalogTable;
    this.target = target;
    this.condition = condition;
  }

  /** Returns the change that a plan makes, if it is exactly Delta's command and has a condition. */
  public static Optional<SmallChange> of(LogicalPlan plan, SparkSession spark) {
    if (plan.getClass() == DeleteCommand.class) {
      DeleteCommand delete = (DeleteCommand) plan;
      return Scalas.optional(delete.condition()).map(own -> new SmallDelete(spark, delete, own));
    }
    if (plan.getClass() == UpdateCommand.class) {
      UpdateCommand update = (UpdateCommand) plan;
      return Scalas.optional(update.condition()).map(own -> new SmallUpdate(spark, update, own));
    }
    return Optional.empty();
  }

  /** The table as it was last seen. The statement may run on a later version. */
  public DeltaSnapshot table() {
    return new DeltaSnapshot(log.unsafeVolatileSnapshot(), catalogTable);
  }

  public RunnableCommand command() {
    return command;
  }

  /** Returns why only Delta's command may make this change, or empty if not so. */
  public Optional<String> objection(DeltaSnapshot table) {
    if (!condition.deterministic() || Exprs.contains(condition, SubqueryExpression.class)) {
      return Optional.of("its condition may choose other rows each time");
    }
    return filters(table)._2().isEmpty()
        ? Optional.of("its condition names whole partitions, so Delta searches no file")
        : Eligibility.objection(table);
  }

  /** Returns the conjuncts on partition columns, and the others. */
  private Tuple2<Seq<Expression>, Seq<Expression>> filters(DeltaSnapshot table) {
    return DeltaTableUtils.splitMetadataAndDataPredicates(
        condition, table.snapshot.metadata().partitionColumns(), spark);
  }

  /** Makes the change, or has Delta's command make it if it turns out not to be small. */
  public Seq<Row> run(RowSearch search) {
    Optional<Seq<Row>> result =
        SmallTransaction.run(log, catalogTable, transaction -> run(transaction, search));
    // Inside the transaction, a cached query would be planned on the version that it read.
    result.ifPresent(done -> spark.sharedState().cacheManager().recacheByPlan(spark, target));
    return result.orElseGet(() -> command.run(spark));
  }

  private Optional<Seq<Row>> run(SmallTransaction transaction, RowSearch search) {
    if (objection(transaction.table).isPresent()) {
      return Optional.empty();
    }
    if (((DeltaCommand) command).hasBeenExecuted(transaction, spark, Option.empty())) {
      ((DeltaCommand) command).sendDriverMetrics(spark, command.metrics());
      return Optional.of(Scalas.seqOf());
    }
    Stopwatch time = Stopwatch.createStarted();
    return TargetSearch.orLeaveToDelta(
            () ->
                TargetSearch.find(
                        transaction,
                        search,
                        target,
                        scan -> new Filter(condition, scan),
                        Literal.TrueLiteral(),
                        List.of(),
                        false)
                    .flatMap(matches -> TouchedFiles.of(transaction.table, matches)))
        .map(touched -> commit(transaction, touched, time));
  }

  private Seq<Row> commit(SmallTransaction transaction, TouchedFiles touched, Stopwatch time) {
    long scanMillis = time.elapsed().toMillis();
    Tuple2<Seq<Expression>, Seq<Expression>> filters = filters(transaction.table);
    transaction.readUnlisted(
        Scalas.seq(
            Stream.of(filters._1(), filters._2())
                .flatMap(some -> Scalas.<Expression>list(some).stream())
                .toList()));
    List<FileAction> changes = touched.files().isEmpty() ? List.of() : change(transaction, touched);
    set("scanTimeMs", scanMillis);
    set("rewriteTimeMs", time.elapsed().toMillis() - scanMillis);
    set("executionTimeMs", time.elapsed().toMillis());
    transaction.registerSQLMetrics(spark, command.metrics());

    List<Action> actions = new ArrayList<>();
    if (!changes.isEmpty() || recordsEmptyChange()) {
      Scalas.optional(((DeltaCommand) command).createSetTransaction(spark, log, Option.empty()))
          .ifPresent(actions::add);
    }
    actions.addAll(changes);
    checkRowCounts(NumRecordsStats.fromActions(Scalas.seq(actions)));
    transaction.commitIfNeeded(
        Scalas.seq(actions),
        operation(),
        RowTracking$.MODULE$.addPreservedRowTrackingTagIfNotSet(
            transaction.snapshot(), Scalas.scalaMap(Map.of())));
    ((DeltaCommand) command).sendDriverMetrics(spark, command.metrics());
    return Scalas.seqOf(RowFactory.create(touched.changedRows()));
  }

  private void checkRowCounts(NumRecordsStats rows) {
    if (rows.numLogicalRecordsAdded().isDefined()
        && rows.numLogicalRecordsRemoved().isDefined()
        && (Boolean) target.conf().getConf(DeltaSQLConf.NUM_RECORDS_VALIDATION_ENABLED())) {
      long added = (Long) rows.numLogicalRecordsAdded().get();
      long removed = (Long) rows.numLogicalRecordsRemoved().get();
      if (added > removed || (added < removed && this instanceof SmallUpdate)) {
        throw Scalas.unchecked(DeltaErrors.numRecordsMismatch(operation().name(), added, removed));
      }
    }
  }

  abstract DeltaOperations.Operation operation();

  /** Whether a statement that changes no row still records its application's version. */
  abstract boolean recordsEmptyChange();

  /** Writes what the change needs, sets its metrics, and returns its actions. */
  abstract List<FileAction> change(SmallTransaction transaction, TouchedFiles touched);

  /** Returns all rows of the touched files, their columns, and {@code values}, with row ids. */
  @SuppressWarnings("unchecked")
  Tuple3<Dataset<Row>, Seq<Attribute>, Seq<Expression>> rowsOf(
      SmallTransaction transaction, TouchedFiles touched, Seq<Expression> values) {
    TahoeBatchFileIndex files =
        new TahoeBatchFileIndex(
            spark,
            operation().name().toLowerCase(Locale.ROOT),
            touched.actions(),
            log,
            log.dataPath(),
            transaction.snapshot(),
            false);
    return (Tuple3<Dataset<Row>, Seq<Attribute>, Seq<Expression>>)
        PRESERVE_ROW_TRACKING.on(
            null,
            Dataset$.MODULE$.ofRows(spark, DeltaTableUtils.replaceFileIndex(target, files)),
            transaction.snapshot(),
            target.output(),
            values);
  }

  /** Counts rows as touched. No filter above passes the counter, so a rewrite keeps every row. */
  Dataset<Row> counted(Dataset<Row> rows) {
    return rows.filter(
        ExpressionUtils.column(
            new IncrementMetric(Literal.TrueLiteral(), command.metrics().apply("numTouchedRows"))));
  }

  List<FileAction> deleteByVectors(TouchedFiles touched) {
    TouchedFiles.Deletion deletion = touched.deleteByVectors();
    set("numRemovedFiles", deletion.emptied().size());
    set("numDeletionVectorsAdded", deletion.vectorsAdded());
    set("numDeletionVectorsUpdated", deletion.vectorsUpdated());
    set("numDeletionVectorsRemoved", deletion.vectorsRemoved());
    return deletion.actions();
  }

  /** Removes files that are rewritten. Delta lists those without their row counts. */
  static List<FileAction> removalOf(TouchedFiles touched) {
    return Lists.transform(touched.files(), file -> file.withStats(null).action().remove());
  }

  /** Writes rows and changes, and counts the files. */
  List<FileAction> write(SmallTransaction transaction, Dataset<Row> rows, TouchedFiles touched) {
    List<FileAction> written = Scalas.list(transaction.writeFiles(rows));
    Map<Boolean, LongSummaryStatistics> sizes =
        written.stream()
            .collect(
                Collectors.partitioningBy(
                    AddFile.class::isInstance,
                    Collectors.summarizingLong(FileAction::getFileSize)));
    LongSummaryStatistics data = Objects.requireNonNull(sizes.get(true));
    LongSummaryStatistics feed = Objects.requireNonNull(sizes.get(false));
    set("numAddedFiles", data.getCount());
    set("numAddedBytes", data.getSum());
    set("numAddedChangeFiles", feed.getCount());
    set("changeFileBytes", feed.getSum());
    set("numCopiedRows", get("numTouchedRows") - touched.changedRows());
    return written;
  }

  long get(String metric) {
    return command.metrics().apply(metric).value();
  }

  void set(String metric, long value) {
    command.metrics().apply(metric).set(value);
  }
}
