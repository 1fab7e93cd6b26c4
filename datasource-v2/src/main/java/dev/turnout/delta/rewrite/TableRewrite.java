package dev.turnout.delta.rewrite;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.Definition;
import dev.turnout.delta.DeltaCalls;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.support.Folder;
import dev.turnout.support.Parallel;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.ConcurrentModificationException;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.DeltaOperations;
import org.apache.spark.sql.delta.DeltaOptions;
import org.apache.spark.sql.delta.GeneratedColumn;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.actions.SetTransaction;
import org.apache.spark.sql.delta.commands.DeletionVectorUtils$;
import org.apache.spark.sql.delta.constraints.Constraints$;
import org.apache.spark.sql.delta.sources.DeltaSQLConf;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.StringType;
import org.roaringbitmap.RoaringBitmap;
import scala.Option;

/** One transaction that Turnout itself makes on a table. Nothing shows until it commits. */
public final class TableRewrite {
  /** Turns off optimized writes, which would shuffle sorted rows again. */
  private static final Map<String, String> WRITE_OPTIONS = Map.of("optimizeWrite", "false");

  private final DeltaSnapshot table;
  private final OptimisticTransaction transaction;
  private final List<DataFile> added = new ArrayList<>();
  private final List<DataFile> removed = new ArrayList<>();
  private final List<DataFile> withFewerRows = new ArrayList<>();
  private final List<Action> records = new ArrayList<>();

  /** Starts a transaction, whose commit fails if one after {@code table} conflicts with it. */
  public TableRewrite(DeltaSnapshot table) {
    this.table = table;
    transaction =
        table
            .snapshot
            .deltaLog()
            .startTransaction(table.catalogTable, Option.apply(table.snapshot));
  }

  /** The table's definition as this transaction leaves it. */
  public Definition definition() {
    return Definition.of(transaction.metadata());
  }

  /** Changes the definition, which Delta checks at once. Call at most once, before any write. */
  public void redefine(Definition definition) {
    if (!definition.equals(definition())) {
      transaction.updateMetadata(definition.applyTo(transaction.metadata()), false);
    }
  }

  /** Reads some of the table's files under its new definition. */
  public Dataset<Row> read(List<DataFile> files) {
    DeltaLog log = transaction.deltaLog();
    return FileRows.of(
        table.session(),
        (Snapshot)
            DeltaCalls.NEW_DUMMY_SNAPSHOT.on(
                null,
                log.logPath(),
                log,
                transaction.metadata(),
                Option.apply(transaction.protocol())),
        files);
  }

  /**
   * Whether rows that come sorted by the partition columns reach their files in that order. To
   * check constraints Delta wraps string partition columns, and then sorts again by them alone.
   */
  public boolean keepsOrder() {
    org.apache.spark.sql.delta.actions.Metadata metadata = transaction.metadata();
    return Arrays.stream(metadata.partitionSchema().fields())
            .noneMatch(field -> field.dataType() instanceof StringType)
        || (Constraints$.MODULE$.getAll(metadata, table.session()).isEmpty()
            && !GeneratedColumn.hasGeneratedColumns(metadata.schema()));
  }

  /** Whether timestamp partition values are in UTC. If not, they depend on the reader's zone. */
  public boolean storesPartitionsInUtc() {
    return (Boolean) table.conf().getConf(DeltaSQLConf.UTC_TIMESTAMP_PARTITION_VALUES());
  }

  /** Writes the rows of each task to files of its own. They are not added yet. */
  public List<DataFile> write(Dataset<Row> rows) {
    DeltaOptions options = new DeltaOptions(Scalas.scalaMap(WRITE_OPTIONS), table.conf());
    return Scalas.list(transaction.writeFiles(MicrosSession.rebind(rows), Option.apply(options)))
        .stream()
        .map(file -> new DataFile((AddFile) file))
        .toList();
  }

  public void add(DataFile file) {
    added.add(file);
  }

  public void remove(List<DataFile> files) {
    removed.addAll(files);
  }

