package dev.turnout.scan;

import com.google.common.collect.Iterables;
import dev.turnout.domain.Column;
import dev.turnout.files.Bounds;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.Conjunct;
import dev.turnout.read.FileSplit;
import dev.turnout.read.ReadPlan;
import dev.turnout.read.ReadTask;
import dev.turnout.read.RowFilter;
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

/** Deals the selected files out to tasks. */
final class TaskPlanner {
  /** A task that may stop early gets up to this many times a stock task's files. */
  private static final int MAX_RANKED_TASK_FACTOR = 8;

  /** Files that overlap more than this on the sort key will nearly all be read. */
  private static final double MAX_RANKED_OVERLAP = 0.5;

  private final List<Selection> parts;
  private final List<ReadPlan> plans;

  private final ScanPlan plan;

  /** Set if each task counts its first rows, and so may stop early. */
  private final @Nullable FirstRows first;

  /** For each part, the files whose rows can be counted. */
  private final List<BitSet> counted;

  /** There is one plan for each part. */
  TaskPlanner(ScanPlan plan, List<Selection> parts, List<ReadPlan> plans) {
    this.plan = plan;
    this.parts = parts;
    this.plans = plans;
    this.first =
        plan.request().goal() instanceof FirstRows goal
                && plan.slicing() == null
                && parts.stream()
                    .allMatch(
                        part ->
                            part.indexed().equals(Selection.Indexed.NOT)
                                && goal.canBeCountedIn(part.files().table()))
            ? goal
            : null;
    this.counted = first == null ? List.of() : parts.stream().map(this::countedFiles).toList();
  }

  /** Those whose statistics prove each conjunct that the reader does not test. */
  private BitSet countedFiles(Selection part) {
    List<Conjunct> untested = new ArrayList<>(plan.request().filter().conjuncts());
    untested.removeAll(plan.request().tested(plan.request().filter(), part.files().table()));
    return part.covered(untested);
  }

  List<ReadTask> tasks() {
    Slicing slicing = plan.slicing();
    return slicing == null ? packed() : sliced(slicing);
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
      tasks.add(new ReadTask(new ArrayList<>(), bounds, slicing.order()));
    }
    for (int part = 0; part < parts.size(); part++) {
      TableFiles files = parts.get(part).files();
      List<List<Integer>> bySlice = slicing.filesBySlice(parts.get(part));
      for (int slice = 0; slice < tasks.size(); slice++) {
        ReadTask task = tasks.get(slice);
        for (int file : bySlice.get(slice)) {
          task.splits().add(split(part, file, 0, files.bytes(file), task));
        }
      }
    }
    return tasks;
  }

  /** Splits and packs by size, as stock Spark does and under its settings. */
  private List<ReadTask> packed() {
    SQLConf conf = plan.request().conf();
    long openCost = conf.filesOpenCostInBytes();
    long total = Selection.bytes(parts) + openCost * Selection.fileCount(parts);
    long taskBytes =
        FilePartition.maxSplitBytes(
            plan.request().layouts().table().session(), (Function0<Object>) () -> total);
    if (conf.filesMaxPartitionNum().isDefined()) {
      taskBytes = Math.max(taskBytes, total / (Integer) conf.filesMaxPartitionNum().get() + 1);
    }
    // A lookup reads little of a file, so more tasks for it would only add overhead.
    boolean lookup =
        first != null
            || !parts.get(0).indexed().positions().isEmpty()
            || plans.get(0).rowFilters().stream().anyMatch(RowFilter::isLookup);
    List<FileSplit> splits =
        splits(lookup ? Math.max(taskBytes, conf.filesMaxPartitionBytes()) : taskBytes);
    if (lookup && ReadCost.fitsDriver(plan.request(), parts) && !splits.isEmpty()) {
      return dealt(splits, 1);
    }
    splits.sort(Comparator.comparingLong(FileSplit::length).reversed());

    List<ReadTask> tasks = new ArrayList<>();
    long filled = 0;
    for (FileSplit split : splits) {
      if (tasks.isEmpty() || filled + split.length() > taskBytes) {
        tasks.add(ReadTask.unsliced());
        filled = 0;
      }
      Iterables.getLast(tasks).splits().add(split);
      filled += split.length() + openCost;
    }
    if (first == null
        || parts.get(0).files().overlap(first.key(), parts.get(0).chosen()) > MAX_RANKED_OVERLAP) {
      return tasks;
    }
    int cores = plan.request().layouts().table().session().leafNodeDefaultParallelism();
    return dealt(
        splits, Math.max(Math.min(tasks.size(), cores), tasks.size() / MAX_RANKED_TASK_FACTOR));
  }

  /** Deals splits round like cards, so that each task starts with one of the likeliest. */
  private List<ReadTask> dealt(List<FileSplit> splits, int count) {
    if (first != null) {
      splits.sort(
          Comparator.comparing(
              split -> Objects.requireNonNull(split.rank()).bounds(), first.nearestFirst()));
    }
    List<ReadTask> tasks = Stream.generate(ReadTask::unsliced).limit(count).toList();
    for (int i = 0; i < splits.size(); i++) {
      tasks.get(i % count).splits().add(splits.get(i));
    }
    return tasks;
  }

  private List<FileSplit> splits(long maxBytes) {
    List<FileSplit> splits = new ArrayList<>();
    ReadTask anyTask = ReadTask.unsliced();
    for (int part = 0; part < parts.size(); part++) {
      for (int file : parts.get(part).chosen().stream().toArray()) {
        long bytes = parts.get(part).files().bytes(file);
        // Only a whole file of an index can be rebuilt, should it be lost.
        long step = parts.get(part).indexed().entries() == null ? maxBytes : bytes;
        for (long start = 0; start < bytes; start += step) {
          splits.add(split(part, file, start, Math.min(step, bytes - start), anyTask));
        }
      }
    }
    return splits;
  }

  private FileSplit split(int part, int file, long start, long length, ReadTask task) {
    TableFiles files = parts.get(part).files();
    List<RowFilter> filters = task.rowFilters(plans.get(part));
    BitSet covered = new BitSet();
    for (int i = 0; i < filters.size(); i++) {
      RowFilter filter = filters.get(i);
      covered.set(
          i,
          filter.members() == null
              && !filter.column().isDerived()
              && files.stats(filter.column()).mustMatch(file, filter.domain()));
    }
    Bounds bounds = task.order().isEmpty() ? null : files.stats(task.order().get(0)).bounds(file);
    return new FileSplit(
        part,
        files.path(file).toUri(),
        files.bytes(file),
        files.modified(file),
        start,
        length,
        plans.get(part).partitionValues(files, file),
        files.deletedRows(file),
        covered,
        bounds == null || bounds.mayHaveNull() ? null : bounds.min(),
        first == null
            ? null
            : new FileSplit.Rank(
                first.inEachTask(),
                files.stats(first.key()).bounds(file),
                counted.get(part).get(file)),
        parts.get(part).indexed().positions().get(file));
  }
}
