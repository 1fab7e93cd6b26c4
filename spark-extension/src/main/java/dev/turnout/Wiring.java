package dev.turnout;

import dev.turnout.analysis.CheckProxyUse;
import dev.turnout.analysis.CreateLikeTarget;
import dev.turnout.analysis.RedirectToPrimary;
import dev.turnout.analysis.RequireDeltaExtension;
import dev.turnout.analysis.ResolveProcedures;
import dev.turnout.analysis.ResolveProxyOptions;
import dev.turnout.rules.LayoutRules;
import dev.turnout.rules.TurnoutStrategy;
import dev.turnout.rules.adopt.ParkDeltaScans;
import dev.turnout.rules.adopt.PinProxies;
import dev.turnout.rules.adopt.SizeParkedScans;
import dev.turnout.rules.aligned.FuseAggregates;
import dev.turnout.rules.aligned.SortByPrefix;
import dev.turnout.support.Settings;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;

/** Puts each rule where it belongs in Spark. */
final class Wiring {
  /** These must see names before Spark resolves them. */
  private static final List<Function<SparkSession, Rule<LogicalPlan>>> EARLY_RULES =
      List.of(
          RequireDeltaExtension::new,
          session -> new ResolveProcedures(),
          ResolveProxyOptions::new,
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
    extensions.injectParser((session, parser) -> new DeltaTableNames(parser));
    // Again, for a write that reaches its table only now, as through a view or IDENTIFIER.
    extensions.injectResolutionRule(session -> new RedirectToPrimary());
    extensions.injectResolutionRule(session -> new CheckProxyUse());
    extensions.injectPlanNormalizationRule(session -> new PinProxies());
    extensions.injectOptimizerRule(
        session -> {
          // Spark builds this rule each time it optimises, just before it reads the extra rules.
          LayoutRules.installIn(session);
          return new ParkDeltaScans();
        });
    extensions.injectPreCBORule(session -> new SizeParkedScans());
    extensions.injectPlannerStrategy(TurnoutStrategy::new);
    injectPhysical(extensions, new FuseAggregates());
    injectPhysical(extensions, new SortByPrefix());
  }

  /** The first hook runs only with adaptive execution, and the second too late for its EXPLAIN. */
  private static void injectPhysical(SparkSessionExtensions extensions, Rule<SparkPlan> rule) {
    extensions.injectQueryStagePrepRule(session -> rule);
    extensions.injectColumnar(
        session ->
            new ColumnarRule() {
              @Override
              public Rule<SparkPlan> preColumnarTransitions() {
                return rule;
              }
            });
  }
}
