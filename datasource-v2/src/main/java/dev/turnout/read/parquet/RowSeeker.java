package dev.turnout.read.parquet;

import com.google.common.collect.Lists;
import com.google.common.collect.Range;
import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.files.FileWriter;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.read.predicates.BestKeys;
import dev.turnout.read.predicates.Payoff;
import dev.turnout.read.predicates.PositionPredicate;
import dev.turnout.read.predicates.RangePredicate;
import dev.turnout.read.predicates.TaskPredicates;
import dev.turnout.support.Bitmaps;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.parquet.filter2.compat.FilterCompat;
import org.apache.parquet.filter2.predicate.FilterApi;
import org.apache.parquet.filter2.predicate.FilterPredicate;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetInputFormat;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.internal.filter2.columnindex.ColumnIndexFilter;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.spark.sql.internal.LegacyBehaviorPolicy;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Finds the rows of a split that are worth decoding, in three steps: row groups by their
 * statistics, pages by their index, and then single rows by their positions or by a {@link
 * LateMaterialization} of a few columns. The last step is what makes a lookup cheap in a clustered
 * file, which is unsorted inside. In a file that Spark did not write, the first two steps use only
 * the filters that stock Spark would, and late materialization does the rest.
 */
public final class RowSeeker {
  /** A filter's columns are decoded twice, so they must be at most this share of the bytes. */
  private static final double MAX_TESTED_SHARE = 0.5;

  private final ReadPlan plan;
  private final ParquetFile file;
  private final BatchDecoder decoder;

  public RowSeeker(ReadPlan plan, ParquetFile file, BatchDecoder decoder) {
    this.plan = plan;
    this.file = file;
    this.decoder = decoder;
  }

  /**
   * Returns the positions in the pages that may pass a plan's ranges. It reads the footer and the
   * page indexes, and no page.
   */
  public static List<Range<Long>> pagesPassing(ReadPlan plan, FileSplit split) throws IOException {
    try (ParquetFile file = ParquetFile.open(plan, split)) {
      BatchDecoder decoder = file.decoder(plan.columns().names(), plan.columns().storedJson());
      RowSeeker seeker = new RowSeeker(plan, file, decoder);
      TaskPredicates task = new TaskPredicates(plan, plan.filters().ranges(), null);
      FilterCompat.Filter filter =
          seeker.parquetFilter(
              Lists.transform(task.rangesFor(split), TaskPredicates.Range::predicate));
      file.selectRowGroups(filter, decoder, true);
      boolean usePages =
          FilterCompat.isFilteringRequired(filter)
              && seeker.usesPages(new PageAccess(file, decoder));
      List<Range<Long>> positions = new ArrayList<>();
      Iterator<BlockMetaData> groups = file.rowGroups().getRowGroups().iterator();
      for (RowRanges rows : seeker.passingPages(filter, usePages)) {
        long start = groups.next().getRowIndexOffset();
        rows.getRanges()
            .forEach(own -> positions.add(Range.closedOpen(start + own.from, start + own.to + 1)));
      }
      return positions;
    }
  }

