package dev.turnout.index;

import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import dev.turnout.read.FileSplit;
import dev.turnout.read.ReadPlan;
import dev.turnout.read.RemoteStream;
import dev.turnout.read.SplitReader;
import dev.turnout.support.Parallel;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/**
 * What one part of an index holds of some keys.
 *
 * @param entries each with its file's place in the high half, and its position in the low
 * @param failure set if the part could not be read
 */
@SuppressWarnings("ArrayRecordComponent")
record PartProbe(long[] entries, @Nullable Exception failure) implements Serializable {
  private static final int REMOTE_PARTS_AT_ONCE = 8;

  /** One for each split, but it stops as soon as there are more than {@code limit} entries. */
  static List<PartProbe> inTurn(ReadPlan plan, Iterator<FileSplit> splits, long limit) {
    List<PartProbe> probes = new ArrayList<>();
    long left = limit;
    while (left >= 0 && splits.hasNext()) {
      List<FileSplit> together = Lists.newArrayList(splits.next());
      if (RemoteStream.isRemote(together.get(0).path())) {
        Iterators.addAll(together, Iterators.limit(splits, REMOTE_PARTS_AT_ONCE - 1));
      }
      long most = left;
      for (PartProbe probe : Parallel.map(together, split -> of(plan, split, most))) {
        probes.add(probe);
        left -= probe.entries.length;
      }
    }
    return probes;
  }

  /** As {@link #inTurn}, on the executors. */
  static List<PartProbe> inJob(
      SparkSession session, ReadPlan plan, List<FileSplit> splits, long limit) {
    int tasks =
        Math.max(1, Math.min(splits.size(), Math.min(session.leafNodeDefaultParallelism(), 16)));
    List<PartProbe> probes =
        new JavaSparkContext(session.sparkContext())
            .parallelize(splits, tasks)
            .mapPartitions(own -> inTurn(plan, own, limit).iterator())
            .collect();
    // If a task stopped early, the others' results no longer line up with their splits.
    return probes.size() < splits.size() ? List.of() : probes;
  }

  private static PartProbe of(ReadPlan plan, FileSplit split, long limit) {
    LongStream.Builder entries = LongStream.builder();
    long count = 0;
    try (SplitReader reader = SplitReader.open(plan, split)) {
      for (ColumnarBatch batch = reader.next();
          batch != null && count <= limit;
          batch = reader.next()) {
        ColumnVector files = batch.column(batch.numCols() - 2);
        ColumnVector positions = batch.column(batch.numCols() - 1);
        for (int row = 0; row < batch.numRows(); row++) {
          entries.add(((long) files.getInt(row) << Integer.SIZE) | positions.getInt(row));
        }
        count += batch.numRows();
      }
      return new PartProbe(entries.build().toArray(), null);
    } catch (IOException | RuntimeException failure) {
      return new PartProbe(new long[0], new IOException(failure.toString()));
    }
  }
}
