package dev.turnout.scan.index;

import com.google.common.collect.Iterables;
import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Index;
import dev.turnout.index.SummaryKind;
import dev.turnout.index.covering.IndexParts;
import dev.turnout.index.search.IndexView;
import dev.turnout.partials.Partial;
import dev.turnout.partials.Sketch;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.scan.Estimate;
import dev.turnout.support.BitSets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The entries of a summary that stand for some of a table's files.
 *
 * @param view of the runs that hold the columns
 * @param served the table's files whose entries are read
 * @param shrunk those of them whose newer deleted rows are subtracted
 * @param domains holds the keys of every wanted entry
 * @param columns the stored keys and totals that are wanted
 * @param chosen the parts that are read
 */
public record SummaryRead(
    IndexView view,
    TableFiles files,
    BitSet served,
    BitSet shrunk,
    Map<Column, Domain> domains,
    StructType columns,
    IndexParts parts,
    BitSet chosen) {

  /** The most that the sketches of one decoded batch may take. */
  private static final long BATCH_BYTES = 16 << 20;

  /** Returns the read that serves as many of the {@code wanted} files as it can. */
  public static SummaryRead of(
      IndexView summary,
      TableFiles files,
      BitSet wanted,
      Map<Column, Domain> domains,
      StructType columns,
      CostModel costs) {
    IndexView view = summary.holding(List.of(columns.fieldNames()));
    IndexParts parts = new IndexParts(view, files, files.table().zone());
    Coverage coverage = parts.coverage();
    BitSet served = BitSets.both(wanted, coverage.covered());
    BitSet shrunk = new BitSet();
    if (files.hasDeletedRows()) {
      long allowed =
          totalsIn(view, columns).allMatch(Partial::isSubtractable) ? costs.maxSubtractedRows() : 0;
      for (int file : served.stream().toArray()) {
        long deleted = coverage.deletedInRun(file, files);
        boolean subtracts =
            deleted > 0 && deleted <= allowed && costs.subtracts(deleted, files.rows(file));
        shrunk.set(file, subtracts);
        served.set(file, subtracts || deleted == 0);
        allowed -= subtracts ? deleted : 0;
      }
    }
    BitSet chosen = parts.mayMatch(served, domains);
    // Lost parts are looked for here if several tasks would each scan a run's files to rebuild one.
    if (chosen.cardinality() > parts.runCount(chosen)) {
      BitSet lost = parts.coveredBy(parts.damaged(chosen));
      served.andNot(lost);
      shrunk.andNot(lost);
      chosen = parts.mayMatch(served, domains);
    }
    return new SummaryRead(view, files, served, shrunk, domains, columns, parts, chosen);
  }

  private static Stream<Partial> totalsIn(IndexView view, StructType columns) {
    return ((SummaryKind) view.index().kind())
        .totals().stream()
            .filter(total -> columns.getFieldIndex(total.column().name()).isDefined())
            .map(SummaryKind.Total::partial);
  }

  private Stream<Sketch<?>> sketches() {
    return totalsIn(view, columns).flatMap(partial -> Stream.ofNullable(partial.sketch()));
  }

  /** Returns the least that an entry takes once it is decoded. */
  public long entryBytes() {
    return columns.defaultSize() + sketches().mapToLong(Sketch::minBytes).sum();
  }

  /** Estimates the read. Its likely rows are the entries that are decoded. */
  public Estimate estimate(CostModel costs) {
    Estimate.Size all = Estimate.Size.of(parts.files(), chosen);
    double entries =
        Math.min(all.rows(), view.estimate(parts.coverage(), served, domains, costs).entriesRead());
    Estimate.Size table = Estimate.Size.of(files, served);
    double rowBytes = table.bytes() / Math.max(1, LookupPlan.rowsOf(table));
    double sketchCost =
        sketches().findAny().isEmpty()
            ? 0
            : Math.max(
                entries * entryBytes(),
                costs.sketchCost(all.bytes() * entries / Math.max(1, all.rows())));
    double cost =
        costs.coveringCost(entries, rowBytes)
            + sketchCost
            + costs.openBytes() * (all.files() + shrunk.cardinality());
    return new Estimate(
        (long) cost,
        all.withRows(entries),
        all,
        List.of(Estimate.IndexUse.of(view, SummaryKind.NAME, files)),
        null);
  }

  /** Returns the plan that reads the parts. */
  public ReadPlan plan() {
    Index index = view.index();
    // Parquet cannot seek booleans.
    List<RowFilter> ranges =
        index.filtersFor(domains).stream()
            .filter(range -> range.column().type().kind() != KeyType.Kind.BOOLEAN)
            .toList();
    Set<String> more = new LinkedHashSet<>(shrunk.isEmpty() ? List.of() : index.keyColumns());
    ranges.forEach(range -> more.add(range.column().root()));
    more.add(Index.FILE.name());
    if (files.hasDeletedRows()) {
      more.add(Index.POSITION.name());
    }
    List.of(columns.fieldNames()).forEach(more::remove);
    return ReadPlan.ofStored(files.table(), columns, List.of())
        .fromIndex(
            files.table(),
            new StructType(more.stream().map(index.schema()::apply).toArray(StructField[]::new)),
            ranges)
        .inBatchesOf(Math.max(1, BATCH_BYTES / (1 + sketches().mapToLong(Sketch::maxBytes).sum())));
  }

  /** Deals the parts out to tasks, in their order. */
  public List<ReadTask> tasks(CostModel costs, boolean isOneTask) {
    IntFunction<IndexEntries> entries =
        parts.netEntries(served, shrunk, List.of(columns.fieldNames()));
    TableFiles all = parts.files();
    long share =
        isOneTask ? Long.MAX_VALUE : Math.min(costs.taskBytes(), all.bytes(chosen) / costs.cores());
    List<ReadTask> tasks = new ArrayList<>();
    long filled = 0;
    for (int part : chosen.stream().toArray()) {
      if (tasks.isEmpty() || filled > share) {
        tasks.add(ReadTask.unsliced());
        filled = 0;
      }
      Iterables.getLast(tasks)
          .splits()
          .add(FileSplit.ofIndex(all.path(part).toUri(), all.bytes(part), entries.apply(part)));
      filled += all.bytes(part);
    }
    return tasks;
  }

  /** Equal reads give equal rows, which lets Spark reuse exchanges and subqueries. */
  @Override
  public boolean equals(Object other) {
    return other instanceof SummaryRead read
        && view.equals(read.view)
        && files.table().equals(read.files.table())
        && files.numbering().equals(read.files.numbering())
        && served.equals(read.served)
        && domains.equals(read.domains)
        && columns.equals(read.columns);
  }

  @Override
  public int hashCode() {
    return Objects.hash(view, columns);
  }
}
