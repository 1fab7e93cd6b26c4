package dev.turnout.read;

import com.google.common.primitives.ImmutableLongArray;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.parquet.filter2.compat.FilterCompat;
import org.apache.parquet.filter2.predicate.FilterApi;
import org.apache.parquet.filter2.predicate.FilterPredicate;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetInputFormat;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.internal.filter2.columnindex.ColumnIndexFilter;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.spark.sql.internal.LegacyBehaviorPolicy;

/**
 * Finds the rows of a split that are worth decoding, in three steps: row groups by their
 * statistics, pages by their index, and then single rows by a {@link Probe} of a few columns. The
 * last step is what makes a lookup cheap in a clustered file, which is unsorted inside.
 */
final class RowSeeker {
  /** A filter's columns are decoded twice, so they must be at most this share of the bytes. */
  private static final double MAX_TESTED_SHARE = 0.5;

  private RowSeeker() {}

  /** Selects the file's row groups, and returns a superset of the wanted rows in each. */
  static List<RowRanges> seek(
      ReadPlan plan,
      ParquetFile file,
      BatchDecoder decoder,
      TaskSieves sieves,
      FileSplit split,
      Supplier<long[]> deleted)
      throws IOException {
    if (split.positions() != null) {
      return at(split.positions(), file, decoder);
    }
    List<RowMatcher> matchers = sieves.matchers();
    FilterCompat.Filter filter = parquetFilter(plan, file, decoder, matchers);
    ParquetFileReader groups =
        file.selectRowGroups(
            filter,
            (matchers.stream().anyMatch(RowMatcher::isLookup) || testsFewColumns(plan))
                && !filtersFloats(plan, decoder));
    groups.setRequestedSchema(decoder.columns());
    Set<ColumnPath> columns =
        decoder.columns().getPaths().stream().map(ColumnPath::get).collect(Collectors.toSet());
    Optional<RowMatcher> lookup = matchers.stream().filter(RowMatcher::isLookup).findFirst();
    BestKeys best = sieves.best();
    boolean tests =
        testsFewBytes(plan, groups.getRowGroups(), columns) && sieves.test().isWorthTrying();
    boolean probes = best != null || tests || (lookup.isPresent() && columns.size() > 1);
    boolean usePages =
        (FilterCompat.isFilteringRequired(filter) || probes)
            && canSkipValues(groups.getRowGroups(), columns)
            && file.conf().getBoolean(ParquetInputFormat.COLUMN_INDEX_FILTERING_ENABLED, true);
    List<RowRanges> rows = new ArrayList<>();
    for (BlockMetaData group : groups.getRowGroups()) {
      // Asking for the page index here loads it for all columns, before the probe narrows them.
      rows.add(
          usePages
              ? ColumnIndexFilter.calculateRowRanges(
                  filter, groups.getColumnIndexStore(rows.size()), columns, group.getRowCount())
              : RowRanges.createSingle(group.getRowCount()));
    }
    boolean seeks =
        probes
            && usePages
            && groups.getRowGroups().stream()
                .flatMap(group -> group.getColumns().stream())
                .allMatch(chunk -> chunk.getOffsetIndexReference() != null);
    Optional<List<RowRanges>> found =
        seeks && lookup.isPresent()
            ? Probe.run(plan, file, Sieve.of(lookup.get()), rows)
            : Optional.empty();
    if (best != null) {
      // Even a file whose rows cannot be sought may rule out the next.
      List<RowRanges> among = found.orElse(rows);
      List<RowRanges> passing =
          Probe.run(plan, file, best.counting(plan, sieves.test(), deleted.get()), among)
              .orElse(among);
      return seeks ? Probe.run(plan, file, best.withinReach(plan), passing).orElse(passing) : rows;
    }
    if (seeks && tests && found.isEmpty()) {
      found = Probe.run(plan, file, sieves.test(), rows);
      sieves.test().tried(found.isPresent());
    }
    return found.orElse(rows);
  }

