package dev.turnout.scan.exec;

import com.google.common.collect.Iterables;
import dev.turnout.domain.Column;
import dev.turnout.files.Bounds;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.Conjunct;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Slicing;
import dev.turnout.scan.goals.FirstRows;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;
import scala.Function0;

/** Deals the opened files out to tasks. */
final class TaskPlanner {
  private final List<OpenFiles> opened;
  private final List<ReadPlan> plans;
  private final ScanPlan plan;

  /** The top-N goal, if each task counts its first rows and so may stop early; else null. */
  private final @Nullable FirstRows first;

  /** For each of {@link #opened}, the files whose rows can be counted. */
  private final List<BitSet> counted;

  /** There is one plan for each of {@code opened}. */
  TaskPlanner(ScanPlan plan, List<OpenFiles> opened, List<ReadPlan> plans) {
    this.plan = plan;
    this.opened = opened;
    this.plans = plans;
    this.first =
        plan.request().goal() instanceof FirstRows goal
                && plan.slicing() == null
                && opened.stream()
                    .allMatch(
                        own ->
                            own.mayStopEarly()
                                && goal.canBeCountedIn(own.selection().files().table()))
            ? goal
            : null;
    this.counted =
        first == null
            ? List.of()
            : opened.stream().map(own -> countedFiles(own.selection())).toList();
  }

  /** The files whose statistics prove each conjunct that the reader does not test. */
  private BitSet countedFiles(Selection selection) {
    List<Conjunct> untested = new ArrayList<>(plan.request().filter().conjuncts());
    untested.removeAll(plan.request().tested(plan.request().filter(), selection.files().table()));
    return selection.allPassing(untested);
  }

  List<ReadTask> tasks() {
    Slicing slicing = plan.slicing();
    return (slicing == null ? packed() : sliced(slicing)).stream().map(this::withFinder).toList();
  }

  /** Gives a task its index search, if any. Only a path's main files are searched in tasks. */
  private ReadTask withFinder(ReadTask task) {
    if (opened.get(0).isPlain()) {
      return task;
    }
    BitSet files = new BitSet();
    task.splits().stream()
        .filter(split -> split.plan() == 0)
        .forEach(split -> files.set(split.file().number()));
    return task.findingBy(opened.get(0).finder(files));
  }

  /** One task for each slice, even an empty one: a join pairs the tasks of its sides by number. */
  private List<ReadTask> sliced(Slicing slicing) {
    Column key = slicing.key();
    List<ReadTask> tasks = new ArrayList<>();
    for (int slice = 0; slice < slicing.count(); slice++) {
      RowFilter bounds =
          key == null
              ? null
              : new RowFilter(key, slicing.domain(slice), null, RowFilter.Duty.EXACT);
      tasks.add(new ReadTask(new ArrayList<>(), bounds, slicing.order(), null));
    }
    for (int source = 0; source < opened.size(); source++) {
      Selection selection = opened.get(source).selection();
      List<List<Integer>> bySlice = slicing.filesBySlice(selection);
      for (int slice = 0; slice < tasks.size(); slice++) {
        ReadTask task = tasks.get(slice);
        for (int file : bySlice.get(slice)) {
          task.splits().add(split(source, file, 0, selection.files().bytes(file), task));
        }
      }
    }
    return tasks;
  }

