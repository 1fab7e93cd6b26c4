package dev.turnout.index;

import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.read.FileSplit;
import dev.turnout.read.IndexEntries;
import dev.turnout.read.RowFilter;
import dev.turnout.support.Scalas;
import java.io.File;
import java.io.IOException;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** A run's entries read as the table's rows, by a query that needs no column which they lack. */
public final class RunRows implements IndexEntries {
  private static final long serialVersionUID = 1L;

  /** Each scan carries the list of a run's files to the executors. */
  public static final int MAX_FILES = 20_000;

  private final List<RowFilter> filters;
  private final StructType columns;
  private final UUID id = UUID.randomUUID();
  private final boolean hasDeletedRows;

  /** The places of the files that a VACUUM may have deleted: a clone's, or an older version's. */
  private final BitSet mayBeVacuumed = new BitSet();

  private final Entries entries;

  /** By its place in the run, each file that the query reads, with its deletion vector. */
  private final Entries.@Nullable Input[] live;

  private final PartWriter writer;
  private final List<String> order;
  private final Map<String, Run.Part> parts;
  private final AtomicReferenceArray<long[]> deleted;
  private transient @Nullable SourceAccess access;

  /**
   * @param chosen the files that the query has not pruned. It may fail on the rows of others.
   * @param domains those that the query puts on the table's columns and computed keys
   */
  public RunRows(
      Index index,
      Run run,
      Coverage coverage,
      TableFiles files,
      BitSet chosen,
      Map<Column, Domain> domains) {
    entries = Entries.of(index, files.table());
    int[] fileAt = coverage.filesOf(run);
    live = new Entries.Input[fileAt.length];
    Arrays.setAll(
        live,
        place ->
            fileAt[place] < 0 || !chosen.get(fileAt[place])
                ? null
                : entries.input(files, fileAt[place], place, true));
    deleted = new AtomicReferenceArray<>(live.length);
    hasDeletedRows =
        Arrays.stream(live).anyMatch(file -> file != null && file.split().deletedRows() != null);
    boolean isPast = !files.table().isLastListed();
    for (int place = 0; place < live.length; place++) {
      mayBeVacuumed.set(place, live[place] != null && (isPast || files.isBorrowed(fileAt[place])));
    }
    filters =
        index.filtersFor(domains).stream().filter(filter -> filter.column().isDerived()).toList();
    StructType keys =
        new StructType(
            filters.stream()
                .map(filter -> index.schema().apply(filter.column().root()))
                .toArray(StructField[]::new));
    columns = (hasDeletedRows ? keys.add(Index.POSITION) : keys).add(Index.FILE);
    writer = PartWriter.of(index);
    order = index.keyColumns();
    parts = Maps.uniqueIndex(run.parts(), Run.Part::name);
  }

  /** A run's parts as files of the table, and those of them that may hold one of {@code keys}. */
  public static Map.Entry<TableFiles, BitSet> partsOf(
      IndexSearch search, Run run, DeltaSnapshot table, Domain keys, ZoneId zone) {
    Index index = search.index();
    KeyType type = index.leading().stored().type();
    TableFiles parts =
        FileLists.ofSorted(
            table.unpartitioned(),
            Lists.transform(
                run.parts(),
                part ->
                    new FileLists.Sorted(
                        new Path(search.folderOf(run), part.name()),
                        part.bytes(),
                        part.rows(),
                        part.bounds(type))),
            index.keys().stream().takeWhile(key -> !key.isHidden()).map(IndexKey::column).toList(),
            zone);
    return Map.entry(
        parts, TableFiles.select(parts.all(), part -> run.parts().get(part).mayHold(keys, type)));
  }

  @Override
  public StructType moreColumns() {
    return columns;
  }

  @Override
  public List<RowFilter> moreFilters() {
    return filters;
  }

  @Override
  public int keepLive(ColumnarBatch decoded, int[] kept, int total, Configuration conf)
      throws IOException {
    ColumnVector places = decoded.column(decoded.numCols() - 1);
    ColumnVector positions = hasDeletedRows ? decoded.column(decoded.numCols() - 2) : null;
    SourceAccess sources = access == null ? new SourceAccess(id) : access;
    access = sources;
    int count = 0;
    for (int i = 0; i < total; i++) {
      int place = places.getInt(kept[i]);
      Entries.Input file = live[place];
      if (file != null
          && (positions == null || !isDeleted(file, positions.getInt(kept[i]), conf))) {
        kept[count++] = kept[i];
        if (!sources.knows(place)) {
          sources.require(place, file.split(), mayBeVacuumed.get(place));
        }
      }
    }
    sources.check(conf);
    return count;
  }

  private boolean isDeleted(Entries.Input file, int position, Configuration conf) {
    DeletedRows vector = file.split().deletedRows();
    if (vector == null) {
      return false;
    }
    if (deleted.get(file.place()) == null) {
      deleted.set(file.place(), vector.load(conf, new Path(entries.plan().location())));
    }
    return Arrays.binarySearch(deleted.get(file.place()), position) >= 0;
  }

  /** A part holds all of its run's entries between its first and last key, and no others. */
  @Override
  public FileSplit rebuild(FileSplit lost, Exception failure) {
    Path path = new Path(lost.path());
    IndexStore.reportDamage(path.getParent(), failure);
    KeyType type = writer.leading().type();
    Domain keys = Objects.requireNonNull(parts.get(path.getName())).bounds(type).span();
    int key = writer.schema().fieldIndex(writer.leading().root());
    Iterator<InternalRow> own =
        Iterators.filter(
            entries.read(
                Arrays.stream(live).filter(Objects::nonNull).iterator(),
                place -> {
                  throw Scalas.unchecked(failure);
                }),
            entry ->
                entry.isNullAt(key)
                    ? keys.hasNull()
                    : keys.contains(type.encode(entry.get(key, type.dataType()))));
    Path scratch = new Path(new File(Utils.getLocalDir(SparkEnv.get().conf())).toURI());
    Run.Part rebuilt =
        Scalas.io(() -> writer.write(sorted(own), scratch, entries.plan().hadoopConf()));
    Path file = new Path(scratch, rebuilt.name());
    TaskContext.get()
        .addTaskCompletionListener(
            (TaskCompletionListener) task -> FileUtils.deleteQuietly(new File(file.toUri())));
    return FileSplit.ofIndex(file.toUri(), rebuilt.bytes(), null);
  }

  private Iterator<InternalRow> sorted(Iterator<InternalRow> rows) throws IOException {
    Seq<AttributeReference> output = DataTypeUtils.toAttributes(writer.schema());
    List<SortOrder> keys =
        order.stream()
            .map(
                name ->
                    new SortOrder(
                        output.apply(writer.schema().fieldIndex(name)),
                        Ascending$.MODULE$,
                        NullsFirst$.MODULE$,
                        Scalas.seqOf()))
            .toList();
    UnsafeExternalRowSorter sorter =
        new SortExec(
                Scalas.seq(keys),
                false,
                new LocalTableScanExec(
                    Scalas.seq(Scalas.list(output)), Scalas.seqOf(), Option.empty()),
                0)
            .createSorter();
    while (rows.hasNext()) {
      sorter.insertRow((UnsafeRow) rows.next());
    }
    return CollectionConverters.asJava(sorter.sort());
  }
}
