package dev.turnout.index;

import com.google.common.collect.Comparators;
import dev.turnout.delta.Commit;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.support.Settings;
import dev.turnout.support.UserError;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What statements and procedures do to the indexes of one table. */
public final class Indexes {
  private static final Logger LOG = LoggerFactory.getLogger(Indexes.class);

  /** A run that has gone this long without a new part or a manifest has been abandoned. */
  private static final Duration PATIENCE = Duration.ofDays(1);

  /** One row of {@code turnout.indexes}. */
  public record State(
      String name,
      @Nullable String keys,
      @Nullable String include,
      long bytes,
      int runs,
      double coverage,
      @Nullable String problem) {}

  private final DeltaSnapshot table;
  private final IndexFolder folder;

  public Indexes(DeltaSnapshot table) {
    this.table = table;
    this.folder = new IndexFolder(table);
  }

  /** The same statement takes up a first build that did not finish. */
  public void create(IndexDefinition wanted, boolean ifNotExists) {
    table
        .unknownFeature()
        .ifPresent(
            feature -> {
              throw UserError.UNSUPPORTED.of(
                  "Turnout cannot read a table that has the feature %s. Drop the feature first.",
                  feature);
            });
    boolean created = !folder.store().names().contains(wanted.name()) && folder.define(wanted);
    IndexDefinition stored = folder.store().definitions().get(wanted.name());
    if (stored != null
        && (created || (stored.describesSame(wanted) && folder.isBuilding(stored)))) {
      upkeep(stored, true).ifPresent(work -> work.maintain(Long.MAX_VALUE));
      folder.sweep(PATIENCE, false);
    } else if (!created && !ifNotExists) {
      throw UserError.ALREADY_EXISTS.of(
          "%s already has an index %s. Drop it, or choose another name.",
          table.sql(), wanted.name());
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

  public Map<String, Upkeep.Outcome> maintain(long maxBytes) {
    Map<String, Upkeep.Outcome> outcomes = new LinkedHashMap<>();
    for (IndexDefinition index : List.copyOf(folder.store().definitions().values())) {
      outcomes.put(
          index.name(),
          upkeep(index, true)
              .map(work -> work.maintain(maxBytes))
              .orElse(new Upkeep.Outcome("skipped", 0, 0, 0)));
    }
    folder.sweep(PATIENCE, false);
    return outcomes;
  }

  /** For after a write, which has succeeded whatever becomes of this. */
  public static void keepUp(Supplier<DeltaSnapshot> latest) {
    try {
      DeltaSnapshot table = latest.get();
      Indexes own = new Indexes(table);
      long written =
          table.log().recentCommitsSince(table.version() - 1).stream()
              .flatMap(commits -> commits.stream().flatMap(commit -> commit.changes().stream()))
              .filter(Commit.Change::adds)
              .mapToLong(change -> change.file().bytes())
              .sum();
      for (IndexDefinition index : List.copyOf(own.folder.store().definitions().values())) {
        // An unfinished first build is left to whoever asks for it.
        if (index.keepsItself()
            && !own.folder.isBuilding(index)
            && FileLists.fits(table)
            && own.upkeep(index, false)
                .filter(work -> work.afterWrite(written).runsRemoved() > 0)
                .isPresent()) {
          own.folder.sweep(PATIENCE, false);
        }
      }
    } catch (Exception failure) {
      LOG.warn(
          "The write is committed, but an index lags behind. Reads stay right, and CALL turnout.maintain catches up.",
          failure);
    }
  }

  /** Clears every row that the table has lost from every index, as part of a VACUUM. */
  public void erase(Duration retention) {
    for (IndexDefinition index : List.copyOf(folder.store().definitions().values())) {
      if (!rewrites(index) && index.format() == IndexDefinition.FORMAT) {
        // This session cannot compute its entries, so only deleting them erases any.
        List.copyOf(folder.store().storedRunsOf(index)).forEach(run -> folder.retire(index, run));
      }
    }
    folder.sweep(Comparators.min(retention, PATIENCE), true);
  }

  private boolean rewrites(IndexDefinition index) {
    try {
      return upkeep(index, true).map(Upkeep::erase).isPresent();
    } catch (Exception failure) {
      LOG.warn(
          "The index {} could not be rewritten, so VACUUM empties it. CALL turnout.maintain fills it again.",
          index.name(),
          failure);
      return false;
    }
  }

  private Optional<Upkeep> upkeep(IndexDefinition definition, boolean inspect) {
    return Optional.ofNullable(Index.bind(definition, table).index())
        .map(index -> new Upkeep(folder, index, table, inspect));
  }

  public List<State> states() {
    return folder.store().names().stream().map(this::stateOf).toList();
  }

  private State stateOf(String name) {
    IndexDefinition definition = folder.store().definitions().get(name);
    if (definition == null) {
      return new State(name, null, null, 0, 0, 0, "its definition cannot be read; drop it");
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
          binding.problem());
    }
    TableFiles files = FileLists.whole(table);
    List<Run> usable =
        folder.store().runsOf(definition).stream()
            .filter(
                run -> index.canRead(run, index.keyColumns()) && folder.isWhole(definition, run))
            .toList();
    long all = files.bytes(files.all());
    double share = all == 0 ? 1 : (double) files.bytes(Coverage.of(files, usable).covered()) / all;
    String include =
        definition.include().equals(IndexDefinition.ALL)
            ? "*"
            : definition.include().stream()
                .flatMap(column -> table.columns().storedAs(column).stream())
                .map(Column::toString)
                .collect(Collectors.joining(", "));
    String problem =
        !FileLists.fits(table)
            ? "the table's file list exceeds " + Settings.FILE_LIST_MAX_BYTES.key()
            : share == 0 ? "it covers none of the table's files; CALL turnout.maintain" : null;
    return new State(name, index.keyText(), include, bytes, stored.size(), share, problem);
  }
}
