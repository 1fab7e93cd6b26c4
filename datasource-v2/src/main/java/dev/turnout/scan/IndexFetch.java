package dev.turnout.scan;

import com.google.common.collect.Sets;
import com.google.common.primitives.Longs;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.IndexSearch;
import dev.turnout.read.RowFilter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Finds rows through a table's indexes, and fetches them from its files by position.
 *
 * <p>The filter's ranges are a tree of ANDs and ORs. Each leaf gives, for each file, no row, some
 * positions or every row: by an index where one covers the file, and else by its statistics. So an
 * OR may span two indexes, or an index and the table's own layout. The filter stays, so too many
 * rows do no harm.
 */
public record IndexFetch(Target target, List<IndexSearch> indexes) implements AccessPath {
  /** With more matches than one in this many rows, few pages can be skipped. */
  private static final int ROWS_PER_HIT = 20;

  /** A second index costs more than fetching this many rows too many. */
  private static final int FEW_HITS = 256;

  /** Files, some of them with positions. */
  private record Rows(BitSet files, Map<Integer, long[]> positions, Set<String> lines) {
    Rows and(Rows other) {
      BitSet both = (BitSet) files.clone();
      both.and(other.files);
      Map<Integer, long[]> common = new HashMap<>(positions);
      other.positions.forEach(
          (file, rows) ->
              common.merge(
                  file,
                  rows,
                  (a, b) ->
                      Arrays.stream(a).filter(row -> Arrays.binarySearch(b, row) >= 0).toArray()));
      common.forEach((file, rows) -> both.set(file, both.get(file) && rows.length > 0));
      common.keySet().removeIf(file -> !both.get(file));
      return new Rows(both, common, Sets.union(lines, other.lines));
    }

    Rows or(Rows other) {
      BitSet either = (BitSet) files.clone();
      either.or(other.files);
      Map<Integer, long[]> all = new HashMap<>(positions);
      other.positions.forEach(
          (file, rows) ->
              all.merge(
                  file,
                  rows,
                  (a, b) -> Arrays.stream(Longs.concat(a, b)).sorted().distinct().toArray()));
      all.keySet().removeIf(file -> hasWhole(file) || other.hasWhole(file));
      return new Rows(either, all, Sets.union(lines, other.lines));
    }

    boolean hasWhole(int file) {
      return files.get(file) && !positions.containsKey(file);
    }

    boolean isFew() {
      return !lines.isEmpty()
          && positions.values().stream().mapToLong(rows -> rows.length).sum() <= FEW_HITS;
    }
  }

  @Override
  public List<Selection> select(ScanRequest request, Set<Column> columns) {
    Selection own = within(request, target.select(request, columns).get(0), indexes);
    if (!own.files().isComplete() || own.chosen().isEmpty()) {
      return List.of(own);
    }
    long limit =
        request.isGated()
            ? Math.min(
                IndexSearch.MAX_HITS, own.maxRows().orElse(Long.MAX_VALUE) / ROWS_PER_HIT + 1)
            : IndexSearch.MAX_HITS;
    Rows rows = find(own.rows(), own, limit);
    return List.of(
        new Selection(
            own.files(),
            rows.files,
            own.rows(),
            new Selection.Indexed(rows.positions, null, List.copyOf(rows.lines))));
  }

  /** Narrows a selection to the keys of a request's first rows, if an index knows them. */
  static Selection within(ScanRequest request, Selection all, List<IndexSearch> indexes) {
    if (!(request.goal() instanceof FirstRows first)
        || !first.suitsIndex(request.filter())
        || !all.files().isComplete()) {
      return all;
    }
    return indexes.stream()
        .filter(search -> search.index().leading().column().equals(first.key()))
        .flatMap(
            search -> search.boundOfFirst(all.files(), first.count(), first.descending()).stream())
        .findFirst()
        .map(bound -> all.within(Constraint.within(first.key(), first.inEachTask().upTo(bound))))
        .orElse(all);
  }

  private Rows find(Constraint constraint, Selection among, long limit) {
    TableFiles files = among.files();
    if (constraint instanceof Constraint.AnyOf any) {
      return any.parts().stream()
          .map(part -> find(part, among, limit))
          .reduce(new Rows(new BitSet(), Map.of(), Set.of()), Rows::or);
    }
    Rows rows = new Rows(files.mayMatch(constraint, among.chosen()), Map.of(), Set.of());
    Map<Column, Domain> domains = constraint.domains();
    for (IndexSearch search : keyedBy(domains)) {
      IndexSearch.Hits hits =
          rows.isFew() || rows.files.isEmpty()
              ? null
              : search.find(files, domains, limit).orElse(null);
      if (hits != null && hits.coverage().covered().intersects(rows.files)) {
        BitSet found = hits.coverage().uncovered(rows.files);
        hits.positions().keySet().forEach(found::set);
        rows =
            rows.and(
                new Rows(
                    found,
                    hits.positions(),
                    Set.of(line(search, "fetch", hits.coverage(), files))));
      }
    }
    for (Constraint part :
        constraint instanceof Constraint.AllOf all ? all.parts() : List.<Constraint>of()) {
      rows =
          part instanceof Constraint.AnyOf && !rows.isFew()
              ? rows.and(find(part, among, limit))
              : rows;
    }
    return rows;
  }

  /** The indexes whose leading keys are constrained, those with listed keys first. */
  private List<IndexSearch> keyedBy(Map<Column, Domain> domains) {
    Function<IndexSearch, Domain> keys =
        search -> domains.getOrDefault(search.index().leading().column(), Domain.ALL);
    return indexes.stream()
        .filter(search -> keys.apply(search).restrictsValues())
        .sorted(Comparator.comparing(search -> !RowFilter.namesKeys(keys.apply(search))))
        .toList();
  }

  static String line(IndexSearch search, String access, Coverage coverage, TableFiles files) {
    return "Index: name=%s, access=%s, covered=%s/%s"
        .formatted(
            search.index().name(),
            access,
            coverage.covered().cardinality(),
            files.all().cardinality());
  }

  /** Whether a request is keyed by any of its indexes but these. */
  boolean needsOtherThan(List<IndexSearch> others, ScanRequest request) {
    return isKeyed(
        new IndexFetch(target, indexes.stream().filter(own -> !others.contains(own)).toList()),
        request);
  }

  /** Whether a request filters or orders by a leading key. */
  static boolean isKeyed(AccessPath path, ScanRequest request) {
    return request
            .filter()
            .may()
            .leaves()
            .anyMatch(leaf -> leaf.domain().restrictsValues() && path.seeks(leaf.column()))
        || (request.goal() instanceof FirstRows first
            && first.suitsIndex(request.filter())
            && path.seeks(first.key()));
  }

  @Override
  public Optional<String> objection(ScanRequest request, Supplier<List<Selection>> selected) {
    if (!isKeyed(this, request)) {
      return Optional.of("nothing constrains a leading key");
    }
    Selection found = selected.get().get(0);
    return found.indexed().lines().isEmpty()
        ? Optional.of(
            found.chosen().isEmpty()
                ? "statistics rule out every file"
                : "the keys match too many rows, over one in %s, or lie in files that are not covered"
                    .formatted(ROWS_PER_HIT))
        : Optional.empty();
  }

  /** Each fetched row may cost a page of every column. */
  @Override
  public long rowsForOneTask() {
    return 4_096;
  }

  @Override
  public String name() {
    return target.name()
        + " by index "
        + indexes.stream().map(search -> search.index().name()).collect(Collectors.joining(", "));
  }
}
