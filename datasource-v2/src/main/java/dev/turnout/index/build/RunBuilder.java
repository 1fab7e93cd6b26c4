package dev.turnout.index.build;

import com.google.common.collect.Lists;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.Run;
import dev.turnout.jobs.Jobs;
import dev.turnout.read.plan.ReadPlan;
import java.math.RoundingMode;
import java.net.URI;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.util.CollectionAccumulator;
import scala.Option;

/** Sorts the entries of some files on the executors, and writes them as the parts of a run. */
public final class RunBuilder {
  /** Fewer rows than this are not worth a task of their own. */
  private static final long MIN_TASK_ROWS = 200_000;

  /** A part has at most about this many entries, however well they compress. */
  private static final long MAX_PART_ROWS = 2_000_000;

  private static final int MAX_TASKS = 100_000;

  private RunBuilder() {}

  /**
   * Writes the parts of a run over the {@code chosen} files, but not its manifest. The deleted rows
   * of the files in {@code erasing} are left out.
   */
  public static Run build(
      Index index, TableFiles files, BitSet chosen, BitSet erasing, String id, Path folder) {
    DeltaSnapshot table = files.table();
    SortedMap<Long, Integer> byIdentity = new TreeMap<>();
    chosen.stream().forEach(file -> byIdentity.put(files.identity(file), file));
    Entries entries = Entries.of(index, table);
    List<Entries.Input> inputs = new ArrayList<>();
    Map<Integer, Run.Erased> erased = new HashMap<>();
    for (int file : byIdentity.values()) {
      DeletedRows deleted = erasing.get(file) ? files.deletedRows(file) : null;
      if (deleted != null) {
        erased.put(
            inputs.size(), Run.Erased.of(deleted, entries.plan().hadoopConf(), table.location()));
      }
      inputs.add(entries.input(files, file, inputs.size(), deleted != null));
    }
    CollectionAccumulator<Integer> failed = table.session().sparkContext().collectionAccumulator();
    int parts = partCount(index, files, chosen);
    int readers =
        parts == 1
            ? 1
            : (int)
                Longs.min(
                    inputs.size(),
                    MAX_TASKS,
                    Math.max(parts, files.bytes(chosen) / table.conf().filesMaxPartitionBytes()));
    JavaRDD<InternalRow> unsorted =
        Jobs.distribute(table.session(), inputs, readers)
            .mapPartitions(some -> entries.read(some, failed::add));
    Dataset<Row> rows =
        table.session().internalCreateDataFrame(unsorted.rdd(), index.schema(), false);
    org.apache.spark.sql.Column[] order =
        Stream.concat(
                index.keyColumns().stream(), Stream.of(Index.FILE.name(), Index.POSITION.name()))
            .map(name -> org.apache.spark.sql.functions.col(QuotingUtils.quoteIdentifier(name)))
            .toArray(org.apache.spark.sql.Column[]::new);
    QueryExecution sorted =
        (parts == 1 ? rows : rows.repartitionByRange(parts, order))
            .sortWithinPartitions(order)
            .queryExecution();
    PartWriter writer = PartWriter.of(index);
    ReadPlan plan = entries.plan();
    URI target = folder.toUri();
    List<PartWriter.Written> written =
        SQLExecution.withNewExecutionId(
            sorted,
            Option.apply("index"),
            () ->
                Jobs.collect(
                    sorted
                        .toRdd()
                        .toJavaRDD()
                        .mapPartitions(
                            own ->
                                (own.hasNext()
                                        ? List.of(
                                            writer.write(own, new Path(target), plan.hadoopConf()))
                                        : List.<PartWriter.Written>of())
                                    .iterator())));
    return new Run(
        id,
        index.schema().json(),
        index.zone(),
        Longs.toArray(byIdentity.keySet()),
        table.partitionSchema().isEmpty()
            ? new long[0]
            : byIdentity.values().stream()
                .mapToLong(Run.partitionHashes(files)::applyAsLong)
                .toArray(),
        Set.copyOf(failed.value()),
        erased,
        written.stream().map(PartWriter.Written::part).toList(),
        index.keyColumns(),
        PartSummary.merge(
            Lists.transform(written, PartWriter.Written::summary), index.keys().size()));
  }

  private static int partCount(Index index, TableFiles files, BitSet chosen) {
    DeltaSnapshot table = files.table();
    double share =
        Math.min(1, (double) index.schema().defaultSize() / table.schema().defaultSize());
    long bySize =
        (long)
            Math.ceil(
                files.bytes(chosen)
                    * share
                    / Math.max(1 << 10, Settings.LAYOUT_FILE_BYTES.in(table.conf())));
    long byCores =
        Math.min(
            table.session().leafNodeDefaultParallelism(),
            files.rows(chosen).orElse(0) / MIN_TASK_ROWS);
    return (int)
        Math.min(
            MAX_TASKS,
            Longs.max(
                1,
                bySize,
                byCores,
                LongMath.divide(
                    files.rows(chosen).orElse(0), MAX_PART_ROWS, RoundingMode.CEILING)));
  }
}