  /**
   * Splits and packs by the bytes that will be read, as stock Spark does and under its settings.
   */
  private List<ReadTask> packed() {
    ScanRequest request = plan.request();
    SQLConf conf = request.conf();
    long openCost = conf.filesOpenCostInBytes();
    long total =
        opened.stream()
            .mapToLong(
                own ->
                    own.selection().chosen().stream()
                        .mapToLong(
                            file ->
                                (long) (own.selection().files().bytes(file) * own.share(file))
                                    + openCost)
                        .sum())
            .sum();
    long taskBytes =
        FilePartition.maxSplitBytes(
            request.layouts().table().session(), (Function0<Object>) () -> total);
    if (conf.filesMaxPartitionNum().isDefined()) {
      taskBytes = Math.max(taskBytes, total / (Integer) conf.filesMaxPartitionNum().get() + 1);
    }
    Estimate estimate =
        opened.stream().map(OpenFiles::estimate).reduce(Estimate.NOTHING, Estimate::plus);
    boolean lookup =
        first != null
            || !opened.get(0).isPlain()
            || plans.get(0).filters().ranges().stream().anyMatch(RowFilter::isLookup);
    if (lookup && estimate.fitsDriver(request) && estimate.most().files() > 0) {
      return dealt(splits(Long.MAX_VALUE), 1);
    }
    // A task that stops early reads little of a file, so more tasks for it would only add overhead.
    List<FileSplit> splits =
        splits(first == null ? taskBytes : Math.max(taskBytes, conf.filesMaxPartitionBytes()));
    splits.sort(
        Comparator.<FileSplit>comparingInt(
                split -> opened.get(split.plan()).group(split.file().number()))
            .thenComparing(Comparator.comparingLong(this::bytesRead).reversed()));
    List<ReadTask> tasks = new ArrayList<>();
    long filled = 0;
    for (FileSplit split : splits) {
      if (tasks.isEmpty() || filled + bytesRead(split) > taskBytes) {
        tasks.add(ReadTask.unsliced());
        filled = 0;
      }
      Iterables.getLast(tasks).splits().add(split);
      filled += bytesRead(split) + openCost;
    }
    Selection main = opened.get(0).selection();
    return first == null
            || !request.costs().isOrdered(main.files().overlap(first.key(), main.chosen()))
        ? tasks
        : dealt(splits, request.costs().rankedTasks(tasks.size()));
  }

  private long bytesRead(FileSplit split) {
    return (long) (split.length() * opened.get(split.plan()).share(split.file().number()));
  }

  /** Deals splits to tasks in turn. For a top-N, each task starts with one of the likeliest. */
  private List<ReadTask> dealt(List<FileSplit> splits, int count) {
    if (first != null) {
      splits.sort(
          Comparator.comparing(
              split -> Objects.requireNonNull(split.known().rank()).bounds(),
              first.nearestFirst()));
    }
    List<ReadTask> tasks = Stream.generate(ReadTask::unsliced).limit(count).toList();
    for (int i = 0; i < splits.size(); i++) {
      tasks.get(i % count).splits().add(splits.get(i));
    }
    return tasks;
  }

  /** Cuts the files into splits, of each of which about {@code maxBytes} at most are read. */
  private List<FileSplit> splits(long maxBytes) {
    List<FileSplit> splits = new ArrayList<>();
    ReadTask anyTask = ReadTask.unsliced();
    for (int source = 0; source < opened.size(); source++) {
      OpenFiles own = opened.get(source);
      for (int file : own.selection().chosen().stream().toArray()) {
        long bytes = own.selection().files().bytes(file);
        // A part of an index is never split, since a lost one can be rebuilt only as a whole.
        long step =
            own.entries(file) == null
                ? (long) Math.min((double) bytes, Math.max(1, maxBytes) / own.share(file))
                : bytes;
        for (long start = 0; start < bytes; start += step) {
          splits.add(split(source, file, start, Math.min(step, bytes - start), anyTask));
        }
      }
    }
    return splits;
  }

  private FileSplit split(int source, int file, long start, long length, ReadTask task) {
    OpenFiles own = opened.get(source);
    TableFiles files = own.selection().files();
    List<RowFilter> filters = task.rowFilters(plans.get(source));
    BitSet passed = new BitSet();
    for (int i = 0; i < filters.size(); i++) {
      RowFilter filter = filters.get(i);
      passed.set(
          i,
          filter.members() == null
              && !filter.column().isDerived()
              && files.stats(filter.column()).mustMatch(file, filter.domain()));
    }
    Bounds bounds = task.order().isEmpty() ? null : files.stats(task.order().get(0)).bounds(file);
    return new FileSplit(
        source,
        FileSplit.File.of(
            plans.get(source), files, file, files.deletedRows(file), own.entries(file)),
        start,
        length,
        new FileSplit.Known(
            passed,
            bounds == null || bounds.mayHaveNull() ? null : bounds.min(),
            first == null
                ? null
                : new FileSplit.Rank(
                    first.inEachTask(),
                    files.stats(first.key()).bounds(file),
                    counted.get(source).get(file))),
        own.positions(file));
  }
}
