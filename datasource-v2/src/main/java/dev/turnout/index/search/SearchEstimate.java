package dev.turnout.index.search;

/**
 * What a search of an index would find and read, judged from its manifests.
 *
 * @param rows the entries that are likely to match
 * @param maxRows the most that can
 * @param tablePages the pages of the table that the likely rows lie in
 * @param entriesRead the entries in the index's pages that are decoded
 * @param termCost in a search index, the cost of the terms and postings that are read
 */
public record SearchEstimate(
    double rows,
    double maxRows,
    double tablePages,
    double entriesRead,
    double partsOpened,
    double filtersRead,
    double termCost) {

  public static final SearchEstimate NOTHING = new SearchEstimate(0, 0, 0, 0, 0, 0, 0);

  /** Returns how many distinct {@code places} some random draws are expected to hit. */
  public static double saturated(double draws, double places) {
    return places <= 0 ? 0 : Math.min(draws, places * (1 - Math.pow(1 - 1 / places, draws)));
  }

  /** Returns an estimate with this one's work and the other's rows. */
  public SearchEstimate finding(SearchEstimate other) {
    return new SearchEstimate(
        other.rows,
        other.maxRows,
        other.tablePages,
        entriesRead,
        partsOpened,
        filtersRead,
        termCost);
  }

  /** Returns the estimate for the case that only a share of the entries are of wanted files. */
  public SearchEstimate within(double share) {
    return new SearchEstimate(
        rows * share, maxRows, tablePages * share, entriesRead, partsOpened, filtersRead, termCost);
  }

  /** Returns the same search once its filters have been read, and have left so many parts. */
  public SearchEstimate opening(int parts) {
    return new SearchEstimate(rows, maxRows, tablePages, entriesRead, parts, 0, termCost);
  }

  public SearchEstimate plus(SearchEstimate other) {
    return new SearchEstimate(
        rows + other.rows,
        maxRows + other.maxRows,
        tablePages + other.tablePages,
        entriesRead + other.entriesRead,
        partsOpened + other.partsOpened,
        filtersRead + other.filtersRead,
        termCost + other.termCost);
  }

  /**
   * Scales the estimate to {@code factor} times as many runs, with at most {@code bound} matches.
   */
  SearchEstimate times(double factor, double bound) {
    return new SearchEstimate(
        Math.min(bound, rows * factor),
        bound,
        Math.min(bound, tablePages * factor),
        entriesRead * factor,
        partsOpened * factor,
        filtersRead * factor,
        termCost * factor);
  }
}
