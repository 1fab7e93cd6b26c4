package dev.turnout.proxy.table;

import dev.turnout.catalyst.Extensions;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.sync.LayoutProperties;
import dev.turnout.proxy.sync.Owned;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.Analyzer;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * Asks the session's authorization whether its user could run a stock statement.
 *
 * <p>An extension such as Kyuubi's knows statements by their classes and tables by their catalog
 * names, and lets all else pass. So each check shows the other extensions' rules a plan that they
 * know, and never runs it. A refusal is the extension's own error. In a session that has no other
 * extension, every check passes at no cost.
 */
public final class Authorization {
  private Authorization() {}

  /** Checks for a read and an OPTIMIZE, which building, dropping or maintaining copies needs. */
  public static void checkMayMaintain(DeltaSnapshot table) {
    checkMayRead(table);
    checkMayRun(table.session(), "OPTIMIZE " + table.sql());
  }

  /** Checks that the user may maintain the table and VACUUM it. */
  public static void checkMayVacuum(DeltaSnapshot table) {
    checkMayMaintain(table);
    checkMayRun(table.session(), "VACUUM " + table.sql());
  }

  /** Checks that the user may run ALTER TABLE. */
  public static void checkMayAlter(SparkSession session, TableName table) {
    checkMayRun(
        session, "ALTER TABLE %s SET TBLPROPERTIES ('turnout.probe' = '')".formatted(table.sql()));
  }

  /** Checks that the user may read every column, even if through row filters and masks. */
  public static void checkMayRead(DeltaSnapshot table) {
    if (Extensions.hasOthers(table.session())) {
      checkMayRun(table.session(), selectAll(table));
      checkMayReadLayout(table);
    }
  }

  /** Checks for a read with no row filter or mask, which copying or describing values needs. */
  public static void checkSeesEverything(DeltaSnapshot table) {
    if (Extensions.hasOthers(table.session())) {
      checkReadsAsStored(table);
      checkMayReadLayout(table);
    }
  }

  /**
   * Checks that a user who reads a layout directly sees everything in its primary, since the layout
   * holds all of those values under a name that no policy knows. Any other table passes.
   */
  public static void checkMayReadLayout(DeltaSnapshot table) {
    LayoutProperties.followedName(table)
        .flatMap(name -> TableName.of(name).load())
        .flatMap(DeltaSnapshot::latestOf)
        .filter(primary -> Owned.doubt(table, primary).isEmpty())
        .ifPresent(Authorization::checkReadsAsStored);
  }

  private static void checkReadsAsStored(DeltaSnapshot table) {
    checkUnrestricted(table, submit(table.session(), analyze(table.session(), selectAll(table))));
  }

  /** Refuses if the session's analysis gives the table a row filter or a mask. */
  public static void checkUnrestricted(DeltaSnapshot table) {
    checkUnrestricted(table, analyze(table.session(), selectAll(table)));
  }

  private static void checkUnrestricted(DeltaSnapshot table, LogicalPlan read) {
    if (isRestricted(read)) {
      throw UserError.RESTRICTED.of(
          "This needs every row and value of %s, but a row filter or a mask applies to you.",
          table.sql());
    }
  }

  /**
   * Returns a read of some columns if the session's analysis gives it a row filter or a mask, or
   * else empty. The table's relation in it has {@code columns} as its output.
   */
  public static Optional<LogicalPlan> restrictedRead(
      DeltaSnapshot table, List<AttributeReference> columns) {
    return Optional.of(analyze(table.session(), select(table, columns)))
        .filter(Authorization::isRestricted);
  }

  /** Checks that the user may run {@code statement}, which must not be one that analysis runs. */
  public static void checkMayRun(SparkSession session, String statement) {
    if (Extensions.hasOthers(session)) {
      checkMayRun(
          session, Scalas.io(() -> session.sessionState().sqlParser().parsePlan(statement)));
    }
  }

  public static void checkMayRun(SparkSession session, LogicalPlan statement) {
    if (Extensions.hasOthers(session)) {
      submit(session, analyze(session, statement));
    }
  }

  /** Shows a resolved plan to the rules that may refuse it, and returns what they make of it. */
  public static LogicalPlan submit(SparkSession session, LogicalPlan resolved) {
    Analyzer analyzer = session.sessionState().analyzer();
    return session.withActive(
        () -> {
          analyzer.checkAnalysis(resolved);
          LogicalPlan plan = resolved;
          for (Rule<LogicalPlan> rule : Extensions.optimizerRules(session)) {
            plan = rule.apply(plan);
          }
          return plan;
        });
  }

  /** Whether a check passes. Extensions have no common class of error, so any failure refuses. */
  public static boolean passes(Runnable check) {
    try {
      check.run();
      return true;
    } catch (Exception refusal) {
      Cancellation.passOn(refusal);
      return false;
    }
  }

  private static LogicalPlan analyze(SparkSession session, LogicalPlan plan) {
    return session.withActive(() -> session.sessionState().analyzer().execute(plan));
  }

  private static LogicalPlan selectAll(DeltaSnapshot table) {
    return select(table, Scalas.list(table.toPlan().output()));
  }

  /** Builds a read without CHAR metadata, since Spark's padding would look like a mask. */
  private static LogicalPlan select(DeltaSnapshot table, List<AttributeReference> columns) {
    List<AttributeReference> plain =
        columns.stream().map(CharVarcharUtils::cleanAttrMetadata).toList();
    return new Project(Scalas.seq(plain), DeltaRelations.named(table, plain));
  }

  private static boolean isRestricted(LogicalPlan read) {
    return read.exists(
        node ->
            !(node instanceof LogicalRelation
                || (node instanceof Project project
                    && project.projectList().forall(Attribute.class::isInstance))));
  }
}
