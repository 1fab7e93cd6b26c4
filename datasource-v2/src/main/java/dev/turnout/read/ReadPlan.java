package dev.turnout.read;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.files.TableFiles;
import java.io.Serializable;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * How the tasks of a scan read the files of one table.
 *
 * @param dataSchema the columns read from files, by physical name
 * @param partitionSchema the partition columns read, which a batch holds after those
 * @param origins if set, the fields of {@link RowOrigins}, which a batch holds last
 * @param outputOrder for each of the scan's columns, its place in such a batch
 * @param dataColumns {@code dataSchema} by logical name
 * @param test what the reader may apply before it decodes every column
 * @param repair what to tell the user if a file cannot be read, where Turnout can replace it
 * @param entries set if the files are an index's
 */
public record ReadPlan(
    DeltaSnapshot.TableId table,
    URI location,
    Broadcast<SharedHadoopConf> conf,
    ParquetSettings settings,
    StructType dataSchema,
    String dataSchemaJson,
    StructType dataColumns,
    StructType partitionSchema,
    @Nullable StructType origins,
    List<Integer> outputOrder,
    SourceFilters pushed,
    List<RowFilter> rowFilters,
    RowTest test,
    @Nullable String repair,
    @Nullable IndexEntries entries)
    implements Serializable {

  /** Each of {@code rowFilters} must be on a data column within {@code output}. */
  public static ReadPlan of(DeltaSnapshot table, StructType output, List<RowFilter> rowFilters) {
    return of(table, output, SourceFilters.NONE, rowFilters, RowTest.NONE, null);
  }

  /** As above, for a scan with a filter. */
  public static ReadPlan of(
      DeltaSnapshot table,
      StructType output,
      SourceFilters pushed,
      List<RowFilter> rowFilters,
      RowTest test,
      @Nullable String repair) {
    StructType origins = only(output, name -> table.schema().getFieldIndex(name).isEmpty());
    StructType data = dataColumns(table, output);
    StructType partitions = only(output, table::isPartitionColumn);
    StructType physical = table.columns().physicalSchema(data);
    return new ReadPlan(
        table.tableId(),
        table.location().toUri(),
        SharedHadoopConf.of(table, false),
        ParquetSettings.of(table),
        physical,
        physical.json(),
        data,
        partitions,
        origins.isEmpty() ? null : (StructType) origins.apply(0).dataType(),
        Arrays.stream(output.fieldNames())
            .map(
                name ->
                    table.isPartitionColumn(name)
                        ? data.size() + partitions.fieldIndex(name)
                        : (int)
                            data.getFieldIndex(name)
                                .getOrElse(() -> (Object) (data.size() + partitions.size())))
            .toList(),
        pushed,
        rowFilters,
        test,
        repair,
        null);
  }

  /** Those of a scan's columns that the table's files hold. */
  public static StructType dataColumns(DeltaSnapshot table, StructType output) {
    return only(
        output,
        name -> !table.isPartitionColumn(name) && table.schema().getFieldIndex(name).isDefined());
  }

  /** For some columns of an index's files, under the names that those have. */
  public static ReadPlan ofStored(
      DeltaSnapshot table, StructType columns, List<RowFilter> rowFilters) {
    return new ReadPlan(
        table.tableId(),
        table.location().toUri(),
        SharedHadoopConf.of(table, true),
        ParquetSettings.of(table),
        columns,
        columns.json(),
        columns,
        new StructType(),
        null,
        IntStream.range(0, columns.size()).boxed().toList(),
        SourceFilters.NONE,
        rowFilters,
        RowTest.NONE,
        null,
        null);
  }

  /** The same columns, out of an index's files. */
  public ReadPlan from(IndexEntries index, DeltaSnapshot snapshot) {
    StructType physical =
        new StructType(ArrayUtils.addAll(dataSchema.fields(), index.moreColumns().fields()));
    return new ReadPlan(
        table,
        location,
        SharedHadoopConf.of(snapshot, true),
        settings,
        physical,
        physical.json(),
        new StructType(ArrayUtils.addAll(dataColumns.fields(), index.moreColumns().fields())),
        partitionSchema,
        null,
        outputOrder,
        pushed,
        Stream.concat(rowFilters.stream(), index.moreFilters().stream()).toList(),
        test,
        null,
        index);
  }

  /** A file's values for the partition columns that are read. */
  public InternalRow partitionValues(TableFiles files, int file) {
    StructType all = files.table().partitionSchema();
    InternalRow values = files.partitionRow(file);
    return new GenericInternalRow(
        Arrays.stream(partitionSchema.fields())
            .map(field -> values.get(all.fieldIndex(field.name()), field.dataType()))
            .toArray());
  }

  /** The session's Hadoop configuration. Nobody may change it. */
  public Configuration hadoopConf() {
    return conf.value().forSchema(dataSchemaJson);
  }

  private static StructType only(StructType schema, java.util.function.Predicate<String> name) {
    return new StructType(
        Arrays.stream(schema.fields())
            .filter(f -> name.test(f.name()))
            .toArray(StructField[]::new));
  }

  /** Some of the data columns, as the files name them. */
  StructType stored(List<String> columns) {
    return new StructType(
        columns.stream()
            .map(name -> dataSchema.apply(dataColumns.fieldIndex(name)))
            .toArray(StructField[]::new));
  }

  /** The positions that lead to a column through the data schema's structs. */
  int[] ordinalsOf(Column column) {
    int[] ordinals = new int[column.path().size()];
    DataType type = dataColumns;
    for (int depth = 0; depth < ordinals.length; depth++) {
      StructType struct = (StructType) type;
      ordinals[depth] = struct.fieldIndex(column.path().get(depth));
      type = struct.apply(ordinals[depth]).dataType();
    }
    return ordinals;
  }

  /** A top-level column's place in the scan's batches. */
  int outputPositionOf(Column column) {
    return outputOrder.indexOf(
        dataColumns.getFieldIndex(column.root()).isDefined()
            ? dataColumns.fieldIndex(column.root())
            : dataColumns.size() + partitionSchema.fieldIndex(column.root()));
  }
}
