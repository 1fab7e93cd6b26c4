package dev.turnout.analysis;

import dev.turnout.proxy.table.ProxyTable;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** Recognises a proxy in an analysed plan. */
final class ProxyRelations {
  private ProxyRelations() {}

  /**
   * Returns the proxy's relation if the plan is a proxy under nothing but aliases and views, and
   * otherwise empty.
   */
  static Optional<DataSourceV2Relation> under(LogicalPlan plan) {
    if (plan instanceof SubqueryAlias || plan instanceof View) {
      return under(plan.children().head());
    }
    return plan instanceof DataSourceV2Relation relation && relation.table() instanceof ProxyTable
        ? Optional.of(relation)
        : Optional.empty();
  }
}
