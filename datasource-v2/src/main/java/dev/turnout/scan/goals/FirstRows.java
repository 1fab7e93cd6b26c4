package dev.turnout.scan.goals;

import com.google.common.collect.Lists;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.OrderKey;
import dev.turnout.files.Bounds;
import dev.turnout.files.ColumnStats;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.plan.TopRows;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Selection;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * The first {@code count} rows in an order that begins with {@code key}, and then the {@code later}
 * keys, which only an index can use.
 *
 * <p>Take the files in which every row passes the filter, in the order of their far bounds, until
 * they hold {@code count} values. No row of the answer lies beyond the last such bound. Rows at the
 * bound are kept, so later sort keys still break ties.
 *
 * <p>Where statistics cannot tell which rows pass, each task counts them as it reads its files in
 * that order, and opens none that lies wholly beyond its first {@code count}.
 */
public record FirstRows(
    Column key, boolean descending, boolean nullsFirst, List<OrderKey> later, int count)
    implements Goal {
  public FirstRows(Column key, boolean descending, boolean nullsFirst, int count) {
    this(key, descending, nullsFirst, List.of(), count);
  }

  public static FirstRows of(List<OrderKey> order, int count) {
    OrderKey first = order.get(0);
    return new FirstRows(
        first.column(),
        first.descending(),
        first.nullsFirst(),
        order.subList(1, order.size()),
        count);
  }

  public List<OrderKey> order() {
    return Lists.asList(new OrderKey(key, descending, nullsFirst), later.toArray(OrderKey[]::new));
  }

  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    return reach(matching, matching.allPassing(filter.conjuncts()))
        .map(domain -> matching.within(Constraint.within(key, domain)))
        .orElse(matching);
  }

  /**
   * Returns the files that may hold a first row. If NULLs come first, that includes every file not
   * yet proved to have none.
   */
  @Override
  public BitSet worthProving(Selection matching, ScanFilter filter) {
    Selection claimed = matching.asClaimed();
    return reach(claimed, claimed.allPassing(filter.conjuncts()))
        .map(domain -> matching.within(Constraint.within(key, domain)).chosen())
        .orElseGet(BitSet::new);
  }

  /**
   * Returns the keys that the answer can have, or empty if the {@code passing} files give no bound.
   */
  Optional<Domain> reach(Selection matching, BitSet passing) {
    ColumnStats stats = matching.files().stats(key);
    Comparator<Key> order = descending ? Comparator.reverseOrder() : Comparator.naturalOrder();
    TreeMap<Key, Long> valuesByFarBound = new TreeMap<>(order);
    long values = 0;
    for (int file = passing.nextSetBit(0); file >= 0; file = passing.nextSetBit(file + 1)) {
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
    return Optional.of(inEachTask().upTo(valuesByFarBound.lastKey()));
  }

  /** Whether a table's reader can count its first rows, by a column that the files hold. */
  public boolean canBeCountedIn(DeltaSnapshot table) {
    return count <= CostModel.maxFirstRows()
        && !key.isDerived()
        && key.path().size() == 1
        && !table.isPartitionColumn(key.root());
  }

  /** Puts first the files whose nearest key comes first, and before them those with no bound. */
  public Comparator<Bounds> nearestFirst() {
    return Comparator.comparing(
        bounds -> descending ? bounds.max() : bounds.min(),
        Comparator.nullsFirst(
            descending ? Comparator.<Key>reverseOrder() : Comparator.<Key>naturalOrder()));
  }

  public TopRows inEachTask() {
    return new TopRows(key, descending, nullsFirst, Math.max(count, 1));
  }

  @Override
  public boolean countsRows() {
    return true;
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
