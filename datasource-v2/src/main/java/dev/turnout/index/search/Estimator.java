package dev.turnout.index.search;

import com.google.common.math.LongMath;
import dev.turnout.cost.CostModel;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.index.Histogram;
import dev.turnout.index.KeyStatistics;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Estimates searches of some runs from their manifests, with no I/O and in bounded time. */
final class Estimator {
  /** With more runs or ranges than these limits, an even sample stands for all. */
  private static final int MAX_RUNS = 32;

  private static final int MAX_RANGES = 128;

  /** The least share that a later key is taken to leave, as it may correlate with the first. */
  private static final double MIN_LATER_SHARE = 0.001;

  private final List<RunKeys> runs;
  private final double runsPerKey;
  private final long entriesPerPage;

  /** {@code runsPerKey} is the number of runs that hold a typical value of the leading key. */
  Estimator(List<RunKeys> runs, double runsPerKey, CostModel costs) {
    this.runs = runs;
    this.runsPerKey = runsPerKey;
    this.entriesPerPage = costs.entriesPerPage();
  }

  /** Some of a domain's ranges, each of which stands for {@code weight}. */
  private record Sample(List<Domain.Range> ranges, double weight) {
    static Sample of(Domain domain) {
      List<Domain.Range> all = domain.ranges();
      List<Domain.Range> some = evenly(all, MAX_RANGES);
      return new Sample(some, (double) all.size() / Math.max(1, some.size()));
    }

    double pointsIn(RunKeys run) {
      return weight
          * ranges.stream()
              .filter(range -> range.isPoint() && run.spans(Objects.requireNonNull(range.from())))
              .count();
    }

    double share(Histogram histogram, Predicate<Domain.Range> which) {
      return Math.min(
          1, weight * ranges.stream().filter(which).mapToDouble(histogram::share).sum());
    }
  }

  /** Estimates a search. {@code keys} has a domain for each key of the index. */
  SearchEstimate of(List<Domain> keys) {
    Domain leading = keys.get(0);
    List<RunKeys> reached = runs.stream().filter(run -> run.mayHold(leading)).toList();
    List<RunKeys> sampled = evenly(reached, MAX_RUNS);
    double factor = (double) reached.size() / Math.max(1, sampled.size());
    List<Sample> samples = keys.stream().map(Sample::of).toList();
    Sample first = samples.get(0);

    // A key that lies within the bounds of many runs is in only some of them.
    double points = first.weight * first.ranges.stream().filter(Domain.Range::isPoint).count();
    double probes = factor * sampled.stream().mapToDouble(first::pointsIn).sum();
    double presence = Math.min(1, points * runsPerKey / Math.max(1, probes));

    double values = valuesIn(leading);
    return sampled.stream()
        .map(run -> inRun(run, keys, samples, presence))
        .reduce(SearchEstimate.NOTHING, SearchEstimate::plus)
        .times(factor, reached.stream().mapToDouble(run -> maxRows(run, leading, values)).sum());
  }

  private SearchEstimate inRun(
      RunKeys run, List<Domain> keys, List<Sample> samples, double presence) {
    Domain leading = keys.get(0);
    Sample first = samples.get(0);
    double points = first.pointsIn(run);
    double spans = first.weight * first.ranges.stream().filter(range -> !range.isPoint()).count();
    double inSpans =
        (run.rows - run.nulls)
            * first.share(run.histogram(0).orElseThrow(), range -> !range.isPoint());
    double inFrequent = frequentRows(run, leading);
    double byLeading =
        Math.min(
            (double) run.rows,
            Math.max(inFrequent, Math.max(inSpans, Math.min(1, spans)))
                + points * presence * usualRows(run)
                + (leading.hasNull() ? run.nulls : 0));

    double rows = byLeading;
    double inOrder = byLeading;
    for (int key = 1; key < keys.size(); key++) {
      Sample later = samples.get(key);
      double share =
          keys.get(key).hasNull()
              ? 1
              : run.histogram(key)
                  .map(
                      histogram -> Math.max(MIN_LATER_SHARE, later.share(histogram, range -> true)))
                  .orElse(1.0);
      rows *= share;
      // The second key skips pages only where the first is fixed to single values.
      inOrder *= key == 1 && spans == 0 ? share : 1;
    }

    List<Run.Part> parts = run.run.parts();
    boolean filters = spans == 0 && parts.stream().anyMatch(part -> part.filterBlocks() > 0);
    double seeks =
        spans
            + (leading.hasNull() ? 1 : 0)
            + Math.max(points * (filters ? presence : 1), Math.min(1, inFrequent));
    double entries = SearchEstimate.saturated(seeks * entriesPerPage, (double) run.rows) + inOrder;
    return new SearchEstimate(
        rows,
        0,
        Math.max(Math.min(rows, seeks * presence), rows * scatter(run)),
        Math.min((double) run.rows, entries),
        Math.min(
            parts.size(),
            SearchEstimate.saturated(seeks, parts.size())
                + inOrder * parts.size() / Math.max(1, run.rows)),
        filters ? SearchEstimate.saturated(points, parts.size()) : 0,
        0);
  }

