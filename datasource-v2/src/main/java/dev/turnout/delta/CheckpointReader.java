package dev.turnout.delta;

import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterators;
import com.google.common.io.Closer;
import dev.turnout.support.Parallel;
import dev.turnout.support.Scalas;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.hadoop.Footer;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.spark.paths.SparkPath;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.DomainMetadata;
import org.apache.spark.sql.delta.actions.SetTransaction;
import org.apache.spark.sql.delta.util.FileNames;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetToSparkSchemaConverter;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import scala.Function1;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** Reads a checkpoint's Parquet files on the driver, with the reader that Delta's job uses. */
final class CheckpointReader implements Closeable {
  private static final StructType SIDECAR =
      new StructType()
          .add("path", DataTypes.StringType)
          .add("sizeInBytes", DataTypes.LongType)
          .add("modificationTime", DataTypes.LongType);
  private static final StructType DOMAIN =
      new StructType()
          .add("domain", DataTypes.StringType)
          .add("configuration", DataTypes.StringType)
          .add("removed", DataTypes.BooleanType);
  private static final StructType TRANSACTION =
      new StructType().add("appId", DataTypes.StringType).add("version", DataTypes.LongType);

  private static final StructType VERSION = new StructType().add("version", DataTypes.LongType);

  /** What the replay keeps for each of a checkpoint's rows, to notice a file that comes twice. */
  private static final int ROW_BYTES = 24;

  /** {@code batchBytes} is the decoded size of the rows that the reader holds at once. */
  private record Part(FileStatus file, StructType schema, long rows, long batchBytes) {}

  private final DeltaSnapshot table;
  private final Supplier<Configuration> conf;
  private final List<Part> parts = new ArrayList<>();
  private final Closer opened = Closer.create();

  /** Making a reader broadcasts the Hadoop configuration, so parts share theirs. */
  private final Map<StructType, Function1<PartitionedFile, scala.collection.Iterator<InternalRow>>>
      readers = new HashMap<>();

  CheckpointReader(DeltaSnapshot table) {
    this.table = table;
    this.conf = Suppliers.memoize(table::hadoopConf);
  }

  /**
   * Adds files to those that are read: the checkpoint's parts, or its sidecars. Returns the memory
   * that their rows will take, of which the compressed size says little.
   */
  long include(List<FileStatus> files) {
    List<Part> added = Parallel.map(files, this::describe);
    parts.addAll(added);
    return ROW_BYTES * added.stream().mapToLong(Part::rows).sum()
        + added.stream().mapToLong(Part::batchBytes).max().orElse(0);
  }

  private Part describe(FileStatus file) throws IOException {
    try (ParquetFileReader reader =
        ParquetFileReader.open(
            HadoopInputFile.fromStatus(file, conf.get()),
            HadoopReadOptions.builder(conf.get(), file.getPath()).build())) {
      // As in Delta, the types that Spark recorded outrank those that the session would infer.
      StructType schema =
          ParquetFileFormat.readSchemaFromFooter(
              new Footer(file.getPath(), reader.getFooter()),
              new ParquetToSparkSchemaConverter(table.conf()));
      long rows = reader.getRecordCount();
      long bytes = reader.getRowGroups().stream().mapToLong(BlockMetaData::getTotalByteSize).sum();
      int batchRows = table.conf().parquetVectorizedReaderBatchSize();
      return new Part(file, schema, rows, rows <= batchRows ? bytes : bytes / rows * batchRows);
    }
  }

  Iterator<DataFile> files() {
    DeltaLog.CanonicalPathFunction canonical = new DeltaLog.CanonicalPathFunction(conf::get);
    return inEachPart(
        "add",
        part -> {
          AddRows adds =
              new AddRows(
                  (StructType) part.schema.apply("add").dataType(), table.zone(), canonical::apply);
          return Iterators.transform(actions(part, "add", adds.schema()), adds::toFile);
        });
  }

  List<FileStatus> sidecars() {
    Path folder = FileNames.sidecarDirPath(table.snapshot.deltaLog().logPath());
    return all(
        "sidecar",
        SIDECAR,
        row ->
            new FileStatus(
                row.getLong(1), false, 0, 0, row.getLong(2), new Path(folder, row.getString(0))));
  }

  /** Counts the {@code checkpointMetadata} actions, of which a V2 checkpoint has one. */
  int headers() {
    return all("checkpointMetadata", VERSION, row -> row.getLong(0)).size();
  }

  List<Action> domainsAndTransactions() {
    List<Action> actions = new ArrayList<>();
    actions.addAll(
        all(
            "domainMetadata",
            DOMAIN,
            row -> new DomainMetadata(row.getString(0), row.getString(1), row.getBoolean(2))));
    actions.addAll(
        all(
            "txn",
            TRANSACTION,
            row -> new SetTransaction(row.getString(0), row.getLong(1), Option.empty())));
    return actions;
  }

  private <T> List<T> all(String action, StructType fields, Function<InternalRow, T> convert) {
    return ImmutableList.copyOf(
        inEachPart(
            action, part -> Iterators.transform(actions(part, action, fields), convert::apply)));
  }

  private <T> Iterator<T> inEachPart(String action, Function<Part, Iterator<T>> read) {
    List<Part> having =
        parts.stream().filter(part -> part.schema.getFieldIndex(action).isDefined()).toList();
    return Iterators.concat(Iterators.transform(having.iterator(), read::apply));
  }

  /** The fields of a part's actions of one kind. Each row is valid until the next is asked for. */
  private Iterator<InternalRow> actions(Part part, String action, StructType fields) {
    scala.collection.Iterator<InternalRow> rows =
        readers
            .computeIfAbsent(new StructType().add(action, fields), this::newReader)
            .apply(
                new PartitionedFile(
                    InternalRow.empty(),
                    SparkPath.fromFileStatus(part.file),
                    0,
                    part.file.getLen(),
                    new String[0],
                    part.file.getModificationTime(),
                    part.file.getLen(),
                    Scalas.scalaMap(Map.of())));
    if (rows instanceof Closeable file) {
      opened.register(file);
    }
    return Iterators.transform(
        Iterators.filter(CollectionConverters.asJava(rows), row -> !row.isNullAt(0)),
        row -> row.getStruct(0, fields.size()));
  }

  private Function1<PartitionedFile, scala.collection.Iterator<InternalRow>> newReader(
      StructType schema) {
    return new ParquetFileFormat()
        .buildReaderWithPartitionValues(
            table.session(),
            schema,
            new StructType(),
            schema,
            Scalas.seqOf(),
            Scalas.scalaMap(Map.of(FileFormat.OPTION_RETURNING_BATCH(), "false")),
            table.hadoopConf());
  }

  @Override
  public void close() throws IOException {
    opened.close();
  }
}
