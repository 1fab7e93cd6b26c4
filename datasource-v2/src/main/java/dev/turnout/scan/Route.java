package dev.turnout.scan;

import dev.turnout.predicate.Conjunct;
import dev.turnout.routing.Reason;
import dev.turnout.routing.Router;
import dev.turnout.support.Settings;
import java.util.List;

/** The access path that a scan takes, and why. */
public record Route(Candidate candidate, Reason reason) {
  public static Route of(ScanRequest request) {
    LayoutSet layouts = request.layouts();
    List<Candidate> candidates = layouts.choices().stream().map(request::via).toList();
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

  public AccessPath path() {
    return candidate.path();
  }

  public Target target() {
    return candidate.target();
  }

  /** Within equal scans, the path decides the rest. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Route route && path().equals(route.path());
  }

  @Override
  public int hashCode() {
    return path().hashCode();
  }
}