  private static boolean testsFewColumns(ReadPlan plan) {
    int tested = plan.test().columns().size();
    return tested > 0 && tested < MAX_TESTED_SHARE * plan.dataSchema().size();
  }

  private static boolean testsFewBytes(
      ReadPlan plan, List<BlockMetaData> groups, Set<ColumnPath> read) {
    Set<String> tested = Set.of(plan.stored(plan.test().columns()).fieldNames());
    long[] bytes = new long[2];
    groups.stream()
        .flatMap(group -> group.getColumns().stream())
        .filter(chunk -> read.contains(chunk.getPath()))
        .forEach(
            chunk ->
                bytes[tested.contains(chunk.getPath().toArray()[0]) ? 0 : 1] +=
                    chunk.getTotalUncompressedSize());
    return bytes[0] < MAX_TESTED_SHARE * (bytes[0] + bytes[1]);
  }

  /** Stock's dictionary filter decides which zeros it returns, so then no probe may replace it. */
  private static boolean filtersFloats(ReadPlan plan, BatchDecoder decoder) {
    return decoder.columns().getColumns().stream()
        .filter(
            column ->
                Set.of(PrimitiveTypeName.FLOAT, PrimitiveTypeName.DOUBLE)
                    .contains(column.getPrimitiveType().getPrimitiveTypeName()))
        .anyMatch(
            column ->
                plan.stockFilters().stream()
                    .flatMap(filter -> Arrays.stream(filter.v2references()))
                    .anyMatch(path -> Arrays.equals(path, column.getPath())));
  }

  /** The rows that an index has found. A row group whose pages cannot be sought is read whole. */
  private static List<RowRanges> at(long[] positions, ParquetFile file, BatchDecoder decoder)
      throws IOException {
    ParquetFileReader groups = file.selectRowGroups(FilterCompat.NOOP, true);
    Set<ColumnPath> columns =
        decoder.columns().getPaths().stream().map(ColumnPath::get).collect(Collectors.toSet());
    List<RowRanges> rows = new ArrayList<>();
    for (BlockMetaData group : groups.getRowGroups()) {
      long start = group.getRowIndexOffset();
      ImmutableLongArray own =
          ImmutableLongArray.copyOf(
              Arrays.stream(positions)
                  .map(row -> row - start)
                  .filter(row -> row >= 0 && row < group.getRowCount()));
      boolean seekable =
          !columns.isEmpty()
              && canSkipValues(List.of(group), columns)
              && group.getColumns().stream()
                  .allMatch(chunk -> chunk.getOffsetIndexReference() != null);
      rows.add(
          own.isEmpty()
              ? RowRanges.EMPTY
              : seekable ? Probe.rangesOf(own) : RowRanges.createSingle(group.getRowCount()));
    }
    return rows;
  }

  /** Spark's decoders for the DELTA encodings lose their place when they skip. */
  private static boolean canSkipValues(List<BlockMetaData> groups, Set<ColumnPath> columns) {
    return groups.stream()
        .flatMap(group -> group.getColumns().stream())
        .filter(chunk -> columns.contains(chunk.getPath()))
        .flatMap(chunk -> chunk.getEncodings().stream())
        .noneMatch(encoding -> encoding.name().startsWith("DELTA_"));
  }

  private static FilterCompat.Filter parquetFilter(
      ReadPlan plan, ParquetFile file, BatchDecoder decoder, List<RowMatcher> matchers) {
    if (!plan.settings().pushDown()) {
      return FilterCompat.NOOP;
    }
    List<FilterPredicate> predicates =
        new ArrayList<>(plan.settings().stockPredicates(plan.stockFilters(), file.metadata()));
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
    return predicates.stream()
        .reduce(FilterApi::and)
        .map(FilterCompat::get)
        .orElse(FilterCompat.NOOP);
  }
}
