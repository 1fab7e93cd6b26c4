package dev.turnout.read;

import dev.turnout.support.Scalas;
import java.io.Closeable;
import java.io.IOException;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.apache.commons.io.IOUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContext$;

/** Opens a task's next splits while it reads one, so that their round trips to a store overlap. */
final class ReadAhead implements Closeable {
  /** Each may hold a row group of 8 MB. */
  private static final int MAX_OPEN = 8;

  private final List<ReadPlan> plans;
  private final ReadTask task;
  private final List<FileSplit> splits;
  private final IdentityHashMap<FileSplit, CompletableFuture<SplitReader>> started =
      new IdentityHashMap<>();
  private int next;

  ReadAhead(List<ReadPlan> plans, ReadTask task) {
    this.plans = plans;
    this.task = task;
    // Ranked splits may never be needed.
    this.splits =
        task.splits().stream()
            .skip(1)
            .filter(
                split ->
                    split.rank() == null
                        && ParquetFile.seeksRemotely(plans.get(split.plan()), split))
            .toList();
  }

  /** A split's reader. Empty if the task must open it, and so meet any failure, itself. */
  Optional<SplitReader> take(FileSplit split) {
    while (next < splits.size() && started.size() < MAX_OPEN) {
      start(splits.get(next++));
    }
    CompletableFuture<SplitReader> reader = started.get(split);
    try {
      Optional<SplitReader> opened = reader == null ? Optional.empty() : Optional.of(reader.get());
      started.remove(split);
      return opened;
    } catch (ExecutionException failed) {
      started.remove(split);
      return Optional.empty();
    } catch (InterruptedException e) {
      throw Scalas.unchecked(e);
    }
  }

  private void start(FileSplit split) {
    TaskContext context = TaskContext.get();
    // A new thread inherits the task's user and class loader.
    started.put(
        split,
        CompletableFuture.supplyAsync(
            () -> Scalas.io(() -> open(split, context)),
            work -> {
              Thread thread = new Thread(work, "turnout-read-ahead");
              thread.setDaemon(true);
              thread.start();
            }));
  }

  private SplitReader open(FileSplit split, TaskContext context) throws IOException {
    // Spark finds the query's settings through it.
    TaskContext$.MODULE$.setTaskContext(context);
    ReadPlan plan = plans.get(split.plan());
    SplitReader reader =
        SplitReader.open(
            plan, split, TaskSieves.of(plan, task.rowFilters(plan), null).neededBy(split));
    try {
      reader.decodeFirstBatch();
      return reader;
    } catch (IOException | RuntimeException failure) {
      reader.close();
      throw failure;
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for them to close.
  public void close() {
    started.values().forEach(reader -> reader.thenAccept(IOUtils::closeQuietly));
    started.clear();
  }
}
