package dev.turnout.proxy.sync;

import com.google.common.base.Strings;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Maps;
import dev.turnout.delta.Definition;
import dev.turnout.delta.SharedSchema;
import dev.turnout.delta.SortKeys;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Works out a follower's definition for a new definition of its primary. Columns are traced by
 * physical name on the primary, and by logical name between the two tables.
 */
final class SchemaMirror {
  private static final String TYPE_CHANGES = "delta.typeChanges";
  private static final String STATS_COLUMNS = "delta.dataSkippingStatsColumns";

  private final Definition own;
  private final boolean keepsFiles;

  /** The new path of each of the follower's columns that remains, by its old path in lower case. */
  private final Map<List<String>, List<String>> paths = new HashMap<>();

  private final List<List<String>> renamedOrDropped = new ArrayList<>();
  private boolean widens;

  private SchemaMirror(Definition own, boolean keepsFiles) {
    this.own = own;
    this.keepsFiles = keepsFiles;
  }

  /**
   * Returns the definition for a follower that keeps its files, which must then read as the
   * primary's old ones do.
   */
  static Definition evolved(Definition own, Definition then, Definition now) throws Unproven {
    return new SchemaMirror(own, true).mirror(then, now);
  }

  /** Returns the definition for a follower that is about to be recopied. */
  static Definition replaced(Definition own, Definition then, Definition now) throws Unproven {
    return new SchemaMirror(own, false).mirror(then, now);
  }

  private Definition mirror(Definition then, Definition now) throws Unproven {
    StructType schema = struct(List.of(), List.of(), own.schema(), then.schema(), now.schema());
    if (keepsFiles && !renamedOrDropped.isEmpty() && !own.mapsColumns()) {
      throw new Unproven(
          "renaming or dropping a column needs its property delta.columnMapping.mode = 'name'");
    }
    if (widens && !own.widensTypes()) {
      throw new Unproven("widening a column needs its property delta.enableTypeWidening = true");
    }
    for (List<String> column : renamedOrDropped) {
      if (own.dependsOn(column)) {
        throw new Unproven(
            "a constraint or generated column of it reads " + String.join(".", column));
      }
    }
    List<String> partitions = new ArrayList<>();
    for (String column : own.partitionColumns()) {
      partitions.add(pathOfKey(List.of(column)).get(0));
    }
    return new Definition(
        schema, partitions, properties(), now.comment() == null ? own.comment() : now.comment());
  }

  private Map<String, String> properties() throws Unproven {
    Map<String, String> properties = new HashMap<>(own.properties());
    Optional<SortKeys> keys = SortKeys.of(own);
    if (keys.isPresent()) {
      for (List<String> column : keys.get().columns()) {
        pathOfKey(column);
      }
      properties.put(SortKeys.PROPERTY, keys.get().renamed(this::newPath).text());
    }
    if (!renamedOrDropped.isEmpty()) {
      properties.computeIfPresent(
          STATS_COLUMNS,
          (name, list) ->
              Strings.emptyToNull(
                  SortKeys.ofColumns(
                          new SortKeys(list)
                              .columns().stream()
                                  .filter(column -> paths.containsKey(lowerCase(column)))
                                  .map(this::newPath)
                                  .toList())
                      .text()));
    }
    return properties;
  }

  private List<String> pathOfKey(List<String> column) throws Unproven {
    if (!paths.containsKey(lowerCase(column))) {
      throw new Unproven("it is laid out by column " + String.join(".", column));
    }
    return newPath(column);
  }

  private List<String> newPath(List<String> column) {
    return Objects.requireNonNull(paths.get(lowerCase(column)));
  }

