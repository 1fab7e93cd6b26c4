package dev.turnout.scan.index;

import com.google.common.base.Suppliers;
import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.TermPattern;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Run;
import dev.turnout.index.search.IndexSearch;
import dev.turnout.index.search.IndexView;
import dev.turnout.index.search.Lookup;
import dev.turnout.index.search.SearchEstimate;
import dev.turnout.index.search.TermSearch;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.Selection;
import dev.turnout.support.BitSets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Decides which indexes to search for a filter, from estimates alone.
 *
 * <p>The filter's ranges are a tree of ANDs and ORs. Each leaf gives, for each file, no row, some
 * positions or every row: by an index where one covers the file, and else by its statistics. So an
 * OR may span two indexes, or an index and the table's own layout.
 */
final class LookupPlanner {
  private final List<IndexView> indexes;
  private final Selection among;
  private final TableFiles table;
  private final CostModel costs;
  private final LookupPlan.Context context;
  private final Map<Run, IndexSearch.Place> places = new HashMap<>();
  private String whyNoIndex = "the keys lie in files that are not covered";

  LookupPlanner(List<IndexView> indexes, Selection among, CostModel costs, double keyShare) {
    this.indexes = indexes;
    this.among = among;
    this.table = among.files();
    this.costs = costs;
    this.context = new LookupPlan.Context(table, costs, keyShare);
  }

  LookupPlan ofFilter() {
    return plan(among.rows(), among.chosen());
  }

  /** Plans an {@link OrderedRead}, for its estimate only. */
  LookupPlan ofOrdered(IndexView view, SearchEstimate found) {
    LookupPlan scan = LookupPlan.ofFiles(context, among.chosen());
    return search(view, among.chosen(), found, scan.lookup())
        .filter(plan -> pays(plan, scan))
        .orElse(scan);
  }

  /** Plans a search for some keys, for its estimate only: the keys are not known yet. */
  LookupPlan ofAnyKeys(IndexView view, long keys) {
    SearchEstimate found = view.estimateKeys(view.coverage(table), among.chosen(), keys, costs);
    LookupPlan scan = LookupPlan.ofFiles(context, among.chosen());
    return search(view, among.chosen(), found, scan.lookup()).orElse(scan);
  }

  /** Why the last plan that could have searched an index does not. */
  String whyNoIndex() {
    return whyNoIndex;
  }

  /** Plans the lookup for a constraint, in the {@code files} that statistics do not rule out. */
  private LookupPlan plan(Constraint constraint, BitSet files) {
    LookupPlan plan = LookupPlan.ofFiles(context, files);
    Map<Column, Domain> domains = constraint.domains();
    List<LookupPlan> narrower = new ArrayList<>();
    for (IndexView view : indexes) {
      if (view.index().narrows(domains)) {
        SearchEstimate found = view.estimate(view.coverage(table), files, domains, costs);
        Supplier<IndexSearch> search =
            Suppliers.memoize(() -> new IndexSearch(view, table, domains, costs, places));
        search(view, files, found, some -> search.get().within(BitSets.both(files, some)))
            .ifPresent(narrower::add);
      }
      searchTerms(view, files, constraint.patternsOn(view.index().leading().column()))
          .ifPresent(narrower::add);
    }
    List<Constraint> parts =
        constraint instanceof Constraint.AllOf all ? all.parts() : List.of(constraint);
    for (Constraint part : parts) {
      if (part instanceof Constraint.AnyOf any
          && any.parts().size() <= costs.maxSearchedArms()
          && indexes.stream().anyMatch(view -> view.index().narrowsAny(any))) {
        narrower.add(
            LookupPlan.anyOf(
                context,
                any.parts().stream().map(arm -> plan(arm, table.mayMatch(arm, files))).toList()));
      }
    }
    narrower.removeIf(other -> other.indexes().isEmpty());
    IdentityHashMap<LookupPlan, Long> cost = new IdentityHashMap<>();
    narrower.forEach(other -> cost.put(other, other.estimate().cost()));
    narrower.sort(Comparator.comparing(cost::get));
    for (LookupPlan other : narrower) {
      if (plan.indexes().isEmpty() || plan.found().rows() > costs.fewHits()) {
        LookupPlan both = plan.and(other);
        plan = pays(both, plan) ? both : plan;
      }
    }
    return plan;
  }

  /** Returns a plan that looks some patterns up in a search index, if there are any. */
  private Optional<LookupPlan> searchTerms(
      IndexView view, BitSet files, List<TermPattern> patterns) {
    BitSet covered =
        patterns.isEmpty() ? new BitSet() : BitSets.both(files, view.coverage(table).covered());
    if (covered.isEmpty()) {
      return Optional.empty();
    }
    TermSearch search = new TermSearch(view, table, patterns, costs, places);
    double rows = LookupPlan.rowsOf(Estimate.Size.of(table, covered));
    return fetching(
        view,
        files,
        rows,
        search.estimate(covered, rows),
        some -> search.within(BitSets.both(files, some)));
  }

  private boolean pays(LookupPlan with, LookupPlan without) {
    boolean pays = !costs.gated() || with.estimate().cost() < without.estimate().cost();
    whyNoIndex = pays ? whyNoIndex : "searching it would cost more than a scan";
    return pays;
  }

  /**
   * Returns a plan that searches one index, or empty if the index covers none of the files or would
   * find too many of their rows.
   */
  private Optional<LookupPlan> search(
      IndexView view, BitSet files, SearchEstimate found, Function<BitSet, Lookup> lookup) {
    Coverage coverage = view.coverage(table);
    if (!coverage.covered().intersects(files)) {
      return Optional.empty();
    }
    BitSet covered = BitSets.both(files, coverage.covered());
    // A run also has entries of files that statistics or partitions have ruled out.
    double rows = LookupPlan.rowsOf(Estimate.Size.of(table, covered));
    SearchEstimate wanted =
        found.within(Math.min(1, rows / Math.max(1, view.entriesFor(coverage, files))));
    return fetching(view, files, rows, wanted, lookup);
  }

  /** Returns the plan for a search among so many rows, or empty if it would find too many. */
  private Optional<LookupPlan> fetching(
      IndexView view,
      BitSet files,
      double rows,
      SearchEstimate wanted,
      Function<BitSet, Lookup> lookup) {
    if (wanted.rows() > costs.maxFetchedRows(rows)) {
      whyNoIndex = "the keys match too many rows, over one in 20";
      return Optional.empty();
    }
    return Optional.of(
        new LookupPlan(
            context, files, view.coverage(table).uncovered(files), wanted, List.of(view), lookup));
  }
}
