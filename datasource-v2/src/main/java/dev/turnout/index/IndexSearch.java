package dev.turnout.index;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.math.LongMath;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.files.TableFiles;
import dev.turnout.read.FileSplit;
import dev.turnout.read.ReadPlan;
import dev.turnout.read.RowFilter;
import dev.turnout.read.SplitReader;
import dev.turnout.support.Cancellation;
import dev.turnout.support.DriverBudget;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/**
 * One statement's view of an index: its runs as they were listed, and what has been found in them.
 */
public final class IndexSearch {
  /** The driver holds each position that is found, and sends it to a task. */
  public static final long MAX_HITS = Math.min(2_000_000, Runtime.getRuntime().maxMemory() / 2_048);

  /** Past these, a job reads the index faster than the driver does. */
  private static final int MAX_DRIVER_RANGES = 64;

  private static final int MAX_DRIVER_PARTS = 48;

  /**
   * The rows that may match in the files that an index covers.
   *
   * @param positions by the snapshot's number for a file, ascending
   */
  public record Hits(Coverage coverage, Map<Integer, long[]> positions) {}

  private final Index index;
  private final IndexStore store;
  private final List<Run> runs;
  private final Map<List<Object>, Optional<Hits>> found = new HashMap<>();

  private IndexSearch(Index index, IndexStore store, DeltaSnapshot table) {
    this.index = index;
    this.store = store;
    this.runs = new ArrayList<>(store.runsOf(index.definition()));
    runs.removeIf(
        run ->
            !index.canRead(run, index.keyColumns())
                || store.mayHoldSecrets(index.definition(), run, table));
    store.reportLoss(index.definition());
  }

  /** Of each index that can serve the table. */
  public static List<IndexSearch> all(DeltaSnapshot table) {
    IndexStore store = IndexStore.of(table);
    return store.definitions().values().stream()
        .flatMap(definition -> Stream.ofNullable(Index.bind(definition, table).index()))
        .map(index -> new IndexSearch(index, store, table))
        .filter(search -> !search.runs.isEmpty())
        .toList();
  }

  public Index index() {
    return index;
  }

  public synchronized Coverage coverage(TableFiles files) {
    return Coverage.of(files, List.copyOf(runs));
  }

  /** By the runs that hold some of the table's columns too. */
  public synchronized Coverage coverage(TableFiles files, StructType columns) {
    List<String> stored = List.of(files.table().columns().physicalSchema(columns).fieldNames());
    return Coverage.of(files, runs.stream().filter(run -> index.canRead(run, stored)).toList());
  }

  /** At most how many entries one value of the leading key has, by the manifests alone. */
  public synchronized long maxKeyRows() {
    return runs.stream().mapToLong(Run::maxKeyRows).reduce(0, LongMath::saturatedAdd);
  }

  /** The entries whose keys are in some domains; empty if there are more than {@code limit}. */
  public synchronized Optional<Hits> find(
      TableFiles files, Map<Column, Domain> domains, long limit) {
    List<RowFilter> filters = index.filtersFor(domains);
    List<Object> question =
        List.of(
            files.listing(),
            Lists.transform(filters, filter -> List.of(filter.column(), filter.domain())),
            limit);
    return found.computeIfAbsent(question, unused -> search(files, filters, limit));
  }

  private Optional<Hits> search(TableFiles files, List<RowFilter> filters, long limit) {
    RowFilter leading = filters.get(0);
    List<Run> owners = new ArrayList<>();
    List<FileSplit> splits = new ArrayList<>();
    for (Run run : runs) {
      for (Run.Part part : run.parts()) {
        if (part.mayHold(leading.domain(), leading.column().type())) {
          owners.add(run);
          splits.add(split(run, part, null));
        }
      }
    }
    ReadPlan plan =
        ReadPlan.ofStored(files.table(), columns(filters.stream().map(RowFilter::column)), filters);
    boolean small =
        leading.domain().lastSegment() <= 2 * MAX_DRIVER_RANGES
            && splits.size() <= MAX_DRIVER_PARTS;
    List<PartProbe> probes =
        (small ? PartProbe.onDriver(plan, splits, limit) : Optional.<List<PartProbe>>empty())
            .orElseGet(() -> PartProbe.inJob(files.table().session(), plan, splits, limit));
    for (int i = 0; i < probes.size(); i++) {
      Exception failure = probes.get(i).failureIn(owners.get(i));
      if (failure != null) {
        giveUp(owners.get(i), failure);
      }
    }
    if (probes.size() < splits.size()
        || probes.stream().mapToLong(probe -> probe.entries().length).sum() > limit) {
      return Optional.empty();
    }
    Coverage coverage = coverage(files);
    Map<Integer, LongStream.Builder> rows = new HashMap<>();
    for (int i = 0; i < probes.size(); i++) {
      if (runs.contains(owners.get(i))) {
        int[] fileAt = coverage.filesOf(owners.get(i));
        for (long entry : probes.get(i).entries()) {
          rows.computeIfAbsent(fileAt[(int) (entry >>> Integer.SIZE)], file -> LongStream.builder())
              .add(entry & 0xffffffffL);
        }
      }
    }
    rows.remove(-1);
    return Optional.of(
        new Hits(
            coverage,
            Map.copyOf(Maps.transformValues(rows, own -> own.build().sorted().toArray()))));
  }

