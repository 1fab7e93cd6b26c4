package dev.turnout.scan.exec;

import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;

/** A scan of Turnout's: of a table's rows, or of a summary's entries. */
public interface OwnScan extends Scan, Batch, SupportsReportStatistics {
  /** The figures that a scan reports to Spark's planner. */
  record Size(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

  /** The lines that EXPLAIN shows. Once the scan has run, they tell what it really read. */
  List<String> explain();

  /** Whether the driver may run the scan, as planned or once run-time keys have narrowed it. */
  boolean mayFitDriver();

  /**
   * Returns the decoded bytes that the driver may spend on the scan, or 0 if it needs a job. The
   * run-time filters must have been found.
   */
  long driverAllowance();

  @Override
  default String description() {
    return explain().stream().map(line -> "\n      " + line).collect(Collectors.joining());
  }

  @Override
  default Batch toBatch() {
    return this;
  }

  /**
   * Declares the scan columnar, so that Spark does not plan tasks to find that out before the
   * run-time filters are known.
   */
  @Override
  default ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }
}
