package dev.turnout.rules.ranges;

import dev.turnout.delta.DeltaRelations;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Totals;
import dev.turnout.support.Exprs;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Greatest;
import org.apache.spark.sql.catalyst.expressions.Least;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Takes counts, minimums and maximums from the statistics of the files that settle them.
 *
 * <pre>{@code
 * Aggregate count(*), max(k)   ==>   Aggregate count(*) + 9000, greatest(max(k), 71)
 *   Filter k > 5                       Filter k > 5
 *     TurnoutRelation                    TurnoutRelation (the other files)
 * }</pre>
 *
 * Sound because each file is either read or accounted for by the literals, never both, and {@code
 * greatest} and {@code least} ignore the NULL of an empty side. See {@link Totals}.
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
            node instanceof Aggregate aggregate && aggregate.groupingExpressions().isEmpty()
                ? ScanChain.of(aggregate.child())
                    .filter(ScanChain::scanKnowsWholeFilter)
                    .flatMap(chain -> answer(planning, aggregate, chain))
                    .orElse(node)
                : node);
  }

  private static Optional<LogicalPlan> answer(
      Planning planning, Aggregate aggregate, ScanChain chain) {
    List<AggregateExpression> calls =
        Exprs.findAll(aggregate.expressions(), AggregateExpression.class);
    List<Totals.Measure> measures =
        calls.stream().flatMap(call -> measure(call, chain).stream()).toList();
    if (measures.size() < calls.size() || calls.isEmpty()) {
      return Optional.empty();
    }
    Totals totals = new Totals(measures);
    ScanRequest request = chain.scan().request().withGoal(totals);
    Route route = Route.of(request);
    Candidate candidate = route.candidate();
    boolean answered = candidate.fileCount() == 0;
    if (!answered && candidate.fileCount() == candidate.matchingFileCount()) {
      planning.declined(
          NAME, chain.scan().name(), "no file's statistics settle its part of the answer");
      return Optional.empty();
    }
    planning.fired(
        NAME,
        chain.scan().name(),
        "opens %s of %s matching files"
            .formatted(candidate.fileCount(), candidate.matchingFileCount()));

    List<@Nullable Object> values = totals.overSettledFiles(candidate.matching(), request.filter());
    UnaryOperator<Expression> complete =
        node -> {
          if (!(node instanceof AggregateExpression call)) {
            return node;
          }
          Literal known = new Literal(values.get(calls.indexOf(call)), call.dataType());
          return answered ? known : combine(call, known);
        };
    Seq<NamedExpression> results =
        Scalas.map(
            aggregate.aggregateExpressions(),
            result -> (NamedExpression) Exprs.replace((Expression) result, complete));
    if (answered) {
      LocalRelation oneRow =
          new LocalRelation(
              Scalas.seqOf(), Scalas.seqOf(InternalRow.empty()), false, Option.empty());
      return Optional.of(ConvertToLocalRelation$.MODULE$.apply(new Project(results, oneRow)));
    }
    return Optional.of(
        new Aggregate(
            Scalas.seqOf(),
            results,
            chain.with(new ScanPlan(request, route, Map.of(), null)),
            aggregate.hint()));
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

  private static Expression combine(AggregateExpression call, Literal known) {
    if (call.aggregateFunction() instanceof Count) {
      return new Add(call, known);
    }
    Seq<Expression> both = Scalas.seqOf(call, known);
    return call.aggregateFunction() instanceof Min ? new Least(both) : new Greatest(both);
  }
}
