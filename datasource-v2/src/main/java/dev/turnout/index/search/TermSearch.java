package dev.turnout.index.search;

import dev.turnout.cost.CostModel;
import dev.turnout.cost.TermCosts;
import dev.turnout.domain.TermPattern;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import dev.turnout.read.plan.ReadPlan;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;

/** A search of one search index for the rows that match all of some patterns. */
public final class TermSearch {
  private final IndexView view;
  private final TableFiles files;
  private final Coverage coverage;
  private final CostModel costs;
  private final TermEstimator estimator;
  private final Map<Run, IndexSearch.Place> places;

  /** The searches of one lookup share {@code places}. */
  public TermSearch(
      IndexView view,
      TableFiles files,
      List<TermPattern> patterns,
      CostModel costs,
      Map<Run, IndexSearch.Place> places) {
    this.view = view;
    this.files = files;
    this.coverage = view.coverage(files);
    this.estimator = new TermEstimator(patterns, TermCosts.of(costs));
    this.costs = costs;
    this.places = places;
  }

  /** Estimates the search in some covered files, which have so many rows. */
  public SearchEstimate estimate(BitSet among, double coveredRows) {
    List<RunKeys> runs = coverage.runsOf(among).stream().mapToObj(view.keys()::get).toList();
    double rowsPerFile = coveredRows / Math.max(1, among.cardinality());
    double runRows = rowsPerFile * runs.stream().mapToLong(run -> run.run.files().length).sum();
    double presence = Math.min(1, view.runsPerKey() / view.runCount());
    List<RunKeys> sampled = Estimator.sampleOf(runs);
    return sampled.stream()
        .map(run -> estimator.of(run, rowsPerFile * run.run.files().length, presence))
        .reduce(SearchEstimate.NOTHING, SearchEstimate::plus)
        .times((double) runs.size() / Math.max(1, sampled.size()), runRows)
        .within(Math.min(1, coveredRows / Math.max(1, runRows)));
  }

  /** Returns a lookup in the runs that cover any of some files. */
  public Lookup within(BitSet among) {
    List<RunTermSearch.Target> targets = new ArrayList<>();
    for (int number : coverage.runsOf(among).stream().toArray()) {
      RunKeys run = view.keys().get(number);
      IndexSearch.Place place = places.computeIfAbsent(run.run, own -> view.placeOf(own, coverage));
      double rows =
          Arrays.stream(place.fileAt()).filter(file -> file >= 0).mapToDouble(this::rowsOf).sum();
      targets.add(
          new RunTermSearch.Target(place, estimator.probes(run, rows), costs.maxHitsInRun(rows)));
    }
    return new RunTermSearch(
        ReadPlan.ofStored(files.table(), view.index().schema(), List.of()),
        view.index().leading().stored(),
        estimator.patterns(),
        targets,
        view.readsFilters(estimator.patterns().get(0).keys(), costs),
        estimator.costs());
  }

  /** Returns a file's rows, assuming 100 bytes to a row if the log does not count them. */
  private double rowsOf(int file) {
    return files.rows(file) >= 0
        ? (double) files.rows(file)
        : files.bytes(file) / (double) CostModel.ASSUMED_ROW_BYTES;
  }
}
