package dev.turnout.scan.exec;

import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.index.Index;
import dev.turnout.index.IndexUsage;
import dev.turnout.read.MetricValue;
import dev.turnout.read.Readers;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.index.SummaryRead;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.StructType;

/** The scan of a summary's entries. */
public final class SummaryScan implements OwnScan {
  private final SummaryRead read;
  private final DeltaSnapshot table;
  private final CostModel costs;
  private final Estimate estimate;
  private final boolean isOneTask;
  private final AtomicBoolean isCredited = new AtomicBoolean();

  public SummaryScan(SummaryRead read, CostModel costs) {
    this(read, costs, read.estimate(costs), false);
  }

  private SummaryScan(SummaryRead read, CostModel costs, Estimate estimate, boolean isOneTask) {
    this.read = read;
    this.table = read.files().table();
    this.costs = costs;
    this.estimate = estimate;
    this.isOneTask = isOneTask;
  }

  public SummaryScan inOneTask() {
    return new SummaryScan(read, costs, estimate, true);
  }

  /** Returns the scan of a summary that a node is, if it is one. */
  public static Optional<SummaryScan> of(LogicalPlan node) {
    return node instanceof DataSourceV2ScanRelation leaf && leaf.scan() instanceof SummaryScan scan
        ? Optional.of(scan)
        : Optional.empty();
  }

  public Estimate estimate() {
    return estimate;
  }

  @Override
  public StructType readSchema() {
    return read.columns();
  }

  @Override
  public List<String> explain() {
    return List.of(
        ScanText.line(estimate.indexes().get(0)),
        "Summary: version=%s, stands_for_files=%s, subtracts_from=%s, parts=%s"
            .formatted(
                table.version(),
                read.served().cardinality(),
                read.shrunk().cardinality(),
                estimate.most().files()));
  }

  @Override
  public boolean mayFitDriver() {
    return costs.fitsDriver(
        estimate.cost(), estimate.likely().files(), estimate.likely().rows(), 0);
  }

  @Override
  public long driverAllowance() {
    return mayFitDriver() ? costs.driverDecodedBytes() : 0;
  }

  /**
   * Reports the decoded size, since entries compress far better than the rows that Spark expects.
   */
  @Override
  public Statistics estimateStatistics() {
    long rows = (long) estimate.most().rows();
    return new Size(
        OptionalLong.of(estimate.most().bytes() + rows * read.entryBytes()), OptionalLong.of(rows));
  }

  @Override
  public InputPartition[] planInputPartitions() {
    return table
        .session()
        .withActive(() -> read.tasks(costs, isOneTask).toArray(InputPartition[]::new));
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return table.session().withActive(() -> new Readers(List.of(read.plan())));
  }

  @Override
  public CustomMetric[] supportedCustomMetrics() {
    return ScanMetrics.ofSummary(table, read.view().index().name());
  }

  @Override
  public CustomTaskMetric[] reportDriverMetrics() {
    Index index = read.view().index();
    if (!isCredited.getAndSet(true)) {
      long rows = read.files().rows(read.served()).orElse(0);
      IndexUsage.addScan(
          table, index.definition(), Math.max(0, rows - (long) estimate.likely().rows()));
    }
    return new CustomTaskMetric[] {
      new MetricValue(ScanMetrics.FILES_READ, estimate.most().files()),
      new MetricValue(ScanMetrics.BYTES_READ, estimate.most().bytes()),
      new MetricValue(ScanMetrics.readThrough(index.name()), 1)
    };
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof SummaryScan scan && read.equals(scan.read);
  }

  @Override
  public int hashCode() {
    return read.hashCode();
  }
}
