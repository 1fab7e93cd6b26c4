package dev.turnout.domain;

import com.google.common.collect.Lists;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A set of one column's values: disjoint key ranges, and perhaps NULL.
 *
 * <p>It is stored as the sorted keys at which membership flips. Equal sets have equal edges, so the
 * ranges are always minimal.
 */
public final class Domain implements Serializable {
  private static final long serialVersionUID = 1L;

  public static final Domain NONE = new Domain(false, new Key[0], false);
  public static final Domain NULL = new Domain(false, new Key[0], true);
  public static final Domain NOT_NULL = new Domain(true, new Key[0], false);
  public static final Domain ALL = new Domain(true, new Key[0], true);

  /** The keys from {@code from} up to but without {@code until}. Null means unbounded. */
  public record Range(@Nullable Key from, @Nullable Key until) {
    public boolean isPoint() {
      return from != null && Objects.equals(from.next(), until);
    }
  }

  private final boolean startsInside;
  private final Key[] edges;
  private final boolean hasNull;

  private Domain(boolean startsInside, Key[] edges, boolean hasNull) {
    boolean nothingBeforeFirst = edges.length > 0 && edges[0].isLeast();
    this.startsInside = startsInside ^ nothingBeforeFirst;
    this.edges = nothingBeforeFirst ? Arrays.copyOfRange(edges, 1, edges.length) : edges;
    this.hasNull = hasNull;
  }

  /** The keys from {@code key} on; none if it is null, which stands for "past every key". */
  public static Domain atLeast(@Nullable Key key) {
    return key == null ? NONE : new Domain(false, new Key[] {key}, false);
  }

  /** The keys before {@code key}; all if it is null. */
  public static Domain below(@Nullable Key key) {
    return NOT_NULL.minus(atLeast(key));
  }

  /** The keys from {@code low} to {@code high}, both included. */
  public static Domain between(Key low, Key high) {
    return atLeast(low).intersect(below(high.next()));
  }

  public static Domain of(Range range) {
    return (range.from() == null ? NOT_NULL : atLeast(range.from()))
        .intersect(below(range.until()));
  }

  public static Domain of(Key... keys) {
    return of(Arrays.asList(keys));
  }

  public static Domain of(Collection<? extends Key> keys) {
    Key[] sorted = keys.toArray(Key[]::new);
    Arrays.sort(sorted);
    List<Key> edges = new ArrayList<>();
    for (int i = 0; i < sorted.length; i++) {
      if (i > 0 && sorted[i].equals(sorted[i - 1])) {
        continue;
      }
      if (!edges.isEmpty() && edges.get(edges.size() - 1).equals(sorted[i])) {
        edges.remove(edges.size() - 1);
      } else {
        edges.add(sorted[i]);
      }
      Key next = sorted[i].next();
      if (next != null) {
        edges.add(next);
      }
    }
    return new Domain(false, edges.toArray(Key[]::new), false);
  }

  /** Merges by halves, so that many small domains take n log n steps. */
  public static Domain union(List<Domain> domains) {
    if (domains.size() <= 1) {
      return domains.isEmpty() ? NONE : domains.get(0);
    }
    int half = domains.size() / 2;
    return union(domains.subList(0, half)).union(union(domains.subList(half, domains.size())));
  }

  public Domain union(Domain other) {
    return complement().intersect(other.complement()).complement();
  }

  public Domain minus(Domain other) {
    return intersect(other.complement());
  }

  public Domain complement() {
    return new Domain(!startsInside, edges, !hasNull);
  }

  public Domain intersect(Domain other) {
    List<Key> merged = new ArrayList<>();
    boolean inside = startsInside && other.startsInside;
    int mine = 0;
    int theirs = 0;
    while (mine < edges.length || theirs < other.edges.length) {
      int order =
          mine == edges.length
              ? 1
              : theirs == other.edges.length ? -1 : edges[mine].compareTo(other.edges[theirs]);
      Key edge = order <= 0 ? edges[mine] : other.edges[theirs];
      mine += order <= 0 ? 1 : 0;
      theirs += order >= 0 ? 1 : 0;
      if (inside != (isInside(mine) && other.isInside(theirs))) {
        inside = !inside;
        merged.add(edge);
      }
    }
    return new Domain(
        startsInside && other.startsInside, merged.toArray(Key[]::new), hasNull && other.hasNull);
  }

