package dev.turnout.delta;

import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import com.google.common.hash.Hashing;
import dev.turnout.support.Scalas;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.delta.DeltaColumnMapping;
import org.apache.spark.sql.delta.DeltaConfigs;
import org.apache.spark.sql.delta.GeneratedColumn;
import org.apache.spark.sql.delta.TypeWidening$;
import org.apache.spark.sql.delta.schema.SchemaMergingUtils$;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * All that a table's log says of it, other than its files.
 *
 * @param schema with Delta's own metadata, such as physical names
 */
public record Definition(
    StructType schema,
    List<String> partitionColumns,
    Map<String, String> properties,
    @Nullable String comment) {

  public static Definition of(org.apache.spark.sql.delta.actions.Metadata metadata) {
    return new Definition(
        metadata.schema(),
        Scalas.list(metadata.partitionColumns()),
        Scalas.javaMap(metadata.configuration()),
        metadata.description());
  }

  public org.apache.spark.sql.delta.actions.Metadata applyTo(
      org.apache.spark.sql.delta.actions.Metadata old) {
    return old.copy(
        old.id(),
        old.name(),
        comment,
        old.format(),
        schema.json(),
        Scalas.seq(partitionColumns),
        Scalas.scalaMap(properties),
        old.createdTime());
  }

  public Definition withSchema(StructType other) {
    return new Definition(other, partitionColumns, properties, comment);
  }

  public Definition withProperties(Map<String, String> more) {
    Map<String, String> all = new HashMap<>(properties);
    all.putAll(more);
    return new Definition(schema, partitionColumns, all, comment);
  }

  public Definition withoutProperty(String name) {
    Map<String, String> rest = new HashMap<>(properties);
    rest.remove(name);
    return new Definition(schema, partitionColumns, rest, comment);
  }

  /** The name under which files hold a field. A rename keeps it, and a new field has a new one. */
  public static String physicalName(StructField field) {
    return DeltaColumnMapping.getPhysicalName(field);
  }

  /** Counts the schema's fields, nested ones included. */
  public int fieldCount() {
    return SchemaMergingUtils$.MODULE$.explodeNestedFieldNames(schema).size();
  }

  public boolean mapsColumns() {
    return !properties
        .getOrDefault(DeltaConfigs.COLUMN_MAPPING_MODE().key(), "none")
        .equalsIgnoreCase("none");
  }

  public boolean widensTypes() {
    return Boolean.parseBoolean(properties.get(DeltaConfigs.ENABLE_TYPE_WIDENING().key()));
  }

  /** Whether files written with the first type can be read with the second. */
  public static boolean isWidening(DataType from, DataType to) {
    return from instanceof AtomicType narrow
        && to instanceof AtomicType wide
        && TypeWidening$.MODULE$.isTypeChangeSupported(narrow, wide);
  }

  /** Whether a constraint or a generated column of the table reads a column. */
  public boolean dependsOn(List<String> column) {

    return Stream.concat(
            Maps.filterKeys(properties, key -> key != null && key.startsWith("delta.constraints."))
                .values()
                .stream(),
            Arrays.stream(schema.fields())
                .flatMap(
                    field ->
                        Scalas.optional(
                            GeneratedColumn.getGenerationExpressionStr(field.metadata()))
                            .stream()))
        .flatMap(text -> new SortKeys(text).columns().stream())
        .anyMatch(
            read ->
                Streams.zip(read.stream(), column.stream(), String::equalsIgnoreCase)
                    .allMatch(same -> same));
  }

  /**
   * Returns a hash that changes when the same files would read as other rows. Comments do not
   * affect it.
   */
  public long fingerprint() {
    return Hashing.sha256().hashString(shape(schema), StandardCharsets.UTF_8).asLong() >>> 1;
  }

  /** Describes a column as files hold it, by its physical name and its type. */
  public static String shape(StructField column) {
    return physicalName(column) + ":" + shape(column.dataType());
  }

  private static String shape(DataType type) {
    if (type instanceof StructType struct) {
      return Arrays.stream(struct.fields())
          .map(
              f ->
                  QuotingUtils.quoteIdentifier(f.name())
                      + QuotingUtils.quoteIdentifier(physicalName(f))
                      + shape(f.dataType())
                      + (f.nullable() ? "" : "!"))
          .collect(Collectors.joining(",", "struct<", ">"));
    }
    if (type instanceof ArrayType array) {
      return "array<" + shape(array.elementType()) + ">";
    }
    return type instanceof MapType map
        ? "map<" + shape(map.keyType()) + "," + shape(map.valueType()) + ">"
        : type.catalogString();
  }
}
