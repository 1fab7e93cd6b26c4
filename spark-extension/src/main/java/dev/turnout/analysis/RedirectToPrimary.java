package dev.turnout.analysis;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import dev.turnout.catalog.ProxyStore;
import dev.turnout.catalyst.Internals;
import dev.turnout.delta.DeltaTables;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.TimeTravel;
import org.apache.spark.sql.catalyst.analysis.NamedRelation;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.analysis.UnresolvedIdentifier;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.analysis.UnresolvedTable;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.CloneTableStatement;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTable;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTableAsSelect;
import org.apache.spark.sql.catalyst.plans.logical.RestoreTableStatement;
import org.apache.spark.sql.catalyst.plans.logical.ShowPartitions;
import org.apache.spark.sql.catalyst.plans.logical.ShowTableProperties;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias$;
import org.apache.spark.sql.catalyst.plans.logical.TableSpecBase;
import org.apache.spark.sql.catalyst.plans.logical.TruncateTable;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTablePlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.streaming.WriteToStreamStatement;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Sends to a managed proxy's primary what only one Delta table can do: writes, streams, the change
 * feed and Delta's own statements.
 *
 * <pre>{@code
 * UPDATE spans ...   ==>   SyncAfter spans
 *                            UPDATE spans_by_trace AS spans ...
 * }</pre>
 *
 * Delta then analyses and runs the statement as its own, so the source is evaluated once and
 * conflicts are Delta's. Followers copy the committed files.
 */
public final class RedirectToPrimary extends Rule<LogicalPlan> {
  private static final Set<String> CHANGE_FEED_OPTIONS = Set.of("readchangefeed", "readchangedata");

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    List<ProxyTable> written = new ArrayList<>();
    LogicalPlan redirected = plan.resolveOperatorsUp(Scalas.total(node -> redirect(node, written)));

