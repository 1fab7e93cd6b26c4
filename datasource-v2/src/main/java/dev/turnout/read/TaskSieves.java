package dev.turnout.read;

import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What one task tests the rows of one table by.
 *
 * @param best set if the task needs only its first rows
 */
record TaskSieves(List<RowMatcher> matchers, TestSieve test, @Nullable BestKeys best) {
  static TaskSieves of(ReadPlan plan, List<RowFilter> filters, @Nullable BestKeys best) {
    return new TaskSieves(
        filters.stream()
            .map(filter -> new RowMatcher(filter, plan.ordinalsOf(filter.column())))
            .toList(),
        new TestSieve(plan),
        best);
  }

  /** Without the matchers that every row of a split passes. */
  TaskSieves neededBy(FileSplit split) {
    return new TaskSieves(
        IntStream.range(0, matchers.size())
            .filter(filter -> !split.covered().get(filter))
            .mapToObj(matchers::get)
            .toList(),
        test,
        split.rank() != null && split.rank().counts() ? best : null);
  }
}
