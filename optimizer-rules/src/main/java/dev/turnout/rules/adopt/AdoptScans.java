package dev.turnout.rules.adopt;

import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.domain.Column;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Resolution;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.exec.SummaryScan;
import dev.turnout.scan.exec.TurnoutScan;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Puts Turnout's scan under every deferred table that no guard objects to, and after the other
 * rules gives it back to Delta or trims it.
 *
 * <pre>{@code
 * Filter k = 5             ==>   Filter k = 5
 *   Relation (deferred)            TurnoutRelation (k in {5})
 * }</pre>
 *
 * Sound because the filter stays, and the scan skips only rows that cannot pass it.
 */
public final class AdoptScans {
  public static final String NAME = "adopt";

  private AdoptScans() {}

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    Guards guards = new Guards(plan, planning, expression -> false);
    return Plans.topDown(
        plan,
        node -> {
          LogicalPlan leaf = node instanceof Filter filter ? filter.child() : node;
          if (Resolution.of(leaf).isEmpty()) {
            return node;
          }
          List<Expression> conjuncts =
              node instanceof Filter filter ? Exprs.conjuncts(filter.condition()) : List.of();
          LogicalPlan scan = adopt((LogicalRelation) leaf, conjuncts, guards, planning);
          return node instanceof Filter ? node.withNewChildren(Scalas.seqOf(scan)) : scan;
        });
  }

  private static LogicalPlan adopt(
      LogicalRelation relation, List<Expression> conjuncts, Guards guards, Planning planning) {
    ScanRequest request =
        ScanRequest.of(
            Resolution.of(relation).orElseThrow().layouts(), relation.schema(), conjuncts);
    TurnoutRelation scan =
        new TurnoutRelation(
            new TurnoutRelation.Deferred(relation),
            new TurnoutScan(ScanPlan.of(request)),
            relation.output());
    Optional<String> reason = guards.reasonToLeave(relation, request, conjuncts);
    reason.ifPresent(why -> planning.declined(NAME, scan.name(), why));
    return reason.isPresent() ? scan.toDelta() : scan;
  }

  /**
   * Hands the tables back to Delta if no scan is {@link TurnoutRelation#isWorthKeeping worth
   * keeping}, unless {@link UnreadLogs} would make that slower. If one stays, all do, which saves
   * the job in which Delta lists each table.
   */
  public static LogicalPlan handBack(LogicalPlan plan, Planning planning) {
    boolean helped =
        Plans.all(plan, TurnoutRelation.class).stream().anyMatch(scan -> scan.isWorthKeeping())
            || Plans.nodes(plan).stream().anyMatch(node -> SummaryScan.of(node).isPresent());
    boolean unread = !helped && UnreadLogs.favourTurnout(plan, planning);
    LogicalPlan returned =
        Plans.bottomUp(
            plan,
            node -> {
              if (!(node instanceof TurnoutRelation scan)) {
                return node;
              }
              if (helped) {
                planning.fired(NAME, scan.name(), "read by Turnout's scan");
                return node;
              }
              if (unread) {
                planning.fired(NAME, scan.name(), "Delta's scan would first read the log in a job");
                return node;
              }
              planning.declined(NAME, scan.name(), "no rule has anything to gain");
              return scan.toDelta();
            });
    return Plans.nodes(returned).stream().anyMatch(DeltaRelations::isUnprepared)
        ? DeltaRelations.prepare(returned, planning.session())
        : returned;
  }

  /** Cuts each scan down to the columns that the projection and filters above it still read. */
  public static LogicalPlan trim(LogicalPlan plan) {
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof Project
                ? node.mapChildren(child -> trim(child, node.references()))
                : node);
  }

  private static LogicalPlan trim(LogicalPlan node, AttributeSet needed) {
    if (node instanceof Filter) {
      return node.mapChildren(child -> trim(child, needed.$plus$plus(node.references())));
    }
    if (!(node instanceof TurnoutRelation scan)) {
      return node;
    }
    Set<String> tested =
        scan.plan().readerColumns().stream().map(Column::root).collect(Collectors.toSet());
    List<AttributeReference> kept =
        scan.columns().stream()
            .filter(c -> needed.contains(c) || tested.contains(c.name()))
            .toList();
    StructType schema =
        new StructType(
            kept.stream()
                .map(c -> scan.request().output().apply(c.name()))
                .toArray(StructField[]::new));
    return scan.with(scan.plan().asking(scan.request().withOutput(schema)), kept);
  }
}
