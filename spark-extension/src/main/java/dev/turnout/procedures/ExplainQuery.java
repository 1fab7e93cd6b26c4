package dev.turnout.procedures;

import dev.turnout.catalyst.Extensions;
import dev.turnout.config.Settings;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.errors.UserError;
import dev.turnout.predicate.SignedZeros;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.rules.plan.Needs;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Rewritten;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.rules.plan.Workload;
import dev.turnout.rules.writes.WriteStatements;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.exec.TurnoutScan;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.CompoundBody;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.ExecutableDuringAnalysis;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.ParsedStatement;
import org.apache.spark.sql.catalyst.plans.logical.UnresolvedWith;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTableAsSelectPlan;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.CommandExecutionMode;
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
      checkSeesEverything(analyze(query, session));
      if (changesRows(query)) {
        checkSeesEverything(queryOfWrite(query, planning));
      }
    }
    List<Row> rows = new ArrayList<>();
    Plans.nodes(optimize(query, planning)).stream()
        .flatMap(node -> TurnoutRelation.scanOf(node).stream())
        .distinct()
        .forEach(scan -> rows.addAll(candidates(scan)));
    if (!planning.get(Settings.ENABLED)) {
      planning.declined("adopt", "", Settings.ENABLED.key() + " is false");
    }
    for (Planning.Decision verdict : decisions) {
      String outcome = verdict.fired() ? "fired" : "declined";
      rows.add(
          Procedure.row(
              verdict.rule(), verdict.table(), outcome, null, null, null, verdict.reason()));
    }
    return rows;
  }

  /** Whether the session's user has an unrestricted read of each table that a statement reads. */
  public static boolean seesEverythingIn(LogicalPlan statement, SparkSession session) {
    return !statement.exists(ExplainQuery::runsInAnalysis)
        && Authorization.passes(() -> checkSeesEverything(analyze(statement, session)));
  }

  /**
   * Whether Spark runs a node while it analyses it. EXECUTE IMMEDIATE is matched by name, since its
   * class differs in each line of Spark.
   */
  private static boolean runsInAnalysis(LogicalPlan node) {
    return node instanceof ExecutableDuringAnalysis
        || node instanceof CompoundBody
        || node.nodeName().contains("ExecuteImmediate");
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

  static LogicalPlan optimize(LogicalPlan statement, Planning planning) {
    LogicalPlan query = changesRows(statement) ? queryOfWrite(statement, planning) : statement;
    return Rewritten.toRun(
        planning
            .session()
            .sessionState()
            .executePlan(new Planning.Listener(() -> planning, query), CommandExecutionMode.SKIP())
            .optimizedPlan());
  }

  private static LogicalPlan analyze(LogicalPlan statement, SparkSession session) {
    return session.sessionState().executePlan(statement, CommandExecutionMode.SKIP()).analyzed();
  }

  private static boolean changesRows(LogicalPlan statement) {
    return statement instanceof UnresolvedWith with
        ? changesRows(with.child())
        : statement instanceof MergeIntoTable
            || statement instanceof UpdateTable
            || statement instanceof DeleteFromTable;
  }

  private static LogicalPlan queryOfWrite(LogicalPlan statement, Planning planning) {
    return Plans.nodes(analyze(statement, planning.session())).stream()
        .flatMap(command -> WriteStatements.explain(command, planning).stream())
        .findFirst()
        .orElseThrow(
            () ->
                UserError.INVALID_ARGUMENT.of(
                    "turnout.explain takes %s only of a Delta table.", statement.nodeName()));
  }

  /**
   * Parses a statement and returns the plan to explain. Commands are refused here, since analysis
   * alone would run some of them.
   */
  static LogicalPlan queryOf(String text) {
    LogicalPlan plan =
        Scalas.io(() -> SparkSession.active().sessionState().sqlParser().parsePlan(text));
    if (plan instanceof InsertIntoStatement insert) {
      return insert.query();
    }
    if (plan instanceof V2CreateTableAsSelectPlan create) {
      return create.query();
    }
    if (!changesRows(plan)
        && plan.exists(
            node ->
                node instanceof Command
                    || node instanceof ParsedStatement
                    || runsInAnalysis(node))) {
      throw UserError.INVALID_ARGUMENT.of(
          "turnout.explain takes a query, an INSERT, MERGE, UPDATE or DELETE, or a CREATE TABLE AS, not %s.",
          plan.nodeName());
    }
    return plan;
  }

  private static List<Row> candidates(TurnoutScan scan) {
    ScanRequest request = scan.plan().request();
    Route route = scan.route();
    List<Row> rows = new ArrayList<>();
    for (AccessPath path :
        request.layouts().paths().stream()
            .filter(path -> path.produces(request.output()))
            .toList()) {
      boolean chosen = path.equals(route.path());
      Candidate candidate = chosen ? route.candidate() : request.via(path);
      Optional<String> objection =
          !chosen && SignedZeros.matterTo(request.filter())
              ? Optional.of("a float is compared with zero, where stock's rows depend on the files")
              : candidate.objection();
      rows.add(
          Procedure.row(
              "scan",
              request.layouts().name(),
              chosen ? "chosen" : objection.isPresent() ? "passed over" : "candidate",
              path.name(),
              candidate.estimate().likely().files(),
              candidate.bytes(),
              chosen
                  ? String.join("; ", scan.explain())
                  : objection.orElseGet(() -> "score=" + candidate.score().points())));
    }
    request
        .layouts()
        .passedOver()
        .forEach(
            (name, why) ->
                rows.add(
                    Procedure.row(
                        "scan", request.layouts().name(), "passed over", name, null, null, why)));
    return rows;
  }
}
