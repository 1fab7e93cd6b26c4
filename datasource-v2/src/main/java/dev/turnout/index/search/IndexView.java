package dev.turnout.index.search;

import com.google.common.base.Suppliers;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDamage;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.index.KeyStatistics;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import dev.turnout.memory.Caches;
import dev.turnout.protection.Encryption;
import dev.turnout.read.parquet.RemoteStream;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.read.plan.TopRows;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * An index with the runs that could serve it when its folder was listed. It never changes, and
 * answers from the manifests alone.
 */
public final class IndexView {
  private static final Caches.Region<List<Object>, IndexView> VIEWS =
      new Caches.Region<>(view -> 64L * view.runs.size() + view.store.memoryBytes());

  private final Index index;
  private final IndexStore store;
  private final List<Run> runs;
  private final List<RunKeys> keys;
  private final Supplier<Double> runsPerKey = Suppliers.memoize(this::countRunsPerKey);
  private final Supplier<Boolean> isCurrent;
  private final Map<List<String>, IndexView> byColumns = new ConcurrentHashMap<>();

  private IndexView(Index index, IndexStore store, List<Run> runs) {
    this.index = index;
    this.store = store;
    this.runs = runs;
    this.isCurrent = Suppliers.memoize(() -> runs.stream().allMatch(index::isCurrent));
    this.keys = runs.stream().map(run -> RunKeys.of(run, index.keyTypes()).orElseThrow()).toList();
  }

  /** A view of each index that can find the table's rows, as a summary cannot. */
  public static List<IndexView> all(DeltaSnapshot table) {
    IndexStore store = IndexStore.of(table);
    return store.definitions().values().stream()
        .filter(definition -> !definition.totalsRows())
        .flatMap(definition -> Stream.ofNullable(Index.bind(definition, table).index()))
        .map(index -> of(index, store, table))
        .filter(view -> !view.runs.isEmpty())
        .toList();
  }

  public static IndexView of(Index index, IndexStore store, DeltaSnapshot table) {
    IndexDefinition definition = index.definition();
    boolean hidesOldRuns = store.hasRunsToMove(definition) && Encryption.isLikelyIn(table);
    List<Object> name =
        List.of(store.location(), definition.id(), System.identityHashCode(index), hidesOldRuns);
    return VIEWS
        .find(name)
        .filter(view -> view.store.equals(store) && view.index.equals(index))
        .orElseGet(
            () -> {
              IndexDamage.reportLoss(store, definition);
              List<Run> usable =
                  store.runsOf(definition).stream()
                      .filter(run -> index.canRead(run, index.keyColumns()))
                      .filter(run -> !(hidesOldRuns && store.mustMove(definition, run)))
                      .toList();
              return VIEWS.put(name, new IndexView(index, store, usable));
            });
  }

  /** Returns the view narrowed to the runs that also hold some of the table's columns. */
  public IndexView holding(StructType columns, DeltaSnapshot table) {
    return holding(List.of(table.columns().physicalSchema(columns).fieldNames()));
  }

  /** Returns the view narrowed to the runs that also hold some of the index's stored columns. */
  public IndexView holding(List<String> columns) {
    return byColumns.computeIfAbsent(
        columns,
        stored -> {
          List<Run> some = runs.stream().filter(run -> index.canRead(run, stored)).toList();
          return some.size() == runs.size() ? this : new IndexView(index, store, some);
        });
  }

  public Index index() {
    return index;
  }

  public int runCount() {
    return runs.size();
  }

  /** Whether a search for some values of the leading key should ask the parts' filters first. */
  public boolean readsFilters(Domain leading, CostModel costs) {
    return costs.readsFilters(
        runs.size(), leading.lastSegment() / 2, RemoteStream.isRemote(store.location().toUri()));
  }

  /** Whether some domains list values of the leading key, and leave the later keys free. */
  public boolean listsOnlyLeadingKeys(Map<Column, Domain> domains) {
    List<Domain> implied = index.implied(domains);
    return RowFilter.namesKeys(implied.get(0))
        && implied.stream().skip(1).noneMatch(Domain::restrictsValues);
  }

  public Coverage coverage(TableFiles files) {
    return Coverage.of(files, runs);
  }

  /**
   * Estimates a search for some domains of the table's columns, in the runs covering some files.
   */
  public SearchEstimate estimate(
      Coverage coverage, BitSet files, Map<Column, Domain> domains, CostModel costs) {
    return estimator(coverage, files, costs).of(index.implied(domains));
  }

  /** Estimates the worst case of a search for {@code count} leading keys that are not yet known. */
  public SearchEstimate estimateKeys(Coverage coverage, BitSet files, long count, CostModel costs) {
    return estimator(coverage, files, costs).ofAnyKeys(count);
  }

  /** Estimates a top-N search by the leading key. */
  public SearchEstimate estimateFirst(
      Coverage coverage, BitSet files, TopRows top, CostModel costs) {
    return estimator(coverage, files, costs)
        .ofFirst(top.count(), top.descending(), top.nullsFirst());
  }

  /** The entries in the runs that cover any of some files. */
  public long entriesFor(Coverage coverage, BitSet files) {
    return coverage.runsOf(files).stream().mapToLong(run -> keys.get(run).rows).sum();
  }

  /** Whether every run has just the columns that a new one would. */
  public boolean isCurrent() {
    return isCurrent.get();
  }

  private Estimator estimator(Coverage coverage, BitSet files, CostModel costs) {
    return new Estimator(
        coverage.runsOf(files).stream().mapToObj(keys::get).toList(), runsPerKey.get(), costs);
  }

  /** Returns the number of runs that hold a typical value of the leading key. */
  double runsPerKey() {
    return runsPerKey.get();
  }

  IndexSearch.Place placeOf(Run run, Coverage coverage) {
    return new IndexSearch.Place(folderOf(run).toUri(), coverage.filesOf(run));
  }

  private double countRunsPerKey() {
    List<KeyStatistics> known =
        runs.stream().flatMap(run -> Stream.ofNullable(run.statistics())).toList();
    return known.size() < runs.size()
        ? runs.size()
        : known.stream().mapToLong(KeyStatistics::distinct).sum() / KeyStatistics.distinctIn(known);
  }

  /** Returns each run's parsed keys, in the order of {@link Coverage#runs}. */
  public List<RunKeys> keys() {
    return keys;
  }

  public List<Run> runs() {
    return runs;
  }

  public Path folderOf(Run run) {
    return store.partsOf(index.definition(), run.id());
  }

  /** Some of the stored keys, followed by the file and the position. */
  StructType entryColumns(Stream<Column> stored) {
    return new StructType(
            stored.map(key -> index.schema().apply(key.root())).toArray(StructField[]::new))
        .add(Index.FILE)
        .add(Index.POSITION);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof IndexView that
        && index.definition().equals(that.index.definition())
        && store.equals(that.store);
  }

  @Override
  public int hashCode() {
    return index.name().hashCode();
  }
}
