package dev.turnout;

import dev.turnout.analysis.CheckProxyUse;
import dev.turnout.analysis.CreateLikeTarget;
import dev.turnout.analysis.EraseWithVacuum;
import dev.turnout.analysis.GuardExplain;
import dev.turnout.analysis.IndexStatements;
import dev.turnout.analysis.KeepIndexes;
import dev.turnout.analysis.KeepIndexesOfStreams;
import dev.turnout.analysis.RedirectToPrimary;
import dev.turnout.analysis.RequireDeltaExtension;
import dev.turnout.analysis.ResolveProcedures;
import dev.turnout.analysis.ResolveScanOptions;
import dev.turnout.analysis.UncacheProxies;
import dev.turnout.config.Feature;
import dev.turnout.config.Settings;
import dev.turnout.delta.storage.VacuumListing;
import dev.turnout.rules.Pipeline;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;

/** Puts the rules of analysis where they belong in Spark, and then the {@link Pipeline}. */
final class Wiring {
  /** The rules that must see names before Spark resolves them. */
  private static final List<Function<SparkSession, Rule<LogicalPlan>>> EARLY_RULES =
      List.of(
          RequireDeltaExtension::new,
          session -> new ResolveProcedures(),
          ResolveScanOptions::new,
          session -> new CreateLikeTarget(),
          session -> new RedirectToPrimary());

  private Wiring() {}

  static void inject(SparkSessionExtensions extensions) {
    Settings.register();
    EARLY_RULES.forEach(rule -> extensions.injectHintResolutionRule(rule::apply));
    if (HiveHintRules.mayBeMissing()) {
      extensions.injectParser(
          (session, parser) ->
              HiveHintRules.addingOnFirstUse(
                  session, parser, EARLY_RULES.stream().map(rule -> rule.apply(session)).toList()));
    }
    extensions.injectParser(
        (session, parser) -> new DeltaTableNames(new ShowIndexes(new IndexSyntax(parser))));
    extensions.injectResolutionRule(session -> new RefusedStatement.Raise());
    // The redirect runs again for a write that reaches its table only during resolution, as through
    // a view or IDENTIFIER.
    extensions.injectResolutionRule(session -> new RedirectToPrimary());
    extensions.injectResolutionRule(session -> new CheckProxyUse());
    extensions.injectPostHocResolutionRule(KeepIndexesOfStreams::new);
    extensions.injectPostHocResolutionRule(GuardExplain::new);
    extensions.injectPlannerStrategy(session -> new IndexStatements());
    extensions.injectPlannerStrategy(session -> new UncacheProxies());
    afterPlanning(extensions, KeepIndexes::new);
    if (Feature.ERASURE.isOn()) {
      extensions.injectPreCBORule(session -> new VacuumListing());
      afterPlanning(extensions, EraseWithVacuum::new);
    }
    Pipeline.inject(extensions);
  }

  private static void afterPlanning(
      SparkSessionExtensions extensions, Function<SparkSession, Rule<SparkPlan>> rule) {
    extensions.injectColumnar(
        session ->
            new ColumnarRule() {
              @Override
              public Rule<SparkPlan> postColumnarTransitions() {
                return rule.apply(session);
              }
            });
  }
}