  /** Selects the file's row groups, and returns a superset of the wanted rows in each. */
  public List<RowRanges> seek(
      FileSplit split, TaskPredicates task, Supplier<Roaring64NavigableMap> deleted)
      throws IOException {
    List<TaskPredicates.Range> ranges = task.rangesFor(split);
    Optional<TaskPredicates.Range> lookup =
        ranges.stream().filter(range -> range.predicate().filter().isLookup()).findFirst();
    FilterCompat.Filter filter =
        parquetFilter(Lists.transform(ranges, TaskPredicates.Range::predicate));
    file.selectRowGroups(
        filter, decoder, (lookup.isPresent() || testsFewColumns()) && !filtersFloats());
    PageAccess pages = new PageAccess(file, decoder);
    BestKeys best = task.bestFor(split);
    boolean tests =
        !task.test().isEmpty()
            && task.isTestExact()
            && (testsFewBytes() || (plan.filters().matchesAdjoin() && testsFewColumns()));
    boolean isLate = best != null || tests || (lookup.isPresent() && decoder.paths().size() > 1);
    boolean usePages = (FilterCompat.isFilteringRequired(filter) || isLate) && usesPages(pages);
    List<RowRanges> rows = passingPages(filter, usePages);
    boolean seeks = isLate && usePages && pages.canSeek();

    // In another writer's file, the keys themselves must rule out the row groups.
    Optional<List<RowRanges>> found =
        lookup.isPresent() && (seeks || (isLate && file.writer() != FileWriter.SPARK))
            ? passing(List.of(lookup.get().predicate()), rows, lookup.get().beforeDecoding())
                .map(matches -> seeks ? matches : wholeGroups(matches, rows))
            : Optional.empty();
    if (best != null) {
      return first(best, task, deleted.get(), found.orElse(rows), seeks);
    }
    if (seeks && tests && found.isEmpty()) {
      found = passing(task.test(), rows, task.testPayoff());
    }
    return found.orElse(rows);
  }

  /** Counts the rows towards the task's top-N, and returns the rows that may belong to it. */
  private List<RowRanges> first(
      BestKeys best,
      TaskPredicates task,
      Roaring64NavigableMap deleted,
      List<RowRanges> among,
      boolean seeks)
      throws IOException {
    RowPredicate withinReach = best.withinReach(plan.columns());
    List<RowPredicate> counting = Lists.newArrayList(withinReach);
    counting.addAll(task.test());
    counting.add(PositionPredicate.without(deleted));
    counting.add(best.counting(task::isTestExact));
    // The rows are counted even if they cannot be sought, since they may rule out later files.
    List<RowRanges> passing =
        LateMaterialization.find(plan, file, counting, among, Payoff.ofLateMaterialization(), true)
            .orElse(among);
    return seeks
        ? passing(List.of(withinReach), passing, Payoff.ofLateMaterialization()).orElse(passing)
        : wholeGroups(passing, among);
  }

  /**
   * Selects the file's row groups, and returns in each a superset of the rows at some positions.
   */
  public List<RowRanges> at(
      Roaring64NavigableMap positions,
      FileSplit split,
      TaskPredicates task,
      Supplier<Roaring64NavigableMap> deleted)
      throws IOException {
    // If another writer's statistics hide a row from stock's filter, they must hide it here too.
    FilterCompat.Filter filter =
        file.writer() == FileWriter.SPARK ? FilterCompat.NOOP : parquetFilter(List.of());
    file.selectRowGroups(filter, decoder, true);
    PageAccess pages = new PageAccess(file, decoder);
    List<RowRanges> rows =
        passingPages(filter, FilterCompat.isFilteringRequired(filter) && usesPages(pages));
    for (int i = 0; i < rows.size(); i++) {
      BlockMetaData group = file.rowGroups().getRowGroups().get(i);
      long start = group.getRowIndexOffset();
      Roaring64NavigableMap inGroup = Bitmaps.range(start, start + group.getRowCount());
      inGroup.and(positions);
      ImmutableLongArray own =
          ImmutableLongArray.copyOf(Arrays.stream(inGroup.toArray()).map(row -> row - start));
      if (own.isEmpty()) {
        rows.set(i, RowRanges.EMPTY);
      } else if (pages.canSeek(i)) {
        // Parquet loads the page index once, for the columns in use, which a top-N then narrows.
        file.rowGroups().getColumnIndexStore(i);
        rows.set(i, RowRanges.intersection(rows.get(i), LateMaterialization.rangesOf(own)));
      }
    }
    BestKeys best = task.bestFor(split);
    return best == null
        ? rows
        : first(best, task, deleted.get(), rows, usesPages(pages) && pages.canSeek());
  }

  private boolean usesPages(PageAccess pages) {
    return pages.canSkipValues()
        && file.conf().getBoolean(ParquetInputFormat.COLUMN_INDEX_FILTERING_ENABLED, true);
  }

