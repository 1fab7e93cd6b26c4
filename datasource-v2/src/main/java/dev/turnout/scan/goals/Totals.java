package dev.turnout.scan.goals;

import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.files.ColumnStats;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Selection;
import dev.turnout.support.BitSets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Counts, minimums and maximums for each group. A file need not be opened if every row in it passes
 * the filter and is in one group, and its statistics settle every measure.
 *
 * @param keys what the rows are grouped by, over the table's columns; none for one group of all
 * @param keyColumns the columns that the keys read
 */
public record Totals(List<Expression> keys, Set<Column> keyColumns, List<Measure> measures)
    implements Goal {

  public static Totals of(List<Expression> keys, List<Measure> measures, StructType schema) {
    return new Totals(
        keys.stream().map(key -> ScanFilter.anonymous(key, schema)).toList(),
        keys.stream().flatMap(key -> FileGroups.columnsOf(key, schema)).collect(Collectors.toSet()),
        measures);
  }

  /** The kinds of measure. */
  public enum Kind {
    COUNT,
    MIN,
    MAX
  }

  /** An aggregate of a column, or {@code count(*)} if the column is null. */
  public record Measure(Kind kind, @Nullable Column column) {}

  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    BitSet opened = (BitSet) matching.chosen().clone();
    settled(matching, filter).values().forEach(group -> opened.andNot(group.chosen()));
    return matching.keep(opened);
  }

  @Override
  public BitSet worthProving(Selection matching, ScanFilter filter) {
    Selection claimed = matching.asClaimed();
    if (!keys.isEmpty() || measures.stream().anyMatch(measure -> measure.kind() == Kind.COUNT)) {
      BitSet opened = narrow(claimed, filter).chosen();
      return BitSets.minus(matching.chosen(), opened);
    }
    // A file that is known to pass the filter needs no proof unless it may hold an extreme.
    BitSet passing = claimed.allPassing(filter.conjuncts());
    BitSet known = matching.allPassing(filter.conjuncts());
    BitSet wanted = BitSets.minus(passing, known);
    for (Measure measure : measures) {
      ColumnStats stats = matching.files().stats(Objects.requireNonNull(measure.column()));
      Optional<Domain> reach = reach(measure, claimed, passing);
      if (reach.isEmpty()) {
        return new BitSet();
      }
      wanted.or(TableFiles.select(passing, file -> stats.mayMatch(file, reach.get())));
    }
    return wanted;
  }

  /** A row for each group in the files that {@link #narrow} drops: its keys, then its measures. */
  public List<InternalRow> overSettledFiles(List<Selection> matching, ScanFilter filter) {
    Map<List<FileGroups.Value>, List<Selection>> groups = new LinkedHashMap<>();
    for (Selection selection : matching) {
      settled(selection, filter)
          .forEach(
              (values, files) ->
                  groups.computeIfAbsent(values, unused -> new ArrayList<>()).add(files));
    }
    return groups.entrySet().stream().map(group -> row(group.getKey(), group.getValue())).toList();
  }

  private InternalRow row(List<FileGroups.Value> values, List<Selection> settled) {
    List<@Nullable Object> row = new ArrayList<>();
    for (int i = 0; i < keys.size(); i++) {
      Key key = values.get(i).key();
      row.add(key == null ? null : KeyType.of(keys.get(i).dataType()).decode(key));
    }
    for (Measure measure : measures) {
      row.add(
          measure.kind() == Kind.COUNT
              ? (Object)
                  settled.stream()
                      .flatMapToLong(
                          selection ->
                              selection.chosen().stream()
                                  .mapToLong(f -> count(measure, selection.files(), f)))
                      .sum()
              : extreme(measure, settled));
    }
    return new GenericInternalRow(row.toArray());
  }

  private Map<List<FileGroups.Value>, Selection> settled(Selection matching, ScanFilter filter) {
    TableFiles files = matching.files();
    // A file forms a group only if it is proved to have a row.
    BitSet passing =
        TableFiles.select(
            matching.allPassing(filter.conjuncts()),
            f -> keys.isEmpty() || files.provenRows(f) > 0);
    Map<List<FileGroups.Value>, Selection> settled = new LinkedHashMap<>();
    new FileGroups(files)
        .by(keys, passing)
        .forEach((values, group) -> settled.put(values, matching.keep(settled(matching, group))));
    settled.values().removeIf(group -> !keys.isEmpty() && group.chosen().isEmpty());
    return settled;
  }

  private BitSet settled(Selection matching, BitSet passing) {
    TableFiles files = matching.files();
    BitSet settled = passing;
    for (Measure measure : measures) {
      if (measure.kind() == Kind.COUNT) {
        settled = TableFiles.select(settled, file -> count(measure, files, file) >= 0);
        continue;
      }
      // The bounds of strings and timestamps are not values, but still rule most files out.
      Column column = Objects.requireNonNull(measure.column());
      Domain reach = reach(measure, matching, passing).orElse(Domain.NOT_NULL);
      ColumnStats stats = files.stats(column);
      settled =
          TableFiles.select(
              settled, f -> !stats.mayMatch(f, reach) || hasExtremes(files, column, f));
    }
    return settled;
  }

  /** Returns the values that a minimum or maximum can have, or empty if the files give no bound. */
  private static Optional<Domain> reach(Measure measure, Selection matching, BitSet passing) {
    return new FirstRows(
            Objects.requireNonNull(measure.column()), measure.kind() == Kind.MAX, false, 1)
        .reach(matching, passing);
  }

  /** Whether a file's bounds are values of its rows. An empty file has a partition value too. */
  private static boolean hasExtremes(TableFiles files, Column column, int file) {
    return files.provenRows(file) > 0 && files.stats(column).bounds(file).exact();
  }

  private static long count(Measure measure, TableFiles files, int file) {
    return measure.column() == null
        ? files.provenRows(file)
        : files.stats(measure.column()).bounds(file).values(files.provenRows(file));
  }

  private static @Nullable Object extreme(Measure measure, List<Selection> settled) {
    Column column = Objects.requireNonNull(measure.column());
    boolean max = measure.kind() == Kind.MAX;
    return settled.stream()
        .flatMap(
            selection ->
                selection.chosen().stream()
                    .filter(file -> hasExtremes(selection.files(), column, file))
                    .mapToObj(selection.files().stats(column)::bounds))
        .map(bounds -> Objects.requireNonNull(max ? bounds.max() : bounds.min()))
        .max(max ? Comparator.naturalOrder() : Comparator.reverseOrder())
        .map(column.type()::decode)
        .orElse(null);
  }

  @Override
  public boolean reliesOnDroppedFiles() {
    return true;
  }

  @Override
  public Set<Column> columns() {
    return Stream.concat(
            keyColumns.stream(), measures.stream().flatMap(m -> Stream.ofNullable(m.column())))
        .collect(Collectors.toSet());
  }

  @Override
  public String toString() {
    return "only what statistics cannot answer";
  }
}
