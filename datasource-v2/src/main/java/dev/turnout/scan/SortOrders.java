package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import java.util.List;
import java.util.TreeMap;

/** Finds the order in which a task could return its slice by merging sorted files. */
public final class SortOrders {
  /** A merge holds a row group of each run in memory. */
  private static final int MAX_RUNS = 16;

  private SortOrders() {}

  /** The columns, starting with {@code key}, by which every file is proved sorted; maybe none. */
  public static List<Column> of(Candidate candidate, Column key) {
    List<Selection> parts =
        candidate.parts().stream().filter(part -> part.fileCount() > 0).toList();
    if (parts.isEmpty()) {
      return List.of();
    }
    Selection first = parts.get(0);
    List<Column> order =
        first.files().sortOrder(first.chosen().nextSetBit(0)).stream()
            .takeWhile(column -> column.type().isReliable())
            .toList();
    while (!order.isEmpty() && !areSortedBy(parts, order)) {
      order = order.subList(0, order.size() - 1);
    }
    return order.indexOf(key) == 0 && mostOpenFiles(parts, key) <= MAX_RUNS ? order : List.of();
  }

  private static boolean areSortedBy(List<Selection> parts, List<Column> order) {
    return parts.stream()
        .allMatch(part -> part.files().sortedBy(order, part.chosen()).equals(part.chosen()));
  }

  /** The most files whose bounds hold one key. */
  private static int mostOpenFiles(List<Selection> parts, Column key) {
    int open = 0;
    TreeMap<Key, Integer> changes = new TreeMap<>();
    for (Selection part : parts) {
      for (int file : part.chosen().stream().toArray()) {
        Bounds bounds = part.files().stats(key).bounds(file);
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
