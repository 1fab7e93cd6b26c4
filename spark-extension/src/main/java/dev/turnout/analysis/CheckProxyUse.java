package dev.turnout.analysis;

import dev.turnout.catalog.HoldsProxies;
import dev.turnout.proxy.table.ProxyProvider;
import dev.turnout.proxy.table.ProxyTable;
import java.util.Optional;
import org.apache.spark.sql.catalyst.analysis.ResolvedIdentifier;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.TableSpecBase;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTableAsSelectPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTablePlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.streaming.StreamingRelationV2;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Refuses what a proxy cannot do, before Spark refuses it in words that help less, or does harm.
 */
public final class CheckProxyUse extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    plan.foreach(
        node -> {
          check(node);
          return null;
        });
    return plan;
  }

  private static void check(LogicalPlan node) {
    if (node instanceof StreamingRelationV2 stream && stream.table() instanceof ProxyTable proxy) {
      throw proxy.noStreaming();
    }
    if (node instanceof V2CreateTablePlan create
        && create.name() instanceof ResolvedIdentifier name
        && makesProxy(node)) {
      if (node instanceof V2CreateTableAsSelectPlan) {
        throw ProxyProvider.takesNoRows();
      }
      if (!(name.catalog() instanceof HoldsProxies)) {
        throw ProxyProvider.needsCatalog();
      }
    }
    Optional<DataSourceV2Relation> written = writtenBy(node).flatMap(ProxyRelations::under);
    if (written.isPresent()) {
      throw ((ProxyTable) written.get().table()).readOnly();
    }
  }

  private static boolean makesProxy(LogicalPlan statement) {
    return statement
        .productIterator()
        .exists(
            part ->
                part instanceof TableSpecBase spec
                    && spec.provider().exists(ProxyProvider::isNamedBy));
  }

  private static Optional<LogicalPlan> writtenBy(LogicalPlan node) {
    if (node instanceof InsertIntoStatement insert) {
      return Optional.of(insert.table());
    }
    if (node instanceof V2WriteCommand write) {
      return Optional.of((LogicalPlan) write.table());
    }
    return node instanceof UpdateTable
            || node instanceof DeleteFromTable
            || node instanceof MergeIntoTable
        ? Optional.of(node.children().head())
        : Optional.empty();
  }
}
