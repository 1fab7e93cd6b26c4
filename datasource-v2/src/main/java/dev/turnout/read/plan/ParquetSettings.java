package dev.turnout.read.plan;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.time.ZoneId;
import java.util.List;
import org.apache.parquet.filter2.predicate.FilterPredicate;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.catalyst.util.RebaseDateTime.RebaseSpec;
import org.apache.spark.sql.execution.datasources.DataSourceUtils;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFilters;
import org.apache.spark.sql.execution.datasources.parquet.ParquetOptions;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.Filter;
import org.jspecify.annotations.Nullable;

/** The session's Parquet settings, applied as Spark's own file format applies them. */
public record ParquetSettings(
    int batchRows,
    boolean offHeap,
    String datetimeRebaseMode,
    String int96RebaseMode,
    @Nullable ZoneId int96Zone,
    boolean pushDown,
    boolean pushDownDates,
    boolean pushDownTimestamps,
    boolean pushDownDecimals,
    boolean pushDownStrings,
    int inThreshold,
    boolean caseSensitive)
    implements Serializable {

  static ParquetSettings of(DeltaSnapshot table) {
    SQLConf conf = table.conf();
    ParquetOptions options = new ParquetOptions(Scalas.scalaMap(table.options()), conf);
    return new ParquetSettings(
        conf.parquetVectorizedReaderBatchSize(),
        conf.offHeapColumnVectorEnabled(),
        options.datetimeRebaseModeInRead(),
        options.int96RebaseModeInRead(),
        conf.isParquetINT96TimestampConversion()
            ? DateTimeUtils.getZoneId(conf.sessionLocalTimeZone())
            : null,
        conf.parquetFilterPushDown(),
        conf.parquetFilterPushDownDate(),
        conf.parquetFilterPushDownTimestamp(),
        conf.parquetFilterPushDownDecimal(),
        conf.parquetFilterPushDownStringPredicate(),
        conf.parquetFilterPushDownInFilterThreshold(),
        conf.caseSensitiveAnalysis());
  }

  ParquetSettings withBatchRows(int rows) {
    return new ParquetSettings(
        rows,
        offHeap,
        datetimeRebaseMode,
        int96RebaseMode,
        int96Zone,
        pushDown,
        pushDownDates,
        pushDownTimestamps,
        pushDownDecimals,
        pushDownStrings,
        inThreshold,
        caseSensitive);
  }

  public RebaseSpec datetimeRebase(FileMetaData file) {
    return DataSourceUtils.datetimeRebaseSpec(file.getKeyValueMetaData()::get, datetimeRebaseMode);
  }

  public RebaseSpec int96Rebase(FileMetaData file) {
    return DataSourceUtils.int96RebaseSpec(file.getKeyValueMetaData()::get, int96RebaseMode);
  }

  /**
   * Returns the zone from which to convert a file's INT96 values, or null if they need no
   * conversion. Only Impala's files need it.
   */
  public @Nullable ZoneId conversionZone(FileMetaData file) {
    return int96Zone == null || file.getCreatedBy().startsWith("parquet-mr") ? null : int96Zone;
  }

  /** Translates some filters into predicates on a file, as stock Spark does. */
  public List<FilterPredicate> predicates(List<Filter> filters, FileMetaData file) {
    if (filters.isEmpty()) {
      return List.of();
    }
    ParquetFilters translator =
        new ParquetFilters(
            file.getSchema(),
            pushDownDates,
            pushDownTimestamps,
            pushDownDecimals,
            pushDownStrings,
            inThreshold,
            caseSensitive,
            datetimeRebase(file));
    return filters.stream()
        .flatMap(f -> Scalas.optional(translator.createFilter(f)).stream())
        .toList();
  }
}
