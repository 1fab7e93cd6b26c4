package dev.turnout.rules;

import dev.turnout.config.Feature;
import dev.turnout.config.Settings;
import dev.turnout.rules.adopt.AdoptScans;
import dev.turnout.rules.adopt.ProxyPolicies;
import dev.turnout.rules.adopt.RecalledFollowers;
import dev.turnout.rules.adopt.ResolveTables;
import dev.turnout.rules.aggregate.DropFixedGrouping;
import dev.turnout.rules.aggregate.FuseAggregates;
import dev.turnout.rules.aggregate.StreamAggregates;
import dev.turnout.rules.aligned.AlignScans;
import dev.turnout.rules.aligned.JoinInOneTask;
import dev.turnout.rules.delimiter.DelimitByScalars;
import dev.turnout.rules.delimiter.DelimitJoins;
import dev.turnout.rules.driver.RunOnDriver;
import dev.turnout.rules.keys.PlanByHeldRows;
import dev.turnout.rules.keys.RunNestedInPlace;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Resolution;
import dev.turnout.rules.plan.Rewritten;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.rules.ranges.AnswerFromStatistics;
import dev.turnout.rules.ranges.DropNeedlessFilters;
import dev.turnout.rules.ranges.ReadFirstRows;
import dev.turnout.rules.ranges.ReadIndexedKeys;
import dev.turnout.rules.ranges.SplitDisjunctions;
import dev.turnout.rules.sort.SiftGroups;
import dev.turnout.rules.sort.SortByPrefix;
import dev.turnout.rules.summary.AnswerFromSummary;
import dev.turnout.rules.writes.NarrowWrites;
import dev.turnout.rules.writes.SubqueryWrites;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.function.BiFunction;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/** Every step that Turnout takes with a query, in order, and where in Spark each runs. */
public final class Pipeline {
  private record Step(
      String name,
      Settings.Setting<Boolean> family,
      BiFunction<LogicalPlan, Planning, LogicalPlan> rewrite) {}

  /** The one step that a stream takes too. The others could change how its state is divided. */
  private static final Step DELIMIT_JOINS =
      new Step("delimiter", Settings.DELIMITER, DelimitJoins::apply);

  /** The rules on Turnout's scan, each run once. */
  private static final List<Step> STEPS =
      List.of(
          new Step("summary", Settings.INDEXES, AnswerFromSummary::apply),
          new Step("ranges.split_or", Settings.RANGES, SplitDisjunctions::apply),
          new Step("ranges.statistics", Settings.RANGES, AnswerFromStatistics::apply),
          new Step("ranges.first_rows", Settings.RANGES, ReadFirstRows::apply),
          new Step("delimiter.scalar", Settings.DELIMITER, DelimitByScalars::apply),
          DELIMIT_JOINS,
          new Step("ranges.indexed_keys", Settings.RANGES, ReadIndexedKeys::apply),
          new Step("aligned.fixed_keys", Settings.ALIGNED, DropFixedGrouping::apply),
          new Step("aligned.few_keys", Settings.ALIGNED, JoinInOneTask::apply),
          new Step("aligned", Settings.ALIGNED, AlignScans::apply));

  /**
   * Dropping a filter is no reason to keep a scan, but relies on the scan that it changes. So this
   * step comes after the choice of whether to hand scans back to Delta.
   */
  private static final Step DROP_FILTERS =
      new Step("ranges.drop_filter", Settings.RANGES, DropNeedlessFilters::apply);

  private Pipeline() {}