  /** For each selected row group, the rows of the pages that may pass, or else all its rows. */
  private List<RowRanges> passingPages(FilterCompat.Filter filter, boolean usePages) {
    ParquetFileReader groups = file.rowGroups();
    List<RowRanges> rows = new ArrayList<>();
    for (BlockMetaData group : groups.getRowGroups()) {
      // Asking for the page index here loads it for all columns, before late materialization
      // narrows them.
      rows.add(
          usePages
              ? ColumnIndexFilter.calculateRowRanges(
                  filter,
                  groups.getColumnIndexStore(rows.size()),
                  decoder.paths(),
                  group.getRowCount())
              : RowRanges.createSingle(group.getRowCount()));
    }
    return rows;
  }

  private Optional<List<RowRanges>> passing(
      List<? extends RowPredicate> predicates, List<RowRanges> candidates, Payoff payoff)
      throws IOException {
    return LateMaterialization.find(plan, file, predicates, candidates, payoff, false);
  }

  /** Returns all the candidates of each row group with a match, for a decoder that cannot seek. */
  private static List<RowRanges> wholeGroups(List<RowRanges> matches, List<RowRanges> candidates) {
    return IntStream.range(0, matches.size())
        .mapToObj(i -> (matches.get(i).rowCount() == 0 ? matches : candidates).get(i))
        .toList();
  }

  private boolean testsFewColumns() {
    int tested = plan.filters().test().columns().size();
    return tested > 0 && tested < MAX_TESTED_SHARE * plan.columns().stored().size();
  }

  private boolean testsFewBytes() {
    Set<String> tested =
        Set.of(plan.columns().stored(plan.filters().test().columns()).fieldNames());
    long[] bytes = new long[2];
    file.rowGroups().getRowGroups().stream()
        .flatMap(group -> ParquetFile.chunks(group, decoder.paths()))
        .forEach(
            chunk ->
                bytes[tested.contains(chunk.getPath().toArray()[0]) ? 0 : 1] +=
                    chunk.getTotalUncompressedSize());
    return bytes[0] < MAX_TESTED_SHARE * (bytes[0] + bytes[1]);
  }

  /**
   * Whether stock Spark would push a filter on a FLOAT or DOUBLE column. Parquet's dictionary
   * filter must then stay on: it tells -0.0 from 0.0, and so decides which rows stock returns.
   */
  private boolean filtersFloats() {
    return decoder.columns().getColumns().stream()
        .filter(
            column ->
                Set.of(PrimitiveTypeName.FLOAT, PrimitiveTypeName.DOUBLE)
                    .contains(column.getPrimitiveType().getPrimitiveTypeName()))
        .anyMatch(
            column ->
                plan.filters().pushed().stock().stream()
                    .flatMap(filter -> Arrays.stream(filter.v2references()))
                    .anyMatch(path -> Arrays.equals(path, column.getPath())));
  }

  private FilterCompat.Filter parquetFilter(List<RangePredicate> ranges) {
    if (!plan.settings().pushDown()) {
      return FilterCompat.NOOP;
    }
    List<FilterPredicate> predicates =
        new ArrayList<>(
            plan.settings().predicates(plan.filters().pushed().stock(), file.metadata()));
    if (file.writer() == FileWriter.SPARK) {
      predicates.addAll(
          plan.settings().predicates(plan.filters().pushed().derived(), file.metadata()));
      boolean rebased =
          plan.settings()
              .datetimeRebase(file.metadata())
              .mode()
              .equals(LegacyBehaviorPolicy.LEGACY());
      for (RangePredicate range : ranges) {
        decoder
            .columnAt(range.ordinals())
            .flatMap(column -> DomainPredicate.of(range.filter(), column, rebased))
            .ifPresent(predicates::add);
      }
    }
    return predicates.stream()
        .reduce(FilterApi::and)
        .map(FilterCompat::get)
        .orElse(FilterCompat.NOOP);
  }
}
