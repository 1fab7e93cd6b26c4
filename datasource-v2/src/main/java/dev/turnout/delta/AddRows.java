package dev.turnout.delta;

import com.google.common.base.Verify;
import dev.turnout.support.Scalas;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.json.StructsToJsonEvaluator;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VariantType;
import scala.Option;

/** Turns the rows of a checkpoint's {@code add} column into files. */
final class AddRows {
  private static final DataType TEXT_MAP =
      DataTypes.createMapType(DataTypes.StringType, DataTypes.StringType);
  private static final StructType VECTOR =
      new StructType()
          .add("storageType", DataTypes.StringType)
          .add("pathOrInlineDv", DataTypes.StringType)
          .add("offset", DataTypes.IntegerType)
          .add("sizeInBytes", DataTypes.IntegerType)
          .add("cardinality", DataTypes.LongType);
  private static final StructType WITHOUT_STATS =
      new StructType()
          .add("path", DataTypes.StringType)
          .add("partitionValues", TEXT_MAP)
          .add("size", DataTypes.LongType)
          .add("modificationTime", DataTypes.LongType)
          .add("tags", TEXT_MAP)
          .add("deletionVector", VECTOR)
          .add("baseRowId", DataTypes.LongType)
          .add("defaultRowCommitVersion", DataTypes.LongType)
          .add("clusteringProvider", DataTypes.StringType);
  private static final int STATS = WITHOUT_STATS.size();
  private static final String PARSED_STATS = "stats_parsed";

  private final StructType schema;
  private final Function<InternalRow, String> stats;
  private final UnaryOperator<String> canonicalPath;

  /** {@code stored} is the column's type in the checkpoint. */
  AddRows(StructType stored, ZoneId zone, UnaryOperator<String> canonicalPath) {
    this.canonicalPath = canonicalPath;
    List<String> names = List.of(stored.fieldNames());
    if (names.contains("stats") || !names.contains(PARSED_STATS)) {
      schema = WITHOUT_STATS.add("stats", DataTypes.StringType);
      stats = add -> add.getString(STATS);
      return;
    }
    // Statistics that are only stored as a struct go through to_json, as in Delta.
    StructType parsed = (StructType) stored.apply(PARSED_STATS).dataType();
    Verify.verify(
        !parsed.existsRecursively(VariantType.class::isInstance),
        "only Delta can encode the statistics of a VARIANT");
    StructsToJsonEvaluator json =
        new StructsToJsonEvaluator(Scalas.scalaMap(Map.of()), parsed, Option.apply(zone.getId()));
    schema = WITHOUT_STATS.add(PARSED_STATS, parsed);
    stats = add -> json.evaluate(add.getStruct(STATS, parsed.size())).toString();
  }

  /** The fields to read, in the order that {@link #toFile} expects. */
  StructType schema() {
    return schema;
  }

  DataFile toFile(InternalRow add) {
    return new DataFile(
        (AddFile)
            DeltaCalls.NEW_ADD_FILE.on(
                null,
                canonicalPath.apply(add.getString(0)),
                add.isNullAt(1) ? null : toMap(add.getMap(1)),
                add.isNullAt(2) ? 0L : add.getLong(2),
                add.isNullAt(3) ? 0L : add.getLong(3),
                false,
                add.isNullAt(STATS) ? null : stats.apply(add),
                add.isNullAt(4) ? null : toMap(add.getMap(4)),
                add.isNullAt(5) ? null : toVector(add.getStruct(5, VECTOR.size())),
                Option.apply(add.isNullAt(6) ? null : add.getLong(6)),
                Option.apply(add.isNullAt(7) ? null : add.getLong(7)),
                Option.apply(add.isNullAt(8) ? null : add.getString(8))));
  }

  private static Object toVector(InternalRow vector) {
    Verify.verify(!vector.isNullAt(3) && !vector.isNullAt(4), "a deletion vector has no size");
    return DeltaCalls.NEW_DELETION_VECTOR.on(
        null,
        vector.getString(0),
        vector.getString(1),
        vector.isNullAt(2) ? Option.empty() : Option.apply(vector.getInt(2)),
        vector.getInt(3),
        vector.getLong(4));
  }

  private static scala.collection.immutable.Map<String, String> toMap(MapData stored) {
    Map<String, String> map = new HashMap<>();
    for (int i = 0; i < stored.numElements(); i++) {
      map.put(
          stored.keyArray().getUTF8String(i).toString(),
          stored.valueArray().isNullAt(i) ? null : stored.valueArray().getUTF8String(i).toString());
    }
    return Scalas.scalaMap(map);
  }
}
