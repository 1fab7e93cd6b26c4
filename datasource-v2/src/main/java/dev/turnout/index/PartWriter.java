package dev.turnout.index;

import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.parquet.hadoop.ParquetOutputFormat;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.parquet.ParquetOutputWriter;
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/** Writes sorted entries as one Parquet file, in pages small enough to seek. */
record PartWriter(StructType schema, Column leading, boolean holdsRows) implements Serializable {
  static PartWriter of(Index index) {
    return new PartWriter(
        index.schema(), index.leading().stored(), index.held().size() > index.keys().size());
  }

  /** For more parts like a run's. Empty if the run does not have the index's leading key. */
  static Optional<PartWriter> like(Run run, IndexDefinition index) {
    StructType schema = run.fields();
    SortKeys keys = new SortKeys(index.keys());
    return Arrays.stream(schema.fields())
        .filter(field -> field.name().matches(IndexKey.HIDDEN + "0(_.*)?"))
        .findAny()
        .or(
            () ->
                Arrays.stream(schema.fields())
                    .filter(field -> keys.columns().indexOf(List.of(field.name())) == 0)
                    .findAny())
        .map(key -> new Column(List.of(key.name()), KeyType.of(key.dataType())))
        .filter(key -> key.type().isOrdered())
        .map(key -> new PartWriter(schema, key, schema.size() - 2 > keys.expressions().size()));
  }

  /** Each attempt of a task writes under a name of its own, so nothing is ever renamed. */
  Run.Part write(Iterator<? extends InternalRow> entries, Path folder, Configuration session)
      throws IOException {
    Path file = new Path(folder, "part-" + UUID.randomUUID() + ".parquet");
    Configuration conf = configured(session);
    int key = schema.fieldIndex(leading.root());
    KeyType type = leading.type();
    Key first = null;
    Object last = null;
    long rows = 0;
    long nulls = 0;
    long keyRows = 0;
    long maxKeyRows = 0;
    ParquetOutputWriter out =
        SQLConf.withExistingConf(
            inProlepticCalendar(),
            () ->
                new ParquetOutputWriter(
                    file.toString(), new TaskAttemptContextImpl(conf, new TaskAttemptID())));
    try {
      while (entries.hasNext()) {
        InternalRow entry = entries.next();
        out.write(entry);
        rows++;
        if (entry.isNullAt(key)) {
          nulls++;
        } else {
          Object value = entry.get(key, type.dataType());
          keyRows = Objects.deepEquals(value, last) ? keyRows + 1 : 1;
          maxKeyRows = Math.max(maxKeyRows, keyRows);
          last = InternalRow.copyValue(value);
          first = first == null ? type.encode(last) : first;
        }
      }
    } finally {
      out.close();
    }
    return new Run.Part(
        file.getName(),
        file.getFileSystem(conf).getFileStatus(file).getLen(),
        rows,
        nulls,
        maxKeyRows,
        first == null ? null : first.text(),
        last == null ? null : type.encode(last).text());
  }

  /** The old calendar, which a session may ask for, lacks ten days. */
  private static SQLConf inProlepticCalendar() {
    SQLConf conf = new SQLConf();
    conf.setConfString(SQLConf.PARQUET_REBASE_MODE_IN_WRITE().key(), "CORRECTED");
    return conf;
  }

  private Configuration configured(Configuration session) {
    Configuration conf = new Configuration(session);
    conf.getPropsWithPrefix("parquet.").keySet().forEach(name -> conf.unset("parquet." + name));
    ParquetWriteSupport.setSchema(schema, conf);
    conf.set(ParquetOutputFormat.WRITE_SUPPORT_CLASS, ParquetWriteSupport.class.getName());
    conf.set(ParquetOutputFormat.COMPRESSION, "zstd");
    conf.setInt(ParquetOutputFormat.PAGE_ROW_COUNT_LIMIT, holdsRows ? 2_000 : 1_000);
    conf.setInt(ParquetOutputFormat.DICTIONARY_PAGE_SIZE, 64 << 10);
    conf.setInt(ParquetOutputFormat.BLOCK_SIZE, 2 << 20);
    conf.setBoolean(ParquetOutputFormat.ENABLE_DICTIONARY + "#" + Index.POSITION.name(), false);
    conf.set(SQLConf.PARQUET_OUTPUT_TIMESTAMP_TYPE().key(), "TIMESTAMP_MICROS");
    conf.setBoolean(SQLConf.PARQUET_WRITE_LEGACY_FORMAT().key(), false);
    conf.setBoolean(SQLConf.PARQUET_FIELD_ID_WRITE_ENABLED().key(), true);
    conf.setBoolean("spark.sql.parquet.variant.annotateLogicalType.enabled", false);
    return conf;
  }
}
