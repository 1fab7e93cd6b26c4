package dev.turnout.read.plan;

import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.jobs.Shared;
import java.io.Serializable;
import java.net.URI;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * How the tasks of a scan read the files of one table.
 *
 * @param repair what to tell the user if a file cannot be read, where Turnout can replace it
 */
public record ReadPlan(
    Storage storage, ReadColumns columns, Filters filters, @Nullable String repair)
    implements Serializable {

  /** Where the table lies, and the session's settings for reading it. */
  public record Storage(
      DeltaSnapshot.TableId table,
      URI location,
      Shared<SharedHadoopConf> conf,
      ParquetSettings settings)
      implements Serializable {
    private static Storage of(DeltaSnapshot table, boolean checksPages) {
      return new Storage(
          table.tableId(),
          table.location().toUri(),
          SharedHadoopConf.of(table, checksPages),
          ParquetSettings.of(table));
    }
  }

  /**
   * The scan's filter, in the forms that the reader applies.
   *
   * @param pushed for Parquet's statistics
   * @param ranges each on a data column that is read
   * @param test what the reader may evaluate before it decodes every column
   * @param matchesAdjoin whether the rows that pass probably lie together, so that whole pages of
   *     the other columns can be skipped
   */
  public record Filters(
      SourceFilters pushed, List<RowFilter> ranges, RowTest test, boolean matchesAdjoin)
      implements Serializable {
    static Filters of(List<RowFilter> ranges) {
      return new Filters(SourceFilters.NONE, ranges, RowTest.NONE, false);
    }
  }

  public static ReadPlan of(DeltaSnapshot table, StructType output, List<RowFilter> ranges) {
    return of(table, output, Filters.of(ranges), null);
  }

  public static ReadPlan of(
      DeltaSnapshot table, StructType output, Filters filters, @Nullable String repair) {
    return new ReadPlan(Storage.of(table, false), ReadColumns.of(table, output), filters, repair);
  }

  /** Returns a plan that reads some columns of an index's parts, under their stored names. */
  public static ReadPlan ofStored(DeltaSnapshot table, StructType columns, List<RowFilter> ranges) {
    return new ReadPlan(
        Storage.of(table, true), ReadColumns.ofStored(columns), Filters.of(ranges), null);
  }

  /**
   * Returns a plan that reads the same output from an index's parts, with {@code more} columns and
   * further ranges.
   */
  public ReadPlan fromIndex(DeltaSnapshot table, StructType more, List<RowFilter> ranges) {
    return new ReadPlan(
        Storage.of(table, true),
        columns.plus(more),
        new Filters(
            filters.pushed,
            Stream.concat(filters.ranges.stream(), ranges.stream()).toList(),
            filters.test,
            filters.matchesAdjoin),
        null);
  }

  /** Returns a plan that decodes at most so many rows at a time. */
  public ReadPlan inBatchesOf(long rows) {
    ParquetSettings fewer = settings().withBatchRows((int) Math.min(rows, settings().batchRows()));
    return new ReadPlan(
        new Storage(storage.table, storage.location, storage.conf, fewer),
        columns,
        filters,
        repair);
  }

  public ReadPlan withRanges(List<RowFilter> ranges) {
    return new ReadPlan(
        storage,
        columns,
        new Filters(filters.pushed, ranges, filters.test, filters.matchesAdjoin),
        repair);
  }

  /**
   * Returns a plan for the rows in some ranges, which decodes in full only those that pass a test.
   */
  public ReadPlan testing(List<RowFilter> ranges, RowTest test) {
    return new ReadPlan(storage, columns, new Filters(filters.pushed, ranges, test, true), repair);
  }

  public ParquetSettings settings() {
    return storage.settings;
  }

  /** Returns the session's Hadoop configuration, which is shared and must not be changed. */
  public Configuration hadoopConf() {
    return storage.conf.value().forSchema(columns.storedJson());
  }

  /** Reads a deletion vector of this table. A file that has none gives an empty set. */
  public Roaring64NavigableMap load(@Nullable DeletedRows deleted) {
    return deleted == null
        ? new Roaring64NavigableMap()
        : deleted.load(hadoopConf(), new Path(storage.location));
  }
}
