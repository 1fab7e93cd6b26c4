package dev.turnout.index.search;

import dev.turnout.domain.Domain;
import dev.turnout.index.Run;
import dev.turnout.memory.DriverBudget;
import dev.turnout.read.SplitReader;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.support.Cancellation;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Searches some runs for some keys. Every row may match in a file that none of the runs covers, and
 * in the files of a run that cannot be read or has too many matches.
 */
record RunSearch(SharedPlan plan, List<Target> targets, boolean readsFilters) implements Lookup {
  /** A position takes two bytes in a bitmap, and is copied on its way to a task. */
  private static final int BYTES_PER_HIT = 8;

  /** The plan that reads entries. Its first range is on the leading key. */
  interface SharedPlan extends Serializable {
    ReadPlan get();
  }

  /**
   * One run to search.
   *
   * @param parts those that may hold a match
   * @param limit the most matches that are worth fetching
   */
  record Target(IndexSearch.Place place, List<Run.Part> parts, long limit)
      implements Serializable {}

  /** What has been found in one run. Threads that read its parts share it. */
  private static final class Found {
    final Target run;
    final Map<Integer, Roaring64NavigableMap> positions = new HashMap<>();
    volatile long count;
    volatile @Nullable String failure;

    Found(Target run) {
      this.run = run;
    }

    boolean isOfUse() {
      return failure == null && count <= run.limit;
    }

    synchronized void add(ColumnarBatch entries, RoaringBitmap among) throws IOException {
      ColumnVector places = entries.column(entries.numCols() - 2);
      ColumnVector rows = entries.column(entries.numCols() - 1);
      for (int entry = 0; entry < entries.numRows(); entry++) {
        int place = places.getInt(entry);
        if (place < 0 || place >= run.place.fileAt().length || rows.getInt(entry) < 0) {
          throw new IOException("an entry names no row of the run's files");
        }
        if (run.place.fileAt()[place] >= 0 && among.contains(run.place.fileAt()[place])) {
          positions
              .computeIfAbsent(run.place.fileAt()[place], file -> new Roaring64NavigableMap())
              .addLong(rows.getInt(entry));
        }
      }
      count = count + entries.numRows();
    }
  }

  @Override
  public Hits find(RoaringBitmap among) {
    List<Found> runs =
        targets.stream().filter(run -> run.place.hasAnyOf(among)).map(Found::new).toList();
    List<Runnable> reads = new ArrayList<>();
    runs.forEach(run -> run.run.parts.forEach(part -> reads.add(() -> read(run, part, among))));
    Requests.forEach(reads, () -> runs.get(0).run.place.folder(), Runnable::run);

    Hits hits = new Hits(among.clone(), new HashMap<>(), new HashMap<>());
    for (Found found : runs) {
      String failure = found.failure;
      if (failure != null) {
        hits.damage().put(found.run.place.folder(), failure);
      } else if (found.isOfUse()) {
        hits.positions().putAll(found.positions);
        Arrays.stream(found.run.place.fileAt())
            .filter(file -> file >= 0 && !found.positions.containsKey(file))
            .forEach(hits.files()::remove);
      }
    }
    return hits;
  }

  private void read(Found found, Run.Part part, RoaringBitmap among) {
    DriverBudget.Lease lease = DriverBudget.current();
    Path path = new Path(new Path(found.run.place.folder()), part.name());
    ReadPlan narrowed = found.isOfUse() ? forKeysIn(part, path) : null;
    if (narrowed == null) {
      return;
    }
    try (SplitReader reader =
        SplitReader.open(narrowed, FileSplit.ofIndex(path.toUri(), part.bytes(), null))) {
      for (ColumnarBatch batch = reader.next();
          batch != null && found.isOfUse();
          batch = reader.next()) {
        Optional.ofNullable(TaskContext.get()).ifPresent(TaskContext::killTaskIfInterrupted);
        if (lease != null) {
          lease.charge((long) BYTES_PER_HIT * batch.numRows());
        }
        found.add(batch, among);
      }
    } catch (TaskKilledException stopped) {
      throw stopped;
    } catch (IOException | RuntimeException failure) {
      Cancellation.passOn(failure);
      found.failure = failure.toString();
    }
  }

  /** Returns the plan for just the keys that a part's filter passes, or null if it passes none. */
  private @Nullable ReadPlan forKeysIn(Run.Part part, Path path) {
    ReadPlan all = plan.get();
    if (!readsFilters) {
      return all;
    }
    List<RowFilter> filters = new ArrayList<>(all.filters().ranges());
    RowFilter leading = filters.get(0);
    Domain left = part.keysAmong(leading.domain(), leading.column().type(), path, all.hadoopConf());
    if (left.isEmpty() || left.equals(leading.domain())) {
      return left.isEmpty() ? null : all;
    }
    filters.set(0, RowFilter.of(leading.column(), left, leading.duty()));
    return all.withRanges(filters);
  }
}
