package dev.turnout.index;

import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import dev.turnout.read.FileSplit;
import dev.turnout.read.ReadPlan;
import dev.turnout.read.RemoteStream;
import dev.turnout.read.SplitReader;
import dev.turnout.support.Cancellation;
import dev.turnout.support.DriverBudget;
import dev.turnout.support.Parallel;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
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

  /** A position is copied twice on its way to a task. */
  private static final int BYTES_PER_ENTRY = 3 * Long.BYTES;

  /** As {@link #inTurn}, if the driver has room for that. */
  static Optional<List<PartProbe>> onDriver(ReadPlan plan, List<FileSplit> splits, long limit) {
    return DriverBudget.SHARED.run(0, Long.MAX_VALUE, () -> inTurn(plan, splits.iterator(), limit));
  }

  /** One for each split, but it stops as soon as there are more than {@code limit} entries. */
  private static List<PartProbe> inTurn(ReadPlan plan, Iterator<FileSplit> splits, long limit) {
    List<PartProbe> probes = new ArrayList<>();
    long left = limit;
    DriverBudget.Lease lease = DriverBudget.current();
    while (left >= 0 && splits.hasNext()) {
      List<FileSplit> together = Lists.newArrayList(splits.next());
      if (RemoteStream.isRemote(together.get(0).path())) {
        Iterators.addAll(together, Iterators.limit(splits, REMOTE_PARTS_AT_ONCE - 1));
      }
      long most = left;
      for (PartProbe probe : Parallel.map(together, split -> of(plan, split, most, lease))) {
        probes.add(probe);
        left -= probe.entries.length;
      }
    }
    return probes;
  }

  /**
   * One for each split, found on the executors; none if there are more than {@code limit} entries.
   * No job sends the driver more than that: a task with more than its share first only counts them.
   */
  static List<PartProbe> inJob(
      SparkSession session, ReadPlan plan, List<FileSplit> splits, long limit) {
    long maxResult =
        (Long)
            session
                .sparkContext()
                .conf()
                .get(org.apache.spark.internal.config.package$.MODULE$.MAX_RESULT_SIZE());
    long most = maxResult > 0 ? Math.min(limit, maxResult / (2 * Long.BYTES)) : limit;
    int tasks = Math.min(session.leafNodeDefaultParallelism(), 16);
    List<List<FileSplit>> groups =
        Lists.partition(splits, Math.max(1, (splits.size() + tasks - 1) / tasks)).stream()
            .map(List::copyOf)
            .toList();
    List<Found> found = search(session, plan, groups, most, most / Math.max(1, groups.size()));
    if (found.stream().mapToLong(Found::entries).sum() > most) {
      return List.of();
    }
    if (found.stream().anyMatch(own -> own.probes.isEmpty())) {
      found = search(session, plan, groups, most, most);
    }
    List<PartProbe> probes = found.stream().flatMap(own -> own.probes.stream()).toList();
    return probes.size() < splits.size() ? List.of() : probes;
  }

  /** What one task found. {@code probes} is empty if they are more than it may send. */
  private record Found(long entries, List<PartProbe> probes) implements Serializable {}

  private static List<Found> search(
      SparkSession session, ReadPlan plan, List<List<FileSplit>> groups, long limit, long maxSent) {
    return new JavaSparkContext(session.sparkContext())
        .parallelize(groups, Math.max(1, groups.size()))
        .map(
            own -> {
              List<PartProbe> probes = inTurn(plan, own.iterator(), limit);
              long entries = probes.stream().mapToLong(probe -> probe.entries.length).sum();
              return new Found(entries, entries > maxSent ? List.of() : probes);
            })
        .collect();
  }

  /** Why its entries are of no use for a run, if they are not. */
  @Nullable Exception failureIn(Run run) {
    return Arrays.stream(entries)
            .allMatch(entry -> entry >= 0 && entry >>> Integer.SIZE < run.files().length)
        ? failure
        : new IOException("an entry names no row of the run's files");
  }

  private static PartProbe of(
      ReadPlan plan, FileSplit split, long limit, DriverBudget.@Nullable Lease lease) {
    LongStream.Builder entries = LongStream.builder();
    long count = 0;
    try (SplitReader reader = SplitReader.open(plan, split)) {
      for (ColumnarBatch batch = reader.next();
          batch != null && count <= limit;
          batch = reader.next()) {
        if (lease != null) {
          lease.charge((long) BYTES_PER_ENTRY * batch.numRows());
        }
        ColumnVector files = batch.column(batch.numCols() - 2);
        ColumnVector positions = batch.column(batch.numCols() - 1);
        for (int row = 0; row < batch.numRows(); row++) {
          entries.add(((long) files.getInt(row) << Integer.SIZE) | positions.getInt(row));
        }
        count += batch.numRows();
      }
      return new PartProbe(entries.build().toArray(), null);
    } catch (DriverBudget.Exceeded tooLarge) {
      throw tooLarge;
    } catch (IOException | RuntimeException failure) {
      Cancellation.passOn(failure);
      return new PartProbe(new long[0], new IOException(failure.toString()));
    }
  }
}
