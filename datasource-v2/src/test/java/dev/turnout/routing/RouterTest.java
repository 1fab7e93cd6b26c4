package dev.turnout.routing;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import java.util.List;
import org.junit.jupiter.api.Test;

class RouterTest {
  private record Way(boolean isDefault, int points, long cost, boolean usesIndex, int precedence)
      implements Router.Candidate {
    @Override
    public KeyScore score() {
      return new KeyScore(points, List.of(), 0);
    }

    @Override
    public boolean isListed() {
      return true;
    }
  }

  private static Way layout(boolean isDefault, int points, long cost) {
    return new Way(isDefault, points, cost, false, 0);
  }

  private static Way index(long cost, int precedence) {
    return new Way(false, 0, cost, true, precedence);
  }

  private static void assertChoice(int position, Reason reason, boolean byCost, Way... ways) {
    Router router =
        new Router(
            new CostModel(true, 1, 2, 1, 1),
            byCost ? Settings.RoutingModel.COST : Settings.RoutingModel.CLUSTERING,
            List.of(),
            () -> true);
    assertEquals(new Router.Choice<>(ways[position], reason), router.choose(List.of(ways)));
  }

  @Test
  void statisticsBeatDeclarations() {
    assertChoice(1, Reason.LOWEST_COST, true, layout(true, 100, 900), layout(false, 0, 100));
  }

  @Test
  void aNearTieGoesToTheScoreAndThenToTheDefault() {
    assertChoice(
        1, Reason.BEST_CLUSTER_KEY_MATCH, true, layout(true, 0, 100), layout(false, 70, 104));
    assertChoice(1, Reason.TIE_BREAK_BY_DEFAULT, true, layout(false, 0, 100), layout(true, 0, 104));
    assertChoice(1, Reason.TIE_BREAK_BY_DEFAULT, true, index(100, 0), layout(true, 0, 104));
  }

  @Test
  void theClusteringModelIgnoresCost() {
    assertChoice(
        1, Reason.BEST_CLUSTER_KEY_MATCH, false, layout(true, 70, 1), layout(false, 100, 900));
    assertChoice(0, Reason.FALLBACK_NO_PREDICATE, false, layout(true, 0, 900), layout(false, 0, 1));
  }

  @Test
  void anIndexIsWeighedByCostUnderEitherModelUnlessItIsForced() {
    for (boolean byCost : List.of(true, false)) {
      assertChoice(1, Reason.LOWEST_COST, byCost, layout(true, 100, 900), index(10, 0));
      assertChoice(0, Reason.LOWEST_COST, byCost, layout(true, 0, 10), index(900, 0));
      assertChoice(1, Reason.LOWEST_COST, byCost, layout(true, 0, 10), index(900, 1));
    }
  }
}
