package dev.turnout.proxy.sync;

import static org.apache.spark.sql.functions.*;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.min;
import static org.apache.spark.sql.functions.struct;

import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import com.google.common.math.LongMath;
import dev.turnout.catalyst.Shuffles;
import dev.turnout.config.Settings;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.delta.rewrite.TableRewrite;
import dev.turnout.errors.UserError;
import dev.turnout.support.Scalas;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampType;

/**
 * Writes rows into a follower as a sorted batch: files that are sorted inside, do not overlap, and
 * share a {@code turnout.run} tag. One batch is the base, which the first copy writes and
 * reclustering merges the others into.
 */
final class SortedWriter {
  static final String BASE = "base";
  private static final String RUN_TAG = "turnout.run";

  /** Smaller files than this are not worth a task of their own. */
  private static final long MIN_FILE_BYTES = 4 << 20;

  /** The least file size that the setting can ask for, since the driver holds a task per file. */
  private static final long LEAST_FILE_BYTES = 1 << 10;

  private static final long MAX_FILES = 100_000;

  private final TableRewrite rewrite;
  private final List<String> partitions;
  private final SortKeys keys;
  private final SparkSession session;

  /** A follower that Turnout did not build is sorted by whatever keys it declares. */
  SortedWriter(TableRewrite rewrite, DeltaSnapshot follower) {
    this.rewrite = rewrite;
    this.session = follower.session();
    this.partitions = rewrite.definition().partitionColumns();
    this.keys =
        SortKeys.of(rewrite.definition())
            .orElseGet(
                () ->
                    SortKeys.ofColumns(
                        DeclaredKeys.of(follower).stream()
                            .filter(
                                key ->
                                    key.type().isOrdered()
                                        && !follower.isPartitionColumn(key.root()))
                            .map(key -> key.path())
                            .filter(
                                path ->
                                    dev.turnout.domain.Column.find(
                                            path, rewrite.definition().schema())
                                        .isPresent())
                            .toList()));
  }

  /** Returns the id of a file's batch. A file that Turnout did not write is a batch by itself. */
  static String runOf(DataFile file) {
    return file.tags().getOrDefault(RUN_TAG, file.path());
  }

  static boolean isOurs(DataFile file) {
    return file.tags().containsKey(RUN_TAG);
  }

  static String newRun() {
    return UUID.randomUUID().toString();
  }

  /** The paths of the columns by which files are divided. */
  List<List<String>> keyColumns() {
    return Stream.concat(partitions.stream().map(List::of), keys.columns().stream())
        .distinct()
        .toList();
  }

  /**
   * Cuts rows that take about {@code bytes} into ranges of the keys, and writes a file for each.
   */
  void writeRun(Dataset<Row> rows, long bytes, String run) {
    int cores = session.leafNodeDefaultParallelism();
    long wanted =
        LongMath.divide(
            bytes,
            Math.max(
                Settings.LAYOUT_FILE_BYTES.in(session.sessionState().conf()), LEAST_FILE_BYTES),
            RoundingMode.CEILING);
    int files =
        (int) Math.min(MAX_FILES, Math.max(wanted, Math.min(cores, bytes / MIN_FILE_BYTES)));
    write(
        files <= 1
            ? rows.coalesce(1)
            : order().length == 0
                ? rows.repartition(files)
                : rows.repartitionByRange(files, order()),
        run);
  }

  /** Writes some files again without their deleted rows. */
  void purge(List<DataFile> files, String run) {
    Dataset<Row> rows = rewrite.read(files);
    writeInPlace(files, rows.select(fileOf(rows), struct(columnsOf(rows))), run);
  }

  /**
   * Writes what remains of some files, file by file, so that each keeps to its range of keys.
   *
   * @param remaining pairs of a file's name and one of its rows
   */
  void writeInPlace(List<DataFile> files, Dataset<Row> remaining, String run) {
    int[] addresses = Shuffles.addresses(files.size());
    Dataset<Row> places =
        session.createDataFrame(
            IntStream.range(0, files.size())
                .mapToObj(i -> RowFactory.create(files.get(i).name(), addresses[i]))
                .toList(),
            new StructType().add("file", DataTypes.StringType).add("place", DataTypes.IntegerType));
    write(
        remaining
            .toDF("file", "row")
            .join(broadcast(places.dropDuplicates("file")), "file", "left")
            .repartition(files.size(), col("place"))
            .select("row.*"),
        run);
  }

