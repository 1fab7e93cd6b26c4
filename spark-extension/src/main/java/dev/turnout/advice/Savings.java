package dev.turnout.advice;

import com.google.common.primitives.Longs;
import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.index.Index;
import dev.turnout.index.search.SearchEstimate;
import dev.turnout.rules.plan.Need;
import dev.turnout.rules.plan.Workload;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * What an index that does not exist would save one scan, in the cost model's unit. A sample of the
 * key stands in for the index's manifests.
 *
 * @param tables opens the table on a join's outer side
 */
record Savings(
    SampledTable table, Workload.Scan scan, Function<String, Optional<SampledTable>> tables) {

  /**
   * Returns the saving, or 0 if the index would not clearly help.
   *
   * @param covers whether the index would hold every column that the scan reads
   */
  double of(Need need, Index index, boolean covers) {
    if (need instanceof Need.Lookup lookup) {
      return ofSeeking((double) lookup.values(), lookup.key(), index, covers);
    }
    if (need instanceof Need.Search) {
      return table.terms(need.key()).map(terms -> ofSearching(terms, index)).orElse(0.0);
    }
    if (need instanceof Need.Join join) {
      double keys = rowsOf(join.outer());
      return isWorthSeeking(keys) ? ofSeeking(keys, join.key(), index, covers) : 0;
    }
    return table
        .sample(need.key())
        .filter(sample -> covers && sample.distinct() > costs().maxTinyGroups())
        .map(sample -> costs().savedBySortedCopy(share() * bytes(), bytes()))
        .orElse(0.0);
  }

  /** Whether the delimiter would give so many keys to an index. */
  private boolean isWorthSeeking(double keys) {
    long rows = (long) (share() * table.rows());
    return keys
        <= Longs.min(
            costs().maxSoughtKeys(rows),
            costs().maxPruningKeys(rows),
            Settings.DELIMITER_MAX_KEYS.in(table.snapshot().conf()));
  }

  /** Takes the listed columns to be independent, and their values to be equally common. */
  private double rowsOf(Need.OuterRows outer) {
    SampledTable source = Optional.ofNullable(outer.table()).flatMap(tables).orElse(null);
    if (source == null) {
      return Math.max(1, outer.rows());
    }
    double rows = source.rows();
    for (Map.Entry<String, Long> listed : outer.listed().entrySet()) {
      double distinct = source.sample(listed.getKey()).map(KeySample::distinct).orElse(1.0);
      rows *= Math.min(1, listed.getValue() / distinct);
    }
    return Math.max(1, Math.min(rows, (double) outer.rows()));
  }

  private double ofSeeking(double keys, String key, Index index, boolean covers) {
    KeySample sample = table.sample(key).orElse(null);
    if (sample == null) {
      return 0;
    }
    SearchEstimate found = search(keys, sample);
    double without = share() * (bytes() + (double) costs().openBytes() * files());
    double with = Math.min(fetchCost(found, index), covers ? coveringCost(found) : without);
    return costs().indexHelps(with, without) ? without - with : 0;
  }

  /** A workload keeps no needles, so the search is taken to be for a typical term. */
  private double ofSearching(TermSample terms, Index index) {
    double rows = 1 + terms.typicalShare() * table.rows();
    double runs = Math.ceil(bytes() / Settings.INDEX_RUN_BYTES.in(table.snapshot().conf()));
    double without = share() * (bytes() + (double) costs().openBytes() * files());
    double with = fetchCost(new SearchEstimate(rows, rows, rows, 0, runs, 0, 0), index);
    return costs().indexHelps(with, without) ? without - with : 0;
  }

  private SearchEstimate search(double keys, KeySample sample) {
    double rowsPerKey = table.rows() * sample.valueShare() / sample.distinct();
    double rows = Math.min(keys, sample.distinct()) * rowsPerKey;
    double runs = Math.ceil(bytes() / Settings.INDEX_RUN_BYTES.in(table.snapshot().conf()));
    double seeks =
        keys * SearchEstimate.saturated(Math.max(1, rowsPerKey * sample.scatter()), runs);
    double entries = SearchEstimate.saturated(seeks * costs().entriesPerPage(), table.rows());
    return new SearchEstimate(
        rows,
        rows,
        Math.max(Math.min(rows, seeks), rows * sample.scatter()),
        Math.min(table.rows(), entries + rows),
        SearchEstimate.saturated(seeks, runs),
        runs > 1 ? runs : 0,
        0);
  }

  private double fetchCost(SearchEstimate found, Index index) {
    if (found.rows() > costs().maxFetchedRows(table.rows())) {
      return Double.POSITIVE_INFINITY;
    }
    double pages = share() * found.tablePages();
    double keyShare =
        CostModel.keyShare(
            index.leading().column().type().dataType().defaultSize(),
            Arrays.stream(table.snapshot().schema().fields())
                .filter(field -> scan.columns().contains(field.name()))
                .mapToInt(field -> field.dataType().defaultSize())
                .sum());
    return share() * bytes() * costs().fetchShare(pages, share() * table.rows(), keyShare)
        + costs().openBytes() * SearchEstimate.saturated(pages, Math.ceil(share() * files()))
        + costs()
            .searchCost(
                found.entriesRead(),
                found.partsOpened(),
                found.filtersRead(),
                keyShare * bytes() / table.rows());
  }

  private double coveringCost(SearchEstimate found) {
    return costs().coveringCost(found.entriesRead(), bytes() / table.rows())
        + costs().searchCost(0, found.partsOpened(), found.filtersRead(), 0);
  }

  private double share() {
    return scan.percent() / 100.0;
  }

  private double bytes() {
    return (double) table.snapshot().bytes();
  }

  private double files() {
    return (double) table.snapshot().fileCount();
  }

  private CostModel costs() {
    return CostModel.of(table.snapshot().session());
  }
}
