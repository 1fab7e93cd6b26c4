package dev.turnout.index.build;

import com.google.common.collect.Iterators;
import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.cost.TermCosts;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexKey;
import dev.turnout.index.KeyFilter;
import dev.turnout.index.KeyStatistics;
import dev.turnout.index.Postings;
import dev.turnout.index.Run;
import dev.turnout.index.SummaryKind;
import dev.turnout.index.TermGroup;
import dev.turnout.support.LocalFiles;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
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
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Writes sorted entries as one Parquet file, in pages small enough to seek, with a filter beside
 * it.
 *
 * @param keys the stored keys by which the entries are sorted
 * @param knowsAllKeys false for a copy of a run of format 2, of which only the first key is known
 */
public record PartWriter(
    StructType schema, List<Column> keys, boolean knowsAllKeys, boolean holdsRows)
    implements Serializable {

  public record Written(Run.Part part, PartSummary summary) implements Serializable {}

  public static PartWriter of(Index index) {
    return new PartWriter(
        index.schema(),
        index.keys().stream().map(IndexKey::stored).toList(),
        true,
        index.held().size() > index.keys().size());
  }

  /** Returns a writer of more parts like a run's, or empty if the run lacks the index's keys. */
  static Optional<PartWriter> like(Run run, IndexDefinition index) {
    StructType schema = run.fields();
    SortKeys text = new SortKeys(index.keys());
    List<String> sortedBy = run.sortedBy();
    List<Column> keys =
        (sortedBy != null ? sortedBy.stream().map(schema::apply) : leadingIn(schema, text).stream())
            .map(key -> new Column(List.of(key.name()), KeyType.of(key.dataType())))
            .toList();
    return Optional.of(
            new PartWriter(
                schema, keys, sortedBy != null, schema.size() - 2 > text.expressions().size()))
        .filter(writer -> !keys.isEmpty() && keys.stream().allMatch(key -> key.type().isOrdered()));
  }

  private static Optional<StructField> leadingIn(StructType schema, SortKeys keys) {
    return Arrays.stream(schema.fields())
        .filter(field -> field.name().matches(IndexKey.HIDDEN + "0(_.*)?"))
        .findAny()
        .or(
            () ->
                Arrays.stream(schema.fields())
                    .filter(field -> keys.columns().indexOf(List.of(field.name())) == 0)
                    .findAny());
  }

  /** An entry's keys, then its file's place and its position. No two entries share all of these. */
  public @Nullable Key[] sortKeyOf(InternalRow entry) {
    @Nullable Key[] all = new Key[keys.size() + 2];
    for (int key = 0; key < keys.size(); key++) {
      int column = schema.fieldIndex(keys.get(key).root());
      KeyType type = keys.get(key).type();
      all[key] = entry.isNullAt(column) ? null : type.encode(entry.get(column, type.dataType()));
    }
    all[keys.size()] = new Key.Num(entry.getInt(schema.size() - 2));
    all[keys.size() + 1] = new Key.Num(entry.getInt(schema.size() - 1));
    return all;
  }

  /** Writes entries as parts of at most {@code partRows} each. */
  List<Written> writeParts(
      Iterator<InternalRow> sorted, int partRows, Path folder, Configuration session)
      throws IOException {
    List<Written> written = new ArrayList<>();
    while (sorted.hasNext()) {
      written.add(write(Iterators.limit(sorted, partRows), folder, session));
    }
    return written;
  }

  /** Writes a part. Each attempt of a task uses a new name, so nothing is ever renamed. */
  public Written write(Iterator<? extends InternalRow> sorted, Path folder, Configuration session)
      throws IOException {
    Iterator<? extends InternalRow> entries =
        Postings.areIn(schema) ? Postings.joined(sorted) : sorted;
    Path file = new Path(folder, "part-" + UUID.randomUUID() + ".parquet");
    Configuration conf = configured(session);
    LocalFiles.configure(conf, file);
    Tally tally = new Tally(this);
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
        tally.add(entry);
      }
    } finally {
      out.close();
    }
    long[] hashes = tally.finish();
    return new Written(
        new Run.Part(
            file.getName(),
            file.getFileSystem(conf).getFileStatus(file).getLen(),
            tally.rows,
            tally.nulls,
            textOf(tally.first),
            textOf(tally.last),
            knowsAllKeys ? tally.start : null,
            KeyFilter.write(hashes, file, conf),
            List.copyOf(tally.termGroups.values())),
        tally.summary);
  }

  private static @Nullable String textOf(@Nullable Key key) {
    return key == null ? null : key.text();
  }

  /** What the manifest and the filter need of the entries that have been written. */
  private static final class Tally {
    final PartSummary summary;
    final SortedMap<Integer, TermGroup> termGroups = new TreeMap<>();
    final List<@Nullable String> start = new ArrayList<>();
    long rows;
    long nulls;
    @Nullable Key first;
    @Nullable Key last;

    private final PartWriter writer;
    private final int leading;
    private final KeyType type;
    private final int fileColumn;
    private final boolean hasPostings;
    private final ImmutableLongArray.Builder hashes = ImmutableLongArray.builder();
    private @Nullable Object lastValue;
    private long rowsOfLast;

    Tally(PartWriter writer) {
      this.writer = writer;
      leading = writer.schema.fieldIndex(writer.keys.get(0).root());
      type = writer.keys.get(0).type();
      fileColumn = writer.schema.size() - 2;
      hasPostings = Postings.areIn(writer.schema);
      summary =
          new PartSummary(hasPostings ? KeyStatistics.FREQUENT_TERMS : KeyStatistics.FREQUENT);
    }

    void add(InternalRow entry) {
      if (rows++ == 0) {
        Arrays.stream(writer.sortKeyOf(entry)).skip(1).forEach(key -> start.add(textOf(key)));
      }
      summary.addEntry(
          entry.getInt(fileColumn), entry.getInt(fileColumn + 1), () -> writer.sortKeyOf(entry));
      if (entry.isNullAt(leading)) {
        nulls++;
        return;
      }
      Object value = entry.get(leading, type.dataType());
      if (!Objects.deepEquals(value, lastValue)) {
        endValue(false);
        last = type.encode(value);
        lastValue = type.decode(last);
        first = first == null ? last : first;
      }
      int tableRows = hasPostings ? Postings.visit(entry, (file, position) -> {}) : 1;
      rowsOfLast += tableRows;
      if (hasPostings) {
        TermGroup own = TermGroup.of((byte[]) value, tableRows);
        termGroups.merge(own.prefix(), own, TermGroup::plus);
      }
    }

    private void endValue(boolean isLast) {
      if (last != null) {
        hashes.add(KeyFilter.hash(last));
        summary.addValue(last, rowsOfLast, isLast || last.equals(first));
        rowsOfLast = 0;
      }
    }

    /** Ends the tally, and returns the hashes of the leading key's values. */
    long[] finish() {
      endValue(true);
      long[] all = hashes.build().toArray();
      summary.finish(all);
      return all;
    }
  }

  /**
   * Returns settings that write dates unrebased. The legacy calendar, which a session may ask for,
   * lacks ten days.
   */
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
    if (Postings.areIn(schema)) {
      // Terms are also scanned, which goes faster in larger pages. Each is in few entries.
      conf.setInt(ParquetOutputFormat.PAGE_ROW_COUNT_LIMIT, TermCosts.TERMS_PER_PAGE);
      conf.setInt(ParquetOutputFormat.PAGE_SIZE, 128 << 10);
      conf.setInt(ParquetOutputFormat.MIN_ROW_COUNT_FOR_PAGE_SIZE_CHECK, 8);
      conf.setInt(ParquetOutputFormat.MAX_ROW_COUNT_FOR_PAGE_SIZE_CHECK, 64);
      conf.setBoolean(ParquetOutputFormat.ENABLE_DICTIONARY + "#" + keys.get(0).root(), false);
      conf.setBoolean(ParquetOutputFormat.ENABLE_DICTIONARY + "#" + Postings.COLUMN.name(), false);
    }
    if (SummaryKind.isIn(schema)) {
      // Totals are mostly scanned, and the reader subtracts from them in place.
      conf.setInt(ParquetOutputFormat.PAGE_ROW_COUNT_LIMIT, 8_000);
      Arrays.stream(schema.fieldNames(), keys.size(), schema.size() - 2)
          .forEach(
              total -> conf.setBoolean(ParquetOutputFormat.ENABLE_DICTIONARY + "#" + total, false));
    }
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
