package dev.turnout.rules;

import dev.turnout.config.Feature;
import dev.turnout.rules.aligned.Sliced;
import dev.turnout.rules.keys.Await;
import dev.turnout.rules.keys.AwaitExec;
import dev.turnout.rules.keys.Capture;
import dev.turnout.rules.keys.SpoolScan;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Rewritten;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.rules.writes.WriteStatements;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.planning.PhysicalOperation;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Strategy;
import scala.collection.immutable.Seq;

/** Plans the logical nodes that Turnout's rules add. */
public final class TurnoutStrategy extends SparkStrategy {
  private final SparkSession session;
  private final DataSourceV2Strategy scans;

  public TurnoutStrategy(SparkSession session) {
    this.session = session;
    scans = new DataSourceV2Strategy((org.apache.spark.sql.classic.SparkSession) session);
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (plan instanceof Rewritten) {
      // Only a caller that plans an optimized tree without cloning it gets here.
      return Scalas.seqOf(planLater(Rewritten.toRun(plan)));
    }
    if (plan instanceof Capture capture) {
      return Scalas.seqOf(capture.plan(planLater(plan.children().head())));
    }
    if (plan instanceof SpoolScan scan) {
      return Scalas.seqOf(scan.plan());
    }
    if (plan instanceof Await) {
      return Scalas.seqOf(
          new AwaitExec(planLater(plan.children().head()), planLater(plan.children().last())));
    }
    if (plan instanceof Sliced sliced) {
      return Scalas.seqOf(sliced.plan(planLater(plan.children().head())));
    }
    if (plan instanceof Command && Feature.KEYED_WRITES.isOn()) {
      return Scalas.seq(WriteStatements.plan(plan, Planning.of(session, plan)).stream().toList());
    }
    return endsInScan(plan) ? scans.apply(withV2Leaf(plan)) : Scalas.seqOf();
  }

  /**
   * Whether a plan is only projections and filters over Turnout's scan. Spark plans a scan together
   * with its filter, to hand it the dynamic pruning conjuncts.
   */
  private static boolean endsInScan(LogicalPlan plan) {
    LogicalPlan node = plan;
    while (node instanceof Project || node instanceof Filter) {
      node = node.children().head();
    }
    return node instanceof TurnoutRelation
        && PhysicalOperation.unapply(plan).get()._3() instanceof TurnoutRelation;
  }

  private static LogicalPlan withV2Leaf(LogicalPlan plan) {
    return plan instanceof TurnoutRelation scan
        ? scan.toV2()
        : plan.mapChildren(TurnoutStrategy::withV2Leaf);
  }
}
