package dev.turnout.rules.ranges;

import com.google.common.collect.Sets;
import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.goals.Extremes;
import dev.turnout.scan.goals.GroupEnds;
import dev.turnout.scan.goals.Totals;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Tells a scan under DISTINCT, {@code min} and {@code max} that an index may pass over most rows.
 *
 * <pre>{@code
 * Aggregate max(ts)            Aggregate max(ts)
 *   Filter user = 42     ==>     Filter user = 42
 *     TurnoutRelation              TurnoutRelation (the greatest ts)
 *
 * Aggregate [user]       ==>   Aggregate [user]
 *   TurnoutRelation              TurnoutRelation (a row for each user)
 * }</pre>
 *
 * Sound because the filter and the aggregate stay, and neither a repeated row nor one between the
 * extremes changes the result. For the groups' ends, the plan above tells the rows of a group apart
 * only by the column whose extremes are kept.
 */
public final class ReadIndexedKeys {
  private static final String NAME = "ranges.indexed_keys";

  private ReadIndexedKeys() {}

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof Aggregate aggregate && Operator.isDeterministic(aggregate)
                ? ScanChain.of(aggregate.child())
                    .filter(ReadIndexedKeys::mayTakeGoal)
                    .flatMap(chain -> read(aggregate, chain, planning))
                    .map(rows -> aggregate.withNewChildren(Scalas.seqOf(rows)))
                    .orElse(node)
                : node);
  }

  /** Statistics may have settled some files. Reading those too changes no minimum or maximum. */
  private static boolean mayTakeGoal(ScanChain chain) {
    ScanRequest request = chain.scan().request();
    return (request.goal().equals(Goal.ALL_ROWS)
            || (request.goal() instanceof Totals totals && totals.keys().isEmpty()))
        && request.runtimeFilters().isEmpty()
        && chain.scanKnowsWholeFilter()
        && request.choices().stream().anyMatch(AccessPath::usesIndex);
  }

  private static Optional<LogicalPlan> read(
      Aggregate aggregate, ScanChain chain, Planning planning) {
    TurnoutRelation scan = chain.scan();
    List<AggregateExpression> calls = Plans.calls(aggregate);
    // Nothing tells what a user's function makes of repeated rows.
    if (!calls.stream().allMatch(call -> call.filter().isEmpty() && ignoresRepeats(call))
        || !Operator.isSparksOwn(aggregate)) {
      return Optional.empty();
    }
    for (Goal goal :
        Stream.concat(extremes(aggregate, calls, chain).stream(), ends(aggregate, calls, chain))
            .toList()) {
      ScanRequest request = scan.request().withGoal(goal);
      Route route = Route.of(request);
      if (route.path().followsGoal(request) && pays(request, route, scan.route())) {
        planning.fired(NAME, scan.name(), goal.toString());
        return Optional.of(chain.with(ScanPlan.of(request)));
      }
    }
    planning.declined(NAME, scan.name(), "no index in the order of these columns would read less");
    return Optional.empty();
  }

  /**
   * An extreme is sought even where it seems to save nothing, since the key may have far more rows
   * than the mean. The groups' ends must save something, since they rule out slices.
   */
  private static boolean pays(ScanRequest request, Route with, Route without) {
    long saved = without.candidate().cost() - with.candidate().cost();
    return !request.indexCosts().gated()
        || saved > 0
        || (saved == 0 && request.goal() instanceof Extremes);
  }

  private static boolean ignoresRepeats(AggregateExpression call) {
    return isExtreme(call) || (call.isDistinct() && call.aggregateFunction() instanceof Count);
  }

  private static boolean isExtreme(AggregateExpression call) {
    return call.aggregateFunction() instanceof Min || call.aggregateFunction() instanceof Max;
  }

  /** Returns the key of which a call takes the minimum or maximum, if it does. */
  private static Optional<Column> extremeKey(AggregateExpression call, ScanChain chain) {
    return Optional.of(call)
        .filter(ReadIndexedKeys::isExtreme)
        .flatMap(own -> chain.scan().key(chain.overScan(own.aggregateFunction().children().head())))
        .filter(key -> key.type().isReliable());
  }

  /** Returns the goal of an aggregate that takes one key's extremes in at most one group. */
  private static Optional<Goal> extremes(
      Aggregate aggregate, List<AggregateExpression> calls, ScanChain chain) {
    List<Optional<Column>> keys =
        calls.stream().map(call -> extremeKey(call, chain)).distinct().toList();
    if (keys.size() != 1 || !aggregate.groupingExpressions().forall(chain::isFixed)) {
      return Optional.empty();
    }
    return keys.get(0)
        .map(
            key ->
                new Extremes(
                    key,
                    calls.stream().anyMatch(call -> call.aggregateFunction() instanceof Min),
                    calls.stream().anyMatch(call -> call.aggregateFunction() instanceof Max)));
  }

  /** Returns goals that keep each group of the columns that are read, the narrowest first. */
  private static Stream<Goal> ends(
      Aggregate aggregate, List<AggregateExpression> calls, ScanChain chain) {
    TurnoutRelation scan = chain.scan();
    List<Column> read = scan.columns().stream().flatMap(own -> scan.column(own).stream()).toList();
    if (read.isEmpty()
        || read.size() < scan.columns().size()
        || !read.stream().allMatch(column -> column.type().isReliable())
        || !chain.steps().stream()
            .flatMap(step -> Plans.expressions(step).stream())
            .allMatch(ExprTraits::isRepeatable)) {
      return Stream.empty();
    }
    List<Expression> others = Scalas.list(aggregate.groupingExpressions());
    calls.stream()
        .filter(call -> extremeKey(call, chain).filter(read::contains).isEmpty())
        .forEach(others::add);
    Set<String> distinguished =
        Stream.concat(
                others.stream().map(chain::overScan),
                scan.request().filter().expressions().stream())
            .flatMap(own -> Exprs.columnNames(own).stream())
            .collect(Collectors.toSet());
    Stream<Goal> ranged =
        read.stream()
            .filter(column -> read.size() > 1 && !distinguished.contains(column.root()))
            .map(
                column -> new GroupEnds(Sets.difference(Set.copyOf(read), Set.of(column)), column));
    return Stream.concat(ranged, Stream.of(new GroupEnds(Set.copyOf(read), null)));
  }
}
