package dev.turnout.analysis;

import dev.turnout.catalog.ProxyStore;
import dev.turnout.catalyst.Internals;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.table.ProxyProvider;
import org.apache.spark.sql.catalyst.analysis.UnresolvedTableOrView;
import org.apache.spark.sql.catalyst.plans.logical.CreateTableLike;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;

/**
 * Makes {@code CREATE TABLE ... LIKE} a proxy an empty table like its default target.
 *
 * <pre>{@code
 * CREATE TABLE t LIKE spans   ==>   CREATE TABLE t LIKE spans_by_trace
 * }</pre>
 *
 * Spark would copy the provider, which leaves a proxy over nothing.
 */
public final class CreateLikeTarget extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!(plan instanceof CreateTableLike like
        && like.source() instanceof UnresolvedTableOrView source)) {
      return plan;
    }
    if (like.provider().exists(ProxyProvider::isNamedBy)) {
      throw UserError.UNSUPPORTED.of(
          "LIKE cannot make a proxy. Use CREATE TABLE ... USING proxy OPTIONS (targets = ...).");
    }
    return ProxyStore.find(source.multipartIdentifier())
        .map(
            proxy ->
                Internals.copy(
                    source, "multipartIdentifier", proxy.targets().primaryName().parts()))
        .<LogicalPlan>map(target -> Internals.copy(like, "source", target))
        .orElse(plan);
  }
}
