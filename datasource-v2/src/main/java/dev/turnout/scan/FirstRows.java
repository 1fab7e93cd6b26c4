package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.files.ColumnStats;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.predicate.Shape;
import dev.turnout.read.TopRows;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * The first {@code count} rows in an order that begins with {@code key}.
 *
 * <p>Take the files in which every row passes the filter, in the order of their far bounds, until
 * they hold {@code count} values. No row of the answer lies beyond the last such bound. Rows at the
 * bound are kept, so later sort keys still break ties.
 */
public record FirstRows(Column key, boolean descending, boolean nullsFirst, int count)
    implements Goal {
  private static final int MAX_SOUGHT_ROWS = 1_000;
  private static final int MAX_INDEXED_ROWS = 20_000;

  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    return reach(matching, matching.covered(filter.conjuncts()))
        .map(domain -> matching.within(Constraint.within(key, domain)))
        .orElse(matching);
  }

  /** The key values that the answer can have, if the {@code covered} files bound them. */
  Optional<Domain> reach(Selection matching, BitSet covered) {
    ColumnStats stats = matching.files().stats(key);
    Comparator<Key> order = descending ? Comparator.reverseOrder() : Comparator.naturalOrder();
    TreeMap<Key, Long> valuesByFarBound = new TreeMap<>(order);
    long values = 0;
    for (int file = covered.nextSetBit(0); file >= 0; file = covered.nextSetBit(file + 1)) {
      Bounds bounds = stats.bounds(file);
      Key far = descending ? bounds.min() : bounds.max();
      long inFile = bounds.values(matching.files().provenRows(file));
      if (far != null && inFile > 0) {
        valuesByFarBound.merge(far, inFile, Long::sum);
        values += inFile;
        while (values - valuesByFarBound.lastEntry().getValue() >= Math.max(count, 1)) {
          values -= valuesByFarBound.pollLastEntry().getValue();
        }
      }
    }
    if (values < count || valuesByFarBound.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(inEachFile().upTo(valuesByFarBound.lastKey()));
  }

  /**
   * The files in which every stored row counts, so that the reader can find the first by the key
   * alone.
   */
  BitSet soughtFiles(Selection part, ScanFilter filter) {
    boolean seekable =
        count <= MAX_SOUGHT_ROWS
            && part.indexed().equals(Selection.Indexed.NOT)
            && !key.isDerived()
            && key.path().size() == 1
            && !part.files().table().isPartitionColumn(key.root());
    return TableFiles.select(
        part.covered(filter.conjuncts()),
        file -> seekable && part.files().deletedRows(file) == null);
  }

  /** Whether an index's first live entries are known to pass the filter. */
  boolean suitsIndex(ScanFilter filter) {
    return count <= MAX_INDEXED_ROWS
        && filter.conjuncts().stream()
            .allMatch(test -> test.shape() == Shape.NOT_NULL && key.equals(test.column()));
  }

  TopRows inEachFile() {
    return new TopRows(key, descending, nullsFirst, Math.max(count, 1));
  }

  @Override
  public Set<Column> columns() {
    return Set.of(key);
  }

  @Override
  public String toString() {
    return "first " + count + " rows by " + key + (descending ? " DESC" : "");
  }
}
