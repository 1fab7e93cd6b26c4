package dev.turnout.analysis;

import dev.turnout.catalyst.Catalyst;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.UncacheTable;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.UncacheTableExec;
import scala.collection.immutable.Seq;

/**
 * Plans UNCACHE TABLE of a proxy, or of a view that reads one, by its name too. Spark goes by the
 * plan for a view, and 4.0 for a table too, and so would keep what it cached before a target
 * changed.
 */
public final class UncacheProxies extends SparkStrategy {
  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (plan instanceof UncacheTable uncache && uncache.table() instanceof SubqueryAlias alias) {
      if (alias.child() instanceof DataSourceV2Relation relation
          && relation.identifier().isDefined()
          && relation.table() instanceof ProxyTable proxy) {
        return byName(uncache, proxy.fullName().parts(), true);
      }
      if (alias.child() instanceof View view && readsProxy(view)) {
        return byName(uncache, view.desc().identifier().nameParts(), !view.isTempView());
      }
    }
    return Scalas.seqOf();
  }

  private static boolean readsProxy(LogicalPlan plan) {
    return Plans.nodes(plan).stream().anyMatch(node -> ProxyRelations.under(node).isPresent());
  }

  private static Seq<SparkPlan> byName(UncacheTable statement, Seq<String> name, boolean cascade) {
    return Scalas.seqOf(
        ThenExec.after(
            statement.nodeName(),
            () -> Catalyst.uncache(SparkSession.active(), name, cascade),
            // Spark 4.0 cannot find a temporary view by name.
            new UncacheTableExec(statement.table(), cascade)));
  }
}
