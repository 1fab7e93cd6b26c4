package dev.turnout.rules.ranges;

import com.google.common.collect.Iterables;
import dev.turnout.domain.Column;
import dev.turnout.domain.OrderKey;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.goals.FirstRows;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Descending$;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;

/**
 * Tells a scan under a limit how few rows are wanted, and in which order.
 *
 * <pre>{@code
 * Limit 10                      Limit 10
 *   Sort ts DESC          ==>     Sort ts DESC
 *     TurnoutRelation               TurnoutRelation (first 10 rows by ts DESC)
 * }</pre>
 *
 * Sound because the sort and the limit stay, and the scan drops only rows that ten others, all
 * known to pass the filter, sort before. See {@link FirstRows}.
 */
public final class ReadFirstRows {
  private static final String NAME = "ranges.first_rows";

  private ReadFirstRows() {}

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof LocalLimit limit
                    && limit.limitExpr() instanceof Literal literal
                    && literal.value() instanceof Integer count
                ? limit.mapChildren(child -> limited(planning, child, count))
                : node);
  }

  private static LogicalPlan limited(Planning planning, LogicalPlan node, int count) {
    Optional<ScanChain> unsorted = ScanChain.of(node).filter(ScanChain::scanKnowsWholeFilter);
    if (unsorted.isPresent()) {
      return unsorted
          .get()
          .with(ScanPlan.of(unsorted.get().scan().request().withGoal(new Goal.AnyRows(count))));
    }
    if (node instanceof Project) {
      return node.mapChildren(child -> limited(planning, child, count));
    }
    if (node instanceof Sort sort && sort.global()) {
      return sort.mapChildren(
          child ->
              ScanChain.of(child)
                  .flatMap(chain -> sorted(planning, chain, Scalas.list(sort.order()), count))
                  .orElse(child));
    }
    return node;
  }

  private static Optional<LogicalPlan> sorted(
      Planning planning, ScanChain chain, List<SortOrder> order, int count) {
    TurnoutRelation scan = chain.scan();
    List<OrderKey> keys = leadingKeys(chain, order);
    if (keys.isEmpty() || !chain.scanKnowsWholeFilter()) {
      planning.declined(
          NAME,
          scan.name(),
          keys.isEmpty()
              ? "the first sort key is not a column with exact bounds"
              : "a filter is not known to the scan");
      return Optional.empty();
    }
    FirstRows goal = FirstRows.of(keys, count);
    ScanRequest request = scan.request().withGoal(goal);
    Route route = scan.with(ScanPlan.of(request)).route();
    boolean counts =
        goal.canBeCountedIn(route.target().table())
            && !planning.costs().isSmall((double) route.candidate().bytes());
    if (!counts && !route.candidate().isNarrowedByGoal() && !route.path().followsGoal(request)) {
      planning.declined(NAME, scan.name(), "statistics do not bound the " + goal);
      return Optional.empty();
    }
    planning.fired(NAME, scan.name(), goal.toString());
    return Optional.of(chain.with(ScanPlan.of(request)));
  }

  /**
   * Returns the sort keys up to the first that is not a column with exact bounds. A key that has
   * one value in all rows decides nothing, and is left out unless it is the last.
   */
  private static List<OrderKey> leadingKeys(ScanChain chain, List<SortOrder> order) {
    List<OrderKey> keys = new ArrayList<>();
    for (SortOrder sort : order) {
      Optional<Column> key =
          chain.scan().key(chain.overScan(sort.child())).filter(own -> own.type().isReliable());
      if (key.isEmpty()) {
        break;
      }
      if (!chain.isFixed(sort.child()) || sort.equals(Iterables.getLast(order))) {
        keys.add(
            new OrderKey(
                key.get(),
                sort.direction() == Descending$.MODULE$,
                sort.nullOrdering() == NullsFirst$.MODULE$));
      }
    }
    return keys;
  }
}