  public static void inject(SparkSessionExtensions extensions) {
    if (Feature.KEYED_WRITES.isOn()) {
      extensions.injectResolutionRule(
          session -> new Stage("ClaimWrites", session, SubqueryWrites::claim));
      extensions.injectPostHocResolutionRule(
          session -> new Stage("SealWrites", session, SubqueryWrites::seal));
    }
    extensions.injectResolutionRule(
        session -> new Stage("ProxyPolicies", session, ProxyPolicies::apply));
    extensions.injectPlanNormalizationRule(
        session -> new Stage("PinProxies", session, ResolveTables::pinProxies));
    extensions.injectOptimizerRule(
        session -> {
          // No extension point runs after subqueries have become joins, so the last stage joins the
          // session's extra rules. Spark reads those just after it has called this builder.
          runLast(session, new Stage("PlanScans", session, Pipeline::planScans));
          return new Stage("ResolveTables", session, ResolveTables::apply);
        });
    extensions.injectPreCBORule(session -> new Stage("SizeTables", session, ResolveTables::size));
    extensions.injectPlannerStrategy(TurnoutStrategy::new);
    extensions.injectRuntimeOptimizerRule(session -> new PlanByHeldRows());
    List<Rule<SparkPlan>> aligned =
        Feature.ALIGNED.isOn()
            ? List.of(
                new FuseAggregates(), new StreamAggregates(), new SiftGroups(), new SortByPrefix())
            : List.of();
    for (Rule<SparkPlan> rule : aligned) {
      // The first hook runs only with adaptive execution, and the second too late for its EXPLAIN.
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
    for (Rule<SparkPlan> rule : List.of(new RunNestedInPlace(), new RunOnDriver())) {
      extensions.injectColumnar(
          session ->
              new ColumnarRule() {
                @Override
                public Rule<SparkPlan> postColumnarTransitions() {
                  return rule;
                }
              });
    }
  }

  private static LogicalPlan planScans(LogicalPlan plan, Planning planning) {
    if (plan instanceof Subquery || plan.exists(Rewritten.class::isInstance)) {
      return plan;
    }
    // A write's step is recognised only as Delta made it, so it is narrowed before any other rule.
    LogicalPlan narrowed = Feature.KEYED_WRITES.isOn() ? NarrowWrites.apply(plan, planning) : plan;
    LogicalPlan planned = planReads(narrowed, planning);
    return planned.fastEquals(plan) || isHandedBack(planned, plan)
        ? planned
        : Rewritten.of(plan, planned);
  }

  /**
   * Whether Delta reads every table of {@code stock} again, so that {@code planned} hides no table
   * from lineage tools and needs no {@link Rewritten}.
   */
  private static boolean isHandedBack(LogicalPlan planned, LogicalPlan stock) {
    return Plans.nodes(planned).stream().allMatch(node -> TurnoutRelation.scanOf(node).isEmpty())
        && Plans.all(planned, LogicalRelation.class).size()
            == Plans.all(stock, LogicalRelation.class).size();
  }

  private static LogicalPlan planReads(LogicalPlan plan, Planning planning) {
    if (Plans.nodes(plan).stream().noneMatch(node -> Resolution.of(node).isPresent())) {
      return plan;
    }
    // A plan may be optimised again. Scans that were planned before become Spark's own leaves,
    // which no rule matches.
    LogicalPlan planned =
        RecalledFollowers.confirming(
            asSparksLeaves(plan, scan -> true), deferred -> applyRules(deferred, planning));
    // Other extensions' planners know a proxy by Spark's own leaf.
    return asSparksLeaves(AdoptScans.trim(planned), scan -> scan.request().layouts().isProxy());
  }

  private static LogicalPlan applyRules(LogicalPlan plan, Planning planning) {
    LogicalPlan result =
        planning.guarded(
            AdoptScans.NAME, plan, whole -> AdoptScans.trim(AdoptScans.apply(whole, planning)));
    if (!planning.get(Settings.ENABLED)) {
      return AdoptScans.handBack(result, planning);
    }
    if (plan.isStreaming()) {
      return AdoptScans.handBack(run(DELIMIT_JOINS, result, planning), planning);
    }
    for (Step step : STEPS) {
      result = run(step, result, planning);
    }
    planning.guarded("advise", result, whole -> planning.needs().record(whole));
    return run(DROP_FILTERS, AdoptScans.handBack(result, planning), planning);
  }

  private static LogicalPlan run(Step step, LogicalPlan plan, Planning planning) {
    if (!planning.get(step.family())) {
      planning.declined(step.name(), "", step.family().whyOff());
      return plan;
    }
    return planning.guarded(step.name(), plan, whole -> step.rewrite().apply(whole, planning));
  }

  private static LogicalPlan asSparksLeaves(
      LogicalPlan plan, java.util.function.Predicate<TurnoutRelation> which) {
    return Plans.bottomUp(
        plan,
        node -> node instanceof TurnoutRelation scan && which.test(scan) ? scan.toV2() : node);
  }

  /**
   * Adds the stage to the session's extra rules, unless the session has its own already. A cloned
   * session starts with its parent's stage, which is replaced.
   */
  private static void runLast(SparkSession session, Stage stage) {
    ExperimentalMethods extras = session.experimental();
    synchronized (extras) {
      List<Rule<LogicalPlan>> rules = Scalas.list(extras.extraOptimizations());
      if (rules.stream()
          .noneMatch(rule -> rule instanceof Stage own && own.session.equals(session))) {
        rules.removeIf(Stage.class::isInstance);
        rules.add(stage);
        extras.extraOptimizations_$eq(Scalas.seq(rules));
      }
    }
  }

  /** Wraps a step as one of Spark's rules, and gives the step its {@link Planning}. */
  private static final class Stage extends Rule<LogicalPlan> {
    private final String name;
    private final SparkSession session;
    private final BiFunction<LogicalPlan, Planning, LogicalPlan> step;

    Stage(String name, SparkSession session, BiFunction<LogicalPlan, Planning, LogicalPlan> step) {
      this.name = name;
      this.session = session;
      this.step = step;
    }

    @Override
    public String ruleName() {
      return "dev.turnout." + name;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      return step.apply(plan, Planning.of(session, plan));
    }
  }
}
