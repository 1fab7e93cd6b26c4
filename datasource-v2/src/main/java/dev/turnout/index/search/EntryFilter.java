package dev.turnout.index.search;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.files.TableFiles;
import dev.turnout.index.IndexKey;
import dev.turnout.index.Run;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.Shape;
import dev.turnout.read.SplitReader;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowTest;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.roaringbitmap.longlong.LongIterator;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Applies a query's filter to the rows of some entries. Where the keys do not decide, it reads the
 * filter's columns: from the index if that holds them, and otherwise from the table.
 */
public final class EntryFilter {
  /** What the filter does with a row. */
  enum Verdict {
    PASSES,
    FAILS,
    /** The row is left for the query's own filter, which raises the error if stock would. */
    THROWS
  }

  private final IndexView view;
  private final TableFiles table;
  private final List<Conjunct> open;
  private final StructType columns;
  private final Predicate<IndexEntry> surelyPasses;
  private final boolean readsIndex;
  private final Supplier<ReadPlan> plan = Suppliers.memoize(this::planReads);
  private final Supplier<UnsafeProjection> copier = Suppliers.memoize(this::makeCopier);
  private final Supplier<BasePredicate> test = Suppliers.memoize(this::makeTest);

  /**
   * Reads nothing yet.
   *
   * @param conjuncts those that statistics do not prove. {@link RowTest#canTest} accepts each.
   * @param schema has the columns that they read
   */
  public EntryFilter(
      IndexView view, TableFiles table, List<Conjunct> conjuncts, StructType schema) {
    this.view = view;
    this.table = table;
    List<Column> keys = view.index().keys().stream().map(IndexKey::column).toList();
    // An entry that comes this far may pass each conjunct, which for these means that it does.
    open =
        conjuncts.stream()
            .filter(
                own ->
                    !own.bracket().isExact()
                        || !own.bracket().may().leaves().allMatch(in -> keys.contains(in.column())))
            .toList();
    surelyPasses =
        new KeyTests(view.index())
            .mustPass(Constraint.and(Lists.transform(open, own -> own.bracket().must())));
    columns =
        new StructType(
            open.stream()
                .flatMap(own -> Exprs.columnNames(own.expression()).stream())
                .distinct()
                .map(schema::apply)
                .toArray(StructField[]::new));
    StructType held = view.index().held();
    readsIndex =
        columns.forall(column -> held.getFieldIndex(column.name()).isDefined())
            && view.holding(columns, table.table()).runCount() == view.runCount();
  }

  /** Whether some conjunct says nothing of the keys, so that many entries may fail it. */
  public boolean needsRows() {
    Predicate<Column> isKey =
        column -> view.index().keys().stream().anyMatch(key -> key.column().equals(column));
    return open.stream()
        .filter(own -> own.shape() != Shape.NOT_NULL)
        .anyMatch(own -> own.bracket().may().leaves().noneMatch(in -> isKey.test(in.column())));
  }

  private ReadPlan planReads() {
    return readsIndex
        ? ReadPlan.of(table.table().unpartitioned(), columns, List.of())
            .fromIndex(table.table(), new StructType(), List.of())
        : ReadPlan.of(table.table(), columns, List.of());
  }

  private UnsafeProjection makeCopier() {
    return UnsafeProjection.create(columns.asNullable());
  }

  /** Compiling the filter would take longer than interpreting it for so few rows. */
  private BasePredicate makeTest() {
    BasePredicate predicate =
        org.apache.spark.sql.catalyst.expressions.Predicate.createInterpreted(
            Exprs.bound(
                Exprs.and(Lists.transform(open, Conjunct::expression)),
                List.of(columns.fieldNames())));
    predicate.initialize(0);
    return predicate;
  }

  private IndexEntry.Place placeOf(IndexEntry entry) {
    return readsIndex ? entry.inIndex() : entry.inTable();
  }

  private Map<Integer, Roaring64NavigableMap> undecided(List<IndexEntry> entries) {
    return IndexEntry.Place.byFile(
        entries.stream().filter(surelyPasses.negate()).map(this::placeOf));
  }

  /** Returns what {@link #judge} would cost. */
  double cost(List<IndexEntry> entries, double rowBytes, CostModel costs) {
    double bytes = rowBytes * columns.defaultSize() / table.table().schema().defaultSize();
    return undecided(entries).values().stream()
        .mapToDouble(rows -> costs.testCost(rows.toArray(), readsIndex, bytes))
        .sum();
  }

  /** Returns a verdict for each entry. Each must be of a live row that may pass the filter. */
  List<Verdict> judge(List<IndexEntry> entries) {
    Map<Integer, Roaring64NavigableMap> undecided = undecided(entries);
    Map<IndexEntry.Place, InternalRow> rows = new HashMap<>();
    if (!undecided.isEmpty()) {
      // The session's settings are at hand only on this thread.
      ReadPlan reads = plan.get();
      UnsafeProjection copy = copier.get();
      Map<Integer, FileSplit> splits = new HashMap<>();
      undecided.forEach((file, positions) -> splits.put(file, split(reads, file).at(positions)));
      Requests.map(
              reads,
              splits.entrySet(),
              file -> Scalas.io(() -> read(reads, file.getKey(), file.getValue(), copy)))
          .forEach(rows::putAll);
    }
    return entries.stream()
        .map(
            entry ->
                surelyPasses.test(entry)
                    ? Verdict.PASSES
                    : judge(Objects.requireNonNull(rows.get(placeOf(entry)))))
        .toList();
  }

  private Verdict judge(InternalRow row) {
    try {
      return test.get().eval(row) ? Verdict.PASSES : Verdict.FAILS;
    } catch (Exception failure) {
      Cancellation.passOn(failure);
      return Verdict.THROWS;
    }
  }

  private FileSplit split(ReadPlan reads, int file) {
    if (!readsIndex) {
      return FileSplit.of(reads, table, file, null);
    }
    Iterator<Run> runs = view.runs().iterator();
    Run run = runs.next();
    int part = file;
    for (; part >= run.parts().size(); run = runs.next()) {
      part -= run.parts().size();
    }
    Run.Part own = run.parts().get(part);
    return FileSplit.ofIndex(new Path(view.folderOf(run), own.name()).toUri(), own.bytes(), null);
  }

  private static Map<IndexEntry.Place, InternalRow> read(
      ReadPlan reads, int file, FileSplit split, UnsafeProjection copy) throws IOException {
    Map<IndexEntry.Place, InternalRow> rows = new HashMap<>();
    LongIterator positions = Objects.requireNonNull(split.positions()).getLongIterator();
    try (SplitReader reader = SplitReader.open(reads, split)) {
      for (ColumnarBatch batch = reader.next(); batch != null; batch = reader.next()) {
        // The threads of one search share the projection, which has a single buffer.
        synchronized (copy) {
          for (int row = 0; row < batch.numRows(); row++) {
            rows.put(
                new IndexEntry.Place(file, positions.next()), copy.apply(batch.getRow(row)).copy());
          }
        }
      }
    }
    return rows;
  }
}
