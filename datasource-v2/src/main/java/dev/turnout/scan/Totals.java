package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.files.Bounds;
import dev.turnout.files.ColumnStats;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.ScanFilter;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts, minimums and maximums over all rows. A file need not be opened if every row in it passes
 * the filter and its statistics settle every measure.
 */
public record Totals(List<Measure> measures) implements Goal {

  /** The kinds of measure. */
  public enum Kind {
    COUNT,
    MIN,
    MAX
  }

  /** A measure of a column, or with none, {@code count(*)}. */
  public record Measure(Kind kind, @Nullable Column column) {}

  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    BitSet opened = (BitSet) matching.chosen().clone();
    opened.andNot(settled(matching, filter));
    return matching.keep(opened);
  }

  /** Each measure over the files that {@link #narrow} drops, in Catalyst's internal form. */
  public List<@Nullable Object> overSettledFiles(List<Selection> matching, ScanFilter filter) {
    List<Selection> settled =
        matching.stream().map(part -> part.keep(settled(part, filter))).toList();
    List<@Nullable Object> totals = new ArrayList<>();
    for (Measure measure : measures) {
      totals.add(
          measure.kind() == Kind.COUNT
              ? (Object)
                  settled.stream()
                      .flatMapToLong(
                          part ->
                              part.chosen().stream()
                                  .mapToLong(f -> count(measure, part.files(), f)))
                      .sum()
              : extreme(measure, settled));
    }
    return totals;
  }

  private BitSet settled(Selection matching, ScanFilter filter) {
    TableFiles files = matching.files();
    BitSet covered = matching.covered(filter.conjuncts());
    BitSet settled = covered;
    for (Measure measure : measures) {
      if (measure.kind() == Kind.COUNT) {
        settled = TableFiles.select(settled, file -> count(measure, files, file) >= 0);
        continue;
      }
      // The bounds of strings and timestamps are not values, but still rule most files out.
      Column column = Objects.requireNonNull(measure.column());
      Domain reach =
          new FirstRows(column, measure.kind() == Kind.MAX, false, 1)
              .reach(matching, covered)
              .orElse(Domain.NOT_NULL);
      ColumnStats stats = files.stats(column);
      settled =
          TableFiles.select(settled, f -> !stats.mayMatch(f, reach) || stats.bounds(f).exact());
    }
    return settled;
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
        .flatMap(part -> part.chosen().stream().mapToObj(part.files().stats(column)::bounds))
        .filter(Bounds::exact)
        .map(bounds -> Objects.requireNonNull(max ? bounds.max() : bounds.min()))
        .max(max ? Comparator.naturalOrder() : Comparator.reverseOrder())
        .map(column.type()::decode)
        .orElse(null);
  }

  @Override
  public Set<Column> columns() {
    return measures.stream()
        .flatMap(m -> Stream.ofNullable(m.column()))
        .collect(Collectors.toSet());
  }

  @Override
  public String toString() {
    return "only what statistics cannot answer";
  }
}
