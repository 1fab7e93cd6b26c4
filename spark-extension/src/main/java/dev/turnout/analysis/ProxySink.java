package dev.turnout.analysis;

import dev.turnout.delta.DeltaTables;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.managed.Followers;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.support.Scalas;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.execution.streaming.sources.WriteToMicroBatchDataSourceV1;
import org.apache.spark.sql.streaming.OutputMode;

/** The streaming sink of a managed proxy: Delta's own sink on the primary, and then the sync. */
final class ProxySink implements Sink {
  private final TableName name;
  private final OutputMode mode;

  ProxySink(ProxyTable proxy, OutputMode mode) {
    if (mode.equals(OutputMode.Update())) {
      throw UserError.UNSUPPORTED.of(
          "Proxy %s takes a stream in append or complete mode, as Delta does. To update rows, run MERGE in foreachBatch.",
          proxy.name());
    }
    this.name = proxy.fullName();
    this.mode = mode;
  }

  /** Loads the proxy anew for each batch, since a stream outlives changes to the layouts. */
  @Override
  public void addBatch(long batchId, Dataset<Row> batch) {
    if (!(name.load().orElse(null) instanceof ProxyTable proxy) || !proxy.isManaged()) {
      throw UserError.WRONG_KIND_OF_TABLE.of(
          "%s is no longer a managed proxy. Restart the stream on a table or a managed proxy.",
          name.name());
    }
    Map<String, String> options =
        batch.queryExecution().logical() instanceof WriteToMicroBatchDataSourceV1 write
            ? Scalas.javaMap(write.writeOptions())
            : Map.of();
    ((Sink)
            KeepIndexesOfStreams.following(
                DeltaTables.sink(proxy.loadPrimary(), mode, options), batch.sparkSession()))
        .addBatch(batchId, batch);
    Followers.afterWrite(proxy);
  }

  @Override
  public String toString() {
    return "ProxySink[" + name.name() + "]";
  }
}