  /** Estimates the worst case of a search for {@code count} leading keys that are not yet known. */
  SearchEstimate ofAnyKeys(long count) {
    double bound =
        runs.stream()
            .mapToDouble(
                run ->
                    Math.min(
                        (double) run.rows,
                        (double) count * run.maxOtherRows
                            + run.frequent.values().stream()
                                .sorted(Comparator.reverseOrder())
                                .limit(count)
                                .mapToLong(Long::longValue)
                                .sum()))
            .sum();
    double seeks = count * Math.min(runs.size(), runsPerKey);
    return new SearchEstimate(
        bound,
        bound,
        bound * runs.stream().mapToDouble(Estimator::scatter).max().orElse(1),
        Math.min(totalRows(), seeks * entriesPerPage + bound),
        seeks,
        (double) count * runs.size(),
        0);
  }

  /** Estimates finding the key that bounds the first {@code count} rows, and searching up to it. */
  SearchEstimate ofFirst(int count, boolean descending, boolean withNulls) {
    double opened = Math.min(runs.size(), count + 1);
    double nulls = withNulls ? runs.stream().mapToLong(run -> run.nulls).sum() : 0;
    double ties =
        evenly(runs, MAX_RUNS).stream()
            .mapToDouble(
                run ->
                    run.end(descending)
                        .map(run.frequent::get)
                        .map(Long::doubleValue)
                        .orElse(usualRows(run)))
            .average()
            .orElse(0);
    double rows = Math.min(totalRows(), count + nulls + ties * runsPerKey);
    return new SearchEstimate(
        rows,
        totalRows(),
        rows * evenly(runs, MAX_RUNS).stream().mapToDouble(Estimator::scatter).average().orElse(1),
        Math.min(2 * totalRows(), rows + 2 * opened * (count + entriesPerPage)),
        2 * opened,
        0,
        0);
  }

  private double totalRows() {
    return (double) runs.stream().mapToLong(run -> run.rows).sum();
  }

  /** Returns the mean number of entries of a value that is not among the frequent ones. */
  private static double usualRows(RunKeys run) {
    double rest = run.rows - run.nulls - frequentRows(run, Domain.ALL);
    return Math.max(0, rest) / Math.max(1, run.distinct - run.frequent.size());
  }

  /** Returns how many pages of the table a fetch touches for each entry, at most 1. */
  private static double scatter(RunKeys run) {
    KeyStatistics statistics = run.run.statistics();
    return statistics == null
        ? 1
        : Math.min(1, (double) statistics.jumps() / Math.max(1, run.rows));
  }

  private static double frequentRows(RunKeys run, Domain leading) {
    double rows = 0;
    for (Map.Entry<Key, Long> value : run.frequent.entrySet()) {
      rows += leading.contains(value.getKey()) ? value.getValue() : 0;
    }
    return rows;
  }

  private static double maxRows(RunKeys run, Domain leading, double values) {
    double others = run.maxOtherRows == 0 ? 0 : values * run.maxOtherRows;
    return Math.min(
        (double) run.rows,
        others + frequentRows(run, leading) + (leading.hasNull() ? run.nulls : 0));
  }

  /** Returns how many values a domain has, or infinity if they cannot be counted. */
  private static double valuesIn(Domain domain) {
    return domain.ranges().stream()
        .mapToDouble(
            range ->
                range.from() instanceof Key.Num from && range.until() instanceof Key.Num until
                    ? (double) LongMath.saturatedSubtract(until.value(), from.value())
                    : range.isPoint() ? 1 : Double.POSITIVE_INFINITY)
        .sum();
  }

  /** Returns the runs that stand for all of some. */
  static List<RunKeys> sampleOf(List<RunKeys> runs) {
    return evenly(runs, MAX_RUNS);
  }

  private static <T> List<T> evenly(List<T> all, int most) {
    return all.size() <= most
        ? all
        : IntStream.range(0, most)
            .mapToObj(i -> all.get((int) ((2L * i + 1) * all.size() / (2L * most))))
            .toList();
  }
}
