package dev.turnout.index;

import com.google.common.base.Preconditions;
import com.google.common.base.Suppliers;
import com.google.common.collect.Comparators;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.files.Bounds;
import dev.turnout.memory.Caches;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A run with the keys of its manifest parsed, under the index's current key types. */
public final class RunKeys {
  private static final Caches.Region<List<Object>, Optional<RunKeys>> PARSED =
      new Caches.Region<>(keys -> keys.map(own -> own.run.memoryBytes() / 2).orElse(0L));

  public final Run run;
  public final long rows;
  public final long nulls;
  public final long distinct;
  public final long maxOtherRows;
  public final Map<Key, Long> frequent = new HashMap<>();

  /** Each part's first leading key, or null if that key is NULL throughout the part. */
  private final @Nullable Key[] firsts;

  private final @Nullable Key[] lasts;

  /** For each part, the second key of its first entry; null if that is NULL or unknown. */
  private final @Nullable Key[] seconds;

  private final List<Key> edges;
  private final List<KeyType> types;
  private final Supplier<List<Histogram>> histograms = Suppliers.memoize(this::parseHistograms);

  private RunKeys(Run run, List<KeyType> types) {
    this.run = run;
    this.types = types;
    List<Run.Part> parts = run.parts();
    KeyType leading = types.get(0);
    firsts = parts.stream().map(part -> parse(part.first(), leading)).toArray(Key[]::new);
    lasts = parts.stream().map(part -> parse(part.last(), leading)).toArray(Key[]::new);
    edges =
        IntStream.range(0, parts.size())
            .filter(part -> firsts[part] != null)
            .boxed()
            .<Key>flatMap(part -> Stream.of(firsts[part], lasts[part]))
            .toList();
    Preconditions.checkArgument(Comparators.isInOrder(edges, Comparator.naturalOrder()));
    seconds =
        parts.stream()
            .map(part -> part.startOf(types))
            .map(start -> types.size() < 2 || start.size() < 2 ? null : start.get(1))
            .toArray(Key[]::new);
    rows = parts.stream().mapToLong(Run.Part::rows).sum();
    nulls = parts.stream().mapToLong(Run.Part::nulls).sum();
    KeyStatistics statistics = run.statistics();
    // A run of format 2 has no statistics. Its keys are taken to be unique, but not proved so.
    distinct = statistics == null ? rows - nulls : statistics.distinct();
    maxOtherRows = statistics == null ? rows - nulls : statistics.maxOtherRows();
    if (statistics != null) {
      statistics.frequent().forEach((key, count) -> frequent.put(leading.parse(key), count));
      Preconditions.checkArgument(statistics.quantiles().size() <= types.size());
      Streams.forEachPair(
          statistics.quantiles().stream(), types.stream(), (own, type) -> own.forEach(type::parse));
    }
  }

  /** Returns a run's parsed keys, or empty if they are not of these types or not in order. */
  public static Optional<RunKeys> of(Run run, List<KeyType> types) {
    return PARSED.get(
        List.of(run, types),
        () -> {
          try {
            return Optional.of(new RunKeys(run, types));
          } catch (IllegalArgumentException malformed) {
            return Optional.empty();
          }
        });
  }

  private static @Nullable Key parse(@Nullable String text, KeyType type) {
    return text == null ? null : type.parse(text);
  }

  private List<Histogram> parseHistograms() {
    KeyStatistics statistics = run.statistics();
    return statistics == null || statistics.quantiles().isEmpty()
        ? List.of(new Histogram(edges))
        : Streams.zip(
                statistics.quantiles().stream(),
                types.stream(),
                (bounds, type) -> new Histogram(Lists.transform(bounds, type::parse)))
            .toList();
  }

  public Optional<Histogram> histogram(int key) {
    return histograms.get().stream().skip(key).findFirst();
  }

  /** Returns the least or greatest value of the leading key, or empty if it has only NULLs. */
  public Optional<Key> end(boolean greatest) {
    return edges.isEmpty()
        ? Optional.empty()
        : Optional.of(edges.get(greatest ? edges.size() - 1 : 0));
  }

  /** Whether a value lies between the run's least and greatest leading keys. */
  public boolean spans(Key value) {
    return !edges.isEmpty()
        && edges.get(0).compareTo(value) <= 0
        && value.compareTo(Iterables.getLast(edges)) <= 0;
  }

  public boolean mayHold(Domain leading) {
    return (nulls > 0 && leading.hasNull())
        || (!edges.isEmpty() && leading.overlaps(edges.get(0), Iterables.getLast(edges)));
  }

  /** Whether a part may hold an entry whose keys lie in {@code keys}, a domain for each key. */
  public boolean mayHold(int part, List<Domain> keys) {
    if (run.parts().get(part).nulls() > 0 && keys.get(0).hasNull()) {
      return true;
    }
    Key first = firsts[part];
    Key last = lasts[part];
    if (first == null || last == null || !keys.get(0).overlaps(first, last)) {
      return false;
    }
    if (keys.size() == 1 || !keys.get(1).restrictsValues()) {
      return true;
    }
    // The second key has a lower bound under the part's first leading value, and an upper bound
    // under its last.
    Key from = run.parts().get(part).nulls() == 0 ? seconds[part] : null;
    Key to = part + 1 < firsts.length && last.equals(firsts[part + 1]) ? seconds[part + 1] : null;
    Domain afterStart = from == null ? Domain.ALL : Domain.atLeast(from);
    Domain beforeEnd = to == null ? Domain.ALL : Domain.below(to.next()).withNull(true);
    if (first.equals(last)) {
      return !keys.get(1).intersect(afterStart).intersect(beforeEnd).isEmpty();
    }
    return (keys.get(0).contains(first) && !keys.get(1).intersect(afterStart).isEmpty())
        || (keys.get(0).contains(last) && !keys.get(1).intersect(beforeEnd).isEmpty())
        || !keys.get(0).intersect(Domain.of(new Domain.Range(first.next(), last))).isEmpty();
  }

  public Bounds bounds(int part) {
    return new Bounds(
        firsts[part],
        lasts[part],
        Bounds.Trust.PROVES,
        firsts[part] != null,
        run.parts().get(part).nulls() > 0,
        -1);
  }
}