    return written.isEmpty() ? redirected : new SyncAfter(written, redirected);
  }

  private static LogicalPlan redirect(LogicalPlan node, List<ProxyTable> written) {
    if (node instanceof InsertIntoStatement insert) {
      LogicalPlan table = primary(insert.table(), written);
      return table.equals(insert.table())
          ? node
          : Internals.copy(insert, "table", withoutAlias(table));
    }
    if (node instanceof V2WriteCommand write) {
      LogicalPlan table = primary((LogicalPlan) write.table(), written);
      return table.equals(write.table())
          ? node
          : (LogicalPlan) write.withNewTable((NamedRelation) withoutAlias(table));
    }
    if (node instanceof UpdateTable
        || node instanceof DeleteFromTable
        || node instanceof MergeIntoTable
        || node instanceof TruncateTable) {
      List<LogicalPlan> children = Scalas.list(node.children());
      children.set(0, primary(children.get(0), written));
      return node.withNewChildren(Scalas.seq(children));
    }
    if (node instanceof V2CreateTablePlan) {
      return replacing(node, written);
    }
    if (node instanceof RestoreTableStatement restore) {
      return new RestoreTableStatement((TimeTravel) primary(only(restore.table()), written));
    }
    if (node instanceof CloneTableStatement clone) {
      return clone.withNewChildren(
          Scalas.seqOf(
              primary(only(clone.source()), new ArrayList<>()),
              clone.isReplaceCommand() ? primary(clone.target(), written) : clone.target()));
    }
    if (DeltaTables.isStatement(node)
        || node instanceof ShowPartitions
        || showsDeltasProperty(node)) {
      List<ProxyTable> named = new ArrayList<>();
      List<LogicalPlan> children = Scalas.list(node.children());
      children.set(0, primary(only(children.get(0)), named));
      LogicalPlan redirected = node.withNewChildren(Scalas.seq(children));
      written.addAll(DeltaTables.rearranges(node) ? named : List.of());
      if (!named.isEmpty() && Vacuums.isVacuum(node)) {
        redirected.setTagValue(EraseWithVacuum.PROXY, named.get(0));
      }
      return redirected;
    }
    if (node instanceof UnresolvedRelation name
        && (name.isStreaming()
            || !Collections.disjoint(name.options().keySet(), CHANGE_FEED_OPTIONS))) {
      return managed(name.multipartIdentifier())
          .<LogicalPlan>map(
              proxy ->
                  aliased(
                      proxy,
                      new UnresolvedRelation(
                          proxy.targets().primaryName().parts(),
                          name.options(),
                          name.isStreaming())))
          .orElse(node);
    }
    if (node instanceof WriteToStreamStatement stream
        && stream.sink() instanceof ProxyTable proxy) {
      if (!proxy.isManaged() || stream.catalogAndIdent().isEmpty()) {
        throw proxy.readOnly();
      }
      Table sink = new ProxySink(proxy, stream.outputMode());
      return Internals.copy(
          stream,
          List.of("catalogAndIdent", "catalogTable", "sink"),
          Option.empty(),
          Option.empty(),
          sink);
    }
    return node;
  }

  /**
   * Replaces a managed proxy by its primary, and adds the proxy to {@code written}. Any other table
   * is returned as it is.
   */
  private static LogicalPlan primary(LogicalPlan table, List<ProxyTable> written) {
    if (table instanceof SubqueryAlias alias && withoutAlias(alias).children().isEmpty()) {
      LogicalPlan leaf = withoutAlias(alias);
      LogicalPlan primary = withoutAlias(primary(leaf, written));
      return primary.equals(leaf)
          ? table
          : new SubqueryAlias(
              alias.identifier(), underOwnName(Iterables.getLast(written), primary));
    }
    if (table instanceof SubqueryAlias || table instanceof View || table instanceof Project) {
      return table.mapChildren(child -> primary(child, written));
    }
    if (table instanceof TimeTravel past) {
      return past.copy(
          withoutAlias(primary(past.relation(), written)),
          past.timestamp(),
          past.version(),
          past.creationSource());
    }
    Optional<ProxyTable> found = proxyNamedBy(table).filter(ProxyTable::isManaged);
    if (found.isEmpty()) {
      return table;
    }
    ProxyTable proxy = found.get();
    written.add(proxy);
    TableName name = proxy.targets().primaryName();
    if (table instanceof UnresolvedTable truncated) {
      return new UnresolvedTable(
          name.parts(), truncated.commandName(), truncated.suggestAlternative());
    }
    if (table instanceof ResolvedTable) {
      return ResolvedTable.create(name.tables(), name.identifier(), proxy.loadPrimary());
    }
    CaseInsensitiveStringMap options =
        table instanceof UnresolvedRelation named
            ? named.clearWritePrivileges().options()
            : ((DataSourceV2Relation) table).options();
    DataSourceV2Relation primary =
        Internals.copy(
            DataSourceV2Relation.create(
                proxy.loadPrimary(), Option.apply(name.tables()), Option.apply(name.identifier())),
            "options",
            options);
    return table.resolved() ? withIdsOf(table, primary) : aliased(proxy, primary);
  }

  /**
   * Gives the primary's columns the ids of the proxy's, to which the statement may already refer.
   */
  private static LogicalPlan withIdsOf(LogicalPlan proxy, DataSourceV2Relation primary) {
    Map<String, Attribute> old =
        Maps.uniqueIndex(Scalas.<Attribute>list(proxy.output()), Attribute::name);
    return Internals.copy(
        primary,
        "output",
        Scalas.map(
            primary.output(),
            column -> column.withExprId(old.getOrDefault(column.name(), column).exprId())));
  }

  private static Optional<ProxyTable> proxyNamedBy(LogicalPlan table) {
    if (table instanceof UnresolvedRelation name) {
      return ProxyStore.find(name.multipartIdentifier());
    }
    if (table instanceof UnresolvedTable name) {
      return ProxyStore.find(name.multipartIdentifier());
    }
    Table loaded =
        table instanceof ResolvedTable resolved
            ? resolved.table()
            : table instanceof DataSourceV2Relation relation && relation.identifier().isDefined()
                ? relation.table()
                : null;
    return loaded instanceof ProxyTable proxy ? Optional.of(proxy.current()) : Optional.empty();
  }

  /**
   * Returns the table, but refuses an external proxy, since the statement needs one table's log.
   * Delta's own error would advise dropping the proxy.
   */
  private static LogicalPlan only(LogicalPlan table) {
    proxyNamedBy(table instanceof TimeTravel past ? past.relation() : table)
        .filter(proxy -> !proxy.isManaged())
        .ifPresent(
            proxy -> {
              throw proxy.noSingleTable();
            });
    return table;
  }

  private static boolean showsDeltasProperty(LogicalPlan node) {
    return node instanceof ShowTableProperties show
        && show.propertyKey().exists(key -> key.startsWith("delta."))
        && proxyNamedBy(show.table()).filter(ProxyTable::isManaged).isPresent();
  }

  /** Redirects REPLACE TABLE ... USING delta, which is also how {@code saveAsTable} overwrites. */
  private static LogicalPlan replacing(LogicalPlan statement, List<ProxyTable> written) {
    TableSpecBase spec =
        statement instanceof ReplaceTableAsSelect replace
            ? replace.tableSpec()
            : statement instanceof ReplaceTable replace ? replace.tableSpec() : null;
    if (spec == null
        || !spec.provider()
            .getOrElse(() -> statement.conf().defaultDataSourceName())
            .equalsIgnoreCase("delta")
        || !(((V2CreateTablePlan) statement).name() instanceof UnresolvedIdentifier name)) {
      return statement;
    }
    return managed(name.nameParts())
        .map(
            proxy -> {
              written.add(proxy);
              List<LogicalPlan> children = Scalas.list(statement.children());
              children.set(
                  0, new UnresolvedIdentifier(proxy.targets().primaryName().parts(), false));
              return statement.withNewChildren(Scalas.seq(children));
            })
        .orElse(statement);
  }

  private static Optional<ProxyTable> managed(Seq<String> name) {
    return ProxyStore.find(name).filter(ProxyTable::isManaged);
  }

  private static LogicalPlan aliased(ProxyTable proxy, LogicalPlan primary) {
    return SubqueryAlias$.MODULE$.apply(proxy.fullName().parts(), underOwnName(proxy, primary));
  }

  /**
   * Aliases the primary by its own name, since Kyuubi takes the table that a DELETE, UPDATE or
   * MERGE writes from the second alias.
   */
  private static LogicalPlan underOwnName(ProxyTable proxy, LogicalPlan primary) {
    return SubqueryAlias$.MODULE$.apply(proxy.targets().primaryName().parts(), primary);
  }

  private static LogicalPlan withoutAlias(LogicalPlan table) {
    return table instanceof SubqueryAlias alias ? withoutAlias(alias.child()) : table;
  }
}
