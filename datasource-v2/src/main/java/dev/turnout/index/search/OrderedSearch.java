package dev.turnout.index.search;

import com.google.common.collect.Iterables;
import dev.turnout.cost.CostModel;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.files.TableFiles;
import dev.turnout.memory.DriverBudget;
import dev.turnout.support.Cancellation;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.TaskKilledException;
import org.jspecify.annotations.Nullable;

/**
 * Reads an index in order, on the driver, until enough live rows are known to pass the filter. No
 * row that sorts after those is needed, whichever file it is in.
 *
 * @param count how many rows are wanted
 * @param withTies whether the rows that tie with the last are needed too, for later sort keys
 */
public record OrderedSearch(IndexOrder order, int count, boolean withTies) {
  /** A round of testing takes at most this many times the entries of all rounds before it. */
  private static final int MAX_GROWTH = 4;

  /**
   * What a search found.
   *
   * @param reach the values that the first key has in any wanted row of the table
   * @param entries those of all the wanted rows in covered files, or null if too many tie
   */
  public record Found(Domain reach, @Nullable List<IndexEntry> entries) {
    /** Returns what two searches by the same key find together. */
    public Found or(Found other) {
      return new Found(
          reach.union(other.reach),
          entries == null || other.entries == null
              ? null
              : Stream.concat(entries.stream(), other.entries.stream()).toList());
    }
  }

  /**
   * The rows among which the first are wanted.
   *
   * @param rows holds all of them, and no row that fails an exact conjunct of the filter
   * @param keyShare about what share of a row's bytes the keys take
   */
  public record Scope(
      TableFiles table, BitSet files, Constraint rows, EntryFilter filter, double keyShare) {}

  /** Searches, or returns empty if that would cost more than {@code allowed} or something fails. */
  public Optional<Found> run(Scope scope, double allowed, CostModel costs) {
    long rows =
        scope
            .table
            .rows(scope.files)
            .orElse(scope.table.bytes(scope.files) / CostModel.ASSUMED_ROW_BYTES);
    double rowBytes = (double) scope.table.bytes(scope.files) / Math.max(1, rows);
    SearchBudget budget = new SearchBudget(costs, allowed, rowBytes * scope.keyShare);
    try {
      return DriverBudget.SHARED.run(0, Long.MAX_VALUE, () -> find(scope, budget, rowBytes, costs));
    } catch (SearchBudget.Spent tooCostly) {
      return Optional.empty();
    } catch (TaskKilledException stopped) {
      throw stopped;
    } catch (Exception failure) {
      // The ordinary read goes round a damaged run, and fails on the table's files as stock does.
      Cancellation.passOn(failure);
      return Optional.empty();
    }
  }

  private Found find(Scope scope, SearchBudget budget, double rowBytes, CostModel costs) {
    OrderedEntries entries =
        new OrderedEntries(order, scope.table, scope.files, scope.rows, costs, budget);
    List<IndexEntry> kept = new ArrayList<>();
    int passed = 0;
    long seen = 0;
    List<IndexEntry> round = take(entries, count);
    IndexEntry first = Iterables.getFirst(round, null);
    while (first != null && !round.isEmpty()) {
      double cost = scope.filter.cost(round, rowBytes, costs);
      budget.spend(cost);
      List<EntryFilter.Verdict> verdicts = scope.filter.judge(round);
      for (int i = 0; i < round.size(); i++) {
        if (verdicts.get(i) != EntryFilter.Verdict.FAILS) {
          kept.add(round.get(i));
        }
        if (verdicts.get(i) == EntryFilter.Verdict.PASSES && ++passed == count) {
          return endingWith(kept, round.subList(i + 1, round.size()).iterator(), entries);
        }
      }
      seen += round.size();
      double needed = (count - passed) * (seen + 1.0) / (passed + 0.5);
      // A keyset fails some ties of its own last row, which says nothing of the rows after them.
      if (order.comparator().compare(first, Iterables.getLast(round)) != 0) {
        budget.require(needed * cost / round.size());
      }
      if (kept.size() > count + CostModel.maxFirstRows()) {
        throw new SearchBudget.Spent();
      }
      round =
          take(
              entries,
              (long)
                  Math.min(
                      1.25 * needed + 1,
                      (double) Math.min(MAX_GROWTH * seen, CostModel.maxFirstRows())));
    }
    return new Found(Domain.ALL, kept);
  }

  private static List<IndexEntry> take(OrderedEntries entries, long most) {
    List<IndexEntry> taken = new ArrayList<>();
    while (taken.size() < most) {
      IndexEntry next = entries.next();
      if (next == null) {
        break;
      }
      taken.add(next);
    }
    return taken;
  }

  /** Adds the ties of the last kept entry, which follow it in {@code taken} and then the rest. */
  private Found endingWith(List<IndexEntry> kept, Iterator<IndexEntry> taken, OrderedEntries rest) {
    IndexEntry last = Iterables.getLast(kept);
    Domain reach = order.first().upTo(order.firstKeyOf(last));
    Comparator<IndexEntry> comparator = order.comparator();
    for (int ties = 0; withTies; ties++) {
      IndexEntry next = taken.hasNext() ? taken.next() : rest.next();
      if (next == null || comparator.compare(next, last) != 0) {
        break;
      }
      if (ties == CostModel.maxFirstRows()) {
        return new Found(reach, null);
      }
      kept.add(next);
    }
    return new Found(reach, kept);
  }
}
