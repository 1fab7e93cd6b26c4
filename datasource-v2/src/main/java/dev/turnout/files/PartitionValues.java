package dev.turnout.files;

import dev.turnout.domain.KeyType;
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

/** A file list's partition values as typed values, parsed once for each type and time zone. */
final class PartitionValues {
  /** A column's value in each partition, and the same as bounds for each file. */
  record Parsed(List<@Nullable Object> values, ColumnStats stats) {}

  /** A timestamp without an offset is read in the session's zone, as Delta reads it. */
  private record Reading(String physicalName, DataType type, ZoneId zone) {}

  private final FileList files;
  private final Map<Reading, Parsed> parsed = new ConcurrentHashMap<>();

  PartitionValues(FileList files) {
    this.files = files;
  }

  Parsed of(String physicalName, DataType type, ZoneId zone) {
    return parsed.computeIfAbsent(new Reading(physicalName, type, zone), this::parse);
  }

  private Parsed parse(Reading reading) {
    Expression cast =
        new Cast(
            new BoundReference(0, DataTypes.StringType, true),
            reading.type(),
            Option.apply(reading.zone().getId()),
            EvalMode.LEGACY());
    KeyType type = KeyType.of(reading.type());
    List<@Nullable Object> values = new ArrayList<>();
    ColumnStats.Builder stats = new ColumnStats.Builder(type);
    for (Map<String, String> partition : files.partitions) {
      Object[] text = {UTF8String.fromString(partition.get(reading.physicalName()))};
      Object value = cast.eval(new GenericInternalRow(text));
      values.add(value);
      stats.add(
          type.isOrdered()
              ? Bounds.constant(value == null ? null : type.encode(value))
              : Bounds.UNKNOWN);
    }
    return new Parsed(values, stats.build(files.partitionOfFile));
  }
}
