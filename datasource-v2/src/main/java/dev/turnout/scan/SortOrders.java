package dev.turnout.scan;

import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import java.util.List;
import java.util.TreeMap;

/** Finds the order in which a task could return its slice by merging sorted files. */
public final class SortOrders {
  private SortOrders() {}

  /**
   * Returns the columns, starting with {@code key}, by which every file is proved sorted. The list
   * is empty if there are none, or if too many files would be merged at once.
   */
  public static List<Column> of(Candidate candidate, Column key) {
    List<Selection> selections =
        candidate.selections().stream().filter(selection -> selection.fileCount() > 0).toList();
    if (selections.isEmpty()) {
      return List.of();
    }
    Selection first = selections.get(0);
    List<Column> order =
        first.files().sortOrder(first.chosen().nextSetBit(0)).stream()
            .takeWhile(column -> column.type().isReliable())
            .toList();
    while (!order.isEmpty() && !areSortedBy(selections, order)) {
      order = order.subList(0, order.size() - 1);
    }
    return order.indexOf(key) == 0 && mostOpenFiles(selections, key) <= CostModel.maxMergedFiles()
        ? order
        : List.of();
  }

  private static boolean areSortedBy(List<Selection> selections, List<Column> order) {
    return selections.stream()
        .allMatch(
            selection ->
                selection.files().sortedBy(order, selection.chosen()).equals(selection.chosen()));
  }

  /** The most files whose bounds hold one key. */
  private static int mostOpenFiles(List<Selection> selections, Column key) {
    int open = 0;
    TreeMap<Key, Integer> changes = new TreeMap<>();
    for (Selection selection : selections) {
      for (int file : selection.chosen().stream().toArray()) {
        Bounds bounds = selection.files().stats(key).bounds(file);
        if (bounds.min() == null || bounds.mayHaveNull()) {
          open++;
        } else {
          changes.merge(bounds.min(), 1, Integer::sum);
        }
        Key past = bounds.max() == null ? null : bounds.max().next();
        if (past != null) {
          changes.merge(past, -1, Integer::sum);
        }
      }
    }
    int most = open;
    for (int change : changes.values()) {
      open += change;
      most = Math.max(most, open);
    }
    return most;
  }
}
