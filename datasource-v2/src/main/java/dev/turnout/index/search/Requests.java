package dev.turnout.index.search;

import dev.turnout.memory.DriverBudget;
import dev.turnout.read.parquet.RemoteStream;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.support.Parallel;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.TaskContext;

/** Makes a search's reads in turn, or side by side where each takes a round trip. */
final class Requests {
  private Requests() {}

  static boolean areSlow(ReadPlan plan) {
    return RemoteStream.isRemote(plan.storage().location());
  }

  /** Makes a read for each item, under this thread's lease of the driver's budget. */
  static <T, R> List<R> map(ReadPlan plan, Collection<T> items, Function<T, R> read) {
    if (!areSlow(plan)) {
      return items.stream().map(read).toList();
    }
    TaskContext task = TaskContext.get();
    DriverBudget.Lease lease = DriverBudget.current();
    return Parallel.map(
        items,
        item -> {
          List<R> result = new ArrayList<>();
          DriverBudget.onBehalfOf(task, lease, () -> result.add(read.apply(item)));
          return result.get(0);
        });
  }
}
