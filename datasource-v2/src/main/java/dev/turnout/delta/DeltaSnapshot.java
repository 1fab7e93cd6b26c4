package dev.turnout.delta;

import com.google.common.collect.Iterables;
import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import dev.turnout.domain.Column;
import dev.turnout.support.Exprs;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.delta.DeltaColumnMapping;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.DeltaParquetFileFormat;
import org.apache.spark.sql.delta.GeneratedColumn;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.VersionChecksum;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.catalog.DeltaTableV2;
import org.apache.spark.sql.delta.util.FileNames;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation$;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** One version of one Delta table. */
public final class DeltaSnapshot {
  /** Reader features under which a file is still plain Parquet plus a deletion vector. */
  private static final Set<String> KNOWN_READER_FEATURES =
      Set.of(
          "catalogManaged",
          "columnMapping",
          "deletionVectors",
          "timestampNtz",
          "typeWidening",
          "typeWidening-preview",
          "v2Checkpoint",
          "vacuumProtocolCheck",
          "variantShredding",
          "variantShredding-preview",
          "variantType",
          "variantType-preview");

  /** Tells tables apart: a clone has its own location, and a re-created table its own id. */
  public record TableId(String location, String id) implements Serializable {}

  final Snapshot snapshot;
  final Option<CatalogTable> catalogTable;
  final HadoopFsRelation relation;
  private final long openedAt = System.nanoTime();

  private final StructType partitionSchema;

  DeltaSnapshot(Snapshot snapshot, Option<CatalogTable> catalogTable) {
    this(
        snapshot,
        catalogTable,
        (HadoopFsRelation)
            snapshot
                .deltaLog()
                .createRelation(Scalas.seqOf(), Option.apply(snapshot), catalogTable, true),
        null);
  }

  private DeltaSnapshot(
      Snapshot snapshot,
      Option<CatalogTable> catalogTable,
      HadoopFsRelation relation,
      @Nullable StructType partitionSchema) {
    this.snapshot = snapshot;
    this.catalogTable = catalogTable;
    this.relation = relation;
    this.partitionSchema = partitionSchema == null ? relation.partitionSchema() : partitionSchema;
  }

  /** The latest version of a table that a catalog has loaded, if it is a Delta table. */
  public static Optional<DeltaSnapshot> latestOf(Table table) {
    if (!(table instanceof DeltaTableV2 delta) || delta.hasPartitionFilters()) {
      return Optional.empty();
    }
    Optional<OptimisticTransaction> writing =
        Scalas.optional(OptimisticTransaction.getActive())
            .filter(txn -> txn.deltaLog().isSameLogAs(delta.deltaLog()));
    // Whichever layout serves the read, it depends on this table's rows, and may conflict.
    writing.ifPresent(OptimisticTransaction::readWholeTable);
    return Optional.of(
            writing.map(OptimisticTransaction::snapshot).orElseGet(delta::initialSnapshot))
        .filter(snapshot -> snapshot.version() >= 0)
        .map(snapshot -> new DeltaSnapshot(snapshot, delta.catalogTable()));
  }

  /** The session that opened it. */
  public SparkSession session() {
    return (SparkSession) relation.sparkSession();
  }

  public SQLConf conf() {
    return session().sessionState().conf();
  }

  public ZoneId zone() {
    return DateTimeUtils.getZoneId(conf().sessionLocalTimeZone());
  }

  public boolean isYoungerThan(Duration age) {
    return System.nanoTime() - openedAt < age.toNanos();
  }

  /**
   * Whether a version that was the latest a moment ago still is. It asks for one file, and lists
   * none.
   */
  public boolean isStillLatest() {
    DeltaLog log = snapshot.deltaLog();
    Path next = FileNames.unsafeDeltaFile(log.logPath(), version() + 1);
    return isYoungerThan(Duration.ofSeconds(10))
        && OptimisticTransaction.getActive().isEmpty()
        && !snapshot.isCatalogOwned()
        && snapshot.metadata().coordinatedCommitsCoordinatorName().isEmpty()
        && snapshot.equals(log.unsafeVolatileSnapshot())
        && !Scalas.io(() -> next.getFileSystem(hadoopConf()).exists(next));
  }

  public TableId tableId() {
    return new TableId(location().toString(), snapshot.metadata().id());
  }

  public Path location() {
    return snapshot.deltaLog().dataPath();
  }

  public long version() {
    return snapshot.version();
  }

  /** The schema that queries see. */
  public StructType schema() {
    return relation.schema();
  }

  public StructType partitionSchema() {
    return partitionSchema;
  }

  public boolean isPartitionColumn(String name) {
    return partitionSchema().getFieldIndex(name).isDefined();
  }

  /** The table's own options, such as credentials, for the Hadoop configuration. */
  public Map<String, String> options() {
    return Scalas.javaMap(relation.options());
  }

  public long bytes() {
    return checksum().map(VersionChecksum::tableSizeBytes).orElseGet(snapshot::sizeInBytes);
  }

  public long fileCount() {
    return checksum().map(VersionChecksum::numFiles).orElseGet(snapshot::numOfFiles);
  }

  /** False if the log's own checksum, where there is one, gives other totals. */
  public boolean couldHave(long files, long bytes) {
    return checksum()
        .map(sum -> sum.numFiles() == files && sum.tableSizeBytes() == bytes)
        .orElse(true);
  }

  private Optional<VersionChecksum> checksum() {
    return Scalas.optional(snapshot.checksumOpt());
  }

