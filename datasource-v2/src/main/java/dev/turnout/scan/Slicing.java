package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.files.ColumnStats;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A cut of one column's values into ranges, each read by one task. The first also takes NULL.
 *
 * @param key null for a single slice that holds every row
 * @param cuts the first key of each slice but the first, ascending
 * @param joined whether another scan is cut alike, for a join with this one
 * @param order if any, the columns by which each task returns its rows sorted
 * @param variedPrefixes whether the key's first eight bytes are likely to tell most values apart
 */
public record Slicing(
    @Nullable Column key,
    List<Key> cuts,
    boolean joined,
    List<Column> order,
    boolean variedPrefixes)
    implements Serializable {
  public static final Slicing SINGLE = of(null, List.of());

  public static Slicing of(@Nullable Column key, List<Key> cuts) {
    return new Slicing(key, cuts, false, List.of(), false);
  }

  public int count() {
    return cuts.size() + 1;
  }

  public Domain domain(int slice) {
    Domain.Range range =
        new Domain.Range(
            slice == 0 ? null : cuts.get(slice - 1), slice == cuts.size() ? null : cuts.get(slice));
    return Domain.of(range).withNull(slice == 0);
  }

  /** For each slice, the selected files that may hold a row of it. */
  public List<List<Integer>> filesBySlice(Selection selection) {
    List<List<Integer>> slices =
        Stream.<List<Integer>>generate(ArrayList::new).limit(count()).toList();
    if (key == null) {
      selection.chosen().stream().forEach(slices.get(0)::add);
      return slices;
    }
    ColumnStats stats = selection.files().stats(key);
    selection.chosen().stream()
        .forEach(
            file -> {
              Bounds bounds = stats.bounds(file);
              int first = bounds.min() == null ? 0 : sliceOf(bounds.min(), cuts);
              int last = bounds.max() == null ? cuts.size() : sliceOf(bounds.max(), cuts);
              if (bounds.mayHaveNull() && (first > 0 || !bounds.mayHaveValue())) {
                slices.get(0).add(file);
              }
              for (int slice = first; slice <= last && bounds.mayHaveValue(); slice++) {
                slices.get(slice).add(file);
              }
            });
    return slices;
  }

  @Override
  public String toString() {
    return count() + " slices";
  }

  public static int sliceOf(Key value, List<Key> cuts) {
    int found = Collections.binarySearch(cuts, value);
    return found >= 0 ? found + 1 : -found - 1;
  }
}
