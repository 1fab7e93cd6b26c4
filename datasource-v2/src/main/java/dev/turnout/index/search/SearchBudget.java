package dev.turnout.index.search;

import dev.turnout.cost.CostModel;

/** What an ordered search may cost before it gives up. The threads of one search share it. */
final class SearchBudget {
  /** Ends a search that would cost too much. */
  static final class Spent extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }

  private final CostModel costs;
  private final double keyBytes;
  private double left;

  /** {@code keyBytes} is about what an entry's keys take in the table's files. */
  SearchBudget(CostModel costs, double allowed, double keyBytes) {
    this.costs = costs;
    this.left = allowed;
    this.keyBytes = keyBytes;
  }

  void spendOnIndex(long entries, int partsOpened, int filtersRead) {
    spend(costs.searchCost((double) entries, partsOpened, filtersRead, keyBytes));
  }

  synchronized void spend(double cost) {
    require(cost);
    left -= cost;
  }

  /** Throws unless so much is left. */
  synchronized void require(double cost) {
    if (cost > left) {
      throw new Spent();
    }
  }
}
