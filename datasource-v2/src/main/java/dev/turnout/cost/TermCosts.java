package dev.turnout.cost;

import java.io.Serializable;

/** The part of the {@link CostModel} that weighs the terms of a search index. Tasks use it too. */
public record TermCosts(boolean gated, int scale) implements Serializable {
  /** The most terms in a page of the index. */
  public static final int TERMS_PER_PAGE = 4_000;

  public static TermCosts of(CostModel costs) {
    return new TermCosts(costs.gated(), costs.scale());
  }

  /** Returns the share of a dictionary of so many terms that some seeks read. */
  public double shareSought(int seeks, long terms) {
    return Math.min(1, seeks * Math.max(1.0, (double) TERMS_PER_PAGE / scale) / terms);
  }

  /** Returns the cost of matching a needle against some terms. */
  public double dictionaryCost(long terms, long bytes) {
    return bytes + 8.0 * terms;
  }

  /** Returns the cost of gathering so many rows from postings. */
  public double postingsCost(double rows) {
    return 4 * rows;
  }

  /**
   * Whether terms with so many of a run's rows are worth reading, if only to narrow other terms.
   */
  public boolean readsTerms(double matchingRows, double rows) {
    return !gated || matchingRows <= rows / 2;
  }

  /** Whether matching a needle against a dictionary costs clearly less than against the text. */
  public boolean scansDictionary(double cost, double textBytes) {
    return !gated || cost <= textBytes / 2;
  }

  /** Whether another lookup costs less than fetching the rows that it might rule out. */
  public boolean narrowsFurther(double rowsFound, double cost) {
    return gated ? (rowsFound - 1) * (512 << 10) / scale > cost : rowsFound > 0;
  }
}
