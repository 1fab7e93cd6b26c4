package dev.turnout.proxy.sync;

import com.google.common.collect.ImmutableList;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.delta.rewrite.TableRewrite;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.files.ColumnStats;
import dev.turnout.files.FileLists;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Merges the sorted batches of a layout that Turnout built, and drops its deleted rows. It changes
 * no row, so it needs no marker.
 */
public final class Recluster {
  private final DeltaSnapshot layout;
  private final List<DataFile> intoBase = new ArrayList<>();
  private final List<DataFile> amongThemselves = new ArrayList<>();
  private final List<DataFile> purged = new ArrayList<>();
  private final List<DerivedKey> derived;
  private long budget;

  private Recluster(DeltaSnapshot layout, long budget) {
    this.layout = layout;
    this.derived = DerivedKey.of(layout);
    this.budget = budget;
  }

  /** Rewrites at most {@code maxBytes}. Throws Delta's own exception if it loses a race. */
  public static Outcome run(Owned owned, long maxBytes) {
    DeltaSnapshot layout = owned.table();
    if (!LayoutProperties.isBuilt(layout) || Vacuums.isForbidden(layout)) {
      return Outcome.NOTHING;
    }
    Recluster plan = new Recluster(layout, maxBytes);
    List<DataFile> live = layout.log().liveFiles();
    live.stream()
        .collect(Collectors.groupingBy(DataFile::partitionValues))
        .values()
        .forEach(plan::choose);
    plan.choosePurges(live);
    if (plan.intoBase.isEmpty() && plan.amongThemselves.isEmpty() && plan.purged.isEmpty()) {
      return Outcome.NOTHING;
    }
    TableRewrite rewrite = owned.rewrite();
    plan.merge(rewrite, plan.intoBase, SortedWriter.BASE);
    plan.merge(rewrite, plan.amongThemselves, SortedWriter.newRun());
    if (!plan.purged.isEmpty()) {
      new SortedWriter(rewrite, layout).purge(plan.purged, SortedWriter.BASE);
      rewrite.remove(plan.purged);
    }
    rewrite.commitRearrangement("TURNOUT RECLUSTER");
    return Outcome.of(Outcome.Action.MERGED, rewrite);
  }

  /**
   * Chooses what to merge in a partition: the later batches into the base if the budget allows, or
   * else the smallest batches with each other.
   */
  private void choose(List<DataFile> partition) {
    // Files that lack the bounds of a computed key get them by being merged again.
    Function<DataFile, String> runOf =
        file ->
            derived.stream().allMatch(key -> key.isTaggedIn(file))
                ? SortedWriter.runOf(file)
                : file.path();
    Map<String, List<DataFile>> runs =
        partition.stream().collect(Collectors.groupingBy(runOf, HashMap::new, Collectors.toList()));
    List<DataFile> base = Objects.requireNonNullElse(runs.remove(SortedWriter.BASE), List.of());
    if (runs.isEmpty()) {
      return;
    }
    List<DataFile> later = runs.values().stream().flatMap(List::stream).toList();
    List<DataFile> all =
        ImmutableList.<DataFile>builder().addAll(later).addAll(within(base, later)).build();
    if (DataFile.totalBytes(all) <= budget) {
      take(all, intoBase);
      return;
    }
    List<List<DataFile>> smallest = new ArrayList<>();
    long bytes = 0;
    for (List<DataFile> run :
        runs.values().stream().sorted(Comparator.comparingLong(DataFile::totalBytes)).toList()) {
      bytes += DataFile.totalBytes(run);
      if (bytes <= budget) {
        smallest.add(run);
      }
    }
    List<DataFile> files = smallest.stream().flatMap(List::stream).toList();
    if (smallest.size() > 1 || !files.stream().allMatch(SortedWriter::isOurs)) {
      take(files, amongThemselves);
    }
  }

  /** Chooses the base's files that have deleted rows, and that no merge rewrites anyway. */
  private void choosePurges(List<DataFile> live) {
    Set<DataFile> merged =
        Set.copyOf(Stream.concat(intoBase.stream(), amongThemselves.stream()).toList());
    for (DataFile file : live) {
      if (file.deletedRows() != null
          && SortedWriter.runOf(file).equals(SortedWriter.BASE)
          && !merged.contains(file)
          && file.bytes() <= budget) {
        take(List.of(file), purged);
      }
    }
  }

  private void take(List<DataFile> files, List<DataFile> group) {
    group.addAll(files);
    budget -= DataFile.totalBytes(files);
  }

  /** The files of {@code base} that reach into the span of {@code others} on the first key. */
  private List<DataFile> within(List<DataFile> base, List<DataFile> others) {
    Column key =
        Column.find(
                SortKeys.of(layout.definition()).orElseThrow().columns().get(0), layout.schema())
            .orElseThrow();
    ColumnStats theirs = FileLists.ofSome(layout, others, Set.of(key), ZoneOffset.UTC).stats(key);
    Domain span =
        Domain.union(
                IntStream.range(0, others.size())
                    .mapToObj(file -> theirs.bounds(file).span())
                    .toList())
            .coarsened(1);
    ColumnStats own = FileLists.ofSome(layout, base, Set.of(key), ZoneOffset.UTC).stats(key);
    return IntStream.range(0, base.size())
        .filter(file -> own.mayMatch(file, span))
        .mapToObj(base::get)
        .toList();
  }

  private void merge(TableRewrite rewrite, List<DataFile> files, String run) {
    if (!files.isEmpty()) {
      new SortedWriter(rewrite, layout)
          .writeRun(rewrite.read(files), DataFile.totalBytes(files), run);
      rewrite.remove(files);
    }
  }
}