  /**
   * Whether the table takes deletion vectors, and its catalog allows the purge that erases the rows
   * under them.
   */
  public boolean mayWriteVectors() {
    return !Vacuums.isForbidden(table)
        && DeletionVectorUtils$.MODULE$.deletionVectorsWritable(
            table.snapshot, Option.empty(), Option.empty());
  }

  /** Deletes the rows at some positions of some files, by deletion vectors. */
  public void removeRows(Map<DataFile, RoaringBitmap> positions) {
    removed.addAll(positions.keySet());
    VectorFile.write(table, positions)
        .forEach(
            (file, vector) ->
                withFewerRows.add(new DataFile(file.action().removeRows(vector, true, true)._1())));
  }

  /** Returns the {@link #removed} files that are added back with more rows deleted. */
  public List<DataFile> withFewerRows() {
    return withFewerRows;
  }

  /** Records an application's version. Of two transactions that do so at once, one fails. */
  public void setTransaction(String application, long version) {
    transaction.readTxn().addOne(application);
    records.add(new SetTransaction(application, version, Option.apply(System.currentTimeMillis())));
  }

  public List<DataFile> added() {
    return added;
  }

  public List<DataFile> removed() {
    return removed;
  }

  /** Commits the same rows in other files, so streams and followers skip the commit. */
  public void commitRearrangement(String operation) {
    commit(operation, false);
  }

  public void commit(String operation) {
    commit(operation, true);
  }

  private void commit(String operation, boolean changesRows) {
    List<Action> actions = new ArrayList<>(records);
    long now = System.currentTimeMillis();
    removed.forEach(
        file -> actions.add(file.toAction(changesRows).removeWithTimestamp(now, changesRows)));
    Iterables.concat(added, withFewerRows).forEach(file -> actions.add(file.toAction(changesRows)));
    try {
      transaction.commit(Scalas.seq(actions), new Operation(operation, changesRows, metrics()));
    } catch (ConcurrentModificationException lostRace) {
      // The commit failed, so no log will ever name the new files.
      Folder folder = new TableStorage(table).folder();
      Parallel.map(
          added, file -> folder.files().delete(DataFile.locate(file.path(), folder.path()), false));
      throw lostRace;
    }
  }

  /** Returns the commit's metrics, under the names that Delta's own operations use. */
  private Map<String, String> metrics() {
    long rows =
        added.stream()
            .mapToLong(
                file -> (Long) file.action().numLogicalRecords().getOrElse(() -> (Object) 0L))
            .sum();
    return Maps.transformValues(
        Map.of(
            "numAddedFiles",
            (long) added.size(),
            "numRemovedFiles",
            (long) removed.size(),
            "numAddedBytes",
            DataFile.totalBytes(added),
            "numRemovedBytes",
            DataFile.totalBytes(removed),
            "numOutputRows",
            rows),
        String::valueOf);
  }

  /** What DESCRIBE HISTORY shows. */
  private static final class Operation extends DeltaOperations.Operation {
    private final boolean changesRows;

    private final Map<String, String> metrics;

    Operation(String name, boolean changesRows, Map<String, String> metrics) {
      super(name);
      this.changesRows = changesRows;
      this.metrics = metrics;
    }

    @Override
    public scala.collection.immutable.Map<String, String> transformMetrics(
        scala.collection.immutable.Map<String, SQLMetric> unused) {
      return Scalas.scalaMap(metrics);
    }

    @Override
    public scala.collection.immutable.Map<String, Object> parameters() {
      return Scalas.scalaMap(Map.of());
    }

    @Override
    public boolean changesData() {
      return changesRows;
    }

    @Override
    public boolean checkAddFileWithDeletionVectorStatsAreNotTightBounds() {
      return true;
    }

    @Override
    public Option<Object> isInPlaceFileMetadataUpdate() {
      return Option.apply(false);
    }

    @Override
    public boolean canChangePartitionColumns() {
      return true;
    }
  }
}