  /** A reader feature of this table that Turnout's scan does not know, if there is one. */
  public Optional<String> unknownFeature() {
    return Scalas.<String>list(snapshot.protocol().readerFeatureNames()).stream()
        .filter(feature -> !KNOWN_READER_FEATURES.contains(feature))
        .findAny();
  }

  /** Some of the table's columns, under the names and ids that its files use. */
  public StructType physicalSchema(StructType columns) {
    return ((DeltaParquetFileFormat) relation.fileFormat()).prepareSchemaForRead(columns);
  }

  /** The names by which statistics and partition values know a column. */
  public List<String> physicalPath(Column column) {
    return fields(column).stream().map(DeltaColumnMapping::getPhysicalName).toList();
  }

  /** The names by which queries know a stored column, unless it has been dropped. */
  public Optional<List<String>> logicalPath(List<String> physical) {
    return Scalas.javaMap(DeltaColumnMapping.getLogicalNameToPhysicalNameMap(snapshot.schema()))
        .entrySet()
        .stream()
        .filter(names -> Scalas.list(names.getValue()).equals(physical))
        .map(names -> Scalas.<String>list(names.getKey()))
        .findAny();
  }

  /** The same version, for files that hold the partition columns among the others. */
  public DeltaSnapshot unpartitioned() {
    return new DeltaSnapshot(snapshot, catalogTable, relation, new StructType());
  }

  /** Its name as SQL text. */
  public String sql() {
    return Scalas.optional(catalogTable)
        .map(table -> table.identifier().quotedString())
        .orElseGet(() -> "delta." + QuotingUtils.quoteIdentifier(location().toString()));
  }

  /** Writes a small file whole or not at all, as Delta commits. False if it exists. */
  public boolean createFile(Path path, String text) {
    try {
      Scalas.io(() -> path.getFileSystem(hadoopConf()).mkdirs(path.getParent()));
      snapshot.deltaLog().store().write(path, Scalas.seqOf(text).iterator(), false, hadoopConf());
      return true;
    } catch (Exception failure) {
      if (failure instanceof java.nio.file.FileAlreadyExistsException) {
        return false;
      }
      throw failure;
    }
  }

  /** The top-level column that has a physical name, unless it has been dropped. */
  public Optional<Column> columnStoredAs(String physicalName) {
    return Arrays.stream(snapshot.metadata().schema().fields())
        .filter(field -> Definition.physicalName(field).equals(physicalName))
        .findAny()
        .flatMap(field -> Column.find(List.of(field.name()), schema()));
  }

  /**
   * Whether a column was once FLOAT and is now DOUBLE. Its old bounds are then wrong: 0.3 was
   * logged for what reads as 0.30000001192.
   */
  public boolean wasWidenedFromFloat(Column column) {
    Metadata metadata = Iterables.getLast(fields(column)).metadata();
    return metadata.contains("delta.typeChanges")
        && Arrays.stream(metadata.getMetadataArray("delta.typeChanges"))
            .anyMatch(change -> change.getString("fromType").equals("float"));
  }

  List<StructField> fields(Column column) {
    return Column.fields(column.path(), snapshot.metadata().schema()).orElseThrow();
  }

  /** Runs a Spark job that summarises the live files, a share of them in each task. */
  public <T> List<T> summarizeFiles(Function<Iterator<DataFile>, T> summary) {
    return snapshot
        .allFiles()
        .javaRDD()
        .mapPartitions(
            adds -> List.of(summary.call(Iterators.transform(adds, DataFile::new))).iterator())
        .collect();
  }

  /** Runs Delta's own distributed listing. */
  public List<DataFile> filesMatching(List<Expression> filters) {
    return Lists.transform(addsMatching(filters), DataFile::new);
  }

  List<AddFile> addsMatching(List<Expression> filters) {
    return Scalas.list(snapshot.filesForScan(Scalas.seq(filters), true).files());
  }

  public TableLog log() {
    return new TableLog(this);
  }

  public Definition definition() {
    return Definition.of(snapshot.metadata());
  }

  public boolean supportsFeature(String feature) {
    return snapshot.protocol().readerAndWriterFeatureNames().contains(feature);
  }

  /** Whether a partition column is generated from another column in a way that Delta can invert. */
  public boolean hasGeneratedPartitions() {
    return !partitionSchema.isEmpty()
        && GeneratedColumn.partitionFilterOptimizationEnabled(session())
        && snapshot.metadata().optimizablePartitionExpressions().nonEmpty();
  }

  /** The filters on generated partition columns that Delta derives from {@code filters}. */
  public List<Expression> generatedPartitionFilters(List<Expression> filters, LogicalPlan scan) {
    if (!hasGeneratedPartitions()) {
      return List.of();
    }
    return Scalas.<Expression>list(
            GeneratedColumn.generatePartitionFilters(
                session(), snapshot, Scalas.seq(filters), scan))
        .stream()
        .map(DeltaSnapshot::folded)
        .toList();
  }

  private static Expression folded(Expression filter) {
    return Exprs.replace(filter, e -> e.foldable() ? new Literal(e.eval(null), e.dataType()) : e);
  }

  /** The rows of exactly this version. */
  public Dataset<Row> rows() {
    return session().baseRelationToDataFrame(relation);
  }

  /** A plan that reads exactly this version. */
  public LogicalRelation toPlan() {
    return LogicalRelation$.MODULE$.apply(relation, false);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof DeltaSnapshot that
        && version() == that.version()
        && tableId().equals(that.tableId());
  }

  @Override
  public int hashCode() {
    return Objects.hash(tableId(), version());
  }

  /** For its storage, with the session's credentials. */
  public Configuration hadoopConf() {
    return snapshot.deltaLog().newDeltaHadoopConf();
  }
}
