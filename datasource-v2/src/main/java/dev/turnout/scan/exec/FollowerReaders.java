package dev.turnout.scan.exec;

import com.google.common.collect.ImmutableList;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.errors.UserError;
import dev.turnout.read.Readers;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.scan.exec.DamagedFollowers.BadFile;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.List;
import org.apache.spark.SparkThrowable;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * A follower's readers, which tell {@link DamagedFollowers} on the driver of a file that they
 * cannot read. An accumulator that counts failed tasks carries the news, since Spark merges it
 * before it fails the job. A listener might hear only after the next query has been planned.
 */
record FollowerReaders(Readers readers, Reports reports) implements PartitionReaderFactory {
  static FollowerReaders of(Readers readers, DeltaSnapshot follower) {
    Reports reports = new Reports(follower);
    reports.register(follower.session().sparkContext(), Option.empty(), true);
    return new FollowerReaders(readers, reports);
  }

  @Override
  public boolean supportColumnarReads(InputPartition partition) {
    return true;
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition partition) {
    return readers.createReader(partition);
  }

  @Override
  public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
    PartitionReader<ColumnarBatch> reader = readers.createColumnarReader(partition);
    List<FileSplit> splits = ((ReadTask) partition).splits();
    return new PartitionReader<>() {
      @Override
      public boolean next() throws IOException {
        try {
          boolean more = reader.next();
          if (!more && TaskContext.get().attemptNumber() > 0) {
            splits.forEach(split -> reports.add(new Report(split.path(), null)));
          }
          return more;
        } catch (Exception failure) {
          report(failure, splits);
          throw failure;
        }
      }

      @Override
      public ColumnarBatch get() {
        return reader.get();
      }

      @Override
      public CustomTaskMetric[] currentMetricsValues() {
        return reader.currentMetricsValues();
      }

      @Override
      public void close() throws IOException {
        reader.close();
      }
    };
  }

  private void report(Exception failure, List<FileSplit> splits) {
    if (failure instanceof SparkThrowable error
        && UserError.LAYOUT_DAMAGED.condition().equals(error.getCondition())) {
      for (FileSplit split : splits) {
        if (UserError.textOf(failure).contains(split.path().toString())) {
          reports.add(
              new Report(
                  split.path(),
                  BadFile.of(split.path(), readers.plans().get(split.plan()).hadoopConf())));
        }
      }
    }
  }

  /** A task's news of one file. {@code bad} is null if the file was read. */
  record Report(URI path, @Nullable BadFile bad) implements Serializable {}

  /** A task's copy gathers reports. The driver's own passes each on at once. */
  static final class Reports extends AccumulatorV2<Report, List<Report>> {
    private static final long serialVersionUID = 1L;

    private final transient @Nullable DeltaSnapshot follower;

    /** The list is replaced and never changed in place, since a heartbeat may read it. */
    private volatile List<Report> gathered = List.of();

    Reports(@Nullable DeltaSnapshot follower) {
      this.follower = follower;
    }

    @Override
    public void add(Report report) {
      if (follower == null) {
        gathered = ImmutableList.<Report>builder().addAll(gathered).add(report).build();
      } else if (report.bad() == null) {
        DamagedFollowers.recovered(follower, report.path());
      } else {
        DamagedFollowers.failed(follower, report.bad());
      }
    }

    @Override
    public void merge(AccumulatorV2<Report, List<Report>> other) {
      other.value().forEach(this::add);
    }

    @Override
    public List<Report> value() {
      return gathered;
    }

    @Override
    public boolean isZero() {
      return gathered.isEmpty();
    }

    @Override
    public Reports copy() {
      Reports copy = new Reports(null);
      copy.gathered = gathered;
      return copy;
    }

    @Override
    public void reset() {
      gathered = List.of();
    }
  }
}
