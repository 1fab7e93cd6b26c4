package dev.turnout.delta;

import com.google.common.base.Suppliers;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.VersionChecksum;
import org.apache.spark.sql.delta.catalog.DeltaTableV2;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation$;
import org.apache.spark.sql.internal.SQLConf;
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

  public final Snapshot snapshot;
  public final Option<CatalogTable> catalogTable;
  public final HadoopFsRelation relation;
  private final long openedAt = System.nanoTime();
  private final Supplier<TableVersion> tableVersion =
      Suppliers.memoize(() -> new TableVersion(this));

  private final StructType partitionSchema;

  public DeltaSnapshot(Snapshot snapshot, Option<CatalogTable> catalogTable) {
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
    // A small write's transaction has a snapshot that stands in for the log's own.
    this.snapshot = snapshot.snapshotToScan();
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
    // Whichever layout serves the read, the transaction depends on this table's rows.
    writing.ifPresent(OptimisticTransaction::readWholeTable);
    return Optional.of(
            writing.map(OptimisticTransaction::snapshot).orElseGet(delta::initialSnapshot))
        .filter(snapshot -> snapshot.version() >= 0)
        .map(snapshot -> new DeltaSnapshot(snapshot, delta.catalogTable()));
  }

  /** Returns the session that opened this snapshot. */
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
   * Whether a version that was the latest a moment ago still is. It asks for the next commit's
   * file, and lists none.
   */
  public boolean isStillLatest() {
    if (!isYoungerThan(Duration.ofSeconds(10))
        || OptimisticTransaction.getActive().isDefined()
        || hasCommitCoordinator()
        || !isLastListed()) {
      return false;
    }
    Configuration conf = hadoopConf();
    return log().commitFile(version() + 1, conf).isEmpty() && !mayHaveBeenRestored(conf);
  }

  /**
   * Whether this version's commit file is gone or differs, as after a restore from a copy. A remote
   * snapshot under a second old is not checked, which saves a round trip.
   */
  private boolean mayHaveBeenRestored(Configuration conf) {
    return ("file".equals(location().toUri().getScheme()) || !isYoungerThan(Duration.ofSeconds(1)))
        && log().commitFile(version(), conf).map(tableVersion()::contradicts).orElse(true);
  }

  /** Whether this application's last look at the log found this version. */
  public boolean isLastListed() {
    return snapshot.equals(snapshot.deltaLog().unsafeVolatileSnapshot());
  }

  boolean hasCommitCoordinator() {
    return snapshot.isCatalogOwned()
        || snapshot.metadata().coordinatedCommitsCoordinatorName().isDefined();
  }

  public TableId tableId() {
    return new TableId(location().toString(), snapshot.metadata().id());
  }

  public TableVersion tableVersion() {
    return tableVersion.get();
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
    return checksum()
        .map(VersionChecksum::tableSizeBytes)
        .orElseGet(() -> LogSummary.of(this).bytes());
  }

  public long fileCount() {
    return checksum().map(VersionChecksum::numFiles).orElseGet(() -> LogSummary.of(this).files());
  }

  /** Whether these totals agree with the log's checksum. True if there is no checksum. */
  public boolean couldHave(long files, long bytes) {
    return checksum()
        .map(sum -> sum.numFiles() == files && sum.tableSizeBytes() == bytes)
        .orElse(true);
  }

  Optional<VersionChecksum> checksum() {
    return Scalas.optional(snapshot.checksumOpt());
  }

  /** A reader feature of this table that Turnout's scan does not know, if there is one. */
  public Optional<String> unknownFeature() {
    return Scalas.<String>list(snapshot.protocol().readerFeatureNames()).stream()
        .filter(feature -> !KNOWN_READER_FEATURES.contains(feature))
        .findAny();
  }

  /** The same version, for files that hold the partition columns among the others. */
  public DeltaSnapshot unpartitioned() {
    return new DeltaSnapshot(snapshot, catalogTable, relation, new StructType());
  }

  /** Returns the table's name as SQL text. */
  public String sql() {
    return Scalas.optional(catalogTable)
        .map(table -> table.identifier().quotedString())
        .orElseGet(() -> "delta." + QuotingUtils.quoteIdentifier(location().toString()));
  }

  public StoredColumns columns() {
    return new StoredColumns(this);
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
        && (snapshot.equals(that.snapshot) || tableVersion().equals(that.tableVersion()));
  }

  @Override
  public int hashCode() {
    return Objects.hash(tableId(), version());
  }

  /** Returns the configuration for the table's storage, with the session's credentials. */
  public Configuration hadoopConf() {
    return snapshot.deltaLog().newDeltaHadoopConf();
  }
}
