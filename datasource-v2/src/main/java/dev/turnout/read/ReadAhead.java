package dev.turnout.read;

import dev.turnout.read.parquet.ParquetFile;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.read.predicates.TaskPredicates;
import dev.turnout.support.ReadMeter;
import dev.turnout.support.Scalas;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.commons.io.IOUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContext$;

/** Opens a task's next splits while it reads one, so that their round trips to a store overlap. */
final class ReadAhead implements Closeable {
  private static final int MAX_OPEN = 8;

  /** An open split holds the pages of a row group, at worst all that it has. */
  private static final long MAX_HELD_BYTES = 64 << 20;

  /** The memory assumed for fetching one row: about a page of each column. */
  private static final long BYTES_PER_POSITION = 2 << 20;

  private final List<ReadPlan> plans;
  private final ReadTask task;
  private final ReadMeter meter;
  private final Deque<FileSplit> waiting;
  private final IdentityHashMap<FileSplit, CompletableFuture<SplitReader>> started =
      new IdentityHashMap<>();

  ReadAhead(List<ReadPlan> plans, ReadTask task, ReadMeter meter) {
    this.plans = plans;
    this.task = task;
    this.meter = meter;
    // A top-N may never need a ranked split, so none is opened ahead.
    this.waiting =
        task.splits().stream()
            .skip(1)
            .filter(
                split ->
                    split.known().rank() == null
                        && ParquetFile.seeksRemotely(plans.get(split.plan()), split))
            .filter(split -> heldBytes(split) <= MAX_HELD_BYTES)
            .collect(Collectors.toCollection(ArrayDeque::new));
  }

  /**
   * Returns a split's reader if it was opened ahead. If not, or if opening failed, returns empty,
   * so that the task opens the split and meets any failure itself.
   */
  Optional<SplitReader> take(FileSplit split) {
    waiting.remove(split);
    while (!waiting.isEmpty() && hasRoomFor(waiting.element())) {
      start(waiting.remove());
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

  private boolean hasRoomFor(FileSplit split) {
    return started.size() < MAX_OPEN
        && started.keySet().stream().mapToLong(ReadAhead::heldBytes).sum() + heldBytes(split)
            <= MAX_HELD_BYTES;
  }

  private static long heldBytes(FileSplit split) {
    return split.positions() == null
        ? split.length()
        : Math.min(split.length(), BYTES_PER_POSITION * split.positions().getLongCardinality());
  }

  private void start(FileSplit split) {
    TaskContext context = TaskContext.get();
    // A new thread inherits the task's user and class loader.
    started.put(
        split,
        CompletableFuture.supplyAsync(
            () -> meter.during(() -> open(split, context)),
            work -> {
              Thread thread = new Thread(work, "turnout-read-ahead");
              thread.setDaemon(true);
              thread.start();
            }));
  }

  private SplitReader open(FileSplit split, TaskContext context) throws IOException {
    // Spark finds the query's settings through the task context.
    TaskContext$.MODULE$.setTaskContext(context);
    ReadPlan plan = plans.get(split.plan());
    SplitReader reader =
        SplitReader.open(plan, split, new TaskPredicates(plan, task.rowFilters(plan), null));
    try {
      reader.decodeFirstBatch();
      return reader;
    } catch (IOException | RuntimeException failure) {
      reader.close();
      throw failure;
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for the readers to close.
  public void close() {
    started.values().forEach(reader -> reader.thenAccept(IOUtils::closeQuietly));
    started.clear();
  }
}
