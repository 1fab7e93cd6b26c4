package dev.turnout.rules.adopt;

import dev.turnout.rules.plan.Plans;
import dev.turnout.scan.Source;
import dev.turnout.table.ProxyTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Gives all of a query's reads of a proxy one version of each target.
 *
 * <p>It runs before Spark looks in its cache, which compares tables. So a cached proxy serves a
 * query only while no target has changed.
 */
public final class PinProxies extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    Map<List<Object>, Source> opened = new HashMap<>();
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof DataSourceV2Relation relation
                    && relation.table() instanceof ProxyTable proxy
                ? pin(relation, proxy.current(), opened)
                : node);
  }

  private static LogicalPlan pin(
      DataSourceV2Relation relation, ProxyTable proxy, Map<List<Object>, Source> opened) {
    try {
      Source source =
          opened.computeIfAbsent(List.of(proxy.fullName(), proxy.options()), key -> proxy.open());
      return with(relation, proxy.pinned(source));
    } catch (Exception broken) {
      // RENAME and UNCACHE come here too, and must work. A read opens it again, and fails then.
      return with(relation, proxy.unpinned());
    }
  }

  private static LogicalPlan with(DataSourceV2Relation relation, ProxyTable table) {
    return new DataSourceV2Relation(
        table,
        relation.output(),
        relation.catalog(),
        relation.identifier(),
        relation.options(),
        relation.timeTravelSpec());
  }
}
