package dev.turnout.index.search;

import com.google.common.collect.Lists;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.IndexDamage;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import dev.turnout.memory.DriverBudget;
import dev.turnout.read.SplitReader;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.TopRows;
import dev.turnout.support.Bitmaps;
import dev.turnout.support.Cancellation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskKilledException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** Reads the ends of an index's runs, to bound the keys of a table's first rows. */
public final class FirstKeys {
  /** Entries may be dead, so about this many times the wanted rows may be read from a run. */
  private static final int MAX_READ_FACTOR = 16;

  private final IndexView view;
  private final TableFiles files;
  private final Coverage coverage;
  private final TopRows top;
  private final Column key;
  private final ReadPlan plan;
  private final Comparator<Key> order;

  /** The best live keys so far, with the one that sorts last at the head. */
  private final PriorityQueue<Key> best;

  private FirstKeys(IndexView view, TableFiles files, TopRows top) {
    this.view = view;
    this.files = files;
    this.coverage = view.coverage(files);
    this.top = top;
    this.key = view.index().leading().stored();
    this.plan = ReadPlan.ofStored(files.table(), view.entryColumns(Stream.of(key)), List.of());
    this.order = top.descending() ? Comparator.reverseOrder() : Comparator.naturalOrder();
    this.best = new PriorityQueue<>(order.reversed());
  }

  /**
   * Returns a value of the leading key at or before which the wanted number of live rows sort, or
   * empty if none was found.
   */
  public static Optional<Key> bound(IndexView view, TableFiles files, TopRows top) {
    return DriverBudget.SHARED
        .run(0, Long.MAX_VALUE, () -> new FirstKeys(view, files, top).find())
        .orElse(Optional.empty());
  }

  private Optional<Key> find() {
    Function<RunKeys, Key> nearest = run -> run.end(top.descending()).orElseThrow();
    List<RunKeys> runs =
        coverage.runsOf(files.all()).stream()
            .mapToObj(view.keys()::get)
            .filter(run -> run.end(false).isPresent())
            .sorted(Comparator.comparing(nearest, order))
            .toList();
    for (RunKeys run : runs) {
      if (best.size() == top.count() && order.compare(nearest.apply(run), best.element()) >= 0) {
        break;
      }
      try {
        read(run.run).forEach(this::offer);
      } catch (TaskKilledException stopped) {
        throw stopped;
      } catch (IOException | RuntimeException failure) {
        Cancellation.passOn(failure);
        IndexDamage.report(view.folderOf(run.run), failure);
      }
    }
    return best.size() == top.count() ? Optional.of(best.element()) : Optional.empty();
  }

  /**
   * A vector that cannot be read is no fault of the run's, so its file's rows just do not count.
   */
  private Roaring64NavigableMap deletedIn(int file) {
    try {
      return plan.load(files.deletedRows(file));
    } catch (Exception unreadable) {
      Cancellation.passOn(unreadable);
      return Bitmaps.range(0, Integer.MAX_VALUE + 1L);
    }
  }

  private void offer(Key value) {
    best.add(value);
    if (best.size() > top.count()) {
      best.remove();
    }
  }

  /** The keys of a run's first live entries, read in stretches that double. */
  private List<Key> read(Run run) throws IOException {
    int[] fileAt = coverage.filesOf(run);
    Map<Integer, Roaring64NavigableMap> deleted = new HashMap<>();
    List<Key> live = new ArrayList<>();
    long budget = MAX_READ_FACTOR * (top.count() + 64L);
    long stretch = top.count() + top.count() / 4 + 8L;
    for (Run.Part part : top.descending() ? Lists.reverse(run.parts()) : run.parts()) {
      long values = part.rows() - part.nulls();
      for (long done = 0; done < values && live.size() < top.count() && budget > 0; stretch *= 2) {
        long count = Math.min(stretch, values - done);
        long from = top.descending() ? part.rows() - done - count : part.nulls() + done;
        FileSplit split =
            FileSplit.ofIndex(
                new Path(view.folderOf(run), part.name()).toUri(), part.bytes(), null);
        try (SplitReader reader =
            SplitReader.open(plan, split.at(Bitmaps.range(from, from + count)))) {
          for (ColumnarBatch batch = reader.next(); batch != null; batch = reader.next()) {
            for (int row = 0; row < batch.numRows(); row++) {
              InternalRow entry = batch.getRow(row);
              int file = fileAt[entry.getInt(1)];
              if (file >= 0
                  && !entry.isNullAt(0)
                  && !deleted.computeIfAbsent(file, this::deletedIn).contains(entry.getInt(2))) {
                live.add(key.type().encode(entry.get(0, key.type().dataType())));
              }
            }
          }
        }
        done += count;
        budget -= count;
      }
    }
    return live;
  }
}
