package dev.turnout.read;

import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.files.FileWriter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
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

/**
 * Finds the rows of a split that are worth decoding, in three steps: row groups by their
 * statistics, pages by their index, and then single rows by their positions or by a {@link Probe}
 * of a few columns. The last step is what makes a lookup cheap in a clustered file, which is
 * unsorted inside. In a file that Spark did not write, the first two steps use only the filters
 * that stock Spark would, and the probe does the rest.
 */
final class RowSeeker {
  /** A filter's columns are decoded twice, so they must be at most this share of the bytes. */
  private static final double MAX_TESTED_SHARE = 0.5;

  private final ReadPlan plan;
  private final ParquetFile file;
  private final BatchDecoder decoder;

  RowSeeker(ReadPlan plan, ParquetFile file, BatchDecoder decoder) {
    this.plan = plan;
    this.file = file;
    this.decoder = decoder;
  }

  /** Selects the file's row groups, and returns a superset of the wanted rows in each. */
  List<RowRanges> seek(TaskSieves sieves, Supplier<long[]> deleted) throws IOException {
    List<RowMatcher> matchers = sieves.matchers();
    Optional<RowMatcher> lookup = matchers.stream().filter(RowMatcher::isLookup).findFirst();
    FilterCompat.Filter filter = parquetFilter(matchers);
    file.selectRowGroups(
        filter, decoder, (lookup.isPresent() || testsFewColumns()) && !filtersFloats());
    PageAccess pages = new PageAccess(file, decoder);
    BestKeys best = sieves.best();
    boolean tests = testsFewBytes() && sieves.test().isWorthTrying();
    boolean probes = best != null || tests || (lookup.isPresent() && decoder.paths().size() > 1);
    boolean usePages = (FilterCompat.isFilteringRequired(filter) || probes) && usesPages(pages);
    List<RowRanges> rows = passingPages(filter, usePages);
    boolean seeks = probes && usePages && pages.canSeek();
    // In another writer's file, the keys themselves must rule out the row groups.
    Optional<List<RowRanges>> found =
        lookup.isPresent() && (seeks || (probes && file.writer() != FileWriter.SPARK))
            ? probe(Sieve.of(lookup.get()), rows, seeks)
            : Optional.empty();
    if (best != null) {
      // Even a file whose rows cannot be sought may rule out the next.
      List<RowRanges> among = found.orElse(rows);
      List<RowRanges> passing =
          probe(best.counting(plan, sieves.test(), deleted.get()), among, seeks).orElse(among);
      return seeks ? probe(best.withinReach(plan), passing, true).orElse(passing) : passing;
    }
    if (seeks && tests && found.isEmpty()) {
      found = probe(sieves.test(), rows, true);
      sieves.test().tried(found.isPresent());
    }
    return found.orElse(rows);
  }

  /** As {@link #seek}, for the rows at some positions in the file. */
  List<RowRanges> at(long[] positions) throws IOException {
    // Where another writer's statistics hide a row from stock's filter, they must here too.
    FilterCompat.Filter filter =
        file.writer() == FileWriter.SPARK ? FilterCompat.NOOP : parquetFilter(List.of());
    file.selectRowGroups(filter, decoder, true);
    PageAccess pages = new PageAccess(file, decoder);
    List<RowRanges> rows =
        passingPages(filter, FilterCompat.isFilteringRequired(filter) && usesPages(pages));
    for (int i = 0; i < rows.size(); i++) {
      BlockMetaData group = file.rowGroups().getRowGroups().get(i);
      ImmutableLongArray own =
          ImmutableLongArray.copyOf(
              Arrays.stream(positions)
                  .map(row -> row - group.getRowIndexOffset())
                  .filter(row -> row >= 0 && row < group.getRowCount()));
      if (own.isEmpty()) {
        rows.set(i, RowRanges.EMPTY);
      } else if (pages.canSeek(i)) {
        rows.set(i, RowRanges.intersection(rows.get(i), Probe.rangesOf(own)));
      }
    }
    return rows;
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
      // Asking for the page index here loads it for all columns, before a probe narrows them.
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

  /** Unless the decoder {@code seeks}, a row group with a match keeps all its candidates. */
  private Optional<List<RowRanges>> probe(Sieve sieve, List<RowRanges> candidates, boolean seeks)
      throws IOException {
    return Probe.run(plan, file, sieve, candidates)
        .map(
            found ->
                seeks
                    ? found
                    : IntStream.range(0, found.size())
                        .mapToObj(i -> (found.get(i).rowCount() == 0 ? found : candidates).get(i))
                        .toList());
  }

  private boolean testsFewColumns() {
    int tested = plan.test().columns().size();
    return tested > 0 && tested < MAX_TESTED_SHARE * plan.dataSchema().size();
  }

  private boolean testsFewBytes() {
    Set<String> tested = Set.of(plan.stored(plan.test().columns()).fieldNames());
    long[] bytes = new long[2];
    file.rowGroups().getRowGroups().stream()
        .flatMap(group -> ParquetFile.chunks(group, decoder.paths()))
        .forEach(
            chunk ->
                bytes[tested.contains(chunk.getPath().toArray()[0]) ? 0 : 1] +=
                    chunk.getTotalUncompressedSize());
    return bytes[0] < MAX_TESTED_SHARE * (bytes[0] + bytes[1]);
  }

  /** Stock's dictionary filter decides which zeros it returns, so then no probe may replace it. */
  private boolean filtersFloats() {
    return decoder.columns().getColumns().stream()
        .filter(
            column ->
                Set.of(PrimitiveTypeName.FLOAT, PrimitiveTypeName.DOUBLE)
                    .contains(column.getPrimitiveType().getPrimitiveTypeName()))
        .anyMatch(
            column ->
                plan.pushed().stock().stream()
                    .flatMap(filter -> Arrays.stream(filter.v2references()))
                    .anyMatch(path -> Arrays.equals(path, column.getPath())));
  }

  private FilterCompat.Filter parquetFilter(List<RowMatcher> matchers) {
    if (!plan.settings().pushDown()) {
      return FilterCompat.NOOP;
    }
    List<FilterPredicate> predicates =
        new ArrayList<>(plan.settings().predicates(plan.pushed().stock(), file.metadata()));
    if (file.writer() == FileWriter.SPARK) {
      predicates.addAll(plan.settings().predicates(plan.pushed().derived(), file.metadata()));
      boolean rebased =
          plan.settings()
              .datetimeRebase(file.metadata())
              .mode()
              .equals(LegacyBehaviorPolicy.LEGACY());
      for (RowMatcher matcher : matchers) {
        decoder
            .columnAt(matcher.ordinals())
            .flatMap(column -> DomainPredicate.of(matcher.filter(), column, rebased))
            .ifPresent(predicates::add);
      }
    }
    return predicates.stream()
        .reduce(FilterApi::and)
        .map(FilterCompat::get)
        .orElse(FilterCompat.NOOP);
  }
}
