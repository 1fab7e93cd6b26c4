package dev.turnout.delta;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Reduces a schema to what all the targets of a proxy have in common. */
public final class SharedSchema {
  /**
   * The field metadata that targets share. The rest, such as generation expressions and physical
   * names, belongs to one target alone.
   */
  public static final List<String> METADATA = List.of("comment", "__CHAR_VARCHAR_TYPE_STRING");

  private SharedSchema() {}

  public static DataType of(DataType type) {
    if (type instanceof StructType struct) {
      return new StructType(
          Arrays.stream(struct.fields()).map(SharedSchema::of).toArray(StructField[]::new));
    }
    if (type instanceof ArrayType array) {
      return new ArrayType(of(array.elementType()), array.containsNull());
    }
    return type instanceof MapType map
        ? new MapType(of(map.keyType()), of(map.valueType()), map.valueContainsNull())
        : type;
  }

  public static StructField of(StructField field) {
    MetadataBuilder metadata = new MetadataBuilder();
    METADATA.stream()
        .filter(field.metadata()::contains)
        .forEach(key -> metadata.putString(key, field.metadata().getString(key)));
    return new StructField(field.name(), of(field.dataType()), field.nullable(), metadata.build());
  }
}
