package dev.turnout.index.build;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.Run;
import dev.turnout.jobs.Jobs;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import java.math.RoundingMode;
import java.net.URI;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.CollectionAccumulator;
import scala.Option;

/**
 * Sorts the entries of some files on the executors, and writes them as the parts of runs, but not
 * the runs' manifests. One large run is sorted by a shuffle. A small one, or each of many, is
 * sorted by one task in a {@link SharedPass}.
 */
public final class RunBuilder {
  /** Fewer rows than this are not worth a task of their own. */
  private static final long MIN_TASK_ROWS = 200_000;

  /** A part has at most about this many entries, however well they compress. */
  private static final long MAX_PART_ROWS = 2_000_000;

  /**
   * A shuffle's task starts another part after this many entries, since a part's writer keeps a
   * hash of each key. The tasks are sized by the table's rows, which may each have many entries.
   */
  private static final int MAX_SHUFFLED_ROWS = 2 * (int) MAX_PART_ROWS;

  private static final int MAX_TASKS = 100_000;

  /** A run to build, and the folder for its parts. */
  public record Target(Index index, String id, Path folder) {}

  private final TableFiles files;
  private final DeltaSnapshot table;
  private final BitSet chosen;
  private final BitSet erasing;

  /** The chosen files, in the order of their places in a run. */
  private final SortedMap<Long, Integer> byIdentity = new TreeMap<>();

  private final Map<Integer, Run.Erased> erased = new HashMap<>();

  /** The deleted rows of the {@code chosen} files that are in {@code erasing} are left out. */
  public RunBuilder(TableFiles files, BitSet chosen, BitSet erasing) {
    this.files = files;
    this.table = files.table();
    this.chosen = chosen;
    this.erasing = erasing;
    chosen.stream().forEach(file -> byIdentity.put(files.identity(file), file));
  }

  public Run build(Target target) {
    return partCount(target.index) == 1
        ? Iterables.getOnlyElement(inPasses(List.of(target)).values())
        : byShuffle(target);
  }

  /** Whether the indexes are enough to keep as many cores busy as a shuffle of one would. */
  public boolean shouldShare(List<Index> indexes) {
    int widest = indexes.stream().mapToInt(this::partCount).max().orElse(0);
    return indexes.size() > 1 && indexes.size() >= Math.min(widest, cores());
  }

  /**
   * Builds runs in one job, in which each core reads the files once for its share of them. Of
   * several, those that fail by themselves are left out.
   */
  public IdentityHashMap<Target, Run> inPasses(List<Target> targets) {
    int tasks = Math.min(targets.size(), cores());
    List<SharedPass> passes =
        IntStream.range(0, tasks)
            .mapToObj(
                task ->
                    pass(
                        IntStream.iterate(task, at -> at < targets.size(), at -> at + tasks)
                            .mapToObj(targets::get)
                            .toList(),
                        targets.size() > 1))
            .toList();
    JavaRDD<SharedPass.Result> results =
        Jobs.distribute(table.session(), passes, tasks).flatMap(pass -> pass.run().iterator());
    Map<URI, Target> byFolder = Maps.uniqueIndex(targets, target -> target.folder.toUri());
    IdentityHashMap<Target, Run> runs = new IdentityHashMap<>();
    for (SharedPass.Result result :
        SQLExecution.withSQLConfPropagated(table.session(), () -> Jobs.collect(results))) {
      Target target = Objects.requireNonNull(byFolder.get(result.folder()));
      runs.put(target, run(target, result.parts(), result.failed()));
    }
    return runs;
  }

  private SharedPass pass(List<Target> targets, boolean dropsFailures) {
    StructType columns = EntryValues.columnsFor(Lists.transform(targets, Target::index), table);
    ReadPlan plan = ReadPlan.of(table, columns, List.of());
    return new SharedPass(
        plan,
        columns,
        inputs(plan),
        targets.stream()
            .map(
                target ->
                    new SharedPass.Output(
                        EntryValues.of(target.index, table),
                        PartWriter.of(target.index),
                        target.index.kind().namesRows() ? partCount(target.index) : 1,
                        partRows(target.index),
                        target.folder.toUri()))
            .toList(),
        dropsFailures);
  }

  /** Returns the files as inputs of a plan, and notes the rows that those leave out. */
  private List<Entries.Input> inputs(ReadPlan plan) {
    List<Entries.Input> inputs = new ArrayList<>();
    for (int file : byIdentity.values()) {
      DeletedRows deleted = erasing.get(file) ? files.deletedRows(file) : null;
      if (deleted != null) {
        erased.computeIfAbsent(
            inputs.size(), place -> Run.Erased.of(deleted, plan.hadoopConf(), table.location()));
      }
      inputs.add(new Entries.Input(FileSplit.of(plan, files, file, deleted), inputs.size()));
    }
    return inputs;
  }

  private Run byShuffle(Target target) {
    Index index = target.index;
    Entries entries = Entries.of(index, table);
    List<Entries.Input> inputs = inputs(entries.plan());
    CollectionAccumulator<Integer> failed = table.session().sparkContext().collectionAccumulator();
    int parts = partCount(index);
    int readers =
        (int)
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
    // A summary has few entries, and sampling them for ranges would read the files twice.
    boolean namesRows = index.kind().namesRows();
    QueryExecution sorted =
        (namesRows ? rows.repartitionByRange(parts, order) : rows.repartition(1))
            .sortWithinPartitions(order)
            .queryExecution();
    int partRows = namesRows ? MAX_SHUFFLED_ROWS : (int) partRows(index);
    PartWriter writer = PartWriter.of(index);
    ReadPlan plan = entries.plan();
    URI folder = target.folder.toUri();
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
                                writer
                                    .writeParts(own, partRows, new Path(folder), plan.hadoopConf())
                                    .iterator())));
    return run(target, written, failed.value());
  }

  private Run run(Target target, List<PartWriter.Written> written, Collection<Integer> failed) {
    Index index = target.index;
    return new Run(
        target.id,
        index.schema().json(),
        index.zone(),
        Longs.toArray(byIdentity.keySet()),
        table.partitionSchema().isEmpty()
            ? new long[0]
            : byIdentity.values().stream()
                .mapToLong(Run.partitionHashes(files)::applyAsLong)
                .toArray(),
        Set.copyOf(failed),
        Map.copyOf(erased),
        written.stream().map(PartWriter.Written::part).toList(),
        index.keyColumns(),
        PartSummary.merge(
            Lists.transform(written, PartWriter.Written::summary), index.keys().size()));
  }

  private int cores() {
    return table.session().leafNodeDefaultParallelism();
  }

  /**
   * Returns the most entries in a part. A summary's parts are small, so that several tasks can
   * merge a run.
   */
  private long partRows(Index index) {
    return index.kind().namesRows()
        ? MAX_PART_ROWS
        : Longs.constrainToRange(
            Settings.LAYOUT_FILE_BYTES.in(table.conf()) / 128, 8, MAX_PART_ROWS);
  }

  private int partCount(Index index) {
    double share =
        Math.min(1, (double) index.schema().defaultSize() / table.schema().defaultSize());
    long bySize =
        (long)
            Math.ceil(
                files.bytes(chosen)
                    * share
                    / Math.max(1 << 10, Settings.LAYOUT_FILE_BYTES.in(table.conf())));
    long rows = files.rows(chosen).orElse(0);
    long byCores = Math.min(cores(), rows / MIN_TASK_ROWS);
    return (int)
        Math.min(
            MAX_TASKS,
            Longs.max(
                1, bySize, byCores, LongMath.divide(rows, MAX_PART_ROWS, RoundingMode.CEILING)));
  }
}
