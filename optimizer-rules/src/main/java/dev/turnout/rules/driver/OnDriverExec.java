package dev.turnout.rules.driver;

import dev.turnout.catalyst.Nodes;
import dev.turnout.config.Settings;
import dev.turnout.memory.DriverBudget;
import dev.turnout.scan.exec.OwnScan;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.NarrowDependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Tuple2;
import scala.collection.immutable.Seq;

/** Gives its child's rows with no job, if the scans turn out small. See {@link RunOnDriver}. */
public final class OnDriverExec extends Nodes.Physical {
  private static final long serialVersionUID = 1L;
  private static final Logger LOG = LoggerFactory.getLogger(OnDriverExec.class);

  private final SparkPlan child;

  public OnDriverExec(SparkPlan child) {
    super(child);
    this.child = child;
  }

  /** Returns a plan's rows if the driver has or can compute them, or empty if a job must. */
  public static Optional<InternalRow[]> rowsWithoutJob(SparkPlan plan) {
    if (plan instanceof LocalTableScanExec) {
      return Optional.of(plan.executeCollect());
    }
    return plan instanceof OnDriverExec small
        ? small.rowsWithoutJob(Integer.MAX_VALUE)
        : Optional.empty();
  }

  private Optional<InternalRow[]> rowsWithoutJob(int most) {
    RDD<InternalRow> rdd = child.execute();
    List<OwnScan> scans = RunOnDriver.scansIn(child);
    long allowance = scans.stream().mapToLong(OwnScan::driverAllowance).min().orElse(0);
    if (allowance == 0 || !isNarrow(rdd) || !DriverTask.mayStart(sparkContext())) {
      return Optional.empty();
    }
    if (rdd.getNumPartitions() == 0) {
      return Optional.of(new InternalRow[0]);
    }
    long maxBytes = Settings.DRIVER_MAX_BYTES.in(conf());
    try (DriverBudget.Lease lease = DriverBudget.SHARED.admit(0, allowance).orElse(null)) {
      return Optional.ofNullable(lease).map(held -> DriverTask.collect(rdd, most, maxBytes, held));
    } catch (Exception | LinkageError | org.apache.spark.memory.SparkOutOfMemoryError failure) {
      Cancellation.passOn(failure);
      // The job either succeeds, or reports the error as Spark does.
      LOG.debug("The driver leaves a small query to a job.", failure);

      return Optional.empty();
    }
  }

  private static boolean isNarrow(RDD<?> rdd) {
    return rdd.dependencies()
        .forall(parent -> parent instanceof NarrowDependency<?> && isNarrow(parent.rdd()));
  }

  @Override
  public InternalRow[] executeCollect() {
    return rowsWithoutJob(this).orElseGet(child::executeCollect);
  }

  @Override
  public InternalRow[] executeTake(int count) {
    return rowsWithoutJob(count).orElseGet(() -> child.executeTake(count));
  }

  @Override
  public Tuple2<Object, scala.collection.Iterator<InternalRow>> executeCollectIterator() {
    return rowsWithoutJob(this)
        .map(rows -> new Tuple2<>((Object) (long) rows.length, Scalas.seqOf(rows).iterator()))
        .orElseGet(child::executeCollectIterator);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return child.execute();
  }

  @Override
  public Partitioning outputPartitioning() {
    return child.outputPartitioning();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return child.outputOrdering();
  }

  /**
   * Canonicalizes to the child, so that Spark can reuse an exchange whether or not it is marked.
   */
  @Override
  public SparkPlan doCanonicalize() {
    return child.canonicalized();
  }
}
