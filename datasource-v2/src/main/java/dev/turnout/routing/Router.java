package dev.turnout.routing;

import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.Shape;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * Chooses among the access paths of a scan. Pure: candidates come in with their scores and costs.
 *
 * @param canPrune whether some path might read less than all of its files
 */
public record Router(
    CostModel costs,
    Settings.RoutingModel model,
    List<Conjunct> conjuncts,
    BooleanSupplier canPrune) {

  /** What a router must know of a path. Its cost is asked for only where that decides. */
  public interface Candidate {
    boolean isDefault();

    /**
     * True if the path reads an index. An index declares no clustering, so it is weighed by cost.
     */
    boolean usesIndex();

    /** Only the candidates of the greatest precedence are weighed. */
    int precedence();

    /** True if the path's files are listed on the driver, so that costing it takes no job. */
    boolean isListed();

    KeyScore score();

    long cost();
  }

  /** The chosen path, and why. */
  public record Choice<C>(C target, Reason reason) {}

  /** Chooses a path. The candidates must include the default, unless there is only one. */
  public <C extends Candidate> Choice<C> choose(List<C> all) {
    int precedence = all.stream().mapToInt(Candidate::precedence).max().orElseThrow();
    List<C> candidates = all.stream().filter(own -> own.precedence() == precedence).toList();
    if (candidates.stream().anyMatch(Candidate::usesIndex)) {
      return byCost(candidates);
    }
    if (candidates.size() == 1 && !candidates.get(0).isDefault()) {
      return new Choice<>(candidates.get(0), Reason.FORCED);
    }
    if (model != Settings.RoutingModel.COST) {
      return byClustering(candidates);
    }
    if (!canPrune.getAsBoolean()) {
      return fallBack(candidates);
    }
    if (candidates.size() == 1) {
      return new Choice<>(candidates.get(0), Reason.LOWEST_COST);
    }
    return candidates.stream().allMatch(Candidate::isListed)
        ? byCost(candidates)
        : byClustering(candidates);
  }

  /** Chooses the best key score. The default wins a tie, and wins if no candidate scores. */
  private <C extends Candidate> Choice<C> byClustering(List<C> candidates) {
    if (candidates.stream().allMatch(candidate -> candidate.score().points() == 0)) {
      return fallBack(candidates);
    }
    return byScore(candidates);
  }

  /** Chooses the least cost. A near tie goes to the key score, and then to the default. */
  private <C extends Candidate> Choice<C> byCost(List<C> candidates) {
    long least = candidates.stream().mapToLong(Candidate::cost).min().orElseThrow();
    List<C> cheapest = candidates.stream().filter(c -> costs.isNearTie(c.cost(), least)).toList();
    if (cheapest.size() == 1) {
      return new Choice<>(cheapest.get(0), Reason.LOWEST_COST);
    }
    if (cheapest.stream().anyMatch(candidate -> candidate.score().points() > 0)) {
      return byScore(cheapest);
    }
    return cheapest.stream()
        .filter(Candidate::isDefault)
        .findAny()
        .map(target -> new Choice<>(target, Reason.TIE_BREAK_BY_DEFAULT))
        .orElseGet(
            () ->
                new Choice<>(
                    Collections.min(cheapest, Comparator.comparingLong(Candidate::cost)),
                    Reason.LOWEST_COST));
  }

  /** Chooses the default, because nothing in the predicate tells the targets apart. */
  private <C extends Candidate> Choice<C> fallBack(List<C> candidates) {
    // Joins add IS NOT NULL to queries whose authors wrote no predicate.
    List<Shape> shapes =
        conjuncts.stream().map(Conjunct::shape).filter(shape -> shape != Shape.NOT_NULL).toList();
    Reason reason =
        shapes.isEmpty()
            ? Reason.FALLBACK_NO_PREDICATE
            : shapes.contains(Shape.OR)
                ? Reason.FALLBACK_OR_PREDICATE
                : Reason.FALLBACK_UNSUPPORTED_PREDICATE;
    return new Choice<>(
        candidates.stream().filter(Candidate::isDefault).findAny().orElseThrow(), reason);
  }

  private static <C extends Candidate> Choice<C> byScore(List<C> candidates) {
    int most = candidates.stream().mapToInt(c -> c.score().points()).max().orElseThrow();
    List<C> best = candidates.stream().filter(c -> c.score().points() == most).toList();
    Optional<C> byDefault = best.stream().filter(Candidate::isDefault).findAny();
    if (best.size() > 1 && byDefault.isPresent()) {
      return new Choice<>(byDefault.get(), Reason.TIE_BREAK_BY_DEFAULT);
    }
    return new Choice<>(
        Collections.min(best, Comparator.comparingInt(c -> c.score().unmatchedKeys())),
        Reason.BEST_CLUSTER_KEY_MATCH);
  }
}
