package dev.turnout.procedures;

import dev.turnout.rules.plan.Decisions;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanSpec;
import dev.turnout.scan.Target;
import dev.turnout.scan.TurnoutScan;
import dev.turnout.support.Scalas;
import dev.turnout.support.Settings;
import dev.turnout.support.UserError;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.CompoundBody;
import org.apache.spark.sql.catalyst.plans.logical.ExecutableDuringAnalysis;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ParsedStatement;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTableAsSelectPlan;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.QueryExecution;

/** {@code CALL turnout.explain(query => '...')}. */
final class ExplainQuery {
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
    QueryExecution execution =
        session.sessionState().executePlan(query, CommandExecutionMode.SKIP());
    List<Decisions.Decision> decisions = Decisions.during(execution::assertOptimized);
    List<Row> rows = new ArrayList<>();
    Plans.nodes(execution.optimizedPlan()).stream()
        .flatMap(node -> TurnoutRelation.scanOf(node).stream())
        .distinct()
        .forEach(scan -> rows.addAll(candidates(scan)));
    for (Decisions.Decision decision : decisions) {
      rows.add(
          Procedure.row(
              decision.rule(),
              decision.table(),
              decision.fired() ? "fired" : "declined",
              null,
              null,
              null,
              decision.reason()));
    }
    if (!Settings.ENABLED.get()) {
      rows.add(
          Procedure.row(
              "adopt", "", "declined", null, null, null, Settings.ENABLED.key() + " is false"));
    }
    return rows;
  }

  /** Analysis alone runs some statements, so nothing but a query gets that far. */
  private static LogicalPlan queryOf(String text) {
    LogicalPlan plan =
        Scalas.io(() -> SparkSession.active().sessionState().sqlParser().parsePlan(text));
    if (plan instanceof InsertIntoStatement insert) {
      return insert.query();
    }
    if (plan instanceof V2CreateTableAsSelectPlan create) {
      return create.query();
    }
    if (plan.exists(
        node ->
            node instanceof Command
                || node instanceof ParsedStatement
                || node instanceof ExecutableDuringAnalysis
                || node instanceof CompoundBody)) {
      throw UserError.INVALID_ARGUMENT.of(
          "turnout.explain takes a query, an INSERT or a CREATE TABLE AS, not %s.",
          plan.nodeName());
    }
    return plan;
  }

  private static List<Row> candidates(TurnoutScan scan) {
    ScanSpec spec = scan.spec();
    Route route = scan.route();
    List<Row> rows = new ArrayList<>();
    for (Target target : spec.source().targets()) {
      boolean chosen = target.equals(route.target());
      Candidate candidate = chosen ? route.candidate() : new Candidate(target, spec);
      rows.add(
          Procedure.row(
              "scan",
              spec.source().name(),
              chosen ? "chosen" : "candidate",
              target.name(),
              (long) candidate.fileCount(),
              candidate.bytes(),
              chosen ? String.join("; ", scan.explain()) : "score=" + candidate.score().points()));
    }
    spec.source()
        .passedOver()
        .forEach(
            (name, why) ->
                rows.add(
                    Procedure.row(
                        "scan", spec.source().name(), "passed over", name, null, null, why)));
    return rows;
  }
}
