package dev.turnout.advice;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Script;
import dev.turnout.catalyst.SqlTokens;
import dev.turnout.errors.UserError;
import dev.turnout.rules.DryRun;
import dev.turnout.rules.plan.Workload;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.antlr.v4.runtime.Token;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.analysis.ExpressionWithUnresolvedIdentifier;
import org.apache.spark.sql.catalyst.analysis.LocalTempView$;
import org.apache.spark.sql.catalyst.analysis.RelationTimeTravel;
import org.apache.spark.sql.catalyst.analysis.UnresolvedFunction;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SetCatalogAndNamespace;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTableAsSelectPlan;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogManager;
import org.apache.spark.sql.execution.command.CreateViewCommand;
import org.apache.spark.sql.execution.command.SetCatalogCommand;
import org.apache.spark.sql.execution.command.SetNamespaceCommand;
import org.jspecify.annotations.Nullable;

/**
 * Plans the statements of scripts for their scans, and runs none. Each script starts in a copy of
 * the caller's session, in which its USE and its temporary views take effect.
 */
final class SqlScripts {
  /** How the statements begin that may read rows. An extension's other statements are unknown. */
  private static final Pattern READS =
      Pattern.compile("(?i)SELECT|WITH|FROM|\\(|INSERT|MERGE|UPDATE|DELETE");

  private final SparkSession caller;
  private final Workload workload;
  private final Consumer<String> problems;
  private @Nullable SparkSession unchanged;
  private int planned;

  SqlScripts(SparkSession caller, Workload workload, Consumer<String> problems) {
    this.caller = caller;
    this.workload = workload;
    this.problems = problems;
  }

  int planned() {
    return planned;
  }

  void plan(Path file, List<Script.Part> script) {
    SparkSession session = unchanged != null ? unchanged : copyOfCaller();
    unchanged = session;
    for (Script.Part part : script) {
      try {
        if (part.kind() == Script.Kind.STATEMENT) {
          session.withActive(() -> plan(part.text(), session));
        }
      } catch (Exception | StackOverflowError failure) {
        Cancellation.passOn(failure);
        // Spark's message would quote the file, and with it the values that a statement seeks.
        String cause =
            failure instanceof SparkThrowable known && known.getCondition() != null
                ? known.getCondition()
                : failure.getClass().getSimpleName();
        problems.accept("%s, line %s: %s".formatted(file, part.line(), cause));
      }
    }
  }

  /** Plans one statement, and returns it parsed. */
  private LogicalPlan plan(String text, SparkSession session) {
    LogicalPlan statement = Scalas.io(() -> session.sessionState().sqlParser().parsePlan(text));
    if (computesATime(statement)) {
      throw UserError.UNSUPPORTED.of("Spark would run what follows TIMESTAMP AS OF.");
    }
    if (statement instanceof SetCatalogAndNamespace
        || statement instanceof SetNamespaceCommand
        || statement instanceof SetCatalogCommand) {
      unchanged = null;
      Dataset$.MODULE$.ofRows(session, statement);
    } else if (statement instanceof CreateViewCommand view
        && view.viewType() == LocalTempView$.MODULE$) {
      unchanged = null;
      define(view, session);
    } else if (statement instanceof V2CreateTableAsSelectPlan
        || SqlTokens.of(text).limit(1).map(Token::getText).anyMatch(READS.asMatchPredicate())) {
      LogicalPlan query =
          DryRun.plannedPart(statement)
              .orElseThrow(() -> UserError.UNSUPPORTED.of("It cannot be planned by itself."));
      DryRun.survey(query, session, workload);
      planned++;
    }
    return statement;
  }

  /**
   * Whether a statement travels to a time that a function or a subquery gives. Analysis runs it.
   */
  private static boolean computesATime(QueryPlan<?> node) {
    if (node instanceof RelationTimeTravel travel) {
      return travel
          .timestamp()
          .exists(
              time ->
                  Exprs.contains(time, UnresolvedFunction.class)
                      || Exprs.contains(time, ExpressionWithUnresolvedIdentifier.class)
                      || Exprs.contains(time, PlanExpression.class));
    }
    return Stream.concat(
            Scalas.<QueryPlan<?>>list(node.children()).stream(),
            Scalas.<QueryPlan<?>>list(node.innerChildren()).stream())
        .anyMatch(SqlScripts::computesATime);
  }

  private static void define(CreateViewCommand view, SparkSession session) {
    Dataset<Row> rows = Dataset$.MODULE$.ofRows(session, view.plan());
    String[] names =
        Scalas.list(view.userSpecifiedColumns()).stream()
            .map(column -> column._1())
            .toArray(String[]::new);
    // Replacing a view would evict the caller's view of that name from the cache that they share.
    session.sessionState().catalog().dropTempView(view.name().table());
    (names.length == 0 ? rows : rows.toDF(names))
        .createOrReplaceTempView(QuotingUtils.quoteIdentifier(view.name().table()));
  }

  private SparkSession copyOfCaller() {
    SparkSession copy = caller.cloneSession();
    CatalogManager catalogs = caller.sessionState().catalogManager();
    copy.withActive(
        () -> {
          CatalogManager own = copy.sessionState().catalogManager();
          own.setCurrentCatalog(catalogs.currentCatalog().name());
          own.setCurrentNamespace(catalogs.currentNamespace());
          return own;
        });
    return copy;
  }
}
