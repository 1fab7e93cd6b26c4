package dev.turnout;

import dev.turnout.analysis.ResolveProcedures;
import dev.turnout.catalyst.Internals;
import dev.turnout.config.Feature;
import dev.turnout.config.Installed;
import dev.turnout.proxy.table.ProxyProvider;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.TableSpecBase;
import org.slf4j.LoggerFactory;
import scala.runtime.BoxedUnit;

/**
 * The hooks that a session gets while Turnout is off, so that Turnout's own statements say why it
 * is off. No plan changes, and nothing here needs Delta or a class that differs between the Sparks
 * that have a jar.
 */
final class Standby {
  private static final String CATALOG = "spark.sql.catalog.spark_catalog";
  private static final Set<String> INDEX_STATEMENTS = Set.of("CreateIndex", "DropIndex");

  private Standby() {}

  static void inject(SparkSessionExtensions extensions) {
    extensions.injectCheckRule(
        session -> {
          leaveOutCatalogWithoutDelta(session);
          return Standby::refuseOwnStatements;
        });
    try {
      extensions.injectHintResolutionRule(session -> new ResolveProcedures());
      if (canWrapParser()) {
        extensions.injectParser(Standby::parser);
      }
    } catch (LinkageError noProcedures) {
      LoggerFactory.getLogger(Standby.class).debug("This Spark has no CALL.", noProcedures);
    }
  }

  /**
   * Unsets Turnout's catalog if Delta is missing. That catalog extends Delta's, and so would fail
   * to load for every table.
   */
  private static void leaveOutCatalogWithoutDelta(SparkSession session) {
    if (Installed.delta().isEmpty()
        && session.conf().get(CATALOG, "").equals("dev.turnout.TurnoutCatalog")) {
      session.conf().unset(CATALOG);
    }
  }

  private static BoxedUnit refuseOwnStatements(LogicalPlan plan) {
    if (changesIndex(plan) || createsProxy(plan)) {
      Feature.CORE.require();
    }
    return BoxedUnit.UNIT;
  }

  private static boolean changesIndex(LogicalPlan plan) {
    return INDEX_STATEMENTS.contains(plan.nodeName())
        && plan.children().head() instanceof ResolvedTable named
        && named.table().getClass().getSimpleName().equals("DeltaTableV2");
  }

  /**
   * Whether a statement creates a proxy, which Spark's own catalog would store without asking its
   * provider.
   */
  private static boolean createsProxy(LogicalPlan plan) {
    return plan.nodeName().startsWith("Create")
        && plan.productIterator()
            .exists(
                part ->
                    (part instanceof TableSpecBase spec
                            && spec.provider().exists(ProxyProvider::isNamedBy))
                        || (part instanceof CatalogTable table
                            && table.provider().exists(ProxyProvider::isNamedBy)));
  }

  /**
   * Whether this Spark is a 4.x no later than the jar's. A later Spark's parser may have methods
   * that this jar would not pass on.
   */
  private static boolean canWrapParser() {
    String line = Installed.spark().replaceFirst("^(\\d+\\.\\d+).*", "$1");
    return line.startsWith("4.")
        && line.length() == 3
        && line.compareTo(Installed.sparkLineOfJar()) <= 0;
  }

  private static ParserInterface parser(SparkSession session, ParserInterface parser) {
    return new ShowIndexes(
        new IndexSyntax(
            HiveHintRules.mayBeMissing() && canReachAnalyzer()
                ? HiveHintRules.addingOnFirstUse(session, parser, List.of(new ResolveProcedures()))
                : parser));
  }

  private static boolean canReachAnalyzer() {
    try {
      Internals.check();
      return true;
    } catch (LinkageError changed) {
      return false;
    }
  }
}
