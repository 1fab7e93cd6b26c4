package dev.turnout.index.search;

import com.google.common.collect.Lists;
import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.domain.OrderKey;
import dev.turnout.index.Coverage;
import dev.turnout.index.IndexKey;
import dev.turnout.read.plan.TopRows;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How an index yields rows in the order of an ORDER BY, read forwards or backwards.
 *
 * <p>An index on {@code (user, ts)} is in the order of {@code ts} within each value of {@code
 * user}. So {@code user IN (1, 2) ORDER BY ts} reads two stretches of each run, and merges them.
 *
 * @param keys the first keys of the ORDER BY, as far as the index follows it
 * @param places the position of each of them among the index's keys
 * @param stretches disjoint sets of entries, each of which is stored in that order or its reverse.
 *     A stretch has a domain for each key of the index.
 */
public record IndexOrder(
    IndexView view, List<OrderKey> keys, List<Integer> places, List<List<Domain>> stretches) {
  /** Returns the order for rows within some domains, or empty if the index is not in that order. */
  public static Optional<IndexOrder> of(
      IndexView view, List<OrderKey> wanted, Map<Column, Domain> domains) {
    if (!view.index().kind().mirrorsRows()) {
      return Optional.empty();
    }
    List<IndexKey> stored = view.index().keys();
    List<Integer> places = new ArrayList<>();
    List<List<Domain>> choices = new ArrayList<>();
    int room = CostModel.maxMergedPrefixes();
    for (int place = 0; place < stored.size() && places.size() < wanted.size(); place++) {
      Column column = stored.get(place).column();
      OrderKey next = wanted.get(places.size());
      boolean follows =
          places.isEmpty()
              || (next.hasNullLeast() && next.descending() == wanted.get(0).descending());
      if (follows && next.column().equals(column)) {
        // NULLs that are wanted at the other end make a stretch of their own.
        choices.add(
            next.hasNullLeast() ? List.of(Domain.ALL) : List.of(Domain.NULL, Domain.NOT_NULL));
        places.add(place);
        continue;
      }
      List<Domain> values =
          singleValues(
              column, domains.getOrDefault(column, Domain.ALL), places.isEmpty() ? room : 1);
      if (values.isEmpty()) {
        break;
      }
      room /= values.size();
      choices.add(values);
    }
    choices.addAll(Collections.nCopies(stored.size() - choices.size(), List.of(Domain.ALL)));
    return places.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new IndexOrder(
                view, wanted.subList(0, places.size()), places, Lists.cartesianProduct(choices)));
  }

  /** Returns each value of a domain, NULL included, or nothing if there are over {@code most}. */
  public static List<Domain> singleValues(Column column, Domain domain, int most) {
    Domain possible =
        column.type().kind() == KeyType.Kind.BOOLEAN
            ? domain.intersect(Domain.of(new Key.Num(0), new Key.Num(1)))
            : domain;
    return possible
        .keys(most)
        .map(
            keys ->
                Stream.concat(
                        keys.stream().map(key -> Domain.of(key)),
                        Stream.of(Domain.NULL).filter(unused -> domain.hasNull()))
                    .toList())
        .filter(values -> values.size() <= most)
        .orElse(List.of());
  }

  /** Returns the first key of the ORDER BY, whose direction is the one of reading. */
  public OrderKey first() {
    return keys.get(0);
  }

  Comparator<IndexEntry> comparator() {
    return IntStream.range(0, keys.size())
        .mapToObj(
            key ->
                Comparator.<IndexEntry, @Nullable Key>comparing(
                    entry -> entry.keys()[places.get(key)], keys.get(key).comparator()))
        .reduce(Comparator::thenComparing)
        .orElseThrow();
  }

  /** Returns an entry's value of the {@link #first} key. */
  @Nullable Key firstKeyOf(IndexEntry entry) {
    return entry.keys()[places.get(0)];
  }

  /**
   * Estimates reading the first {@code count} entries within some domains, and perhaps their ties.
   */
  public SearchEstimate estimate(
      Coverage coverage,
      BitSet files,
      Map<Column, Domain> domains,
      int count,
      boolean withTies,
      CostModel costs) {
    SearchEstimate all = view.estimate(coverage, files, domains, costs);
    boolean startsWithNulls =
        first().nullsFirst() && domains.getOrDefault(first().column(), Domain.ALL).hasNull();
    SearchEstimate ends =
        view.estimateFirst(
            coverage,
            files,
            new TopRows(first().column(), first().descending(), startsWithNulls, count),
            costs);
    // The manifests tell how many entries tie only for the leading key.
    double rows = Math.min(all.rows(), withTies && places.equals(List.of(0)) ? ends.rows() : count);
    double opened =
        Math.min(
            all.partsOpened(),
            places.get(0) == 0
                ? ends.partsOpened()
                : (double) stretches.size() * coverage.runsOf(files).cardinality());
    return new SearchEstimate(
        rows,
        all.maxRows(),
        Math.max(Math.min(1, all.tablePages()), all.tablePages() * rows / Math.max(1, all.rows())),
        Math.min(all.entriesRead(), rows + opened * costs.entriesPerPage()),
        opened,
        all.filtersRead(),
        0);
  }
}
