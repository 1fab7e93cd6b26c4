package dev.turnout.rules.summary;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.ScanRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * The operators between an aggregate and a scan, each of which treats equal rows of that scan
 * alike. So one row can pass through them for many.
 *
 * @param steps from the top down, without the scan's own filter
 * @param conjuncts those of the filter right above the scan
 */
record FactPath(List<Step> steps, List<Expression> conjuncts, TurnoutRelation scan) {
  /** An operator, and which of its children leads to the scan. */
  record Step(LogicalPlan node, int child) {}

  /** Returns the path to each scan under an aggregate that has one. */
  static List<FactPath> under(Aggregate aggregate) {
    List<FactPath> paths = new ArrayList<>();
    if (isSparksOwn(aggregate)) {
      collect(aggregate.child(), List.of(), paths);
    }
    return paths;
  }

  private static void collect(LogicalPlan node, List<Step> above, List<FactPath> paths) {
    if (node instanceof TurnoutRelation scan) {
      paths.add(new FactPath(above, List.of(), scan));
    } else if (node instanceof Filter filter && filter.child() instanceof TurnoutRelation scan) {
      if (!scan.request().filter().tooLarge() && isSparksOwn(filter)) {
        paths.add(new FactPath(above, Exprs.conjuncts(filter.condition()), scan));
      }
    } else if ((node instanceof Project
            || node instanceof Filter
            || node instanceof Expand
            || node instanceof Join)
        && isSparksOwn(node)) {
      // The right side of a semi join gives no rows, and that of a scalar subquery must not repeat
      // any.
      boolean keepsRight =
          node instanceof Join join
              && (join.joinType() instanceof InnerLike
                  || Operator.pads(join, true)
                  || Operator.pads(join, false));
      for (int child = 0; child < (keepsRight ? 2 : 1); child++) {
        collect(
            node.children().apply(child),
            Stream.concat(above.stream(), Stream.of(new Step(node, child))).toList(),
            paths);
      }
    }
  }

  /**
   * Users' code may count its calls, so it must see every row. A subquery is copied to each sort of
   * row, and the copies must share one result.
   */
  private static boolean isSparksOwn(LogicalPlan node) {
    return Operator.isDeterministic(node)
        && (node.conf().subqueryReuseEnabled() || node.subqueries().isEmpty())
        && Operator.isSparksOwn(node);
  }

  boolean isJoined() {
    return steps.stream().anyMatch(step -> step.node instanceof Join);
  }

  /** Whether an outer join may add rows that stand for none of the scan's. */
  boolean isPadded() {
    return steps.stream()
        .anyMatch(step -> step.node instanceof Join join && Operator.pads(join, step.child == 0));
  }

  /** Returns the cost of the scan, or less if the keys of a join's small side may narrow it. */
  double cost() {
    ScanRequest request = scan.request();
    double least = (double) scan.route().candidate().cost();
    for (int at = 0; at < steps.size(); at++) {
      Step step = steps.get(at);
      double keys =
          step.node instanceof Join
              ? PlanSize.maxRows(step.node.children().apply(1 - step.child))
              : Double.POSITIVE_INFINITY;
      if (Double.isFinite(keys)) {
        for (JoinKey key : JoinKey.requiredBy((Join) step.node)) {
          Expression own = step.child == 0 ? key.left() : key.right();
          for (Step below : steps.subList(at, steps.size())) {
            own = Operator.below(below.node, own);
          }
          for (Column column : scan.key(Exprs.withoutWidening(own)).stream().toList()) {
            for (AccessPath path : request.choices()) {
              least = Math.min(least, costOfKeys(path, column, (long) keys));
            }
          }
        }
      }
    }
    return least;
  }

  private double costOfKeys(AccessPath path, Column column, long keys) {
    ScanRequest request = scan.request();
    if (!path.isOneTable()) {
      return path.estimateKeys(request, column, keys)
          .map(worst -> (double) worst.cost())
          .orElse(Double.POSITIVE_INFINITY);
    }
    Candidate files = request.via(path, column);
    return files.cost()
        * Math.min(1, keys * (files.overlap(column) + 1.0 / Math.max(1, files.fileCount())));
  }
}
