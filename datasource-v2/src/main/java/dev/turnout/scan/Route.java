package dev.turnout.scan;

import dev.turnout.index.IndexSearch;
import dev.turnout.predicate.Conjunct;
import dev.turnout.routing.Reason;
import dev.turnout.routing.Router;
import dev.turnout.support.Settings;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** The access path that a scan takes, and why. */
public record Route(Candidate candidate, Reason reason) {
  public static Route of(ScanRequest request) {
    LayoutSet layouts = request.layouts();
    List<Candidate> candidates = usable(request);
    List<Candidate> indexed =
        candidates.stream().filter(candidate -> !candidate.path().indexes().isEmpty()).toList();
    if (!indexed.isEmpty()) {
      // An index declares no clustering, so only its cost can speak for it.
      Comparator<Candidate> byCost = Comparator.comparingLong(Candidate::cost);
      Candidate best =
          request.isGated()
              ? Collections.min(candidates, byCost)
              : Collections.min(
                  indexed,
                  Comparator.<Candidate, Boolean>comparing(
                          candidate -> candidate.path() instanceof IndexFetch)
                      .thenComparing(byCost));
      return new Route(best, layouts.index() == null ? Reason.LOWEST_COST : Reason.FORCED);
    }
    if (layouts.forced() || (candidates.size() == 1 && !layouts.isProxy())) {
      return new Route(candidates.get(0), Reason.FORCED);
    }
    if (candidates.size() == 1 && !layouts.passedOver().isEmpty()) {
      return new Route(candidates.get(0), Reason.ONLY_CURRENT_TARGET);
    }
    List<Conjunct> conjuncts = request.filter().conjuncts();
    boolean byCost = Settings.ROUTING_MODEL.in(request.conf()) == Settings.RoutingModel.COST;
    Router.Choice<Candidate> choice =
        byCost && !request.canPrune()
            ? Router.fallBack(candidates, conjuncts)
            : byCost && candidates.stream().allMatch(Candidate::isListed)
                ? Router.byCost(candidates, conjuncts)
                : Router.byClustering(candidates, conjuncts);
    return new Route(choice.target(), choice.reason());
  }

  /**
   * An index that holds the rows is not also searched for their positions, which can take a job.
   */
  private static List<Candidate> usable(ScanRequest request) {
    List<Candidate> all = request.choices().stream().map(request::via).toList();
    List<IndexSearch> covering =
        all.stream()
            .filter(
                candidate ->
                    candidate.path() instanceof IndexCovering && candidate.objection().isEmpty())
            .flatMap(candidate -> candidate.path().indexes().stream())
            .toList();
    return all.stream()
        .filter(
            candidate ->
                covering.isEmpty()
                    || !(candidate.path() instanceof IndexFetch fetch)
                    || fetch.needsOtherThan(covering, request))
        .filter(candidate -> candidate.objection().isEmpty())
        .toList();
  }

  public AccessPath path() {
    return candidate.path();
  }

  public Target target() {
    return candidate.target();
  }

  /** Spark reuses an equal scan's rows, so equal routes must give the same ones. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Route route
        && path().equals(route.path())
        && candidate.hasSameRowsAs(route.candidate);
  }

  @Override
  public int hashCode() {
    return path().hashCode();
  }
}
