package dev.turnout.index.upkeep;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import dev.turnout.config.Feature;
import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.Commit;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.dml.DeltaWrites;
import dev.turnout.delta.storage.VacuumListing;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.errors.UserError;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.index.IndexUsage;
import dev.turnout.index.search.IndexView;
import dev.turnout.support.Cancellation;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What statements and procedures do to the indexes of one table. */
public final class Indexes {
  private static final Logger LOG = LoggerFactory.getLogger(Indexes.class);

  /** A run that has gone this long without a new part or a manifest has been abandoned. */
  private static final Duration PATIENCE = Duration.ofDays(1);

  private final DeltaSnapshot table;
  private final IndexFolder folder;
  private final IndexStates states;

  public Indexes(DeltaSnapshot table) {
    Feature.INDEXES.require();
    this.table = table;
    this.folder = new IndexFolder(table);
    this.states = new IndexStates(table, folder);
  }

  /** Creates and builds an index. Repeating the statement resumes an unfinished first build. */
  public void create(IndexDefinition wanted, boolean ifNotExists) {
    table
        .unknownFeature()
        .ifPresent(
            feature -> {
              throw UserError.UNSUPPORTED.of(
                  "Turnout cannot read a table that has the feature %s. Drop the feature first.",
                  feature);
            });
    Index.Binding binding = Index.bind(wanted, table);
    Index index = binding.index();
    if (index == null) {
      throw UserError.INVALID_ARGUMENT.of(
          "No query could use the index %s, since %s. Choose other keys.",
          wanted.name(), binding.problem());
    }
    boolean created = !folder.store().names().contains(wanted.name()) && folder.define(wanted);
    IndexDefinition stored = folder.store().definitions().get(wanted.name());
    if (stored != null
        && (created || (stored.describesSame(wanted) && folder.isBuilding(stored)))) {
      build(Objects.requireNonNull(Index.bind(stored, table).index()));
      states
          .sameKeys(index)
          .ifPresent(
              note ->
                  LOG.warn(
                      "The index {} on {} is built, but {}. Each adds to the cost of a write, so drop one unless they include different columns.",
                      wanted.name(),
                      table.sql(),
                      note));
    } else if (!created && !ifNotExists) {
      throw UserError.ALREADY_EXISTS.of(
          "%s already has an index %s. Drop it, or choose another name.",
          table.sql(), wanted.name());
    }
  }

  /** Runs an index's first build. If no file may be copied, it drops the index and throws. */
  private void build(Index index) {
    long runBytes = Settings.INDEX_RUN_BYTES.in(table.conf());
    if (index.definition().totalsRows() && table.bytes() > runBytes) {
      cover(index.definition(), runBytes);
      checkIsSmall(index);
    }
    cover(index.definition(), Long.MAX_VALUE);
    if (index.definition().totalsRows()) {
      checkIsSmall(index);
    }
    if (folder.store().storedRunsOf(index.definition()).isEmpty()) {
      states
          .refusalOfFiles(index)
          .ifPresent(
              why -> {
                drop(index.name(), true);
                throw UserError.UNSUPPORTED.of(
                    "An index on %s would be a less protected copy of every file: %s. Index other columns, or cluster the table by the key.",
                    table.sql(), why);
              });
    }
    folder.sweep(PATIENCE, false);
  }

  /** Maintains one index, reading at most {@code budget} bytes of the table. */
  private void cover(IndexDefinition index, long budget) {
    UpkeepRound round = new UpkeepRound(folder, table);
    round.addMaintenance(index, budget);
    round.run();
    folder.refresh();
    round.throwIfFailed();
  }

  /** Drops a new summary and throws, if its runs so far show that no query would gain by it. */
  private void checkIsSmall(Index summary) {
    TableFiles files = FileLists.whole(table);
    IndexView view = IndexView.of(summary, folder.store(), table);
    Coverage coverage = view.coverage(files);
    long entries = view.entriesFor(coverage, files.all());
    long rows = files.rows(coverage.covered()).orElse(0);
    if (rows > 0
        && CostModel.of(table.session())
            .isTooFine(entries, rows, files.rows(files.all()).orElse(rows))) {
      drop(summary.name(), true);
      throw UserError.INVALID_ARGUMENT.of(
          "A summary of %s by (%s) would be nearly as long as the table: %s rows make %s groups within their files. Choose fewer or coarser keys, or cluster the table by them.",
          table.sql(), summary.keyText(), rows, entries);
    }
  }

  public void drop(String name, boolean ifExists) {
    String stored = IndexDefinition.checkedName(name);
    if (folder.store().names().contains(stored)) {
      folder.undefine(stored);
    } else if (!ifExists) {
      throw UserError.NOT_FOUND.of(
          "%s has no index %s. CALL turnout.indexes lists those that it has.", table.sql(), name);
    }
    folder.sweep(PATIENCE, false);
  }

  public void dropAll() {
    folder.store().names().forEach(name -> drop(name, true));
  }

