package dev.turnout.rules.adopt;

import dev.turnout.catalyst.Extensions;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.proxy.sync.LayoutProperties;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.util.IdentityHashMap;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.execution.command.AlterViewAsCommand;
import org.apache.spark.sql.execution.command.CreateViewCommand;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Shows the session's authorization each read of a proxy, as a read of the same columns of its
 * default target, and each direct read of a layout.
 *
 * <p>An extension looks at a plan once, before or after {@link ResolveTables} as the extensions are
 * listed, and so would see only the proxy or only the target. This step shows it both.
 */
final class AuthorizeReads {
  private AuthorizeReads() {}

  /** Returns the plan without {@link ProxyPolicies.Applied}, or throws the extension's refusal. */
  static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    if (!Extensions.hasOthers(planning.session())) {
      return plan;
    }
    LogicalPlan bare =
        Plans.bottomUp(
            plan, node -> node instanceof ProxyPolicies.Applied ? node.children().head() : node);
    // A view's query is checked too, since others will read through the view with its creator's
    // rights.
    check(
        plan instanceof CreateViewCommand create
            ? create.plan()
            : plan instanceof AlterViewAsCommand alter ? alter.query() : bare);
    return bare;
  }

  private static void check(LogicalPlan plan) {
    IdentityHashMap<LogicalPlan, AttributeSet> read = new IdentityHashMap<>();
    // Parents come before their children.
    for (LogicalPlan node : Plans.nodes(plan)) {
      AttributeSet wanted = read.remove(node);
      if (node instanceof Project || node instanceof Aggregate) {
        read.put(node.children().head(), node.references());
      } else if ((node instanceof Filter || node instanceof SubqueryAlias) && wanted != null) {
        read.put(node.children().head(), wanted.$plus$plus(node.references()));
      } else if (ProxyPolicies.isProxy(node)) {
        checkProxy((DataSourceV2Relation) node, wanted == null ? node.outputSet() : wanted);
      } else if (isNamedLayout(node)) {
        Authorization.checkMayReadLayout(DeltaRelations.lastSeen((LogicalRelation) node));
      }
    }
  }

  /**
   * Whether a node reads a follower by its catalog name. A sync reads it by its path, to which no
   * policy on a name is meant to apply.
   */
  private static boolean isNamedLayout(LogicalPlan node) {
    return DeltaRelations.isUnprepared(node)
        && ((LogicalRelation) node).catalogTable().isDefined()
        && DeltaRelations.properties((LogicalRelation) node).containsKey(LayoutProperties.FOLLOWS);
  }

  private static void checkProxy(DataSourceV2Relation relation, AttributeSet wanted) {
    ProxyTable proxy = (ProxyTable) relation.table();
    DeltaSnapshot target = proxy.defaultTable();
    if (!proxy.wasAnalysedAs(target)) {
      // The plan holds the policies of another table, so this target must have none.
      Authorization.checkUnrestricted(target);
    }
    Authorization.checkMayReadLayout(target);
    List<AttributeReference> columns = Scalas.list(relation.output());
    LogicalRelation asTarget = DeltaRelations.named(target, columns);
    if (!proxy.isPinned()) {
      // An extension hid the proxy from pinning, as Kyuubi does under a view. The view's grant is
      // then enough, which Kyuubi notes in tags. Elsewhere its tags vouch only for the proxy's
      // name.
      asTarget.copyTagsFrom(relation);
    }
    columns.removeIf(column -> !wanted.contains(column));
    for (LogicalPlan leaf :
        relation.identifier().isDefined() ? List.of(relation, asTarget) : List.of(asTarget)) {
      Authorization.submit(target.session(), new Project(Scalas.seq(columns), leaf));
    }
  }
}
