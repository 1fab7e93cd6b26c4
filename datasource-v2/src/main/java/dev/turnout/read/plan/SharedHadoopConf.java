package dev.turnout.read.plan;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.jobs.Shared;
import dev.turnout.memory.Caches;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.mapred.JobConf;
import org.apache.parquet.hadoop.ParquetInputFormat;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.datasources.parquet.ParquetReadSupport;
import org.apache.spark.sql.internal.SQLConf;

/**
 * A session's Hadoop configuration, broadcast once and reused until it changes. Stock Spark
 * broadcasts it for each scan and copies it for each file, which is much of the cost of a lookup.
 */
public final class SharedHadoopConf implements Serializable {
  private static final long serialVersionUID = 1L;

  private record Contents(String application, Map<String, String> entries) {}

  private static final long CONF_BYTES = 1 << 20;
  private static final Caches.Region<Contents, Shared<SharedHadoopConf>> BROADCASTS =
      new Caches.Region<>(conf -> 8 * CONF_BYTES);
  private static final Caches.Region<List<Object>, JobConf> BY_SCHEMA =
      new Caches.Region<>(conf -> CONF_BYTES);

  private final UUID id = UUID.randomUUID();
  private final Map<String, String> entries;

  private SharedHadoopConf(Map<String, String> entries) {
    this.entries = entries;
  }

  static Shared<SharedHadoopConf> of(DeltaSnapshot table, boolean checksPages) {
    SparkSession spark = table.session();
    SQLConf sql = spark.sessionState().conf();
    Map<String, String> entries = new HashMap<>();
    spark.sparkContext().hadoopConfiguration().forEach(e -> entries.put(e.getKey(), e.getValue()));
    entries.putAll(Scalas.javaMap(sql.getAllConfs()));
    entries.putAll(table.options());
    // Spark's Parquet reader expects these to be present, even at their defaults.
    for (ConfigEntry<?> setting :
        List.<ConfigEntry<?>>of(
            SQLConf.SESSION_LOCAL_TIMEZONE(),
            SQLConf.CASE_SENSITIVE(),
            SQLConf.NESTED_SCHEMA_PRUNING_ENABLED(),
            SQLConf.PARQUET_BINARY_AS_STRING(),
            SQLConf.PARQUET_INT96_AS_TIMESTAMP(),
            SQLConf.PARQUET_INFER_TIMESTAMP_NTZ_ENABLED(),
            SQLConf.LEGACY_PARQUET_NANOS_AS_LONG())) {
      entries.put(setting.key(), sql.getConf(setting).toString());
    }
    if (checksPages) {
      entries.put(ParquetInputFormat.PAGE_VERIFY_CHECKSUM_ENABLED, "true");
    }
    entries.put(ParquetInputFormat.READ_SUPPORT_CLASS, ParquetReadSupport.class.getName());
    return BROADCASTS.get(
        new Contents(spark.sparkContext().applicationId(), entries),
        () -> Shared.broadcast(spark, new SharedHadoopConf(entries)));
  }

  /** Returns the shared configuration for reading {@code schemaJson}. It must not be changed. */
  public JobConf forSchema(String schemaJson) {
    return BY_SCHEMA.get(
        List.of(id, schemaJson),
        () -> {
          JobConf conf = new JobConf(false);
          entries.forEach(conf::set);
          conf.set(ParquetReadSupport.SPARK_ROW_REQUESTED_SCHEMA(), schemaJson);
          return conf;
        });
  }
}