  private StructType struct(
      List<String> oldPath, List<String> newPath, StructType mine, StructType then, StructType now)
      throws Unproven {
    Map<String, StructField> unmatched =
        new LinkedHashMap<>(Maps.uniqueIndex(List.of(mine.fields()), StructField::name));
    Map<String, StructField> earlier =
        Maps.uniqueIndex(List.of(then.fields()), Definition::physicalName);
    Map<StructField, StructField> matches = new HashMap<>();
    for (StructField field : now.fields()) {
      Optional.ofNullable(earlier.get(Definition.physicalName(field)))
          .map(old -> unmatched.remove(old.name()))
          .ifPresent(match -> matches.put(field, match));
    }
    List<StructField> fields = new ArrayList<>();
    for (StructField field : now.fields()) {
      // REPLACE gives every column a new physical name, and its rows are copied anyway.
      StructField match =
          matches.containsKey(field) || keepsFiles
              ? matches.get(field)
              : unmatched.remove(field.name());
      if (match == null) {
        fields.add(SharedSchema.of(field));
      } else {
        DataType was = earlier.getOrDefault(Definition.physicalName(field), field).dataType();
        fields.add(
            field(append(oldPath, match.name()), append(newPath, field.name()), match, was, field));
      }
    }
    unmatched.keySet().forEach(name -> renamedOrDropped.add(append(oldPath, name)));
    return new StructType(fields.toArray(StructField[]::new));
  }

  private StructField field(
      List<String> oldPath, List<String> newPath, StructField mine, DataType then, StructField now)
      throws Unproven {
    paths.put(lowerCase(oldPath), newPath);
    if (!mine.name().equals(now.name())) {
      renamedOrDropped.add(oldPath);
    }
    DataType type = type(oldPath, newPath, mine.dataType(), then, now.dataType());
    MetadataBuilder metadata = new MetadataBuilder().withMetadata(mine.metadata());
    SharedSchema.METADATA.forEach(metadata::remove);
    metadata.withMetadata(SharedSchema.of(now).metadata());
    if (!keepsFiles) {
      metadata.remove(TYPE_CHANGES);
    } else if (!DataType.equalsStructurally(type, mine.dataType(), true)
        && now.metadata().contains(TYPE_CHANGES)) {
      metadata.putMetadataArray(
          TYPE_CHANGES,
          Stream.of(mine, now)
              .filter(f -> f.metadata().contains(TYPE_CHANGES))
              .flatMap(f -> Arrays.stream(f.metadata().getMetadataArray(TYPE_CHANGES)))
              .distinct()
              .toArray(Metadata[]::new));
    }
    return new StructField(now.name(), type, now.nullable(), metadata.build());
  }

  private DataType type(
      List<String> oldPath, List<String> newPath, DataType mine, DataType then, DataType now)
      throws Unproven {
    if (mine instanceof StructType a
        && then instanceof StructType b
        && now instanceof StructType c) {
      return struct(oldPath, newPath, a, b, c);
    }
    if (mine instanceof ArrayType a && then instanceof ArrayType b && now instanceof ArrayType c) {
      return new ArrayType(
          type(
              append(oldPath, "element"),
              append(newPath, "element"),
              a.elementType(),
              b.elementType(),
              c.elementType()),
          c.containsNull());
    }
    if (mine instanceof MapType a && then instanceof MapType b && now instanceof MapType c) {
      return new MapType(
          type(
              append(oldPath, "key"),
              append(newPath, "key"),
              a.keyType(),
              b.keyType(),
              c.keyType()),
          type(
              append(oldPath, "value"),
              append(newPath, "value"),
              a.valueType(),
              b.valueType(),
              c.valueType()),
          c.valueContainsNull());
    }
    if (keepsFiles && !mine.equals(now)) {
      if (!Definition.isWidening(mine, now)) {
        throw new Unproven(
            "column %s has changed from %s to %s"
                .formatted(String.join(".", newPath), mine.sql(), now.sql()));
      }
      widens = true;
    }
    return SharedSchema.of(now);
  }

  private static List<String> append(List<String> path, String name) {
    return ImmutableList.<String>builder().addAll(path).add(name).build();
  }

  private static List<String> lowerCase(List<String> path) {
    return path.stream().map(name -> name.toLowerCase(Locale.ROOT)).toList();
  }
}
