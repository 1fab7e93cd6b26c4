package dev.turnout.scan;

import dev.turnout.config.Settings;
import dev.turnout.routing.Reason;
import dev.turnout.routing.Router;
import java.util.List;

/** The access path that a scan takes, and why. */
public record Route(Candidate candidate, Reason reason) {
  /**
   * Weighs every path that is of use for a request. It reads no data file and no part of an index.
   */
  public static Route of(ScanRequest request) {
    LayoutSet layouts = request.layouts();
    List<Candidate> usable =
        request.choices().stream()
            .map(request::via)
            .filter(candidate -> candidate.objection().isEmpty())
            .toList();
    Router.Choice<Candidate> choice =
        new Router(
                request.costs(),
                Settings.ROUTING_MODEL.in(request.conf()),
                request.filter().conjuncts(),
                request::canPrune)
            .choose(usable);
    boolean isOnly = usable.size() == 1;
    boolean isForced =
        layouts.forced()
            || (isOnly && !layouts.isProxy())
            || (layouts.index() != null && choice.target().usesIndex());
    return new Route(
        choice.target(),
        isForced
            ? Reason.FORCED
            : isOnly && !layouts.passedOver().isEmpty()
                ? Reason.ONLY_CURRENT_TARGET
                : choice.reason());
  }

  public AccessPath path() {
    return candidate.path();
  }

  public Target target() {
    return candidate.target();
  }

  /** Equal routes must give the same rows, since Spark reuses the rows of an equal scan. */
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
