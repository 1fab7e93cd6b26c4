package dev.turnout.analysis;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.Nodes;
import dev.turnout.proxy.managed.Followers;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.command.RunnableCommand;
import scala.collection.immutable.Seq;

/** Runs a command, syncs the followers of some proxies, and returns the command's result. */
public final class SyncAfter extends Nodes.Command implements RunnableCommand {
  private final List<ProxyTable> proxies;

  public SyncAfter(List<ProxyTable> proxies, LogicalPlan command) {
    super(proxies, command);
    this.proxies = proxies;
  }

  /** Syncs the followers. Spark has already run the child, and left its result. */
  @Override
  public Seq<Row> run(org.apache.spark.sql.SparkSession session) {
    List<Row> result =
        Dataset$.MODULE$.ofRows((SparkSession) session, children().last()).collectAsList();
    for (ProxyTable proxy : proxies) {
      Followers.afterWrite(proxy);
    }
    return Scalas.seq(result);
  }

  @Override
  public String simpleString(int maxFields) {
    return "SyncAfter " + Lists.transform(proxies, ProxyTable::name);
  }
}
