package dev.turnout.scan.index;

import com.google.common.collect.Lists;
import dev.turnout.index.IndexKey;
import dev.turnout.index.search.IndexView;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.goals.GroupEnds;
import java.util.Optional;

/** What a request asks of the keys of indexes. */
final class IndexKeys {
  private IndexKeys() {}

  /** Whether a request filters by an index's leading key, or wants rows in the index's order. */
  static boolean constrained(IndexView view, ScanRequest request) {
    return view.index().narrowsAny(request.filter().may())
        || !OrderedRead.searches(view, request).isEmpty();
  }

  /** Returns a request's goal, if it wants the ends of groups that lie together in an index. */
  static Optional<GroupEnds> groupEnds(IndexView view, ScanRequest request) {
    return request.goal() instanceof GroupEnds ends
            && ends.follows(Lists.transform(view.index().keys(), IndexKey::column))
        ? Optional.of(ends)
        : Optional.empty();
  }
}