  public Domain withNull(boolean included) {
    return new Domain(startsInside, edges, included);
  }

  public boolean hasNull() {
    return hasNull;
  }

  public boolean isEmpty() {
    return equals(NONE);
  }

  /** Whether the domain leaves out any value other than NULL. */
  public boolean restrictsValues() {
    return edges.length > 0 || !startsInside;
  }

  public boolean contains(Key key) {
    return isInside(segmentOf(key));
  }

  /** Whether any key from {@code low} to {@code high}, both included, is in the domain. */
  public boolean overlaps(Key low, Key high) {
    int segment = segmentOf(low);
    return isInside(segment) || segment != segmentOf(high);
  }

  /** Returns how many ranges have a key from {@code low} to {@code high}, both included. */
  public int rangesBetween(Key low, Key high) {
    int first = segmentOf(low);
    return Math.max(0, segmentOf(high) - first + (isInside(first) ? 2 : 1)) / 2;
  }

  /**
   * Returns the segment that holds the key at {@code position}. The edges cut the key space into
   * segments, numbered from 0, that are alternately inside and outside the domain.
   */
  public int segmentOf(KeyArray keys, int position) {
    int low = 0;
    int high = edges.length;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (keys.compare(position, edges[middle]) >= 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  private int segmentOf(Key key) {
    int found = Arrays.binarySearch(edges, key);
    return found >= 0 ? found + 1 : -found - 1;
  }

  /** The edges of a domain of {@link Key.Num} keys, for a search that follows no pointers. */
  public long[] numberEdges() {
    return Arrays.stream(edges).mapToLong(edge -> ((Key.Num) edge).value()).toArray();
  }

  public int lastSegment() {
    return edges.length;
  }

  public boolean isInside(int segment) {
    return startsInside ^ ((segment & 1) == 1);
  }

  /** Whether the key at {@code position} lies past the end of {@code segment}. */
  public boolean isPast(int segment, KeyArray keys, int position) {
    return segment < edges.length && keys.compare(position, edges[segment]) >= 0;
  }

  public List<Range> ranges() {
    List<Range> ranges = new ArrayList<>();
    for (int segment = startsInside ? 0 : 1; segment <= edges.length; segment += 2) {
      ranges.add(
          new Range(
              segment == 0 ? null : edges[segment - 1],
              segment == edges.length ? null : edges[segment]));
    }
    return ranges;
  }

  /** Lists the keys, without NULL, or returns empty if there are more than {@code limit}. */
  public Optional<List<Key>> keys(int limit) {
    List<Key> keys = new ArrayList<>();
    for (Range range : ranges()) {
      Key key = range.from();
      if (range.until() == null || (key instanceof Key.Bytes && !range.isPoint())) {
        return Optional.empty();
      }
      if (key == null) {
        // The empty string is the least key, so its point has no lower edge.
        key = new Key.Bytes(new byte[0]);
        if (!range.until().equals(key.next())) {
          return Optional.empty();
        }
      }
      for (; key != null && !key.equals(range.until()); key = key.next()) {
        if (keys.size() == limit) {
          return Optional.empty();
        }
        keys.add(key);
      }
    }
    return Optional.of(keys);
  }

  /** Returns a superset with at most {@code limit} ranges, by joining groups of neighbours. */
  public Domain coarsened(int limit) {
    List<Range> ranges = ranges();
    if (ranges.size() <= limit) {
      return this;
    }
    List<Domain> runs = new ArrayList<>();
    for (List<Range> run : Lists.partition(ranges, (ranges.size() + limit - 1) / limit)) {
      runs.add(of(new Range(run.get(0).from(), run.get(run.size() - 1).until())));
    }
    return union(runs).withNull(hasNull);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Domain domain
        && startsInside == domain.startsInside
        && hasNull == domain.hasNull
        && Arrays.equals(edges, domain.edges);
  }

  @Override
  public int hashCode() {
    return Objects.hash(startsInside, hasNull, edges.length, edges.length > 0 ? edges[0] : 0);
  }

  @Override
  public String toString() {
    return ranges() + (hasNull ? " or NULL" : "");
  }
}
