package dev.turnout.index.upkeep;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimap;
import com.google.common.collect.MultimapBuilder;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.Run;
import dev.turnout.index.build.RunBuilder;
import dev.turnout.jobs.Progress;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Parallel;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries out the {@link Upkeep} of some indexes of one table together. Those that take the same
 * files share the checks of those files, and one pass over them. An index that fails drops out, the
 * others finish, and {@link #throwIfFailed} then reports it.
 */
final class UpkeepRound {
  private static final Logger LOG = LoggerFactory.getLogger(UpkeepRound.class);

  /** A run's build keeps about this many cores busy, so a larger cluster builds several at once. */
  private static final int CORES_PER_BUILD = 8;

  /** The files of a new run, and those of them whose deleted rows it leaves out. */
  private record Batch(BitSet files, BitSet erasing) {}

  private final IndexFolder folder;
  private final DeltaSnapshot table;
  private final Supplier<TableFiles> files;
  private final List<Upkeep> planned = new ArrayList<>();

  /** For each folder of runs, the files that may be copied there with all their columns. */
  private final Map<Path, CopyableFiles> copyable = new HashMap<>();

  private final Map<String, Exception> failures =
      Collections.synchronizedMap(new LinkedHashMap<>());

  UpkeepRound(IndexFolder folder, DeltaSnapshot table) {
    this.folder = folder;
    this.table = table;
    this.files = Suppliers.memoize(() -> FileLists.whole(table));
  }

  /** Does some work for an index, unless the index has failed in this round. */
  void attempt(IndexDefinition index, Runnable work) {
    try {
      if (!failures.containsKey(index.name())) {
        work.run();
      }
    } catch (Exception failure) {
      Cancellation.passOn(failure);
      failures.put(index.name(), failure);
    }
  }

  void addAfterWrite(IndexDefinition index, long budget) {
    add(index, false, work -> work.planAfterWrite(budget));
  }

  void addMaintenance(IndexDefinition index, long budget) {
    add(
        index,
        true,
        work -> {
          work.planMaintenance(budget);
          return true;
        });
  }

  /**
   * Adds an index to the round, if it can serve in this session and {@code plan} finds work for it.
   *
   * @param inspect whether storage is checked for runs that have lost a part
   */
  private void add(
      IndexDefinition definition, boolean inspect, java.util.function.Predicate<Upkeep> plan) {
    attempt(
        definition,
        () ->
            Optional.ofNullable(Index.bind(definition, table).index())
                .map(index -> new Upkeep(folder, index, files.get(), copyableFor(index), inspect))
                .filter(plan)
                .ifPresent(planned::add));
  }

  private CopyableFiles copyableFor(Index index) {
    return copyable
        .computeIfAbsent(
            folder.store().homeOf(index.definition()).path(),
            home -> new CopyableFiles(folder, index.definition(), files.get(), column -> true))
        .narrowedTo(folder, index);
  }

  /**
   * Builds the new runs, retires the replaced ones, and returns the outcomes by index. Each run is
   * published as it finishes, so a failed build can be resumed. The folder is not listed again.
   */
  Map<String, Upkeep.Outcome> run() {
    Multimap<List<Integer>, Upkeep> wanted =
        MultimapBuilder.linkedHashKeys().arrayListValues().build();
    planned.forEach(work -> work.batches().forEach(batch -> wanted.put(batch, work)));
    int atOnce = Math.max(1, table.session().leafNodeDefaultParallelism() / CORES_PER_BUILD);
    int done = 0;
    for (List<List<Integer>> wave : Iterables.partition(wanted.keySet(), atOnce)) {
      Map<Batch, List<Upkeep>> allowed = new LinkedHashMap<>();
      for (List<Integer> batch : wave) {
        wanted.get(batch).forEach(work -> attempt(work, () -> allow(batch, work, allowed)));
      }
      String progress = "%s of %s runs are done".formatted(done, wanted.size());
      Parallel.forEach(allowed.entrySet(), own -> build(own.getKey(), own.getValue(), progress));
      done += wave.stream().mapToInt(batch -> wanted.get(batch).size()).sum();
    }
    Map<String, Upkeep.Outcome> outcomes = new ConcurrentHashMap<>();
    Parallel.forEach(
        planned, work -> attempt(work, () -> outcomes.put(work.index().name(), work.finish())));
    return outcomes;
  }

  private void attempt(Upkeep work, Runnable step) {
    attempt(work.index().definition(), step);
  }

  private static void allow(List<Integer> batch, Upkeep work, Map<Batch, List<Upkeep>> allowed) {
    BitSet own = work.withoutRefused(batch);
    if (!own.isEmpty()) {
      allowed
          .computeIfAbsent(new Batch(own, work.erasingAmong(own)), key -> new ArrayList<>())
          .add(work);
    }
  }

  /**
   * Builds and publishes a run of the same files for each index. One that the shared pass did not
   * finish is built alone, where Spark retries its tasks and its failure is its own.
   */
  private void build(Batch batch, List<Upkeep> works, String progress) {
    RunBuilder builder = new RunBuilder(files.get(), batch.files, batch.erasing);
    Function<String, String> description =
        names ->
            "indexing %s files for %s (%s)".formatted(batch.files.cardinality(), names, progress);
    Map<Upkeep, Run> shared =
        builder.shouldShare(Lists.transform(works, Upkeep::index))
            ? Progress.step(
                description.apply(works.size() + " indexes"), () -> share(builder, works))
            : Map.of();
    Parallel.forEach(
        shared.entrySet(),
        run -> attempt(run.getKey(), () -> run.getKey().publish(run.getValue(), batch.files)));
    for (Upkeep work : Iterables.filter(works, own -> !shared.containsKey(own))) {
      attempt(
          work,
          () ->
              work.publish(
                  Progress.step(
                      description.apply(work.index().name()), () -> builder.build(work.newRun())),
                  batch.files));
    }
  }

  private static Map<Upkeep, Run> share(RunBuilder builder, List<Upkeep> works) {
    Map<Upkeep, RunBuilder.Target> targets = Maps.toMap(works, Upkeep::newRun);
    try {
      IdentityHashMap<RunBuilder.Target, Run> built =
          builder.inPasses(List.copyOf(targets.values()));
      return Maps.toMap(
          Maps.filterValues(targets, built::containsKey).keySet(),
          work -> Objects.requireNonNull(built.get(targets.get(work))));
    } catch (Exception unreadable) {
      Cancellation.passOn(unreadable);
      // What cannot be read may be a column that only some of the indexes need.
      LOG.info("A shared pass failed, so each index is built alone.", unreadable);
      return Map.of();
    }
  }

  /** Throws the first failure, with the others suppressed in it. */
  void throwIfFailed() {
    Exception first = Iterables.getFirst(failures.values(), null);
    if (first != null) {
      failures.values().stream()
          .filter(other -> !other.equals(first))
          .forEach(first::addSuppressed);
      throw Scalas.unchecked(first);
    }
  }
}
