package dev.turnout.files;

import dev.turnout.domain.KeyType;
import java.io.Serializable;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** The partitions of a file list and of its other versions, parsed once for each type and zone. */
final class PartitionValues implements Serializable {
  private static final long serialVersionUID = 1L;

  /** A column's value in each partition, and the same as bounds. */
  record Parsed(List<@Nullable Object> values, PackedBounds bounds) {}

  /** A timestamp without an offset is read in the session's zone, as Delta reads it. */
  private record Reading(String physicalName, DataType type, ZoneId zone) {}

  final Dictionary<Map<String, String>> partitions = new Dictionary<>();
  private final Map<Reading, Parsed> parsed = new ConcurrentHashMap<>();

  Parsed of(String physicalName, DataType type, ZoneId zone) {
    return parsed.compute(
        new Reading(physicalName, type, zone),
        (reading, known) ->
            known != null && known.values.size() == partitions.size()
                ? known
                : parse(reading, known == null ? List.of() : known.values));
  }

  private Parsed parse(Reading reading, List<@Nullable Object> known) {
    Expression cast =
        new Cast(
            new BoundReference(0, DataTypes.StringType, true),
            reading.type(),
            Option.apply(reading.zone().getId()),
            EvalMode.LEGACY());
    List<@Nullable Object> values = new ArrayList<>(known);
    for (Map<String, String> partition : partitions.from(known.size())) {
      Object[] text = {UTF8String.fromString(partition.get(reading.physicalName()))};
      values.add(cast.eval(new GenericInternalRow(text)));
    }
    KeyType type = KeyType.of(reading.type());
    PackedBounds.Builder bounds = new PackedBounds.Builder(type);
    for (Object value : values) {
      bounds.add(
          type.isOrdered()
              ? Bounds.constant(value == null ? null : type.encode(value))
              : Bounds.UNKNOWN);
    }
    return new Parsed(values, bounds.build());
  }
}
