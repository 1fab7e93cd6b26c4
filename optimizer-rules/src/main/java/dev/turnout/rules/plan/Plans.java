package dev.turnout.rules.plan;

import dev.turnout.catalyst.Exprs;
import dev.turnout.support.Scalas;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.Option;

/** Small operations on logical plans. */
public final class Plans {
  private Plans() {}

  public static List<LogicalPlan> children(LogicalPlan plan) {
    return Scalas.list(plan.children());
  }

  public static List<Attribute> output(LogicalPlan plan) {
    return Scalas.list(plan.output());
  }

  public static List<Expression> expressions(LogicalPlan plan) {
    return Scalas.list(plan.expressions());
  }

  public static List<AggregateExpression> calls(Aggregate aggregate) {
    return Exprs.findAll(aggregate.expressions(), AggregateExpression.class);
  }

  /** Returns a plan's leaves, without those of its subqueries. */
  public static List<LogicalPlan> leaves(LogicalPlan plan) {
    return Scalas.list(plan.collectLeaves());
  }

  /** Returns every node, those of subqueries included. */
  public static List<LogicalPlan> nodes(LogicalPlan plan) {
    return Scalas.list(plan.collectWithSubqueries(Scalas.<LogicalPlan>total(node -> node)));
  }

  public static <T> List<T> all(LogicalPlan plan, Class<T> kind) {
    return nodes(plan).stream().filter(kind::isInstance).map(kind::cast).toList();
  }

  /** Rewrites children and subqueries before their parents. */
  public static LogicalPlan bottomUp(LogicalPlan plan, UnaryOperator<LogicalPlan> rewrite) {
    return plan.transformUpWithSubqueries(Scalas.total(rewrite));
  }

  /** Rewrites parents before their children and subqueries. */
  public static LogicalPlan topDown(LogicalPlan plan, UnaryOperator<LogicalPlan> rewrite) {
    return plan.transformDownWithSubqueries(Scalas.total(rewrite));
  }

  /** Replaces the very nodes that are keys of {@code replacements}, outside subqueries. */
  public static LogicalPlan replacing(
      LogicalPlan plan, IdentityHashMap<LogicalPlan, LogicalPlan> replacements) {
    LogicalPlan replacement = replacements.get(plan);
    return replacement != null
        ? replacement
        : plan.mapChildren(child -> replacing(child, replacements));
  }

  public static LogicalPlan filter(List<Expression> conjuncts, LogicalPlan child) {
    return conjuncts.isEmpty() ? child : new Filter(Exprs.and(conjuncts), child);
  }

  public static ScalarSubquery subquery(LogicalPlan plan) {
    return new ScalarSubquery(
        plan,
        Scalas.seqOf(),
        NamedExpression.newExprId(),
        Scalas.seqOf(),
        Option.empty(),
        Option.empty(),
        Option.empty());
  }

  /** Returns the names of the tables that a plan reads through Turnout's scan, for a message. */
  public static String tableNames(LogicalPlan plan) {
    return leaves(plan).stream()
        .filter(TurnoutRelation.class::isInstance)
        .map(leaf -> ((TurnoutRelation) leaf).name())
        .distinct()
        .collect(Collectors.joining(", "));
  }
}
