package dev.turnout.rules.adopt;

import com.google.common.collect.Maps;
import dev.turnout.catalyst.Catalyst;
import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Extensions;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.keys.GeneratedFilters;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.rules.keys.MicroBatches;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Resolution;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.index.IndexPaths;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InputFileName;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LateralJoin;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Turns each Delta table and each proxy into its layouts, pinned to one version for the statement,
 * and keeps Delta from listing files yet.
 *
 * <pre>{@code
 * Relation (Delta's log), or a proxy   ==>   Relation (deferred; the layouts of version 7)
 * }</pre>
 *
 * Spark's own rules go on seeing a file relation, so nested pruning, dynamic pruning and Bloom
 * filters apply as ever. Sound because a deferred relation lists what Delta's would, from the
 * snapshot that Delta would choose, and a proxy has the rows of its default target.
 */
public final class ResolveTables {
  private ResolveTables() {}

  /**
   * Pins each proxy for the statement. This runs before Spark's cache compares tables, so a cached
   * proxy serves only while it is unchanged.
   */
  public static LogicalPlan pinProxies(LogicalPlan plan, Planning planning) {
    List<DataSourceV2Relation> relations = Plans.all(plan, DataSourceV2Relation.class);
    boolean recall =
        planning.decisions() == null
            && relations.stream()
                .noneMatch(relation -> relation.options().containsKey(ProxyTable.TARGET_OPTION));
    Map<List<Object>, LayoutSet> opened = new HashMap<>();
    return Plans.bottomUp(
        plan,
        node -> {
          if (!(node instanceof DataSourceV2Relation relation
              && relation.table() instanceof ProxyTable named)) {
            return node;
          }
          ProxyTable proxy = named.current();
          LayoutSet layouts = null;
          try {
            layouts =
                opened.computeIfAbsent(
                    List.of(proxy.fullName(), proxy.options()),
                    key -> recall ? proxy.openForQuery() : proxy.open());
          } catch (Exception broken) {
            Cancellation.passOn(broken);
            // RENAME and UNCACHE come here too, and must work on a broken proxy. A read opens the
            // proxy again, and fails then.
          }
          return Catalyst.relation(
              proxy.pinned(layouts),
              relation.output(),
              relation.catalog(),
              relation.identifier(),
              relation.options());
        });
  }

  public static LogicalPlan apply(LogicalPlan unchecked, Planning planning) {
    LogicalPlan plan = AuthorizeReads.apply(unchecked, planning);
    // A V1 write optimises its query again, inside its transaction.
    if (plan instanceof V2WriteCommand write
        && write.table() instanceof DataSourceV2Relation target
        && target.table().capabilities().contains(TableCapability.V1_BATCH_WRITE)) {
      // A proxy that an extension hid under a view would be checked again as Spark builds its scan,
      // this time without the view's grant.
      return Plans.bottomUp(plan, node -> isUnpinned(node) ? resolveProxy(node, plan) : node);
    }
    LogicalPlan result = Plans.bottomUp(plan, node -> resolveProxy(node, plan));
    List<LogicalPlan> nodes = Plans.nodes(result);
    boolean wanted =
        planning.get(Settings.ENABLED)
            && !(plan instanceof Subquery)
            && (!plan.isStreaming()
                || (planning.get(Settings.DELIMITER) && MicroBatches.mayPrune(plan)))
            && nodes.stream().anyMatch(DeltaRelations::isUnprepared)
            && nodes.stream().anyMatch(ResolveTables::mayGain)
            && Stream.of(Settings.RANGES, Settings.DELIMITER, Settings.ALIGNED)
                .anyMatch(planning::get);
    return wanted
        ? planning.guarded(AdoptScans.NAME, result, whole -> resolvePlain(whole, nodes, planning))
        : result;
  }

  private static boolean isUnpinned(LogicalPlan node) {
    return node instanceof DataSourceV2Relation relation
        && relation.table() instanceof ProxyTable proxy
        && !proxy.isPinned();
  }

  private static boolean namesFiles(LogicalPlan plan) {

    return Plans.nodes(plan).stream()
        .flatMap(node -> Plans.expressions(node).stream())
        .anyMatch(tree -> !tree.deterministic() && Exprs.contains(tree, InputFileName.class));
  }

  private static boolean mayGain(LogicalPlan node) {
    return Stream.of(
                Filter.class,
                Join.class,
                LateralJoin.class,
                Aggregate.class,
                Window.class,
                Sort.class)
            .anyMatch(kind -> kind.isInstance(node))
        || node.subqueries().nonEmpty();
  }

  private static LogicalPlan resolveProxy(LogicalPlan node, LogicalPlan root) {
    if (!(node instanceof DataSourceV2Relation relation
        && relation.table() instanceof ProxyTable proxy)) {
      return node;
    }
    LayoutSet layouts =
        IndexPaths.addTo(
            proxy.layouts(relation.options()),
            relation.options().get(ProxyTable.INDEX_OPTION),
            !namesFiles(root));
    LogicalRelation own = layouts.table().toPlan();
    Map<String, AttributeReference> shown =
        Maps.uniqueIndex(
            Scalas.<AttributeReference>list(relation.output()), AttributeReference::name);
    // The table may have gained columns since the statement was analysed.
    LogicalRelation renamed =
        own.copy(
            own.relation(),
            Scalas.map(own.output(), column -> shown.getOrDefault(column.name(), column)),
            // Other extensions and listeners go by the name, and would take a relation without one
            // for a path.
            DeltaRelations.catalogEntry(
                Extensions.hasOthers(layouts.table().session())
                    ? proxy.defaultTable()
                    : layouts.table()),
            false,
            own.stream());
    LogicalPlan deferred = new Resolution(layouts, relation).deferring(renamed, List.of());
    return deferred.output().equals(relation.output())
        ? deferred
        : new Project(Scalas.seq(shown.values()), deferred);
  }

  /**
   * Defers the Delta tables that are not proxies. A table is deferred in all its places or in none,
   * so that no query sees two of its versions.
   */
  private static LogicalPlan resolvePlain(
      LogicalPlan plan, List<LogicalPlan> nodes, Planning planning) {
    boolean covering = !namesFiles(plan);
    Map<Object, Resolution> resolved = new HashMap<>();
    nodes.stream()
        .filter(DeltaRelations::isUnprepared)
        .map(LogicalRelation.class::cast)
        .collect(Collectors.groupingBy(DeltaRelations::snapshotKey))
        .forEach(
            (table, places) ->
                resolve(places, covering, planning).ifPresent(found -> resolved.put(table, found)));
    return Plans.bottomUp(
        plan,
        node -> {
          Resolution found =
              DeltaRelations.isUnprepared(node)
                  ? resolved.get(DeltaRelations.snapshotKey((LogicalRelation) node))
                  : null;
          if (found == null) {
            return node;
          }
          String index = DeltaRelations.option((LogicalRelation) node, ProxyTable.INDEX_OPTION);
          Resolution own =
              index == null
                  ? found
                  : new Resolution(
                      IndexPaths.addTo(
                          LayoutSet.plain(found.name(), found.layouts().table()), index, covering),
                      null);
          return own.deferring((LogicalRelation) node, List.of());
        });
  }

  private static Optional<Resolution> resolve(
      List<LogicalRelation> places, boolean covering, Planning planning) {
    String name = DeltaRelations.nameOf(places.get(0));
    Optional<String> obstacle =
        places.stream().flatMap(place -> DeltaRelations.reasonToLeave(place).stream()).findFirst();
    if (obstacle.isEmpty()) {
      DeltaSnapshot table = DeltaRelations.pin(places.get(0));
      if (places.stream().allMatch(place -> DeltaRelations.hasSchemaOf(place, table))) {
        return Optional.of(
            new Resolution(IndexPaths.addTo(LayoutSet.plain(name, table), null, covering), null));
      }
    }
    planning.declined(
        AdoptScans.NAME,
        name,
        obstacle.orElse("its schema has changed since the query was analysed"));
    return Optional.empty();
  }

  /**
   * Does for a deferred relation what Delta does for its own before joins are planned: adds the
   * filters on generated partition columns, and shrinks its size to the files that may match.
   */
  public static LogicalPlan size(LogicalPlan plan, Planning planning) {
    return planning.guarded(
        AdoptScans.NAME, plan, whole -> Plans.bottomUp(whole, ResolveTables::size));
  }

  private static LogicalPlan size(LogicalPlan node) {
    if (!(node instanceof Filter filter && filter.child() instanceof LogicalRelation relation)
        || Resolution.of(relation).isEmpty()) {
      return node;
    }
    Resolution table = Resolution.of(relation).get();
    List<Expression> conjuncts = new ArrayList<>(Exprs.conjuncts(filter.condition()));
    // A proxy gets no generated filters: they depend on the time zone, and would make its rows
    // depend on its route.
    boolean grew =
        table.proxy() == null
            && conjuncts.addAll(
                new GeneratedFilters(table.layouts().table()).from(conjuncts, relation));
    return new Filter(
        grew ? Exprs.and(conjuncts) : filter.condition(), table.deferring(relation, conjuncts));
  }
}
