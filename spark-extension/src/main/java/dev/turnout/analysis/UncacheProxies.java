package dev.turnout.analysis;

import dev.turnout.support.Catalyst;
import dev.turnout.support.Scalas;
import dev.turnout.table.ProxyTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.UncacheTable;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.collection.immutable.Seq;

/**
 * Plans UNCACHE TABLE of a named proxy by its name. Spark 4.0 goes by the plan, and so would keep
 * what it cached before a target changed.
 */
public final class UncacheProxies extends SparkStrategy {
  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (plan instanceof UncacheTable uncache
        && uncache.table() instanceof SubqueryAlias alias
        && alias.child() instanceof DataSourceV2Relation relation
        && relation.identifier().isDefined()
        && relation.table() instanceof ProxyTable proxy) {
      return Scalas.seqOf(
          ThenExec.only(
              plan.nodeName(),
              () -> Catalyst.uncache(SparkSession.active(), proxy.fullName().parts())));
    }
    return Scalas.seqOf();
  }
}
