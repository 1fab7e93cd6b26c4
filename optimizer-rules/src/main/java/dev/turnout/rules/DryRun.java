package dev.turnout.rules;

import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.dml.RowChange;
import dev.turnout.errors.UserError;
import dev.turnout.rules.plan.Needs;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Rewritten;
import dev.turnout.rules.plan.Workload;
import dev.turnout.rules.writes.WriteStatements;
import dev.turnout.support.Scalas;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.analysis.PlanWithUnresolvedIdentifier;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.CompoundBody;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.ExecutableDuringAnalysis;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.ParsedStatement;
import org.apache.spark.sql.catalyst.plans.logical.UnresolvedWith;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTableAsSelectPlan;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** Takes a statement through the rules, and never runs it. */
public final class DryRun {
  private DryRun() {}

  /**
   * Returns the part of a parsed statement that can be planned: a query, the source of an INSERT or
   * CTAS, or a MERGE, UPDATE or DELETE. Other commands give none, since analysis alone would run
   * some of them.
   */
  public static Optional<LogicalPlan> plannedPart(LogicalPlan statement) {
    if (statement instanceof UnresolvedWith with) {
      return plannedPart(with.child()).map(body -> with.withNewChildren(Scalas.seqOf(body)));
    }
    if (statement instanceof InsertIntoStatement insert) {
      return Optional.of(insert.query());
    }
    if (statement instanceof V2CreateTableAsSelectPlan create) {
      return Optional.of(create.query());
    }
    if (statement instanceof MergeIntoTable merge && altersItsTarget(merge)) {
      throw UserError.UNSUPPORTED.of(
          "Cannot plan this MERGE without running it, since Spark would alter its target. Leave out WITH SCHEMA EVOLUTION.");
    }
    // At the root, an IDENTIFIER clause may hide any command.
    boolean isQuery =
        !(statement instanceof PlanWithUnresolvedIdentifier)
            && !statement.exists(
                node ->
                    node instanceof Command
                        || node instanceof ParsedStatement
                        || runsInAnalysis(node));
    return Optional.of(statement).filter(own -> isQuery || changesRows(own));
  }

  /**
   * Whether analysis would add a MERGE's new columns to a table. Spark 4.0 lacks the capability.
   */
  private static boolean altersItsTarget(MergeIntoTable merge) {
    return merge.withSchemaEvolution()
        && Plans.all(
                analyze(merge.targetTable(), SparkSession.active()), DataSourceV2Relation.class)
            .stream()
            .flatMap(relation -> relation.table().capabilities().stream())
            .anyMatch(capability -> capability.name().equals("AUTOMATIC_SCHEMA_EVOLUTION"));
  }

  /**
   * Whether Spark runs a node while it analyses it. EXECUTE IMMEDIATE is matched by name, since its
   * class differs in each line of Spark.
   */
  public static boolean runsInAnalysis(LogicalPlan node) {
    return node instanceof ExecutableDuringAnalysis
        || node instanceof CompoundBody
        || node.nodeName().contains("ExecuteImmediate");
  }

  /** Whether a parsed statement is a MERGE, UPDATE or DELETE. */
  public static boolean changesRows(LogicalPlan statement) {
    return statement instanceof UnresolvedWith with
        ? changesRows(with.child())
        : statement instanceof MergeIntoTable
            || statement instanceof UpdateTable
            || statement instanceof DeleteFromTable;
  }

  public static LogicalPlan analyze(LogicalPlan statement, SparkSession session) {
    return session.sessionState().executePlan(statement, CommandExecutionMode.SKIP()).analyzed();
  }

  /** Adds the scans of a {@link #plannedPart} to a workload, and calls no function of a user's. */
  public static void survey(LogicalPlan statement, SparkSession session, Workload workload) {
    optimize(
        statement,
        new Planning(session, new HashSet<>(), new Needs(workload)),
        query -> UncalledFunction.throughout(analyze(query, session)));
  }

  /**
   * Returns the plan that would run for a {@link #plannedPart}, and reports to {@code planning}.
   */
  public static LogicalPlan optimize(LogicalPlan statement, Planning planning) {
    return optimize(statement, planning, UnaryOperator.identity());
  }

  private static LogicalPlan optimize(
      LogicalPlan statement, Planning planning, UnaryOperator<LogicalPlan> prepare) {
    if (!changesRows(statement)) {
      return Rewritten.toRun(optimizeQuery(prepare.apply(statement), planning));
    }
    for (LogicalPlan command : Plans.nodes(analyze(statement, planning.session()))) {
      Optional<LogicalPlan> plan =
          WriteStatements.explainSource(command, planning)
              .map(source -> Rewritten.toRun(optimizeQuery(prepare.apply(source), planning)))
              .or(
                  () ->
                      RowChange.of(command)
                          .map(change -> findRows(command, change, planning, prepare)));
      if (plan.isPresent()) {
        return plan.get();
      }
    }
    throw UserError.INVALID_ARGUMENT.of(
        "Turnout can plan %s only of a Delta table.", statement.nodeName());
  }

  /** Returns the query that gives a MERGE its source, or chooses rows by subqueries. */
  public static Optional<LogicalPlan> sourceOf(LogicalPlan statement, SparkSession session) {
    Planning unheard = new Planning(session, null, new Needs(new Workload()));
    return Stream.of(statement)
        .filter(DryRun::changesRows)
        .flatMap(write -> Plans.nodes(analyze(write, session)).stream())
        .flatMap(command -> WriteStatements.explainSource(command, unheard).stream())
        .findFirst();
  }

  /** Spark's optimizer puts a write's condition into the form that Delta's own query will have. */
  private static LogicalPlan findRows(
      LogicalPlan command,
      RowChange change,
      Planning planning,
      UnaryOperator<LogicalPlan> prepare) {
    LogicalPlan query =
        optimizeQuery(
            prepare.apply(new Filter(change.condition(), change.target())),
            new Planning(planning.session(), new HashSet<>(), planning.needs()));
    List<Expression> conjuncts =
        Plans.all(query, Filter.class).stream()
            .flatMap(filter -> Exprs.conjuncts(filter.condition()).stream())
            .toList();
    return WriteStatements.explainScan(command, change, conjuncts, planning);
  }

  /** Returns the optimized plan, whose tree has stock's operators. See {@link Rewritten}. */
  private static LogicalPlan optimizeQuery(LogicalPlan query, Planning planning) {
    return planning
        .session()
        .sessionState()
        .executePlan(new Planning.Listener(() -> planning, query), CommandExecutionMode.SKIP())
        .optimizedPlan();
  }
}
