package dev.turnout.scan.index;

import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.index.search.EntryFilter;
import dev.turnout.index.search.IndexOrder;
import dev.turnout.index.search.IndexView;
import dev.turnout.index.search.OrderedSearch;
import dev.turnout.index.search.SearchEstimate;
import dev.turnout.read.plan.RowTest;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.goals.Extremes;
import dev.turnout.scan.goals.FirstRows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The ordered searches of one index that find the rows which a request's goal wants.
 *
 * @param among the table's files and rows that may be wanted
 */
record OrderedRead(List<OrderedSearch> searches, Selection among, ScanRequest request) {
  /** Returns the read, or empty if the index is not in the goal's order or covers no such file. */
  static Optional<OrderedRead> of(IndexView view, Selection among, ScanRequest request) {
    return Optional.of(searches(view, request))
        .filter(all -> !all.isEmpty())
        .filter(all -> view.coverage(among.files()).covered().intersects(among.chosen()))
        .map(all -> new OrderedRead(all, among, request));
  }

  /** Returns the searches for a request's goal, or none if the index cannot make them. */
  static List<OrderedSearch> searches(IndexView view, ScanRequest request) {
    if (!(request.goal() instanceof FirstRows || request.goal() instanceof Extremes)) {
      return List.of();
    }
    StructType schema = schemaOf(request);
    if (!request.filter().conjuncts().stream().allMatch(own -> RowTest.canTest(own, schema))) {
      return List.of();
    }
    Map<Column, Domain> domains = request.filter().may().domains();
    if (request.goal() instanceof FirstRows first) {
      return IndexOrder.of(view, first.order(), domains).stream()
          .filter(order -> first.count() <= CostModel.maxFirstRows())
          .map(order -> new OrderedSearch(order, Math.max(1, first.count()), true))
          .toList();
    }
    return ((Extremes) request.goal())
        .ends().stream()
            .flatMap(end -> IndexOrder.of(view, List.of(end), domains).stream())
            .map(order -> new OrderedSearch(order, 1, false))
            .toList();
  }

  /** The table's columns, pruned as the scan reads them. It omits those of a dropped conjunct. */
  private static StructType schemaOf(ScanRequest request) {
    StructType read = request.output();
    return new StructType(
        Arrays.stream(request.layouts().schema().fields())
            .map(own -> read.getFieldIndex(own.name()).isDefined() ? read.apply(own.name()) : own)
            .toArray(StructField[]::new));
  }

  IndexView view() {
    return searches.get(0).order().view();
  }

  private EntryFilter filter() {
    return new EntryFilter(
        view(),
        among.files(),
        request.filter().conjuncts().stream()
            .filter(conjunct -> !among.allPassing(List.of(conjunct)).equals(among.chosen()))
            .toList(),
        schemaOf(request));
  }

  SearchEstimate estimate() {
    CostModel costs = request.costs();
    int entriesPerRow = filter().needsRows() ? costs.entriesPerPassingRow() : 1;
    return searches.stream()
        .map(
            search ->
                search
                    .order()
                    .estimate(
                        view().coverage(among.files()),
                        among.chosen(),
                        among.rows().domains(),
                        search.count() * entriesPerRow,
                        search.withTies(),
                        costs))
        .reduce(SearchEstimate.NOTHING, SearchEstimate::plus);
  }

  /** Searches the index. Returns empty on giving up for another read that costs {@code other}. */
  Optional<OrderedSearch.Found> run(long other) {
    CostModel costs = request.indexCosts();
    OrderedSearch.Scope scope =
        new OrderedSearch.Scope(
            among.files(), among.chosen(), among.rows(), filter(), request.shareOfKeys());
    List<OrderedSearch.Found> found = new ArrayList<>();
    for (OrderedSearch search : searches) {
      Optional<OrderedSearch.Found> own = search.run(scope, costs.orderedAllowance(other), costs);
      if (own.isEmpty()) {
        return own;
      }
      found.add(own.get());
    }
    return found.stream().reduce(OrderedSearch.Found::or);
  }

  /** Returns the rows of the table that do not sort after what was found. */
  Constraint reachOf(OrderedSearch.Found found) {
    return Constraint.within(searches.get(0).order().first().column(), found.reach());
  }
}
