package dev.turnout.rules.ranges;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.config.Settings;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.domain.KeyType;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.goals.Totals;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Takes counts, minimums and maximums from the statistics of the files that settle them.
 *
 * <pre>{@code
 * Aggregate count(*), max(k)   ==>   Aggregate count(*) + 9000, greatest(max(k), 71)
 *   Filter k > 5                       Filter k > 5
 *     TurnoutRelation                    TurnoutRelation (the other files)
 * }</pre>
 *
 * With GROUP BY, the totals of the files that lie in one group join the other files' rows:
 *
 * <pre>{@code
 * Aggregate [year(ts)] count(*)   ==>   Aggregate [year] sum(n)
 *   TurnoutRelation                       Union
 *                                           Project year(ts), 1 AS n (the other files)
 *                                           LocalRelation (2024, 9000), (2025, 4000)
 * }</pre>
 *
 * Sound because each file is either read or accounted for by its totals, never both, and the NULL
 * of an empty side changes no minimum or maximum. See {@link Totals}.
 */
public final class AnswerFromStatistics {
  private static final String NAME = "ranges.statistics";

  private AnswerFromStatistics() {}

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    if (!DeltaRelations.answersFromMetadata(planning.conf())) {
      return plan;
    }
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof Aggregate aggregate
                ? ScanChain.of(aggregate.child())
                    .filter(ScanChain::scanKnowsWholeFilter)
                    .flatMap(
                        chain ->
                            totalsOf(aggregate, chain)
                                .flatMap(totals -> answer(planning, aggregate, chain, totals)))
                    .orElse(node)
                : node);
  }

  /** Returns what an aggregate would read under this rule, or empty if the rule cannot apply. */
  public static Optional<Candidate> candidate(Aggregate aggregate, Planning planning) {
    return ScanChain.of(aggregate.child())
        .filter(
            chain ->
                planning.get(Settings.RANGES)
                    && DeltaRelations.answersFromMetadata(planning.conf()))
        .filter(ScanChain::scanKnowsWholeFilter)
        .flatMap(chain -> totalsOf(aggregate, chain).map(chain.scan().request()::withGoal))
        .map(request -> Route.of(request).candidate());
  }

  private static Optional<Totals> totalsOf(Aggregate aggregate, ScanChain chain) {
    List<AggregateExpression> calls = Plans.calls(aggregate);
    List<Totals.Measure> measures =
        calls.stream().flatMap(call -> measure(call, chain).stream()).toList();
    List<Expression> groups = Scalas.list(aggregate.groupingExpressions());
    List<Expression> keys = groups.stream().map(chain::overScan).toList();
    if (measures.size() < calls.size()
        || (calls.isEmpty() && keys.isEmpty())
        || !keys.stream()
            .allMatch(
                key -> KeyType.of(key.dataType()).isReliable() && ExprTraits.isRepeatable(key))) {
      return Optional.empty();
    }
    return Optional.of(Totals.of(keys, measures, chain.scan().request().layouts().schema()));
  }

  private static Optional<LogicalPlan> answer(
      Planning planning, Aggregate aggregate, ScanChain chain, Totals totals) {
    ScanRequest request = chain.scan().request().withGoal(totals);
    Route route = Route.of(request);
    Candidate candidate = route.candidate();
    boolean answered = candidate.fileCount() == 0;
    if (!answered && candidate.fileCount() == candidate.matchingFileCount()) {
      planning.declined(
          NAME, chain.scan().name(), "no file's statistics settle its part of the answer");
      return Optional.empty();
    }
    if (!totals.keys().isEmpty()
        && !planning.costs().settlesEnough(candidate.fileCount(), candidate.matchingFileCount())) {
      planning.declined(NAME, chain.scan().name(), "most files hold several groups");
      return Optional.empty();
    }
    planning.fired(
        NAME,
        chain.scan().name(),
        "opens %s of %s matching files"
            .formatted(candidate.fileCount(), candidate.matchingFileCount()));

    SettledAggregate settled =
        new SettledAggregate(
            aggregate,
            Plans.calls(aggregate),
            totals.overSettledFiles(candidate.matching(), request.filter()));
    return Optional.of(
        answered
            ? settled.alone()
            : settled.with(chain.with(new ScanPlan(request, route, Map.of(), null))));
  }

  private static Optional<Totals.Measure> measure(AggregateExpression call, ScanChain chain) {
    AggregateFunction function = call.aggregateFunction();
    if (call.isDistinct() || call.filter().isDefined() || function.children().size() != 1) {
      return Optional.empty();
    }
    Expression argument = function.children().head();
    if (function instanceof Count) {
      return argument instanceof Literal literal && literal.value() != null
          ? Optional.of(new Totals.Measure(Totals.Kind.COUNT, null))
          : chain.column(argument).map(column -> new Totals.Measure(Totals.Kind.COUNT, column));
    }
    return chain
        .column(argument)
        .filter(
            column ->
                column.type().isReliable() && (function instanceof Min || function instanceof Max))
        .map(
            column ->
                new Totals.Measure(
                    function instanceof Min ? Totals.Kind.MIN : Totals.Kind.MAX, column));
  }
}
