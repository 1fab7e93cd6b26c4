package dev.turnout.rules.driver;

import com.google.common.base.Preconditions;
import dev.turnout.memory.DriverBudget;
import dev.turnout.support.Scalas;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContext$;
import org.apache.spark.TaskContextImpl;
import org.apache.spark.TaskKilledException;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.rdd.RDD;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.apache.spark.util.AccumulatorContext;
import org.apache.spark.util.AccumulatorV2;
import scala.Option;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** What Spark's operators need of a task, for one that runs on the driver's calling thread. */
final class DriverTask extends TaskContextImpl implements DriverBudget.Leaseholder {
  private static final long serialVersionUID = 1L;

  /** Spark can cancel only a job, so work that takes longer than this is left to one. */
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** Real tasks count up from 0, and Spark reserves a few numbers below that. */
  private static final AtomicLong IDS = new AtomicLong(Long.MIN_VALUE);

  private final long deadline = System.nanoTime() + PATIENCE.toNanos();

  private final transient List<SQLMetric> metrics = new ArrayList<>();

  private final transient DriverBudget.Lease lease;

  private DriverTask(SparkContext spark, long id, DriverBudget.Lease lease) {
    super(
        0,
        0,
        0,
        id,
        0,
        1,
        new TaskMemoryManager(spark.env().memoryManager(), id),
        spark.getLocalProperties(),
        spark.env().metricsSystem(),
        new TaskMetrics(),
        1,
        Scalas.scalaMap(Map.of()));
    this.lease = lease;
  }

  @Override
  public DriverBudget.Lease lease() {
    return lease;
  }

  /**
   * Whether the driver may run a task on this thread. It may not inside another task, or where
   * Spark would refuse a job; the job then reports why.
   */
  static boolean mayStart(SparkContext spark) {
    String group = spark.getLocalProperty(SparkContext$.MODULE$.SPARK_JOB_GROUP_ID());
    return TaskContext.get() == null
        && !spark.isStopped()
        && (group == null || !spark.dagScheduler().cancelledJobGroups().contains(group));
  }

  /**
   * Collects up to {@code most} rows of an RDD, one partition after another. It fails if the rows
   * take more than {@code maxBytes}, or if the work outgrows the lease.
   */
  static InternalRow[] collect(
      RDD<InternalRow> rdd, int most, long maxBytes, DriverBudget.Lease lease) {
    SparkContext spark = rdd.context();
    long allowed = spark.conf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    DriverTask task = new DriverTask(spark, IDS.incrementAndGet(), lease);
    spark.env().blockManager().registerTask(task.taskAttemptId());
    TaskContext$.MODULE$.setTaskContext(task);
    InternalRow[] rows;
    try {
      rows = task.take(rdd, most, allowed > 0 ? Math.min(allowed, maxBytes) : maxBytes);
    } finally {
      try {
        task.markTaskCompleted(Option.empty());
      } finally {
        TaskContext$.MODULE$.unset();
        task.taskMemoryManager().cleanUpAllAllocatedMemory();
        spark.env().blockManager().releaseAllLocksForTask(task.taskAttemptId());
      }
    }
    task.reportMetrics(spark);
    return rows;
  }

  /** Records each metric of the task's copy of the plan, as the copy is deserialized. */
  @Override
  public void registerAccumulator(AccumulatorV2<?, ?> copy) {
    if (copy instanceof SQLMetric metric) {
      metrics.add(metric);
    }
  }

  private void reportMetrics(SparkContext spark) {
    metrics.removeIf(SQLMetric::isZero);
    for (SQLMetric copy : metrics) {
      Scalas.optional(AccumulatorContext.get(copy.id()))
          .ifPresent(original -> ((SQLMetric) original).merge(copy));
    }
    SQLMetrics.postDriverMetricUpdates(
        spark, spark.getLocalProperty(SQLExecution.EXECUTION_ID_KEY()), Scalas.seq(metrics));
  }

  private InternalRow[] take(RDD<InternalRow> rdd, int most, long maxBytes) {
    List<InternalRow> rows = new ArrayList<>();
    long bytes = 0;
    for (int partition = 0; partition < rdd.getNumPartitions() && rows.size() < most; partition++) {
      scala.collection.Iterator<InternalRow> source = open(rdd, partition);
      while (rows.size() < most && source.hasNext()) {
        UnsafeRow row = ((UnsafeRow) source.next()).copy();
        bytes += row.getSizeInBytes();
        Preconditions.checkState(bytes <= maxBytes, "The rows take over %s bytes", maxBytes);
        lease.charge(row.getSizeInBytes());
        rows.add(row);
      }
    }
    return rows.toArray(InternalRow[]::new);
  }

  /** Operators keep state in their fields, so like any task this one works on a copy. */
  private scala.collection.Iterator<InternalRow> open(RDD<InternalRow> rdd, int partition) {
    SerializerInstance serializer = rdd.context().env().closureSerializer().newInstance();
    ClassTag<Tuple2<RDD<InternalRow>, Partition>> kind = ClassTag$.MODULE$.apply(Tuple2.class);
    Tuple2<RDD<InternalRow>, Partition> copy =
        serializer.deserialize(
            serializer.serialize(new Tuple2<>(rdd, rdd.partitions()[partition]), kind),
            Thread.currentThread().getContextClassLoader(),
            kind);
    return copy._1().iterator(copy._2(), this);
  }

  @Override
  public boolean isInterrupted() {
    return Thread.currentThread().isInterrupted()
        || lease.isOver()
        || System.nanoTime() - deadline > 0;
  }

  @Override
  public void killTaskIfInterrupted() {
    if (isInterrupted()) {
      throw new TaskKilledException("interrupted, or too slow or too large for the driver");
    }
  }
}
