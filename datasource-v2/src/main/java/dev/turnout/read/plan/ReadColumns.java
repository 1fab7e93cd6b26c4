package dev.turnout.read.plan;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.files.TableFiles;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The columns that a scan reads of one table, and where a decoded batch holds each.
 *
 * @param data the columns read from files, by logical name
 * @param stored the same, by physical name
 * @param partitions the partition columns read, which a batch holds after those
 * @param origins if set, the fields of {@code RowOrigins}, which a batch holds last
 * @param outputOrder for each of the scan's columns, its place in such a batch
 */
public record ReadColumns(
    StructType data,
    StructType stored,
    String storedJson,
    StructType partitions,
    @Nullable StructType origins,
    List<Integer> outputOrder)
    implements Serializable {

  static ReadColumns of(DeltaSnapshot table, StructType output) {
    StructType origins = only(output, name -> table.schema().getFieldIndex(name).isEmpty());
    StructType data = inFiles(table, output);
    StructType partitions = only(output, table::isPartitionColumn);
    StructType stored = table.columns().physicalSchema(data);
    return new ReadColumns(
        data,
        stored,
        stored.json(),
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
            .toList());
  }

  /** Describes some columns of an index's parts, under their stored names. */
  static ReadColumns ofStored(StructType columns) {
    return new ReadColumns(
        columns,
        columns,
        columns.json(),
        new StructType(),
        null,
        IntStream.range(0, columns.size()).boxed().toList());
  }

  /** Returns the same output read from an index's parts, with {@code more} columns decoded. */
  ReadColumns plus(StructType more) {
    StructType all = new StructType(ArrayUtils.addAll(stored.fields(), more.fields()));
    return new ReadColumns(
        new StructType(ArrayUtils.addAll(data.fields(), more.fields())),
        all,
        all.json(),
        partitions,
        null,
        outputOrder);
  }

  /** Returns the columns of a scan's output that the table's files hold. */
  public static StructType inFiles(DeltaSnapshot table, StructType output) {
    return only(
        output,
        name -> !table.isPartitionColumn(name) && table.schema().getFieldIndex(name).isDefined());
  }

  private static StructType only(StructType schema, Predicate<String> name) {
    return new StructType(
        Arrays.stream(schema.fields())
            .filter(f -> name.test(f.name()))
            .toArray(StructField[]::new));
  }

  /** A file's values for the partition columns that are read. */
  InternalRow partitionValues(TableFiles files, int file) {
    StructType all = files.table().partitionSchema();
    InternalRow values = files.partitionRow(file);
    return new GenericInternalRow(
        Arrays.stream(partitions.fields())
            .map(field -> values.get(all.fieldIndex(field.name()), field.dataType()))
            .toArray());
  }

  public List<String> names() {
    return List.of(data.fieldNames());
  }

  /** Some of the data columns, as the files name them. */
  public StructType stored(List<String> columns) {
    return new StructType(
        columns.stream()
            .map(name -> stored.apply(data.fieldIndex(name)))
            .toArray(StructField[]::new));
  }

  /** The positions that lead to a column through the structs of the data columns. */
  public int[] ordinalsOf(Column column) {
    int[] ordinals = new int[column.path().size()];
    DataType type = data;
    for (int depth = 0; depth < ordinals.length; depth++) {
      StructType struct = (StructType) type;
      ordinals[depth] = struct.fieldIndex(column.path().get(depth));
      type = struct.apply(ordinals[depth]).dataType();
    }
    return ordinals;
  }

  /** A top-level column's place in the scan's batches. */
  public int outputPositionOf(Column column) {
    return outputOrder.indexOf(
        data.getFieldIndex(column.root()).isDefined()
            ? data.fieldIndex(column.root())
            : data.size() + partitions.fieldIndex(column.root()));
  }
}
