package dev.turnout.delta;

import com.google.common.collect.Iterables;
import dev.turnout.domain.Column;
import dev.turnout.support.Scalas;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.delta.DeltaColumnMapping;
import org.apache.spark.sql.delta.DeltaParquetFileFormat;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A table's columns as its files and statistics hold them. */
public record StoredColumns(DeltaSnapshot table) {
  /** Some of the table's columns, under the names and ids that its files use. */
  public StructType physicalSchema(StructType columns) {
    return ((DeltaParquetFileFormat) table.relation.fileFormat()).prepareSchemaForRead(columns);
  }

  /** The names by which statistics and partition values know a column. */
  public List<String> physicalPath(Column column) {
    return fields(column).stream().map(DeltaColumnMapping::getPhysicalName).toList();
  }

  /** The names by which queries know a stored column, unless it has been dropped. */
  public Optional<List<String>> logicalPath(List<String> physical) {
    return Scalas.javaMap(
            DeltaColumnMapping.getLogicalNameToPhysicalNameMap(table.snapshot.schema()))
        .entrySet()
        .stream()
        .filter(names -> Scalas.list(names.getValue()).equals(physical))
        .map(names -> Scalas.<String>list(names.getKey()))
        .findAny();
  }

  /** The top-level column that has a physical name, unless it has been dropped. */
  public Optional<Column> storedAs(String physicalName) {
    return Arrays.stream(table.snapshot.metadata().schema().fields())
        .filter(field -> Definition.physicalName(field).equals(physicalName))
        .findAny()
        .flatMap(field -> Column.find(List.of(field.name()), table.schema()));
  }

  /**
   * Whether a column was once FLOAT and is now DOUBLE. Its old bounds are then wrong: 0.3 was
   * logged for what reads as 0.30000001192.
   */
  public boolean wasWidenedFromFloat(Column column) {
    Metadata metadata = Iterables.getLast(fields(column)).metadata();
    return metadata.contains("delta.typeChanges")
        && Arrays.stream(metadata.getMetadataArray("delta.typeChanges"))
            .anyMatch(change -> change.getString("fromType").equals("float"));
  }

  public List<StructField> fields(Column column) {
    return Column.fields(column.path(), table.snapshot.metadata().schema()).orElseThrow();
  }
}
