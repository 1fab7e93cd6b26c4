package dev.turnout.read;

import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.support.ReadMeter;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Makes the readers of a scan's tasks.
 *
 * @param plans one for each table that the scan reads
 */
public record Readers(List<ReadPlan> plans) implements PartitionReaderFactory {
  @Override
  public boolean supportColumnarReads(InputPartition partition) {
    return true;
  }

  @Override
  public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
    ReadMeter meter = new ReadMeter();
    return new TaskReader(plans, meter.during(((ReadTask) partition)::narrowed), meter);
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition partition) {
    throw new UnsupportedOperationException("Turnout's scan is columnar");
  }
}
