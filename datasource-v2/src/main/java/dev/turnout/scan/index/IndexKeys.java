package dev.turnout.scan.index;

import dev.turnout.domain.Constraint;
import dev.turnout.files.TableFiles;
import dev.turnout.index.search.FirstKeys;
import dev.turnout.index.search.IndexView;
import dev.turnout.read.plan.TopRows;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.goals.FirstRows;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a request asks of the keys of indexes. */
final class IndexKeys {
  private IndexKeys() {}

  /** An index in whose order a request wants its first rows. */
  record Ordering(IndexView view, TopRows top) {}

  /** Whether a request filters or orders by an index's leading key. */
  static boolean constrained(IndexView view, ScanRequest request) {
    return request
            .filter()
            .may()
            .leaves()
            .anyMatch(leaf -> view.index().narrows(Map.of(leaf.column(), leaf.domain())))
        || ordering(List.of(view), request).isPresent();
  }

  static Optional<Ordering> ordering(List<IndexView> indexes, ScanRequest request) {
    return request.goal() instanceof FirstRows first && first.suitsIndex(request.filter())
        ? indexes.stream()
            .filter(view -> view.index().seeks(first.key()))
            .findFirst()
            .map(view -> new Ordering(view, first.inEachTask()))
        : Optional.empty();
  }

  /** Narrows a selection to the keys of a request's first rows. This reads the index. */
  static Selection withinFirstRows(
      Selection all, TableFiles table, List<IndexView> indexes, ScanRequest request) {
    return ordering(indexes, request)
        .flatMap(
            first ->
                FirstKeys.bound(first.view, table, first.top)
                    .map(
                        bound ->
                            all.within(Constraint.within(first.top.key(), first.top.upTo(bound)))))
        .orElse(all);
  }
}
