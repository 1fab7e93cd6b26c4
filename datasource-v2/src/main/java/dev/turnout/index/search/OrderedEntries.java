package dev.turnout.index.search;

import com.google.common.collect.Lists;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeletedRows;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.files.ColumnStats;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.IndexKey;
import dev.turnout.index.RunKeys;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * The entries of a snapshot's live rows in an {@link IndexOrder}, merged from the runs. A run is
 * opened only once its keys may come next, so the newest rows of a table that grows in time order
 * take one run.
 */
final class OrderedEntries {
  /** A cursor that has read nothing, and a value of the first key that none of it sorts before. */
  private record Unopened(RunCursor cursor, Start start) {}

  /** {@code key} is null for NULL. If the start is not known, any value may come first. */
  private record Start(boolean isKnown, @Nullable Key key) {}

  private final IndexOrder order;
  private final TableFiles table;
  private final ReadPlan plan;
  private final SearchBudget budget;
  private final Comparator<Start> byStart;
  private final PriorityQueue<Unopened> unopened;
  private final PriorityQueue<RunCursor> open;
  private final Map<Integer, Roaring64NavigableMap> deleted = new HashMap<>();

  /** The cursor whose entry was taken last. It reads on only when another entry is wanted. */
  private @Nullable RunCursor behind;

  /** Merges the entries of the covered {@code files} that may be within {@code rows}. */
  OrderedEntries(
      IndexOrder order,
      TableFiles table,
      BitSet files,
      Constraint rows,
      CostModel costs,
      SearchBudget budget) {
    IndexView view = order.view();
    this.order = order;
    this.table = table;
    this.budget = budget;
    this.plan =
        ReadPlan.ofStored(
            table.table(),
            view.entryColumns(view.index().keys().stream().map(IndexKey::stored)),
            List.of());
    this.byStart =
        Comparator.comparing(Start::isKnown)
            .<@Nullable Key>thenComparing(Start::key, order.first().comparator());
    this.unopened = new PriorityQueue<>(Comparator.comparing(Unopened::start, byStart));
    this.open = new PriorityQueue<>(Comparator.comparing(RunCursor::peek, order.comparator()));

    KeyTests tests = new KeyTests(view.index());
    for (List<Domain> stretch : order.stretches()) {
      Constraint wanted = Constraint.and(List.of(rows, tests.within(stretch)));
      List<List<Domain>> boxes = tests.boxes(wanted);
      Domain leading = Domain.union(Lists.transform(boxes, box -> box.get(0)));
      addCursors(
          new RunCursor.Stretch(
              view,
              plan,
              boxes,
              tests.mayPass(wanted),
              order.first().descending(),
              view.readsFilters(leading, costs) && RowFilter.namesKeys(leading)),
          files);
    }
  }

  private void addCursors(RunCursor.Stretch stretch, BitSet files) {
    Coverage coverage = order.view().coverage(table);
    BitSet runs = coverage.runsOf(files);
    Domain values =
        Domain.union(Lists.transform(stretch.boxes(), box -> box.get(order.places().get(0))));
    int firstPart = 0;
    for (int number = 0; number < runs.length(); number++) {
      RunKeys run = order.view().keys().get(number);
      if (runs.get(number)) {
        int[] fileAt =
            Arrays.stream(coverage.filesOf(run.run))
                .map(file -> file >= 0 && files.get(file) ? file : -1)
                .toArray();
        RunCursor cursor = new RunCursor(stretch, run, firstPart, fileAt, budget);
        boundsOf(run, fileAt)
            .flatMap(bounds -> startsOf(bounds, values))
            .min(byStart)
            .ifPresent(start -> unopened.add(new Unopened(cursor, start)));
      }
      firstPart += run.run.parts().size();
    }
  }

  /** A manifest bounds the leading key. For a later key, the statistics of the run's files do. */
  private Stream<Bounds> boundsOf(RunKeys run, int[] fileAt) {
    if (order.places().get(0) == 0) {
      return IntStream.range(0, run.run.parts().size()).mapToObj(run::bounds);
    }
    ColumnStats stats = table.stats(order.first().column());
    return Arrays.stream(fileAt).filter(file -> file >= 0).mapToObj(stats::bounds);
  }

  /** Returns where a file's values and its NULLs start, as far as it may have wanted ones. */
  private Stream<Start> startsOf(Bounds bounds, Domain wanted) {
    Key nearest = order.first().descending() ? bounds.max() : bounds.min();
    return Stream.concat(
        Stream.of(new Start(nearest != null, nearest))
            .filter(start -> bounds.mayHaveValue() && !wanted.withNull(false).isEmpty()),
        Stream.of(new Start(true, null)).filter(start -> bounds.mayHaveNull() && wanted.hasNull()));
  }

  /** Returns the next live entry, or null at the end. */
  @Nullable IndexEntry next() {
    while (true) {
      if (behind != null && behind.advance()) {
        open.add(behind);
      }
      openThoseDue();
      behind = open.poll();
      if (behind == null) {
        return null;
      }
      IndexEntry entry = behind.take();
      if (!deleted
          .computeIfAbsent(entry.inTable().file(), this::deletedIn)
          .contains(entry.inTable().position())) {
        return entry;
      }
    }
  }

  private Roaring64NavigableMap deletedIn(int file) {
    DeletedRows vector = table.deletedRows(file);
    budget.spendOnIndex(0, 0, vector == null ? 0 : 1);
    return plan.load(vector);
  }

  /** Opens each cursor that may have an entry before the best one so far, or a tie with it. */
  private void openThoseDue() {
    while (!unopened.isEmpty()) {
      Start reach =
          open.isEmpty()
              ? unopened.element().start
              : new Start(true, order.firstKeyOf(open.element().peek()));
      List<RunCursor> due = new ArrayList<>();
      // One at a time would open the fewest, but each takes round trips in an object store.
      while (!unopened.isEmpty()
          && byStart.compare(unopened.element().start, reach) <= 0
          && (due.isEmpty() || Requests.areSlow(plan))) {
        due.add(unopened.remove().cursor);
      }
      if (due.isEmpty()) {
        return;
      }
      List<Boolean> found = Requests.map(plan, due, RunCursor::advance);
      IntStream.range(0, due.size()).filter(found::get).mapToObj(due::get).forEach(open::add);
    }
  }
}
