package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.files.TableFiles;
import dev.turnout.read.RowFilter;
import dev.turnout.support.Settings;
import java.util.List;
import java.util.Map;

/** What reading some files would cost, in bytes. */
final class ReadCost {
  /** Opening a file costs about as much as reading this much of it. */
  private static final long OPEN_BYTES = 64 << 10;

  /** A key's rows in a sorted file take a page or two. */
  private static final double ROWS_PER_SEEK = 4_000;

  /** A fetched row costs a page of each column, which other writers make this long. */
  private static final double ROWS_PER_FETCH = 10_000;

  /** Skipping through every page still costs less than decoding it. */
  private static final double MAX_FETCH_SHARE = 0.6;

  /** One column may hold far more of a file than its type suggests. */
  private static final double MIN_COLUMN_SHARE = 0.25;

  private static final int MAX_MEASURED_EDGES = 128;

  private ReadCost() {}

  static long of(Selection selection) {
    TableFiles files = selection.files();
    double bytes = (double) selection.bytes() + OPEN_BYTES * selection.fileCount();
    for (Map.Entry<Integer, long[]> hits : selection.indexed().positions().entrySet()) {
      double share =
          Math.min(
              MAX_FETCH_SHARE,
              hits.getValue().length * ROWS_PER_FETCH / Math.max(1, files.rows(hits.getKey())));
      bytes -= selection.chosen().get(hits.getKey()) ? files.bytes(hits.getKey()) * (1 - share) : 0;
    }
    if (selection.indexed().entries() == null) {
      bytes += OPEN_BYTES * selection.indexed().lines().size();
    } else if (!files.hasSortedFiles()) {
      // The parts of an index on a computed key are sorted, though by no column of the table.
      return (long)
          (OPEN_BYTES * selection.fileCount()
              + selection.bytes()
                  * (selection.rows().domains().values().stream().anyMatch(RowFilter::namesKeys)
                      ? 0.01
                      : 1));
    }
    if (files.hasSortedFiles() && selection.indexed().positions().isEmpty()) {
      for (Map.Entry<Column, Domain> sought : selection.rows().domains().entrySet()) {
        bytes -= savedBySeeking(selection, sought.getKey(), sought.getValue());
      }
    }
    return (long) bytes;
  }

  /** Whether the columns that a request reads of some files are within the driver's limit. */
  static boolean fitsDriver(ScanRequest request, List<Selection> parts) {
    long opening = OPEN_BYTES * Selection.fileCount(parts);
    double share = Math.max(request.shareOfColumns(), MIN_COLUMN_SHARE);
    double bytes = opening + (parts.stream().mapToLong(ReadCost::of).sum() - opening) * share;
    return bytes < Settings.DRIVER_MAX_BYTES.in(request.conf());
  }

  /** A file that is sorted by the column is read only where the domain lies. */
  private static double savedBySeeking(Selection selection, Column column, Domain domain) {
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
              double sought = seeksPerFile * ROWS_PER_SEEK / Math.max(1, files.rows(file));
              double between = lookup ? 0 : shareWithin(domain, files.stats(column).bounds(file));
              return files.bytes(file) * Math.max(0, 1 - sought - between);
            })
        .sum();
  }

  /** Takes numbers and times to be spread evenly between a file's bounds. Otherwise it guesses. */
  private static double shareWithin(Domain domain, Bounds bounds) {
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
