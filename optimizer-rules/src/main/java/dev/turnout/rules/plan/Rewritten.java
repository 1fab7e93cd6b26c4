package dev.turnout.rules.plan;

import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.ExpressionSet;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.optimizer.ReplaceCTERefWithRepartition$;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import scala.Option;
import scala.collection.Iterator;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * Keeps stock's plan in the optimized tree, where lineage tools and {@code Dataset.inputFiles} look
 * for tables, filters and joins, and gives Turnout's plan to the planner.
 *
 * <pre>{@code
 * optimizedPlan                           what the planner gets
 *
 * Write                                   Write
 *   Rewritten (holds Turnout's plan)        Turnout's plan
 *     stock's plan
 * }</pre>
 *
 * Spark plans a clone of the optimized tree, and this node's clone is Turnout's plan. Sound because
 * both plans stand for the same rows, and a later rule that changes stock's plan discards
 * Turnout's, which is then made again. Stock's plan must never run in its place: it names one
 * table, and so lacks the tail of a forced follower.
 */
public final class Rewritten extends Nodes.Logical {
  /** Turnout's plan, kept out of the tree. */
  public record Hidden(LogicalPlan plan) {}

  private final LogicalPlan stock;
  private final LogicalPlan own;

  public Rewritten(Hidden own, LogicalPlan stock) {
    super(own, stock);
    this.stock = stock;
    this.own = own.plan();
  }

  /** Returns a plan that looks like {@code stock}, and runs as {@code own}. */
  public static LogicalPlan of(LogicalPlan stock, LogicalPlan own) {
    return isAlteredAfterOptimizer(stock)
        ? own
        : belowSharedOperators(inlineCtes(stock), inlineCtes(own));
  }

  /**
   * Whether Spark changes the plan after the optimizer, which would discard Turnout's. A stream
   * fills in each batch's time and seeds when no rule is left to make the plan again.
   */
  private static boolean isAlteredAfterOptimizer(LogicalPlan plan) {
    return plan.isStreaming()
        && (plan.containsPattern(TreePattern.CURRENT_LIKE())
            || plan.containsPattern(TreePattern.EXPRESSION_WITH_RANDOM_SEED()));
  }

  /** Returns the plan that Spark's planner gets for an optimized one. */
  public static LogicalPlan toRun(LogicalPlan optimized) {
    return optimized.clone();
  }

  /**
   * Inlines CTEs ahead of Spark's last rule, which would inline them in stock's plan alone, and so
   * discard Turnout's.
   */
  private static LogicalPlan inlineCtes(LogicalPlan plan) {
    return plan.containsPattern(TreePattern.CTE())
        ? ReplaceCTERefWithRepartition$.MODULE$.apply(plan)
        : plan;
  }

  /**
   * Puts this node below the top operators that both plans share, since lineage tools know a
   * statement by its root.
   */
  private static LogicalPlan belowSharedOperators(LogicalPlan stock, LogicalPlan own) {
    if (stock.children().size() == 1
        && own.children().size() == 1
        && stock.children().head().output().equals(own.children().head().output())
        && stock.withNewChildren(own.children()).equals(own)) {
      return own.mapChildren(child -> belowSharedOperators(stock.children().head(), child));
    }
    return own instanceof Command ? own : new Rewritten(new Hidden(own), stock);
  }

  @Override
  public LogicalPlan clone() {
    return own.clone();
  }

  @Override
  public LogicalPlan withNewChildrenInternal(IndexedSeq<LogicalPlan> changed) {
    return changed.head();
  }

  @Override
  public Statistics stats() {
    return own.stats();
  }

  @Override
  public Option<Object> maxRows() {
    return stock.maxRows();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return own.outputOrdering();
  }

  @Override
  public ExpressionSet validConstraints() {
    return stock.constraints();
  }

  @Override
  public AttributeSet references() {
    return outputSet();
  }

  @Override
  public LogicalPlan doCanonicalize() {
    return stock.canonicalized();
  }

  /** Returns Turnout's plan, so that EXPLAIN EXTENDED prints it and no tree walk visits it. */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"}) // Java cannot name a type that fits both parents.
  public Seq innerChildren() {
    return Scalas.seqOf(own);
  }

  @Override
  public Iterator<Object> stringArgs() {
    return Scalas.<Object>seqOf().iterator();
  }
}
