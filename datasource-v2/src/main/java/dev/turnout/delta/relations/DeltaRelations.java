package dev.turnout.delta.relations;

import dev.turnout.catalyst.Internals;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.FileSourceOptions;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.ConstantFolding$;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaParquetFileFormat;
import org.apache.spark.sql.delta.DeltaRelation$;
import org.apache.spark.sql.delta.DeltaTableUtils;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.files.TahoeLogFileIndex;
import org.apache.spark.sql.delta.sources.DeltaSQLConf;
import org.apache.spark.sql.delta.stats.PrepareDeltaScan;
import org.apache.spark.sql.delta.stats.PreparedDeltaFileIndex;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** Takes a plan's Delta relations out of Delta's hands, and gives them back. */
public final class DeltaRelations {
  private static final ThreadLocal<Boolean> READS_ARE_RECORDED =
      ThreadLocal.withInitial(() -> false);

  private DeltaRelations() {}

  /**
   * Runs queries whose reads the active transaction has already recorded, so Turnout may serve
   * them.
   */
  public static void withReadsRecorded(Runnable queries) {
    READS_ARE_RECORDED.set(true);
    try {
      queries.run();
    } finally {
      READS_ARE_RECORDED.remove();
    }
  }

  /** Whether Delta has yet to choose this relation's snapshot and files. */
  public static boolean isUnprepared(LogicalPlan plan) {
    return index(plan).filter(index -> index.getClass() == TahoeLogFileIndex.class).isPresent();
  }

  /** Returns a key that is equal for the unprepared relations that must see one snapshot. */
  public static Object snapshotKey(LogicalRelation relation) {
    TahoeLogFileIndex index = unprepared(relation);
    return List.of(index.deltaLog().compositeId(), index.versionToUse());
  }

  /** Returns why only Delta may read an unprepared relation, or empty if Turnout may. */
  public static Optional<String> reasonToLeave(LogicalRelation relation) {
    TahoeLogFileIndex index = unprepared(relation);
    if (transaction().filter(txn -> txn.deltaLog().isSameLogAs(index.deltaLog())).isPresent()
        && !READS_ARE_RECORDED.get()) {
      return Optional.of("the statement writes this table, and Delta must see what it reads");
    }
    if (!(Boolean) relation.conf().getConf(DeltaSQLConf.DELTA_STATS_SKIPPING())) {
      return Optional.of("Delta's data skipping is off");
    }
    if (index.partitionFilters().nonEmpty()) {
      return Optional.of("its path names a partition");
    }
    if (!(files(relation).fileFormat() instanceof DeltaParquetFileFormat format)
        || !readsPlainRows(format)
        || !Set.of(index.schema().fieldNames())
            .containsAll(List.of(files(relation).schema().fieldNames()))) {
      return Optional.of("it is read with metadata columns");
    }
    return Optional.empty();
  }

  /**
   * Returns the table that the active transaction writes, if a node is a plain read of it that
   * Delta has listed, and so has recorded in the transaction's read set.
   */
  public static Optional<DeltaSnapshot> recordedRead(LogicalPlan node) {
    if (!(index(node).orElse(null) instanceof PreparedDeltaFileIndex listed
        && files((LogicalRelation) node).fileFormat() instanceof DeltaParquetFileFormat format
        && readsPlainRows(format))) {
      return Optional.empty();
    }
    return transaction()
        .filter(
            txn -> txn.snapshot().snapshotToScan().equals(listed.preparedScan().scannedSnapshot()))
        .filter(txn -> format.metadata().schema().equals(txn.snapshot().metadata().schema()))
        .filter(
            txn ->
                Set.of(txn.snapshot().schema().fieldNames())
                    .containsAll(List.of(files((LogicalRelation) node).schema().fieldNames())))
        .map(txn -> new DeltaSnapshot(txn.snapshot(), txn.catalogTable()));
  }

  public static boolean readsPlainRows(DeltaParquetFileFormat format) {
    return !format.isCDCRead() && !format.hasTablePath() && format.optimizationsEnabled();
  }

  /** Whether a read option asks to pass over missing or corrupt files. */
  public static boolean ignoresBadFiles(LogicalRelation relation) {
    FileSourceOptions options = new FileSourceOptions(files(relation).options());
    return options.ignoreMissingFiles() || options.ignoreCorruptFiles();
  }

  public static @Nullable String option(LogicalRelation relation, String name) {
    return Scalas.javaMap(files(relation).options()).get(name);
  }

  /** Adds a scan option that Delta would drop to a Delta relation. Other plans are unchanged. */
  public static LogicalPlan withOption(
      LogicalPlan plan, String name, String value, Consumer<DeltaSnapshot> check) {
    LogicalPlan own =
        DeltaRelation$.MODULE$.unapply(plan).isDefined()
            ? DeltaRelation$.MODULE$.unapply(plan).get()
            : plan;
    if (!isUnprepared(own)) {
      return plan;
    }
    LogicalRelation relation = (LogicalRelation) own;
    check.accept(pin(relation));
    HadoopFsRelation old = files(relation);
    return relation.copy(
        old.copy(
            old.location(),
            old.partitionSchema(),
            old.dataSchema(),
            old.bucketSpec(),
            old.fileFormat(),
            old.options().updated(name, value),
            old.sparkSession()),
        relation.output(),
        relation.catalogTable(),
        false,
        relation.stream());
  }

