package dev.turnout.procedures;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Extensions;
import dev.turnout.config.Settings;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.rules.DryRun;
import dev.turnout.rules.adopt.AdoptScans;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Needs;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.rules.plan.Workload;
import dev.turnout.scan.exec.TurnoutScan;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** {@code CALL turnout.explain(query => '...')}. */
public final class ExplainQuery {
  static final Procedure PROCEDURE =
      new Procedure(
          "explain",
          "Tells, without running a query, what each scan would read and what each rule decided.",
          List.of(Procedure.required("query")),
          "step STRING, table STRING, outcome STRING, target STRING, files BIGINT, bytes BIGINT, reason STRING",
          arguments ->
              explain(arguments.parsed("query", "Give one SQL statement.", ExplainQuery::queryOf)));

  private ExplainQuery() {}

  private static List<Row> explain(LogicalPlan query) {
    SparkSession session = SparkSession.active();
    Set<Planning.Decision> decisions = new LinkedHashSet<>();
    Planning planning = new Planning(session, decisions, new Needs(new Workload()));
    if (Extensions.hasOthers(session)) {
      checkSeesEverything(DryRun.analyze(query, session));
      DryRun.sourceOf(query, session).ifPresent(ExplainQuery::checkSeesEverything);
    }
    LogicalPlan plan = DryRun.optimize(query, planning);
    if (!planning.get(Settings.ENABLED)) {
      planning.declined(AdoptScans.NAME, "", Settings.ENABLED.whyOff());
    }
    List<Row> rows = new ArrayList<>();
    Set<TurnoutScan> seen = new HashSet<>();
    for (LogicalPlan node : Plans.nodes(plan)) {
      TurnoutRelation.scanOf(node)
          .filter(seen::add)
          .ifPresent(
              scan ->
                  rows.addAll(new ScanCandidates(scan, joinKeys(plan, node), decisions).rows()));
    }
    decisions.stream().map(ExplainQuery::row).forEach(rows::add);
    return rows;
  }

  /** Returns the keys of a plan's joins that come from a scan, with their aliases undone. */
  private static List<Expression> joinKeys(LogicalPlan plan, LogicalPlan scan) {
    List<Project> projections = Plans.all(plan, Project.class);
    List<Expression> keys = new ArrayList<>();
    for (Join join : Plans.all(plan, Join.class)) {
      JoinKey.of(join).forEach(key -> Collections.addAll(keys, key.left(), key.right()));
    }
    projections.forEach(own -> keys.replaceAll(key -> Exprs.inlined(key, own.projectList())));
    return keys.stream()
        .map(Exprs::withoutWidening)
        .filter(key -> key.references().subsetOf(scan.outputSet()))
        .toList();
  }

  private static Row row(Planning.Decision verdict) {
    String outcome = verdict.fired() ? "fired" : "declined";
    return Procedure.row(
        verdict.rule(), verdict.table(), outcome, null, null, null, verdict.reason());
  }

  /** Whether the session's user has an unrestricted read of each table that a statement reads. */
  public static boolean seesEverythingIn(LogicalPlan statement, SparkSession session) {
    return !statement.exists(DryRun::runsInAnalysis)
        && Authorization.passes(() -> checkSeesEverything(DryRun.analyze(statement, session)));
  }

  /**
   * Throws unless the user has an unrestricted read of each table in a plan. Counts of files and
   * index entries tell of rows that a filter or a mask would hide.
   */
  private static void checkSeesEverything(LogicalPlan plan) {
    for (LogicalPlan node : Plans.nodes(plan)) {
      if (DeltaRelations.isUnprepared(node)) {
        Authorization.checkSeesEverything(DeltaRelations.lastSeen((LogicalRelation) node));
      } else if (node instanceof DataSourceV2Relation relation
          && relation.table() instanceof ProxyTable proxy) {
        Authorization.checkSeesEverything(proxy.current().defaultTable());
      }
      // A command, or an extension's marker for a view, keeps plans out of the tree.
      Scalas.<Object>list(node.productIterator().toSeq()).stream()
          .filter(part -> part instanceof LogicalPlan && !node.children().contains(part))
          .forEach(part -> checkSeesEverything((LogicalPlan) part));
    }
  }

  /** Parses a statement and returns the plan to explain. */
  static LogicalPlan queryOf(String text) {
    LogicalPlan plan =
        Scalas.io(() -> SparkSession.active().sessionState().sqlParser().parsePlan(text));
    return DryRun.plannedPart(plan)
        .orElseThrow(
            () ->
                UserError.INVALID_ARGUMENT.of(
                    "The argument query takes a query, an INSERT, MERGE, UPDATE or DELETE, or a CREATE TABLE AS, not %s.",
                    plan.nodeName()));
  }
}
