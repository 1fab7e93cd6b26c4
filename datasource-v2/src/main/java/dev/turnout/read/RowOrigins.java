package dev.turnout.read;

import dev.turnout.read.plan.FileSplit;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.paths.SparkPath;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.FileFormat$;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * The column that says where each row of a split came from: its file, and its position among that
 * file's stored rows. It has the fields of Spark's {@code _metadata} that no split changes.
 */
public final class RowOrigins {
  public static final String POSITION = "row_index";
  private static final Set<String> FIELDS =
      Set.of("file_path", "file_name", "file_size", "file_modification_time", POSITION);

  private final OnHeapColumnVector column;
  private final @Nullable WritableColumnVector positions;

  RowOrigins(StructType fields, FileSplit split, int batchRows) {
    column = new OnHeapColumnVector(batchRows, fields);
    positions =
        Scalas.optional(fields.getFieldIndex(POSITION))
            .map(i -> column.getChild((int) i))
            .orElse(null);
    PartitionedFile file =
        new PartitionedFile(
            InternalRow.empty(),
            SparkPath.fromUri(split.path()),
            0,
            0,
            new String[0],
            split.file().modified(),
            split.file().bytes(),
            Scalas.scalaMap(Map.of()));
    for (int field = 0; field < fields.size(); field++) {
      Object value =
          Scalas.optional(
                  FileFormat$.MODULE$.BASE_METADATA_EXTRACTORS().get(fields.apply(field).name()))
              .map(extractor -> CatalystTypeConverters.convertToCatalyst(extractor.apply(file)))
              .orElse(null);
      WritableColumnVector vector = column.getChild(field);
      if (value instanceof Long number) {
        vector.putLongs(0, batchRows, number);
      } else if (value instanceof UTF8String text) {
        int offset = vector.putByteArray(0, text.getBytes());
        IntStream.range(1, batchRows).forEach(row -> vector.putArray(row, offset, text.numBytes()));
      }
    }
  }

  public static boolean canGive(DataType type) {
    return type instanceof StructType fields && FIELDS.containsAll(List.of(fields.fieldNames()));
  }

  ColumnVector column() {
    return column;
  }

  void setPositions(long[] ofRows, int count) {
    if (positions != null) {
      positions.putLongs(0, count, ofRows, 0);
    }
  }
}
