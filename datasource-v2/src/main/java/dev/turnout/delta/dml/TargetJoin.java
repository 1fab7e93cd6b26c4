package dev.turnout.delta.dml;

import com.google.common.collect.Iterables;
import dev.turnout.catalyst.Exprs;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * The join through which a plan reads a MERGE's target, on its right and nowhere else.
 *
 * @param above the nodes from the plan's root down to the join
 * @param below the projections and filters from the join down to the target's scan
 */
record TargetJoin(List<LogicalPlan> above, Join node, List<LogicalPlan> below) {
  static Optional<TargetJoin> in(LogicalPlan plan, Predicate<LogicalPlan> isTarget) {
    if (plan.collectLeaves().count(isTarget::test) != 1
        || plan.exists(node -> readsInSubquery(node, isTarget))) {
      return Optional.empty();
    }
    List<LogicalPlan> path = new ArrayList<>();
    LogicalPlan node = plan;
    while (!isTarget.test(node)) {
      path.add(node);
      node = node.children().find(child -> child.exists(isTarget::test)).get();
    }
    int at = path.size() - 1;
    while (at >= 0 && (path.get(at) instanceof Project || path.get(at) instanceof Filter)) {
      at--;
    }
    return at >= 0 && path.get(at) instanceof Join join && join.right().exists(isTarget::test)
        ? Optional.of(new TargetJoin(path.subList(0, at), join, path.subList(at + 1, path.size())))
        : Optional.empty();
  }

  /**
   * Whether a node's subqueries read the target. Spark's dynamic filters do not count: they only
   * drop rows that this join would not match.
   */
  private static boolean readsInSubquery(LogicalPlan node, Predicate<LogicalPlan> isTarget) {
    return Exprs.findAll(node.expressions(), SubqueryExpression.class).stream()
        .filter(subquery -> !(subquery instanceof DynamicPruningSubquery))
        .map(SubqueryExpression::plan)
        .filter(plan -> Exprs.findAll(plan.expressions(), BloomFilterAggregate.class).isEmpty())
        .anyMatch(
            plan ->
                plan.exists(isTarget::test) || plan.exists(own -> readsInSubquery(own, isTarget)));
  }

  /**
   * Whether a match needs an equality between the key's columns and the source. If the source's
   * side is a constant, the optimizer has moved it below the join, and may have made it a range.
   */
  boolean equates(Expression key) {
    Expression on = overScan(Scalas.optional(node.condition()).orElse(Literal.TrueLiteral()), 0);
    if (comparisons(on, key)
        .anyMatch(test -> test instanceof EqualTo || test instanceof EqualNullSafe)) {
      return true;
    }
    return !key.references().subsetOf(on.references())
        && IntStream.range(0, below.size())
            .anyMatch(
                i ->
                    below.get(i) instanceof Filter filter
                        && comparisons(overScan(filter.condition(), i), key).findAny().isPresent());
  }

  /** The conjuncts that compare the key's columns with the source's, or with a constant. */
  private Stream<Expression> comparisons(Expression condition, Expression key) {
    return Exprs.conjuncts(condition).stream()
        .filter(
            conjunct ->
                conjunct instanceof BinaryComparison test
                    && (compares(test.left(), test.right(), key)
                        || compares(test.right(), test.left(), key)));
  }

  private boolean compares(Expression targets, Expression sources, Expression key) {
    return targets.references().equals(key.references())
        && sources.references().subsetOf(node.left().outputSet());
  }

  /** Whether a filter on the join drops each unmatched target row that fails a condition. */
  boolean keepsUnmatchedOnlyIf(Expression condition) {
    return Iterables.getLast(above, null) instanceof Filter filter
        && implies(filter.condition(), List.of(), condition);
  }

  /**
   * Whether an unmatched target row that passes {@code test} and {@code known} meets a condition.
   */
  private boolean implies(Expression test, List<Expression> known, Expression condition) {
    if (test instanceof Or) {
      return Exprs.disjuncts(test).stream().allMatch(each -> implies(each, known, condition));
    }
    if (test instanceof And) {
      List<Expression> all = new ArrayList<>(known);
      all.addAll(Exprs.conjuncts(test));
      return Exprs.conjuncts(test).stream().anyMatch(each -> implies(each, all, condition));
    }
    List<Expression> all = new ArrayList<>(known);
    all.add(test);
    return failsUnmatched(test) || follows(condition, all);
  }

  private boolean follows(Expression condition, List<Expression> known) {
    return known.stream().anyMatch(test -> overScan(test, 0).semanticEquals(condition))
        || (condition instanceof Or
            && Exprs.disjuncts(condition).stream().anyMatch(each -> follows(each, known)))
        || (condition instanceof And
            && Exprs.conjuncts(condition).stream().allMatch(each -> follows(each, known)));
  }

  /**
   * Whether a test fails for every unmatched target row. In such a row the source's columns are
   * NULL, and the target's marker is not.
   */
  private boolean failsUnmatched(Expression test) {
    return test instanceof IsNull absent
        ? overScan(absent.child(), 0) instanceof Literal marker && marker.value() != null
        : needsSource(test);
  }

  private boolean needsSource(Expression value) {
    return value instanceof Attribute column
        ? node.left().outputSet().contains(column)
        : value.nullIntolerant() && value.children().exists(this::needsSource);
  }

  /** Restates an expression that stands above {@code below.get(from)} over the target's scan. */
  private Expression overScan(Expression expression, int from) {
    Expression restated = expression;
    for (LogicalPlan step : below.subList(from, below.size())) {
      if (step instanceof Project project) {
        restated = Exprs.inlined(restated, project.projectList());
      }
    }
    return restated;
  }
}