  /** Writes a file for each task that {@code rows} are in. */
  private void write(Dataset<Row> rows, String run) {
    Map<String, String> tags = new HashMap<>(Map.of(RUN_TAG, run));
    if (rewrite.keepsOrder()) {
      tags.putAll(keys.tag(rewrite.definition().schema()));
    }
    Dataset<Row> checked = withStorablePartitions(rows);
    try {
      withKeyBounds(
              rewrite.write(order().length == 0 ? checked : checked.sortWithinPartitions(order())))
          .forEach(file -> rewrite.add(file.tagged(tags)));
    } catch (Exception failure) {
      if (Throwables.getRootCause(failure) instanceof SparkThrowable raised
          && "USER_RAISED_EXCEPTION".equals(raised.getCondition())) {
        throw UserError.UNSUPPORTED.of("%s", raised.getMessageParameters().get("errorMessage"));
      }
      throw failure;
    }
  }

  /** Tags new files with the bounds of each key that is an expression. */
  private List<DataFile> withKeyBounds(List<DataFile> files) {
    List<DerivedKey> derived = DerivedKey.of(rewrite.definition(), session);
    if (derived.isEmpty() || files.isEmpty()) {
      return files;
    }
    Dataset<Row> rows = rewrite.read(files);
    List<Column> ends =
        derived.stream()
            .flatMap(key -> Stream.of(min(key.over(rows)), max(key.over(rows))))
            .toList();
    Dataset<Row> byFile =
        rows.groupBy(fileOf(rows)).agg(ends.get(0), Scalas.seq(ends.subList(1, ends.size())));
    Map<String, Map<String, String>> tags = new HashMap<>();
    for (InternalRow bounds : byFile.queryExecution().executedPlan().executeCollect()) {
      Map<String, String> own = tags.computeIfAbsent(bounds.getString(0), name -> new HashMap<>());
      for (int i = 0; i < derived.size(); i++) {
        DataType type = derived.get(i).column().type().dataType();
        own.putAll(derived.get(i).tag(bounds.get(2 * i + 1, type), bounds.get(2 * i + 2, type)));
      }
    }
    return Lists.transform(files, file -> file.tagged(tags.getOrDefault(file.name(), Map.of())));
  }

  private Column[] order() {
    return Stream.concat(
            partitions.stream().map(SortedWriter::named),
            keys.recognised().stream().map(ExpressionUtils::column))
        .toArray(Column[]::new);
  }

  private Dataset<Row> withStorablePartitions(Dataset<Row> rows) {
    Dataset<Row> checked = rows;
    for (String name : partitions) {
      Column refusal =
          raise_error(
              format_string(
                  "Column %s has the value '%s', which Delta cannot store as a partition value in this session. Sort by the column instead.",
                  lit(name), named(name).cast(DataTypes.StringType)));
      checked =
          checked.where(
              when(isLostInPartition(named(name), rows.schema().apply(name).dataType()), refusal)
                  .otherwise(true));
    }
    return checked;
  }

  /**
   * Tests for a value that would not survive as a partition value, which passes through a
   * directory's name and, for a timestamp, through local time.
   */
  private Column isLostInPartition(Column value, DataType type) {
    if (type instanceof StringType) {
      return value.isin("", "__HIVE_DEFAULT_PARTITION__");
    }
    if (type instanceof TimestampType && !rewrite.storesPartitionsInUtc()) {
      return value.isNotNull();
    }
    Column changed = value.cast(DataTypes.StringType).cast(type).notEqual(value);
    return type instanceof DatetimeType
        ? not(year(value).between(1583, 9999)).or(changed)
        : type instanceof BinaryType ? value.isNotNull() : changed;
  }

  static Column fileOf(Dataset<Row> rows) {
    return rows.metadataColumn("_metadata").getField("file_name");
  }

  static Column[] columnsOf(Dataset<Row> rows) {
    return Arrays.stream(rows.columns()).map(SortedWriter::named).toArray(Column[]::new);
  }

  static Column named(String column) {
    return col(QuotingUtils.quoteIdentifier(column));
  }
}
