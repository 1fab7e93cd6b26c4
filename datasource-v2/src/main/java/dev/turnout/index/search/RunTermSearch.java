package dev.turnout.index.search;

import com.google.common.math.LongMath;
import dev.turnout.cost.TermCosts;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.TermPattern;
import dev.turnout.index.Run;
import dev.turnout.index.TermGroup;
import dev.turnout.read.SplitReader;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.read.plan.RowTest;
import dev.turnout.support.Cancellation;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.roaringbitmap.RoaringBitmap;

/**
 * Searches some runs of a search index. In each it looks up the cheapest pattern first, and the
 * next only while that costs less than fetching the rows found so far. Every row may match in a
 * file that none of the runs covers, and in the files of a run that cannot be read or has too many
 * matches.
 */
record RunTermSearch(
    ReadPlan plan,
    Column term,
    List<TermPattern> patterns,
    List<Target> targets,
    boolean readsFilters,
    TermCosts costs)
    implements Lookup {
  /** A pattern may find this many times too many rows, if another can still narrow them. */
  private static final int SLACK = 5;

  /** One run to search. {@code limit} is the most matches that are worth fetching. */
  record Target(IndexSearch.Place place, List<TermEstimator.Probe> probes, long limit)
      implements Serializable {
    /**
     * Returns the search for the rows whose first term lies in one of so many shares of the run.
     */
    Target share(int share, int shares) {
      List<TermEstimator.Probe> own = new ArrayList<>(probes);
      if (!own.isEmpty()) {
        own.set(0, own.get(0).share(share, shares));
      }
      return new Target(place, own, limit);
    }
  }

  @Override
  public List<Lookup> shares(int count) {
    return IntStream.range(0, count)
        .<Lookup>mapToObj(
            share ->
                new RunTermSearch(
                    plan,
                    term,
                    patterns,
                    targets.stream().map(run -> run.share(share, count)).toList(),
                    readsFilters,
                    costs))
        .toList();
  }

  @Override
  public Hits find(RoaringBitmap among) {
    Hits hits = new Hits(among.clone(), new HashMap<>(), new HashMap<>());
    List<Target> runs = targets.stream().filter(run -> run.place.hasAnyOf(among)).toList();
    Requests.forEach(runs, () -> runs.get(0).place.folder(), run -> search(run, among, hits));
    return hits;
  }

  private void search(Target run, RoaringBitmap among, Hits hits) {
    try {
      TermRows found = null;
      for (TermEstimator.Probe probe : run.probes) {
        if (found != null && !costs.narrowsFurther((double) found.count(), probe.cost())) {
          break;
        }
        TermRows next = new TermRows(run.place.fileAt(), among, found);
        long limit = LongMath.saturatedMultiply(run.limit, run.probes.size() > 1 ? SLACK : 1);
        found = read(run, probe, next, limit) ? next : found;
      }
      if (found != null && found.count() <= run.limit) {
        synchronized (hits) {
          found.narrow(hits);
        }
      }
    } catch (TaskKilledException stopped) {
      throw stopped;
    } catch (IOException | RuntimeException failure) {
      Cancellation.passOn(failure);
      synchronized (hits) {
        hits.damage().put(run.place.folder(), failure.toString());
      }
    }
  }

  /** Adds the rows that match a pattern. Returns false, and stops, once there are too many. */
  private boolean read(Target run, TermEstimator.Probe probe, TermRows into, long limit)
      throws IOException {
    TermPattern pattern = patterns.get(probe.pattern());
    long visited = 0;
    for (Run.Part part : probe.parts()) {
      Path path = new Path(new Path(run.place.folder()), part.name());
      Domain keys = pattern.keys().intersect(TermGroup.termsOf(part.termGroups()));
      keys = readsFilters ? part.keysAmong(keys, term.type(), path, plan.hadoopConf()) : keys;
      if (keys.isEmpty()) {
        continue;
      }
      try (SplitReader reader =
          SplitReader.open(
              planFor(keys, pattern), FileSplit.ofIndex(path.toUri(), part.bytes(), null))) {
        for (ColumnarBatch batch = reader.next(); batch != null; batch = reader.next()) {
          Optional.ofNullable(TaskContext.get()).ifPresent(TaskContext::killTaskIfInterrupted);
          for (int entry = 0; entry < batch.numRows() && visited <= limit; entry++) {
            if (pattern.hasNeedle(batch.column(0).getBinary(entry))) {
              visited += into.add(batch.getRow(entry));
            }
          }
          if (visited > limit) {
            return false;
          }
        }
      }
    }
    return true;
  }

  /** Returns a plan that tests the terms first, so that only the postings of matches are read. */
  private ReadPlan planFor(Domain keys, TermPattern pattern) {
    return plan.testing(
        List.of(RowFilter.of(term, keys, RowFilter.Duty.EXACT)), RowTest.ofNeedle(term, pattern));
  }
}
