package dev.turnout.delta.rewrite;

import com.google.common.collect.Lists;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.FileSourceOptions;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.files.TahoeBatchFileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import scala.Option;

/** Reads given files of a table, deletion vectors applied, and fails on any that is missing. */
public final class FileRows {
  private FileRows() {}

  /** Reads files under the schema of {@code table}. They need not be live. */
  public static Dataset<Row> of(DeltaSnapshot table, List<DataFile> files) {
    return of(table.session(), table.snapshot, files);
  }

  static Dataset<Row> of(SparkSession spark, Snapshot snapshot, List<DataFile> files) {
    DeltaLog log = snapshot.deltaLog();
    HadoopFsRelation plain =
        log.buildHadoopFsRelationWithFileIndex(
            snapshot,
            new TahoeBatchFileIndex(
                spark,
                "batch",
                Scalas.seq(Lists.transform(files, file -> file.toAction(false))),
                log,
                log.dataPath(),
                snapshot,
                false),
            Option.empty(),
            false);
    Map<String, String> options = new HashMap<>(Scalas.javaMap(plain.options()));
    options.put(FileSourceOptions.IGNORE_MISSING_FILES(), "false");
    options.put(FileSourceOptions.IGNORE_CORRUPT_FILES(), "false");
    return spark.baseRelationToDataFrame(
        new HadoopFsRelation(
            plain.location(),
            plain.partitionSchema(),
            plain.dataSchema(),
            Option.empty(),
            plain.fileFormat(),
            Scalas.scalaMap(options),
            spark));
  }
}
