package dev.turnout.index.search;

import com.google.common.collect.Lists;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.index.IndexDamage;
import dev.turnout.index.IndexKey;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import dev.turnout.read.SplitReader;
import dev.turnout.read.parquet.RowSeeker;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.support.Bitmaps;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskKilledException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/**
 * Reads one stretch of one run from either end. The parts' page indexes say where it lies, so the
 * work depends on the entries that are taken, and not on how many the stretch has.
 */
final class RunCursor {
  /** A read takes about a page at first, and twice as many entries each time up to the most. */
  private static final int FIRST_READ = 1_024;

  private static final int MAX_READ = 16_384;

  /**
   * What to read of each run.
   *
   * @param plan reads the keys, the file and the position
   * @param boxes together they hold every wanted entry
   * @param asksFilters whether to ask a part's Bloom filter before opening it
   */
  record Stretch(
      IndexView view,
      ReadPlan plan,
      List<List<Domain>> boxes,
      Predicate<IndexEntry> wanted,
      boolean backwards,
      boolean asksFilters) {}

  private final Stretch stretch;
  private final Run run;
  private final int firstPart;
  private final int[] fileAt;
  private final SearchBudget budget;
  private final Deque<Integer> parts = new ArrayDeque<>();
  private final RangeSet<Long> unread = TreeRangeSet.create();
  private final Deque<IndexEntry> entries = new ArrayDeque<>();
  private int part;
  private int readSize = FIRST_READ;

  /**
   * Reads nothing yet.
   *
   * @param firstPart the number of the run's first part among all the index's parts
   * @param fileAt the number of the file at each place of the run, or -1 if its rows are unwanted
   */
  RunCursor(Stretch stretch, RunKeys run, int firstPart, int[] fileAt, SearchBudget budget) {
    this.stretch = stretch;
    this.run = run.run;
    this.firstPart = firstPart;
    this.fileAt = fileAt;
    this.budget = budget;
    IntStream.range(0, run.run.parts().size())
        .filter(own -> stretch.boxes.stream().anyMatch(box -> run.mayHold(own, box)))
        .forEach(stretch.backwards ? parts::addFirst : parts::addLast);
  }

  /** Reads until it has an entry, and returns false if none is left. Reports a damaged run. */
  boolean advance() {
    try {
      while (entries.isEmpty() && !(unread.isEmpty() && parts.isEmpty())) {
        if (unread.isEmpty()) {
          part = parts.remove();
          findPages();
        } else {
          read();
        }
      }
      return !entries.isEmpty();
    } catch (TaskKilledException | SearchBudget.Spent stopped) {
      throw stopped;
    } catch (IOException | RuntimeException failure) {
      Cancellation.passOn(failure);
      IndexDamage.report(stretch.view.folderOf(run), failure);
      throw Scalas.unchecked(failure);
    }
  }

  /** Returns the next entry, after {@link #advance} has found one. */
  IndexEntry peek() {
    return entries.element();
  }

  IndexEntry take() {
    return entries.remove();
  }

  private FileSplit split() {
    Run.Part own = run.parts().get(part);
    return FileSplit.ofIndex(
        new Path(stretch.view.folderOf(run), own.name()).toUri(), own.bytes(), null);
  }

  private void findPages() throws IOException {
    List<IndexKey> keys = stretch.view.index().keys();
    if (stretch.asksFilters && !passesFilter(keys.get(0).stored().type())) {
      return;
    }
    budget.spendOnIndex(0, 1, 0);
    for (List<Domain> box : stretch.boxes) {
      List<RowFilter> filters =
          IntStream.range(0, keys.size())
              .filter(key -> !box.get(key).equals(Domain.ALL))
              .mapToObj(
                  key ->
                      RowFilter.of(keys.get(key).stored(), box.get(key), RowFilter.Duty.SKIP_PAGES))
              .toList();
      unread.addAll(RowSeeker.pagesPassing(stretch.plan.withRanges(filters), split()));
    }
  }

  private boolean passesFilter(KeyType type) {
    budget.spendOnIndex(0, 0, 1);
    Domain leading = Domain.union(Lists.transform(stretch.boxes, box -> box.get(0)));
    return !run.parts()
        .get(part)
        .keysAmong(leading, type, new Path(split().path()), stretch.plan.hadoopConf())
        .isEmpty();
  }

  private void read() throws IOException {
    Range<Long> pages =
        (stretch.backwards ? unread.asDescendingSetOfRanges() : unread.asRanges())
            .iterator()
            .next();
    long count = Math.min(readSize, pages.upperEndpoint() - pages.lowerEndpoint());
    long from = stretch.backwards ? pages.upperEndpoint() - count : pages.lowerEndpoint();
    unread.remove(Range.closedOpen(from, from + count));
    readSize = Math.min(MAX_READ, 2 * readSize);
    budget.spendOnIndex(count, 0, 0);

    List<KeyType> types = stretch.view.index().keyTypes();
    long position = from;
    try (SplitReader reader =
        SplitReader.open(stretch.plan, split().at(Bitmaps.range(from, from + count)))) {
      for (ColumnarBatch batch = reader.next(); batch != null; batch = reader.next()) {
        for (int row = 0; row < batch.numRows(); row++) {
          offer(batch.getRow(row), types, position++);
        }
      }
    }
  }

  private void offer(InternalRow stored, List<KeyType> types, long position) throws IOException {
    int place = stored.getInt(types.size());
    int row = stored.getInt(types.size() + 1);
    if (place < 0 || place >= fileAt.length || row < 0) {
      throw new IOException("an entry names no row of the run's files");
    }
    if (fileAt[place] < 0) {
      return;
    }
    @Nullable Key[] keys = new Key[types.size()];
    for (int key = 0; key < keys.length; key++) {
      KeyType type = types.get(key);
      keys[key] = stored.isNullAt(key) ? null : type.encode(stored.get(key, type.dataType()));
    }
    IndexEntry entry =
        new IndexEntry(
            keys,
            new IndexEntry.Place(fileAt[place], row),
            new IndexEntry.Place(firstPart + part, position));
    if (stretch.wanted.test(entry)) {
      if (stretch.backwards) {
        entries.addFirst(entry);
      } else {
        entries.addLast(entry);
      }
    }
  }
}
