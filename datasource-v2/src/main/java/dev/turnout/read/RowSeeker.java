package dev.turnout.read;

import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.domain.Domain;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.parquet.filter2.compat.FilterCompat;
import org.apache.parquet.filter2.predicate.FilterApi;
import org.apache.parquet.filter2.predicate.FilterPredicate;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetInputFormat;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.internal.filter2.columnindex.ColumnIndexFilter;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.internal.LegacyBehaviorPolicy;
import org.apache.spark.sql.types.StructType;

/**
 * Finds the rows of a split that are worth decoding, in three steps: row groups by their
 * statistics, pages by their index, and then, for a lookup or the first few rows, single rows by
 * reading the key column alone. The last step is what makes a lookup cheap in a clustered file,
 * which is unsorted inside.
 */
final class RowSeeker {
  /** With more matches than one in this many rows, skipping between them saves nothing. */
  private static final int MIN_ROWS_PER_MATCH = 20;

  /** Matches bunch up, so a probe goes on for at least this many. */
  private static final int MIN_PROBED_MATCHES = 4_096;

  private RowSeeker() {}

  /** Selects the file's row groups, and returns a superset of the wanted rows in each. */
  static List<RowRanges> seek(
      ReadPlan plan,
      ParquetFile file,
      BatchDecoder decoder,
      List<RowMatcher> matchers,
      FileSplit split)
      throws IOException {
    if (split.positions() != null) {
      return at(split.positions(), file, decoder);
    }
    TopRows top = split.top();
    FilterCompat.Filter filter = parquetFilter(plan, file, decoder, matchers);
    ParquetFileReader groups =
        file.selectRowGroups(
            filter,
            matchers.stream().anyMatch(RowMatcher::isLookup) && !filtersFloats(plan, decoder));
    groups.setRequestedSchema(decoder.columns());
    Set<ColumnPath> columns =
        decoder.columns().getPaths().stream().map(ColumnPath::get).collect(Collectors.toSet());
    Optional<RowMatcher> lookup = matchers.stream().filter(RowMatcher::isLookup).findFirst();
    boolean probes = (lookup.isPresent() || top != null) && columns.size() > 1;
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
    boolean seekable =
        groups.getRowGroups().stream()
            .flatMap(group -> group.getColumns().stream())
            .allMatch(chunk -> chunk.getOffsetIndexReference() != null);
    boolean anyRows = rows.stream().anyMatch(ranges -> ranges.rowCount() > 0);
    if (!(usePages && seekable && anyRows && probes)) {
      return rows;
    }
    if (top == null) {
      return probe(plan, file, lookup.orElseThrow(), rows);
    }
    int[] ordinals = plan.ordinalsOf(top.key());
    Domain first = top.values(keyDecoder(plan, file, ordinals[0], rows));
    return probe(
        plan,
        file,
        new RowMatcher(new RowFilter(top.key(), first, null, RowFilter.Duty.EXACT), ordinals),
        rows);
  }

  /** Stock's dictionary filter decides which zeros it returns, so then no lookup may skip that. */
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
              : seekable ? rangesOf(own) : RowRanges.createSingle(group.getRowCount()));
    }
    return rows;
  }

  private static BatchDecoder keyDecoder(
      ReadPlan plan, ParquetFile file, int column, List<RowRanges> rows) throws IOException {
    BatchDecoder keys = file.decoder(new StructType().add(plan.dataSchema().apply(column)).json());
    keys.start(rows, new StructType(), InternalRow.empty());
    return keys;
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

  private static List<RowRanges> probe(
      ReadPlan plan, ParquetFile file, RowMatcher lookup, List<RowRanges> candidates)
      throws IOException {
    BatchDecoder keys = keyDecoder(plan, file, lookup.ordinals()[0], candidates);
    List<ImmutableLongArray.Builder> matches =
        candidates.stream().map(group -> ImmutableLongArray.builder()).toList();
    int[] rows = new int[plan.settings().batchRows()];
    long[] positions = new long[rows.length];
    long probed = 0;
    long matched = 0;
    while (keys.nextBatch()) {
      int count = keys.resultBatch().numRows();
      for (int row = 0; row < count; row++) {
        rows[row] = row;
        positions[row] = keys.nextPositionInGroup();
      }
      int kept = lookup.keep(keys, 0, rows, count);
      for (int i = 0; i < kept; i++) {
        matches.get(keys.group()).add(positions[rows[i]]);
      }
      matched += kept;
      probed += count;
      if (matched > MIN_PROBED_MATCHES && matched * MIN_ROWS_PER_MATCH > probed) {
        return candidates;
      }
    }
    return matches.stream().map(found -> rangesOf(found.build())).toList();
  }

  /** Parquet builds row ranges only from pages, so this presents each row as a page. */
  private static RowRanges rangesOf(ImmutableLongArray positions) {
    OffsetIndex rowsAsPages =
        new OffsetIndex() {
          @Override
          public int getPageCount() {
            return positions.length();
          }

          @Override
          public long getFirstRowIndex(int page) {
            return positions.get(page);
          }

          @Override
          public long getLastRowIndex(int page, long rowsInGroup) {
            return positions.get(page);
          }

          @Override
          public long getOffset(int page) {
            throw new UnsupportedOperationException();
          }

          @Override
          public int getCompressedPageSize(int page) {
            throw new UnsupportedOperationException();
          }
        };
    return RowRanges.create(0, IntStream.range(0, positions.length()).iterator(), rowsAsPages);
  }
}
