package dev.turnout.index.upkeep;

import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexUsage;
import dev.turnout.index.Run;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Folder;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells how much of a table each index covers, and what is wrong with it. It changes nothing. */
public final class IndexStates {
  /** One row of {@code turnout.indexes}. */
  public record State(
      String name,
      @Nullable String keys,
      @Nullable String include,
      long bytes,
      int runs,
      double coverage,
      boolean canServe,
      @Nullable String problem,
      IndexUsage usage) {}

  private final DeltaSnapshot table;
  private final IndexFolder folder;

  IndexStates(DeltaSnapshot table, IndexFolder folder) {
    this.table = table;
    this.folder = folder;
  }

  /** Names the other indexes that have an index's keys, or returns empty if there are none. */
  Optional<String> sameKeys(Index index) {
    List<String> others =
        folder.store().definitions().values().stream()
            .flatMap(definition -> Stream.ofNullable(Index.bind(definition, table).index()))
            .filter(other -> !other.name().equals(index.name()) && other.hasKeysOf(index))
            .filter(
                other ->
                    !other.definition().totalsRows()
                        || other.summarisesAllOf(index)
                        || index.summarisesAllOf(other))
            .map(Index::name)
            .toList();
    return others.isEmpty()
        ? Optional.empty()
        : Optional.of("it has the same keys as " + String.join(", ", others));
  }

  Optional<String> refusalOfFiles(Index index) {
    TableFiles files = FileLists.whole(table);
    CopyableFiles copyable = new CopyableFiles(folder, index.definition(), files, index::reads);
    return new Upkeep(folder, index, files, copyable, false).refusal();
  }

  List<State> all() {
    return folder.store().names().stream().map(this::stateOf).toList();
  }

  private State stateOf(String name) {
    IndexDefinition definition = folder.store().definitions().get(name);
    if (definition == null) {
      return new State(
          name,
          null,
          null,
          0,
          0,
          0,
          false,
          "its definition cannot be read; drop it",
          IndexUsage.NONE);
    }
    Collection<Run> stored = folder.store().storedRunsOf(definition);
    long bytes = stored.stream().mapToLong(Run::bytes).sum();
    Index.Binding binding = Index.bind(definition, table);
    Index index = binding.index();
    if (index == null) {
      return new State(
          name,
          definition.keys(),
          String.join(", ", definition.include()),
          bytes,
          stored.size(),
          0,
          false,
          binding.problem(),
          IndexUsage.of(table, definition));
    }
    TableFiles files = FileLists.whole(table);
    List<Run> usable =
        folder.store().runsOf(definition).stream()
            .filter(
                run ->
                    index.canRead(run, index.keyColumns())
                        && !folder.store().mayHoldSecrets(definition, run, table)
                        && folder.store().isWhole(definition, run))
            .toList();
    long all = files.bytes(files.all());
    double share =
        all == 0 ? 1 : (double) files.bytes(Coverage.ofEach(files, usable).covered()) / all;
    String include =
        definition.totalsRows()
            ? index.aggregateText()
            : definition.include().equals(IndexDefinition.ALL)
                ? "*"
                : definition.include().stream()
                    .flatMap(column -> table.columns().storedAs(column).stream())
                    .map(Column::toString)
                    .collect(Collectors.joining(", "));
    boolean fits = FileLists.fits(table);
    String problem =
        !fits
            ? "the table's file list exceeds " + Settings.FILE_LIST_MAX_BYTES.key()
            : Optional.ofNullable(share == 1 ? null : whyUncovered(index, share))
                .or(() -> sameKeys(index))
                .orElse(null);
    return new State(
        name,
        index.keyText(),
        include,
        bytes,
        stored.size(),
        share,
        fits && share > 0,
        problem,
        IndexUsage.of(table, definition));
  }

  /**
   * Returns why an index may not copy some file, or empty. It writes nothing, and does not fail for
   * a file that the user cannot open.
   */
  private Optional<String> refusal(Index index) {
    Folder home = folder.store().homeOf(index.definition());
    try {
      return home.files().exists(home.path()) ? refusalOfFiles(index) : Optional.empty();
    } catch (IOException unreadable) {
      Cancellation.passOn(unreadable);
      return Optional.empty();
    }
  }

  private @Nullable String whyUncovered(Index index, double share) {
    if (!folder.store().lostRunsOf(index.definition()).isEmpty()) {
      return "a VACUUM without Turnout has deleted runs; CALL turnout.maintain";
    }
    return refusal(index)
        .map(why -> "it may not copy every file: " + why)
        .or(
            () ->
                Optional.of(
                        "in some files a key or an aggregate fails, or a sum is too near an overflow")
                    .filter(
                        why ->
                            index.definition().totalsRows()
                                && folder.store().runsOf(index.definition()).stream()
                                    .anyMatch(run -> !run.failed().isEmpty())))
        .orElse(share == 0 ? "it covers none of the table's files; CALL turnout.maintain" : null);
  }
}
