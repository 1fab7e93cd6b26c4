package dev.turnout.advice;

import com.google.common.base.Suppliers;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.SummaryKind;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.support.Cancellation;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** A table that the caller may see all of, with its size and the keys that have been sampled. */
final class SampledTable {
  private final DeltaSnapshot table;
  private final Supplier<Double> rows = Suppliers.memoize(this::countRows);
  private final Map<String, Optional<KeySample>> samples = new HashMap<>();
  private final Map<String, Optional<TermSample>> termSamples = new HashMap<>();

  private final Map<List<String>, Optional<Index>> summaries = new HashMap<>();

  private SampledTable(DeltaSnapshot table) {
    this.table = table;
  }

  /**
   * Opens a table, or returns empty if this session cannot reach it or has a restricted view of it.
   * A workload may be anyone's, and the estimates come from the stored values.
   */
  static Optional<SampledTable> open(String name) {
    return attempt(
        () -> {
          Optional<DeltaSnapshot> table = Advisor.tableNamed(name);
          table.ifPresent(Authorization::checkSeesEverything);
          return table.map(SampledTable::new);
        });
  }

  /** Returns empty if the work fails, as a sample may on some row. */
  private static <T> Optional<T> attempt(Supplier<Optional<T>> work) {
    try {
      return work.get();
    } catch (Exception failure) {
      Cancellation.passOn(failure);
      return Optional.empty();
    }
  }

  DeltaSnapshot snapshot() {
    return table;
  }

  double rows() {
    return rows.get();
  }

  private double countRows() {
    TableFiles files = FileLists.whole(table);
    return Math.max(1, files.rows(files.all()).orElse(table.bytes() / CostModel.ASSUMED_ROW_BYTES));
  }

  /** Returns the index that a key would give, or empty if the table can have no such key. */
  Optional<Index> indexOn(String key, Map<String, String> options) {
    return indexOn(key, options, "");
  }

  /**
   * Returns the summary that some keys and aggregates would give, or empty if the table can have
   * none such.
   */
  Optional<Index> summaryOn(String keys, Collection<String> aggregates) {
    return summaries.computeIfAbsent(
        List.of(keys, String.join(", ", aggregates)),
        text -> indexOn(keys, Map.of("kind", SummaryKind.NAME), text.get(1)));
  }

  /**
   * Estimates a summary's entries, from the groups in the first rows and the number of rows in a
   * file.
   */
  Optional<Double> groups(String keys) {
    double files = (double) Math.max(1, table.fileCount());
    return samples
        .computeIfAbsent(
            SummaryKind.NAME + " " + keys,
            unused ->
                attempt(
                    () ->
                        summaryOn(keys, List.of())
                            .map(
                                summary ->
                                    KeySample.of(table, "xxhash64(" + keys + ")", rows() / files))))
        .map(sample -> Math.min(rows(), sample.distinct() * files));
  }

  private Optional<Index> indexOn(String key, Map<String, String> options, String include) {
    return attempt(
        () -> {
          IndexDefinition definition =
              IndexDefinition.of(table, "proposed", new SortKeys(key), options, include);
          return Optional.ofNullable(Index.bind(definition, table).index());
        });
  }

  /** Samples the terms of a key that {@link #indexOn} has accepted for a search index. */
  Optional<TermSample> terms(String key) {
    return termSamples.computeIfAbsent(
        key, unused -> attempt(() -> Optional.of(TermSample.of(table, key))));
  }

  /** Samples a key. An expression that could not be indexed is never evaluated. */
  Optional<KeySample> sample(String key) {
    return samples.computeIfAbsent(
        key,
        unused ->
            attempt(() -> indexOn(key, Map.of()).map(index -> KeySample.of(table, key, rows()))));
  }
}
