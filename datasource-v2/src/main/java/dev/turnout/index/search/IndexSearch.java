package dev.turnout.index.search;

import com.google.common.base.Suppliers;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import dev.turnout.jobs.Shared;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import java.io.Serializable;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.roaringbitmap.RoaringBitmap;

/** A search of one index for some domains, which can be narrowed to the files of any one task. */
public final class IndexSearch {
  /** Keys with more edges than this are broadcast, instead of being sent with each task. */
  private static final int MAX_SENT_EDGES = 512;

  /** Where a run lies, and the snapshot's number for the file at each of its places, or -1. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Place(URI folder, int[] fileAt) implements Serializable {
    boolean hasAnyOf(RoaringBitmap files) {
      return Arrays.stream(fileAt).anyMatch(file -> file >= 0 && files.contains(file));
    }
  }

  private final IndexView view;
  private final Coverage coverage;
  private final List<Domain> keys;
  private final CostModel costs;
  private final Map<Run, Place> places;
  private final Supplier<RunSearch.SharedPlan> plan;

  /** The searches of one lookup share {@code places}, since an OR may have one for each arm. */
  public IndexSearch(
      IndexView view,
      TableFiles files,
      Map<Column, Domain> domains,
      CostModel costs,
      Map<Run, Place> places) {
    this.places = places;
    this.view = view;
    this.coverage = view.coverage(files);
    this.keys = view.index().implied(domains);
    this.costs = costs;
    this.plan = Suppliers.memoize(() -> share(files.table(), view.index().filtersFor(domains)));
  }

  private RunSearch.SharedPlan share(DeltaSnapshot table, List<RowFilter> filters) {
    ReadPlan own =
        ReadPlan.ofStored(
            table, view.entryColumns(filters.stream().map(RowFilter::column)), filters);
    if (keys.stream().mapToInt(Domain::lastSegment).sum() <= MAX_SENT_EDGES) {
      return () -> own;
    }
    Shared<ReadPlan> broadcast = Shared.broadcast(table.session(), own);
    return broadcast::value;
  }

  /** Returns a lookup in the runs that cover any of some files. */
  public Lookup within(BitSet files) {
    List<RunSearch.Target> targets = new ArrayList<>();
    for (int number : coverage.runsOf(files).stream().toArray()) {
      RunKeys run = view.keys().get(number);
      List<Run.Part> parts = run.run.parts();
      targets.add(
          new RunSearch.Target(
              places.computeIfAbsent(run.run, own -> view.placeOf(own, coverage)),
              IntStream.range(0, parts.size())
                  .filter(part -> run.mayHold(part, keys))
                  .mapToObj(parts::get)
                  .toList(),
              costs.maxHitsInRun((double) run.rows)));
    }
    return new RunSearch(plan.get(), targets, view.readsFilters(keys.get(0), costs));
  }
}
