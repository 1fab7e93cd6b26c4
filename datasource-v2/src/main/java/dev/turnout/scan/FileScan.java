package dev.turnout.scan;

import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.files.TableFiles;
import dev.turnout.read.plan.RowFilter;
import java.util.List;
import java.util.Map;

/** Reads a table's own files, skipping what their statistics and page indexes allow. */
public enum FileScan implements Access {
  INSTANCE;

  /** A domain with more edges than this is not measured against each file's bounds. */
  private static final int MAX_MEASURED_EDGES = 128;

  private record Open(Selection selection, Estimate estimate) implements OpenFiles {
    @Override
    public boolean isPlain() {
      return true;
    }
  }

  @Override
  public Estimate estimate(Selection selection, ScanRequest request) {
    CostModel costs = request.costs();
    Estimate.Size all = Estimate.Size.of(selection.files(), selection.chosen());
    double read = (double) all.bytes();
    if (selection.files().hasSortedFiles()) {
      for (Map.Entry<Column, Domain> sought : selection.rows().domains().entrySet()) {
        read -= savedBySeeking(selection, sought.getKey(), sought.getValue(), costs);
      }
    }
    read = Math.max(1, read);
    return new Estimate(
        (all.files() == 0 ? 0 : (long) read) + costs.openBytes() * all.files(),
        all.withRows(all.rows() * read / Math.max(1, all.bytes())),
        all,
        List.of(),
        null);
  }

  @Override
  public List<OpenFiles> open(Selection selection, ScanRequest request, boolean isSliced) {
    return List.of(new Open(selection, estimate(selection, request)));
  }

  /** Returns the bytes saved in files sorted by the column, which are read only in the domain. */
  private static double savedBySeeking(
      Selection selection, Column column, Domain domain, CostModel costs) {
    if (!domain.restrictsValues()) {
      return 0;
    }
    TableFiles files = selection.files();
    boolean lookup = RowFilter.namesKeys(domain);
    double seeksPerFile =
        Math.max(1, domain.lastSegment() / 2.0 / Math.max(1, selection.fileCount()));
    return files.sortedBy(List.of(column), selection.chosen()).stream()
        .filter(file -> !files.stats(column).mustMatch(file, domain))
        .mapToDouble(
            file -> {
              double sought = seeksPerFile * costs.rowsPerSeek() / Math.max(1, files.rows(file));
              double between = lookup ? 0 : shareWithin(domain, files.stats(column).bounds(file));
              return files.bytes(file) * Math.max(0, 1 - sought - between);
            })
        .sum();
  }

  /**
   * Returns the share of a file that lies in a domain. Numbers and times are taken to be spread
   * evenly between the file's bounds; for anything else the guess is a half.
   */
  public static double shareWithin(Domain domain, Bounds bounds) {
    if (!(bounds.min() instanceof Key.Num min && bounds.max() instanceof Key.Num max)
        || domain.lastSegment() > MAX_MEASURED_EDGES) {
      return 0.5;
    }
    double end = max.value() + 1.0;
    double within = 0;
    for (Domain.Range range : domain.ranges()) {
      double from =
          range.from() instanceof Key.Num first
              ? (double) Math.max(first.value(), min.value())
              : (double) min.value();
      double until =
          range.until() instanceof Key.Num past ? Math.min((double) past.value(), end) : end;
      within += Math.max(0, until - from);
    }
    return within / Math.max(1, end - min.value());
  }
}