  /** A read of one version under the table's catalog name, by which other extensions know it. */
  public static LogicalRelation named(DeltaSnapshot table, List<AttributeReference> columns) {
    LogicalRelation own = table.toPlan();
    return own.copy(own.relation(), Scalas.seq(columns), catalogEntry(table), false, own.stream());
  }

  /** Returns the catalog entry without its statistics, which would override the files' size. */
  public static Option<CatalogTable> catalogEntry(DeltaSnapshot table) {
    return table.catalogTable.map(
        entry -> entry.stats().isEmpty() ? entry : Internals.copy(entry, "stats", Option.empty()));
  }

  /** A Delta relation's name, for messages. */
  public static String nameOf(LogicalRelation relation) {
    return Scalas.optional(relation.catalogTable())
        .map(table -> table.identifier().table())
        .orElseGet(() -> "delta.`" + files(relation).location().rootPaths().head() + "`");
  }

  /** Chooses the snapshot as Delta would: a transaction sees each table at one version. */
  public static DeltaSnapshot pin(LogicalRelation relation) {
    TahoeLogFileIndex index = unprepared(relation);
    Snapshot snapshot =
        transaction()
            .filter(txn -> !index.isTimeTravelQuery())
            .map(txn -> txn.getDeltaScanGenerator(index).snapshotToScan())
            .orElseGet(index::getSnapshot);
    return new DeltaSnapshot(snapshot, index.catalogTableOpt());
  }

  /** The version of an unprepared relation's table that was seen last, which takes no listing. */
  public static DeltaSnapshot lastSeen(LogicalRelation relation) {
    TahoeLogFileIndex index = unprepared(relation);
    return new DeltaSnapshot(index.deltaLog().unsafeVolatileSnapshot(), index.catalogTableOpt());
  }

  /** Returns the table properties of the {@link #lastSeen} version. */
  public static Map<String, String> properties(LogicalRelation relation) {
    return Scalas.javaMap(
        unprepared(relation).deltaLog().unsafeVolatileSnapshot().metadata().configuration());
  }

  /** Whether the relation's columns are still exactly those of {@code table}. */
  public static boolean hasSchemaOf(LogicalRelation relation, DeltaSnapshot table) {
    return unprepared(relation).schema().equals(table.snapshot.schema());
  }

  /** Puts off a relation's listing. {@code filters} are the predicates right above it. */
  public static LogicalRelation defer(
      LogicalRelation relation,
      DeferredFiles.Owner owner,
      DeltaSnapshot table,
      List<Expression> filters) {
    FileIndex listed =
        index(relation).filter(PreparedDeltaFileIndex.class::isInstance).orElse(null);
    return withIndex(relation, new DeferredFiles(owner, table, filters, listed));
  }

  public static Optional<DeferredFiles> deferred(LogicalPlan plan) {
    return index(plan).filter(DeferredFiles.class::isInstance).map(DeferredFiles.class::cast);
  }

  /**
   * Returns a deferred relation to Delta, at the version of {@code table}. One that Delta had
   * listed gets that listing back, so that a transaction records no second read.
   */
  public static LogicalRelation handBack(LogicalRelation relation, DeltaSnapshot table) {
    return withIndex(
        relation,
        deferred(relation).map(files -> files.listed).orElseGet(table.relation::location));
  }

  /** Runs Delta's own preparation on the relations that {@link #handBack} gave back. */
  public static LogicalPlan prepare(LogicalPlan plan, SparkSession session) {
    if (plan instanceof V2WriteCommand) {
      return plan.mapChildren(child -> prepare(child, session));
    }
    return ConstantFolding$.MODULE$.apply(new PrepareDeltaScan(session).apply(plan));
  }

  /** Whether the session lets aggregates be answered from the log. */
  public static boolean answersFromMetadata(SQLConf conf) {
    return (Boolean) conf.getConf(DeltaSQLConf.DELTA_OPTIMIZE_METADATA_QUERY_ENABLED());
  }

  private static Optional<OptimisticTransaction> transaction() {
    return Scalas.optional(OptimisticTransaction.getActive());
  }

  private static Optional<FileIndex> index(LogicalPlan plan) {
    return plan instanceof LogicalRelation relation
            && relation.relation() instanceof HadoopFsRelation files
        ? Optional.of(files.location())
        : Optional.empty();
  }

  private static HadoopFsRelation files(LogicalRelation relation) {
    return (HadoopFsRelation) relation.relation();
  }

  private static TahoeLogFileIndex unprepared(LogicalRelation relation) {
    return (TahoeLogFileIndex) files(relation).location();
  }

  private static LogicalRelation withIndex(LogicalRelation relation, FileIndex index) {
    return (LogicalRelation) DeltaTableUtils.replaceFileIndex(relation, index);
  }
}