  /** A value of the leading key that at least {@code count} live rows do not sort after. */
  public synchronized Optional<Key> boundOfFirst(TableFiles files, int count, boolean descending) {
    return DriverBudget.SHARED
        .run(0, Long.MAX_VALUE, () -> readBoundOfFirst(files, count, descending))
        .orElse(Optional.empty());
  }

  private Optional<Key> readBoundOfFirst(TableFiles files, int count, boolean descending) {
    Column key = index.leading().stored();
    ReadPlan plan = ReadPlan.ofStored(files.table(), columns(Stream.of(key)), List.of());
    Coverage coverage = coverage(files);
    Map<Integer, long[]> deleted = new HashMap<>();
    List<Key> live = new ArrayList<>();
    for (Run run : coverage.runs()) {
      List<Run.Part> parts = run.parts().stream().filter(part -> part.first() != null).toList();
      if (parts.isEmpty()) {
        continue;
      }
      Run.Part part = descending ? Iterables.getLast(parts) : parts.get(0);
      // The spare ones allow for entries that are dead.
      long wanted = Math.min(part.rows() - part.nulls(), 4L * count + 500);
      long from = descending ? part.rows() - wanted : part.nulls();
      try (SplitReader reader =
          SplitReader.open(
              plan, split(run, part, LongStream.range(from, from + wanted).toArray()))) {
        for (ColumnarBatch batch = reader.next(); batch != null; batch = reader.next()) {
          for (int row = 0; row < batch.numRows(); row++) {
            InternalRow entry = batch.getRow(row);
            int file = coverage.filesOf(run)[entry.getInt(1)];
            if (file >= 0
                && !entry.isNullAt(0)
                && Arrays.binarySearch(
                        deleted.computeIfAbsent(file, own -> deletedIn(files, own, plan)),
                        entry.getInt(2))
                    < 0) {
              live.add(key.type().encode(entry.get(0, key.type().dataType())));
            }
          }
        }
      } catch (IOException | RuntimeException failure) {
        giveUp(run, failure);
      }
    }
    return live.stream()
        .sorted(descending ? Comparator.reverseOrder() : Comparator.naturalOrder())
        .skip(Math.max(0, count - 1))
        .findFirst();
  }

  private static long[] deletedIn(TableFiles files, int file, ReadPlan plan) {
    DeletedRows deleted = files.deletedRows(file);
    return deleted == null
        ? new long[0]
        : deleted.load(plan.hadoopConf(), files.table().location());
  }

  /** Its files count as uncovered from here on. */
  private void giveUp(Run run, Exception failure) {
    if (Cancellation.caused(failure) || failure instanceof DriverBudget.Exceeded) {
      throw Scalas.unchecked(failure);
    }
    runs.remove(run);
    IndexStore.reportDamage(folderOf(run), failure);
  }

  private StructType columns(Stream<Column> keys) {
    return new StructType(
            keys.map(key -> index.schema().apply(key.root())).toArray(StructField[]::new))
        .add(Index.FILE)
        .add(Index.POSITION);
  }

  Path folderOf(Run run) {
    return store.partsOf(index.definition(), run.id());
  }

  private FileSplit split(Run run, Run.Part part, long @Nullable [] positions) {
    return FileSplit.ofIndex(new Path(folderOf(run), part.name()).toUri(), part.bytes(), positions);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof IndexSearch that
        && index.definition().equals(that.index.definition())
        && store.equals(that.store);
  }

  @Override
  public int hashCode() {
    return index.name().hashCode();
  }
}
