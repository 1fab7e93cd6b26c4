package dev.turnout.rules.plan;

import com.google.common.collect.Lists;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.index.search.IndexOrder;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.scan.ScanPlan;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * A scan under nothing but deterministic projections and filters, which all run in its tasks.
 *
 * @param steps from the top down, without the scan
 */
public record ScanChain(List<LogicalPlan> steps, TurnoutRelation scan) {
  public static Optional<ScanChain> of(LogicalPlan top) {
    List<LogicalPlan> steps = new ArrayList<>();
    LogicalPlan node = top;
    while ((node instanceof Project || node instanceof Filter) && Operator.isDeterministic(node)) {
      steps.add(node);
      node = node.children().head();
    }
    return node instanceof TurnoutRelation scan
        ? Optional.of(new ScanChain(steps, scan))
        : Optional.empty();
  }

  public LogicalPlan top() {
    return steps.isEmpty() ? scan : steps.get(0);
  }

  /** Returns the table's column that an expression over the chain's output merely reads, if any. */
  public Optional<Column> column(Expression expression) {
    return scan.column(overScan(expression));
  }

  /** Restates an expression over the chain's output as one over the scan's output. */
  public Expression overScan(Expression expression) {
    Expression below = expression;
    for (LogicalPlan step : steps) {
      below = Operator.below(step, below);
    }
    return below;
  }

  /** Whether an expression over the chain's output is a key that the filter gives one value. */
  public boolean isFixed(Expression expression) {
    Map<Column, Domain> domains = scan.request().filter().may().domains();
    return scan.key(overScan(expression))
        .filter(key -> key.type().isReliable())
        .filter(
            key ->
                IndexOrder.singleValues(key, domains.getOrDefault(key, Domain.ALL), 1).size() == 1)
        .isPresent();
  }

  /** Whether every row that passes the scan's own filter leaves the chain. */
  public boolean scanKnowsWholeFilter() {
    List<Filter> filters =
        steps.stream().filter(Filter.class::isInstance).map(Filter.class::cast).toList();
    return !scan.request().filter().tooLarge()
        && filters.stream()
            .allMatch(
                f -> f.child() instanceof TurnoutRelation && ScanFilter.isRowLocal(f.condition()));
  }

  /** Returns the same steps over a scan with another plan. */
  public LogicalPlan with(ScanPlan other) {
    LogicalPlan plan = scan.with(other);
    for (LogicalPlan step : Lists.reverse(steps)) {
      plan = step.withNewChildren(Scalas.seqOf(plan));
    }
    return plan;
  }
}
