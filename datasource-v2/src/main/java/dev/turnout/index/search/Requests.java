package dev.turnout.index.search;

import dev.turnout.memory.DriverBudget;
import dev.turnout.read.parquet.RemoteStream;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.support.Parallel;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;

/** Makes a search's reads in turn, or side by side where each takes a round trip. */
final class Requests {
  private Requests() {}

  static boolean areSlow(ReadPlan plan) {
    return RemoteStream.isRemote(plan.storage().location());
  }

  /** Makes a read for each item, under this thread's lease of the driver's budget. */
  static <T, R> List<R> map(ReadPlan plan, Collection<T> items, Function<T, R> read) {
    return map(areSlow(plan), items, read);
  }

  /** Makes the reads of some runs, which all lie in the store that {@code folder} gives for one. */
  static <T> void forEach(List<T> items, Supplier<URI> folder, Consumer<T> read) {
    map(
        !items.isEmpty() && RemoteStream.isRemote(folder.get()),
        items,
        item -> {
          read.accept(item);
          return item;
        });
  }

  private static <T, R> List<R> map(boolean areSlow, Collection<T> items, Function<T, R> read) {
    if (!areSlow) {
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
