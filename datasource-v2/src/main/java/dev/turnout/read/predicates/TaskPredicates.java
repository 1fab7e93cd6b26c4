package dev.turnout.read.predicates;

import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.read.plan.RowTest;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One task's predicates on the rows of one table, with a record of whether each pays. */
public final class TaskPredicates {
  /** A row filter, with whether it pays on decoded rows and for late materialization. */
  public record Range(RangePredicate predicate, Payoff afterDecoding, Payoff beforeDecoding) {}

  private final List<Range> ranges;
  private final List<RowPredicate> test = new ArrayList<>();
  private final @Nullable ResidualPredicate residual;
  private final Payoff testPayoff = Payoff.ofLateMaterialization();
  private final @Nullable BestKeys best;

  /** {@code best} is set if the task needs only its first rows. */
  public TaskPredicates(ReadPlan plan, List<RowFilter> filters, @Nullable BestKeys best) {
    this.best = best;
    ranges =
        filters.stream()
            .map(
                filter ->
                    new Range(
                        new RangePredicate(filter, plan.columns()),
                        Payoff.ofEarlyFilter(),
                        Payoff.ofLateMaterialization()))
            .toList();
    RowTest tested = plan.filters().test();
    tested.ranges().forEach(range -> test.add(new RangePredicate(range, plan.columns())));
    residual =
        tested.rest() == null
            ? null
            : new ResidualPredicate(
                tested.rest(), tested.columns(), plan.columns().stored(tested.columns()));
    if (residual != null) {
      test.add(residual);
    }
    if (tested.needle() != null) {
      test.add(new NeedlePredicate(tested.columns().get(0), tested.needle()));
    }
  }

  /** Returns the ranges to test in a split, leaving out those that all its rows pass. */
  public List<Range> rangesFor(FileSplit split) {
    return IntStream.range(0, ranges.size())
        .filter(filter -> !split.known().passed().get(filter))
        .mapToObj(ranges::get)
        .toList();
  }

  /** Returns the range predicates to apply to a split's decoded rows. */
  public List<RowPredicate> afterDecoding(FileSplit split) {
    return rangesFor(split).stream()
        .flatMap(
            range ->
                switch (range.predicate.filter().duty()) {
                  case SKIP_PAGES -> Stream.<RowPredicate>empty();
                  case DROP_IF_IT_PAYS -> Stream.of(range.afterDecoding.optional(range.predicate));
                  case EXACT -> Stream.<RowPredicate>of(range.predicate);
                })
        .toList();
  }

  /** Returns the predicates that evaluate the plan's {@link RowTest}. */
  public List<RowPredicate> test() {
    return test;
  }

  public Payoff testPayoff() {
    return testPayoff;
  }

  /** True if every row that {@link #test} has kept so far is known to pass. */
  public boolean isTestExact() {
    return residual == null || residual.isExact();
  }

  /** Returns the task's top-N keys, or null unless the split's passing rows count towards them. */
  public @Nullable BestKeys bestFor(FileSplit split) {
    FileSplit.Rank rank = split.known().rank();
    return rank != null && rank.counts() ? best : null;
  }
}
