package dev.turnout.index.search;

import com.google.common.collect.Comparators;
import dev.turnout.cost.TermCosts;
import dev.turnout.domain.Key;
import dev.turnout.domain.TermPattern;
import dev.turnout.files.Bounds;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import dev.turnout.index.TermGroup;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** Works out from a run's manifest which patterns to look up there, and what that takes. */
record TermEstimator(List<TermPattern> patterns, TermCosts costs) {
  /**
   * A lookup of one pattern in one run.
   *
   * @param pattern its place among the patterns
   * @param parts those that may have a matching term
   * @param frequentRows the rows of the matching terms that the manifest lists
   * @param otherTerms about how many other terms match
   */
  record Probe(int pattern, List<Run.Part> parts, double cost, double frequentRows, long otherTerms)
      implements Serializable {
    /** Returns the lookup in one of so many shares of the parts. */
    Probe share(int share, int shares) {
      List<Run.Part> own =
          IntStream.range(0, parts.size())
              .filter(part -> part % shares == share)
              .mapToObj(parts::get)
              .toList();
      return new Probe(pattern, own, cost / shares, frequentRows, otherTerms);
    }
  }

  /** Returns the lookups that may pay in a run over so many rows, the cheapest first. */
  List<Probe> probes(RunKeys run, double tableRows) {
    double textBytes =
        run.run.parts().stream()
            .flatMap(part -> part.termGroups().stream())
            .mapToDouble(group -> (double) group.bytes() * group.rows() / group.entries())
            .sum();
    return IntStream.range(0, patterns.size())
        .mapToObj(pattern -> probe(pattern, run))
        .filter(probe -> costs.readsTerms(probe.frequentRows, tableRows))
        .filter(
            probe ->
                patterns.get(probe.pattern).needle() == null
                    || costs.scansDictionary(probe.cost, textBytes))
        .sorted(Comparator.comparingDouble(Probe::cost))
        .toList();
  }

  private Probe probe(int place, RunKeys run) {
    TermPattern pattern = patterns.get(place);
    List<Run.Part> parts = new ArrayList<>();
    double cost = 0;
    long seeks = 0;
    for (int part = 0; part < run.run.parts().size(); part++) {
      Bounds bounds = run.bounds(part);
      long before = seeks;
      for (TermGroup group : run.run.parts().get(part).termGroups()) {
        int ranges =
            pattern
                .keys()
                .rangesBetween(
                    Comparators.<Key>max(group.start(), Objects.requireNonNull(bounds.min())),
                    Comparators.min(group.last(), Objects.requireNonNull(bounds.max())));
        boolean isScanned = pattern.needle() != null && pattern.keys().contains(group.start());
        double share = isScanned ? 1 : costs.shareSought(ranges, group.entries());
        cost += share * costs.dictionaryCost(group.entries(), group.bytes());
        seeks += ranges;
      }
      if (seeks > before) {
        parts.add(run.run.parts().get(part));
      }
    }
    double frequent =
        run.frequent.entrySet().stream()
            .filter(term -> pattern.matches((Key.Bytes) term.getKey()))
            .mapToLong(Map.Entry::getValue)
            .sum();
    return new Probe(
        place,
        List.copyOf(parts),
        cost + costs.postingsCost(frequent),
        frequent,
        pattern.needle() == null ? seeks : Math.min(seeks, 1));
  }

  /**
   * Estimates the search of a run over so many rows.
   *
   * @param presence the share of the runs that have a term which is not among their frequent ones
   */
  SearchEstimate of(RunKeys run, double tableRows, double presence) {
    double frequent = run.frequent.values().stream().mapToLong(Long::longValue).sum();
    double all =
        run.run.parts().stream()
            .flatMap(part -> part.termGroups().stream())
            .mapToLong(TermGroup::rows)
            .sum();
    double usual =
        presence * Math.max(0, all - frequent) / Math.max(1, run.distinct - run.frequent.size());
    double rows = tableRows;
    double cost = 0;
    double parts = 0;
    for (Probe probe : probes(run, tableRows)) {
      if (rows < tableRows && !costs.narrowsFurther(rows, probe.cost)) {
        break;
      }
      double own = probe.frequentRows + probe.otherTerms * usual;
      // Frequent terms are taken to be independent. A search gives up where they are not.
      rows =
          probe.frequentRows > 0
              ? rows * Math.min(1, own / Math.max(1, tableRows))
              : Math.min(rows, own);
      cost += probe.cost;
      parts += probe.parts.size();
    }
    return new SearchEstimate(rows, tableRows, rows, 0, parts, 0, cost);
  }
}
