package dev.turnout.read.plan;

import com.google.common.collect.ImmutableList;
import dev.turnout.domain.Column;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.connector.read.InputPartition;
import org.jspecify.annotations.Nullable;

/**
 * What one task reads.
 *
 * @param slice if set, the task's own share of the key space
 * @param order if any, the columns by which each split is sorted and the task must sort its rows
 * @param finder if set, what the task asks first for the rows of its splits
 */
public record ReadTask(
    List<FileSplit> splits,
    @Nullable RowFilter slice,
    List<Column> order,
    @Nullable RowFinder finder)
    implements InputPartition {

  /** Searches an index inside a task, so that the positions never pass through the driver. */
  public interface RowFinder extends Serializable {
    boolean searches(FileSplit split);

    /** The splits that may hold a wanted row, each with its positions if those are known. */
    List<FileSplit> narrow(List<FileSplit> splits);
  }

  /** A task with no splits yet. */
  public static ReadTask unsliced() {
    return new ReadTask(new ArrayList<>(), null, List.of(), null);
  }

  public ReadTask findingBy(@Nullable RowFinder other) {
    return new ReadTask(splits, slice, order, other);
  }

  /**
   * Returns the task with its splits narrowed by its finder, if it has one. A top-N keeps its
   * finder, since it may stop before the splits that need a search.
   */
  public ReadTask narrowed() {
    return finder == null || splits.stream().anyMatch(split -> split.known().rank() != null)
        ? this
        : new ReadTask(finder.narrow(splits), slice, order, null);
  }

  /**
   * Returns the plan's row filters, followed by the slice. A slice of a partition column is left
   * out, since choosing the files has applied it.
   */
  public List<RowFilter> rowFilters(ReadPlan plan) {
    return slice == null
            || plan.columns().partitions().getFieldIndex(slice.column().root()).isDefined()
        ? plan.filters().ranges()
        : ImmutableList.<RowFilter>builder().addAll(plan.filters().ranges()).add(slice).build();
  }
}
