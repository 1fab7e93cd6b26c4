package dev.turnout.analysis;

import dev.turnout.catalyst.Catalyst;
import dev.turnout.catalyst.Internals;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.errors.UserError;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.scan.Target;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.AnalysisContext;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Option;

/**
 * Gives each mention of a table its own {@code target} or {@code index} option.
 *
 * <p>Spark remembers a resolved name together with the options of its first mention, and ignores
 * those of a temporary view. So a mention that has this option is resolved here, and forgotten.
 */
public final class ResolveScanOptions extends Rule<LogicalPlan> {
  private final SparkSession session;

  public ResolveScanOptions(SparkSession session) {
    this.session = session;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return plan.resolveOperatorsUp(
        Scalas.total(
            node ->
                node instanceof UnresolvedRelation name
                        && (name.options().containsKey(ProxyTable.TARGET_OPTION)
                            || name.options().containsKey(ProxyTable.INDEX_OPTION))
                        && !name.isStreaming()
                    ? resolve(name)
                    : node));
  }

  private static LogicalPlan forcing(LogicalPlan plan, String index) {
    return plan.children().size() == 1
        ? plan.mapChildren(child -> forcing(child, index))
        : DeltaRelations.withOption(
            plan, ProxyTable.INDEX_OPTION, index, table -> checkIndex(List.of(table), index));
  }

  private static void checkIndex(List<DeltaSnapshot> tables, String index) {
    if (tables.stream()
        .noneMatch(
            table -> IndexStore.list(table).names().contains(IndexDefinition.checkedName(index)))) {
      throw UserError.NOT_FOUND.of(
          "The option index = '%s' names no index of the table. CALL turnout.indexes lists them.",
          index);
    }
  }

  private LogicalPlan resolve(UnresolvedRelation name) {
    Optional<LogicalPlan> resolved =
        Scalas.optional(
            Catalyst.relationsOf(session.sessionState().analyzer())
                .resolveRelation(name, Option.empty()));
    Optional<DataSourceV2Relation> proxy = resolved.flatMap(ProxyRelations::under);
    String index = name.options().get(ProxyTable.INDEX_OPTION);
    if (proxy.isEmpty()) {
      return index == null ? name : resolved.map(plan -> forcing(plan, index)).orElse(name);
    }
    if (index != null) {
      checkIndex(
          ((ProxyTable) proxy.get().table())
              .targets().openOthers("").stream().map(Target::table).toList(),
          index);
    }
    AnalysisContext.get()
        .relationCache()
        .filterInPlace((key, cached) -> ProxyRelations.under(cached).isEmpty());
    LogicalPlan forced = Internals.copy(proxy.get(), "options", name.options()).newInstance();
    return resolved.get() instanceof SubqueryAlias alias
        ? new SubqueryAlias(alias.identifier(), forced)
        : forced;
  }
}
