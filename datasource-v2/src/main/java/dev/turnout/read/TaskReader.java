package dev.turnout.read;

import com.google.common.collect.Lists;
import dev.turnout.errors.UserError;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.read.predicates.BestKeys;
import dev.turnout.read.predicates.TaskPredicates;
import dev.turnout.support.Cancellation;
import dev.turnout.support.ReadMeter;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.execution.datasources.v2.FileDataSourceV2;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/** Reads a task's splits: one after another, or merged if the task has an order. */
public final class TaskReader implements PartitionReader<ColumnarBatch> {
  /** The metric that counts rows decoded from files, before the reader drops any. */
  public static final String ROWS_READ = "rowsRead";

  /** The metric that counts rows whose filter columns were decoded ahead of the others. */
  public static final String ROWS_TESTED = "rowsTested";

  /** The metric that counts the bytes that storage gave from the table's own files. */
  public static final String TABLE_BYTES = "tableBytes";

  /** The metric that counts the bytes that storage gave from indexes. */
  public static final String INDEX_BYTES = "indexBytes";

  /** The metric that counts the files that a top-N skipped, as it already had better rows. */
  public static final String FILES_OUTRANKED = "filesOutranked";

  private final List<ReadPlan> plans;
  private final List<TaskPredicates> predicates;
  private final @Nullable BestKeys best;
  private final Set<SplitReader> open = new HashSet<>();
  private final ReadMeter meter;
  private final ReadAhead ahead;
  private final Batches batches;
  private @Nullable ColumnarBatch batch;
  private @Nullable FileSplit announced;
  private long rowsInClosedSplits;
  private long filesOutranked;

  TaskReader(List<ReadPlan> plans, ReadTask task, ReadMeter meter) {
    this.plans = plans;
    this.meter = meter;
    this.ahead = new ReadAhead(plans, task, meter);
    FileSplit.Rank rank = task.splits().isEmpty() ? null : task.splits().get(0).known().rank();
    this.best = rank == null ? null : new BestKeys(rank.top());
    this.predicates =
        plans.stream().map(plan -> new TaskPredicates(plan, task.rowFilters(plan), best)).toList();
    this.batches =
        task.order().isEmpty()
            ? new InTurn(task)
            : new MergedSplits(task.splits(), OfSplit::new, task.order(), plans.get(0));
  }

  @Override
  public boolean next() {
    batch = batches.next();
    FileSplit source = batch == null ? announced : batches.source();
    if (source != null && !source.equals(announced)) {
      InputFileBlockHolder.set(source.path().toString(), source.start(), source.length());
      announced = source;
    }
    return batch != null;
  }

  @Override
  public ColumnarBatch get() {
    return Objects.requireNonNull(batch);
  }

  @Override
  public CustomTaskMetric[] currentMetricsValues() {
    long rows = rowsInClosedSplits;
    for (SplitReader reader : open) {
      rows += reader.rowsRead();
    }
    return new CustomTaskMetric[] {
      new MetricValue(ROWS_READ, rows),
      new MetricValue(ROWS_TESTED, meter.testedRows.sum()),
      new MetricValue(TABLE_BYTES, meter.tableBytes.sum()),
      new MetricValue(INDEX_BYTES, meter.indexBytes.sum()),
      new MetricValue(FILES_OUTRANKED, filesOutranked)
    };
  }

  @Override
  public void close() throws IOException {
    InputFileBlockHolder.unset();
    ahead.close();
    for (SplitReader reader : List.copyOf(open)) {
      close(reader);
    }
  }

  private void close(SplitReader reader) throws IOException {
    open.remove(reader);
    rowsInClosedSplits += reader.rowsRead();
    reader.close();
  }

  private final class InTurn implements Batches {
    private Iterator<FileSplit> splits;
    private ReadTask.@Nullable RowFinder finder;
    private @Nullable Batches current;

    InTurn(ReadTask task) {
      this.splits = task.splits().iterator();
      this.finder = task.finder();
    }

    @Override
    public @Nullable ColumnarBatch next() {
      ColumnarBatch next = current == null ? null : current.next();
      while (next == null && splits.hasNext()) {
        FileSplit split = splits.next();
        if (isOutranked(split)) {
          filesOutranked += split.start() == 0 ? 1 : 0;
        } else if (finder != null && finder.searches(split)) {
          ReadTask.RowFinder own = finder;
          List<FileSplit> rest = Lists.newArrayList(split);
          splits.forEachRemaining(rest::add);
          splits = meter.during(() -> own.narrow(rest)).iterator();
          finder = null;
        } else {
          current = new OfSplit(split);
          next = current.next();
        }
      }
      return next;
    }

    private boolean isOutranked(FileSplit split) {
      FileSplit.Rank rank = split.known().rank();
      return best != null && rank != null && best.reach().intersect(rank.bounds().span()).isEmpty();
    }

    @Override
    public FileSplit source() {
      return Objects.requireNonNull(current).source();
    }
  }

  /** One split's batches. The file is opened for the first batch, and closed after the last. */
  private final class OfSplit implements Batches {
    private final FileSplit split;
    private @Nullable SplitReader reader;

    OfSplit(FileSplit split) {
      this.split = split;
    }

    @Override
    public @Nullable ColumnarBatch next() {
      try {
        if (reader == null) {
          reader = ahead.take(split).orElse(null);
          reader = reader == null ? meter.during(this::openReader) : reader;
          open.add(reader);
        }
        while (open.contains(reader)) {
          TaskContext.get().killTaskIfInterrupted();
          ColumnarBatch next = reader.next();
          if (next == null) {
            close(reader);
          } else if (next.numRows() > 0) {
            return next;
          }
        }
        return null;
      } catch (TaskKilledException killed) {
        throw killed;
      } catch (Exception e) {
        Cancellation.passOn(e);
        String repair = plans.get(split.plan()).repair();
        if (repair != null && !TaskContext.get().isInterrupted()) {
          throw UserError.LAYOUT_DAMAGED.causedBy(
              e, "Cannot read the file %s: %s. %s".formatted(split.path(), e, repair));
        }
        throw Scalas.unchecked(FileDataSourceV2.attachFilePath(split.path()::toString, e));
      }
    }

    @Override
    public FileSplit source() {
      return split;
    }

    private SplitReader openReader() throws IOException {
      ReadPlan plan = plans.get(split.plan());
      TaskPredicates needed = predicates.get(split.plan());
      try {
        return SplitReader.open(plan, split, needed);
      } catch (IOException | RuntimeException failure) {
        TaskContext.get().killTaskIfInterrupted();
        Cancellation.passOn(failure);
        IndexEntries entries = split.file().entries();
        if (entries == null) {
          throw failure;
        }
        return SplitReader.open(plan, entries.rebuild(split, failure), needed);
      }
    }
  }
}
