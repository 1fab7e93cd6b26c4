package dev.turnout.analysis;

import dev.turnout.catalyst.Internals;
import dev.turnout.delta.dml.DeltaWrites;
import dev.turnout.index.upkeep.Indexes;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.streaming.WriteToStream;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.streaming.Sink;

/**
 * Follows each micro-batch into an indexed table with upkeep.
 *
 * <pre>{@code
 * WriteToStream DeltaSink   ==>   WriteToStream KeepingSink(DeltaSink)
 * }</pre>
 *
 * This rule runs after resolution, since Delta gives only a bare sink its catalog table, and with
 * that its credentials and its right to commit.
 */
public final class KeepIndexesOfStreams extends Rule<LogicalPlan> {
  private final SparkSession session;

  public KeepIndexesOfStreams(SparkSession session) {
    this.session = session;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!(plan instanceof WriteToStream stream)) {
      return plan;
    }
    Table sink = following(stream.sink(), session);
    return sink.equals(stream.sink()) ? plan : Internals.copy(stream, "sink", sink);
  }

  /** Returns a stream's sink, wrapped to do upkeep if it writes an indexed table. */
  static Table following(Table sink, SparkSession session) {
    return KeepIndexes.wantingUpkeep(() -> DeltaWrites.by(sink, session), session)
        .<Table>map(table -> new KeepingSink((Sink) sink, table))
        .orElse(sink);
  }

  private record KeepingSink(Sink delta, DeltaWrites.Written table) implements Sink {
    @Override
    public void addBatch(long batchId, Dataset<Row> batch) {
      delta.addBatch(batchId, batch);
      Indexes.keepUp(table.latest());
    }

    @Override
    public String toString() {
      return delta.toString();
    }
  }
}