  /** Maintains every index. Where a catalog forbids VACUUM, this also erases as a VACUUM would. */
  public Map<String, Upkeep.Outcome> maintain(long maxBytes) {
    Stopwatch time = Stopwatch.createStarted();
    boolean erases = Vacuums.isForbidden(table);
    UpkeepRound round = new UpkeepRound(folder, table);
    List<IndexDefinition> indexes = List.copyOf(folder.store().definitions().values());
    Map<String, Upkeep.Outcome> outcomes = new LinkedHashMap<>();
    for (IndexDefinition index : indexes) {
      round.attempt(
          index,
          () ->
              outcomes.put(
                  index.name(),
                  erasure(index)
                      .map(own -> erases ? own.eraseLostRows() : own.withdrawFiles())
                      .orElse(Upkeep.Outcome.NOTHING)));
    }
    indexes.forEach(index -> round.addMaintenance(index, maxBytes));
    Map<String, Upkeep.Outcome> kept = round.run();
    folder.refresh();
    round.throwIfFailed();
    outcomes.replaceAll(
        (name, erased) -> erased.plus(kept.getOrDefault(name, Upkeep.Outcome.SKIPPED)));
    folder.sweep(PATIENCE, erases);
    charge(time.elapsed(), outcomes);
    return outcomes;
  }

  /** Shares the time of some indexes' common upkeep among them, by the bytes that each wrote. */
  private void charge(Duration time, Map<String, Upkeep.Outcome> outcomes) {
    double all = outcomes.values().stream().mapToDouble(own -> own.bytesWritten() + 1.0).sum();
    for (IndexDefinition index : folder.store().definitions().values()) {
      Upkeep.Outcome own = outcomes.get(index.name());
      if (own != null) {
        double share = (own.bytesWritten() + 1.0) / all;
        IndexUsage.addUpkeep(table, index, Duration.ofNanos((long) (share * time.toNanos())));
      }
    }
  }

  /** Updates the indexes after a write. A failure is only logged, since the write is committed. */
  public static void keepUp(Supplier<DeltaSnapshot> latest) {
    try {
      DeltaSnapshot table = latest.get();
      if (!FileLists.fits(table) || !Upkeep.isDue(table)) {
        return;
      }
      Indexes own = new Indexes(table);
      long written =
          table.log().recentCommitsSince(table.version() - 1).stream()
              .flatMap(commits -> commits.stream().flatMap(commit -> commit.changes().stream()))
              .filter(Commit.Change::adds)
              .mapToLong(change -> change.file().bytes())
              .sum();
      own.keepUp(RunPolicy.budgetAfter(written));
    } catch (Exception failure) {
      LOG.warn(
          "The write is committed, but an index lags behind. Reads stay right, and CALL turnout.maintain catches up.",
          failure);
    }
  }

  private void keepUp(long budget) {
    Stopwatch time = Stopwatch.createStarted();
    UpkeepRound round = new UpkeepRound(folder, table);
    for (IndexDefinition index : List.copyOf(folder.store().definitions().values())) {
      // An unfinished first build is left for CREATE INDEX or maintenance to resume.
      if (index.keepsItself() && !folder.isBuilding(index)) {
        round.attempt(index, () -> erasure(index).ifPresent(own -> own.moveRuns(budget)));
        round.addAfterWrite(index, budget);
      }
    }
    Map<String, Upkeep.Outcome> outcomes = round.run();
    if (outcomes.values().stream().anyMatch(outcome -> outcome.runsRemoved() > 0)) {
      folder.sweep(PATIENCE, false);
    } else if (!outcomes.isEmpty()) {
      folder.refresh();
    }
    charge(time.elapsed(), outcomes);
    round.throwIfFailed();
  }

  /**
   * Runs Delta's VACUUM without letting it take the indexes' runs for litter, and then clears from
   * them every row that the table has lost. If that cannot be done, this throws.
   */
  public static <T> T vacuum(
      DeltaWrites.Written table, Optional<Double> hours, Supplier<T> deltas) {
    T result = sparingRuns(table, deltas);
    // Only the latest version knows all that the VACUUM may have deleted.
    DeltaSnapshot latest = table.latest().get();
    Indexes own = new Indexes(latest);
    own.folder.store().checkRead();
    for (IndexDefinition index : List.copyOf(own.folder.store().definitions().values())) {
      Stopwatch time = Stopwatch.createStarted();
      int erased = own.erasure(index).map(runs -> runs.eraseLostRows().runsRemoved()).orElse(0);
      if (erased > 0
          && index.totalsRows()
          && index.keepsItself()
          && Settings.INDEXES.in(own.table.conf())) {
        own.coverAgain(index);
      }
      IndexUsage.addUpkeep(latest, index, time.elapsed());
    }
    own.folder.sweep(Comparators.min(Vacuums.retention(hours, latest), PATIENCE), true);
    return result;
  }

  /** Totals anew the files that erasure took out of a summary. A failure costs only speed. */
  private void coverAgain(IndexDefinition summary) {
    try {
      cover(summary, Long.MAX_VALUE);
    } catch (Exception failure) {
      Cancellation.passOn(failure);
      LOG.warn(
          "The summary {} lags behind, and CALL turnout.maintain catches up.",
          summary.name(),
          failure);
    }
  }

  /**
   * Runs Delta's VACUUM, or its dry run, hiding from it the runs that {@link #vacuum} looks after.
   */
  public static <T> T sparingRuns(DeltaWrites.Written table, Supplier<T> deltas) {
    List<String> spared =
        IndexStore.list(table.location(), table.conf().get())
            .checkListed()
            .definitions()
            .values()
            .stream()
            .filter(IndexDefinition::hasKnownFormat)
            .map(IndexDefinition::id)
            .toList();
    return VacuumListing.without(spared, deltas);
  }

  private Optional<Erasure> erasure(IndexDefinition index) {
    return folder.store().storedRunsOf(index).isEmpty()
        ? Optional.empty()
        : Optional.of(new Erasure(folder, index, FileLists.whole(table)));
  }

  public List<IndexStates.State> states() {
    return states.all();
  }
}
