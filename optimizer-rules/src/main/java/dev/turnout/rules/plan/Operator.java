package dev.turnout.rules.plan;

import com.google.common.collect.ImmutableMap;
import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.BaseEvalPython;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WindowGroupLimit;
import scala.collection.immutable.Seq;

/**
 * What a Catalyst operator does to the rows of its children. Every rule asks here, and an operator
 * that is not listed promises nothing.
 */
public final class Operator {
  /**
   * A promise that an operator makes. One with a nondeterministic expression keeps only {@link
   * #ADDS_NO_ROWS}.
   */
  public enum Trait {
    /** The operator returns no more rows than its child, or just one row. */
    ADDS_NO_ROWS,
    /** Dropping some rows, or for a grouping some whole groups, changes none of the others. */
    KEEPS_ROWS_APART,
    /** The operator needs no shuffle, once each of its groups is in one task. */
    STAYS_IN_TASK,
    /** Which rows the operator returns does not depend on the order of its input. */
    IGNORES_ORDER
  }

  private static final Map<Class<?>, Set<Trait>> KINDS =
      ImmutableMap.<Class<?>, Set<Trait>>builder()
          .put(Project.class, EnumSet.allOf(Trait.class))
          .put(Filter.class, EnumSet.allOf(Trait.class))
          .put(Aggregate.class, EnumSet.allOf(Trait.class))
          .put(Window.class, allBut(Trait.IGNORES_ORDER))
          .put(WindowGroupLimit.class, allBut(Trait.IGNORES_ORDER))
          .put(Generate.class, allBut(Trait.ADDS_NO_ROWS))
          .put(Sort.class, allBut(Trait.STAYS_IN_TASK))
          .put(RepartitionOperation.class, allBut(Trait.STAYS_IN_TASK))
          .put(RebalancePartitions.class, allBut(Trait.STAYS_IN_TASK))
          .put(LocalLimit.class, Set.of(Trait.ADDS_NO_ROWS))
          .put(GlobalLimit.class, Set.of(Trait.ADDS_NO_ROWS))
          .put(Sample.class, Set.of(Trait.ADDS_NO_ROWS))
          .put(BaseEvalPython.class, Set.of(Trait.ADDS_NO_ROWS))
          .put(Expand.class, Set.of(Trait.IGNORES_ORDER))
          .put(Join.class, Set.of(Trait.IGNORES_ORDER))
          .put(Union.class, Set.of(Trait.IGNORES_ORDER))
          .put(LocalRelation.class, Set.of(Trait.IGNORES_ORDER))
          .put(OneRowRelation.class, Set.of(Trait.IGNORES_ORDER))
          .put(org.apache.spark.sql.catalyst.plans.logical.Range.class, Set.of(Trait.IGNORES_ORDER))
          .buildOrThrow();

  private Operator() {}

  private static Set<Trait> allBut(Trait trait) {
    return EnumSet.complementOf(EnumSet.of(trait));
  }

  public static boolean has(LogicalPlan node, Trait trait) {
    return KINDS.entrySet().stream()
            .anyMatch(kind -> kind.getKey().isInstance(node) && kind.getValue().contains(trait))
        && (trait == Trait.ADDS_NO_ROWS || isDeterministic(node));
  }

  /** Whether all of a node's expressions are Spark's own code. */
  public static boolean isSparksOwn(LogicalPlan node) {
    return node.expressions().forall(tree -> !tree.exists(part -> !ExprTraits.isSparksOwn(part)));
  }

  public static boolean isDeterministic(LogicalPlan node) {
    return Plans.expressions(node).stream().allMatch(Expression::deterministic);
  }

  /** Returns the keys by which a node groups rows, or empty if it does not group. */
  public static Optional<Seq<Expression>> groups(LogicalPlan node) {
    return Optional.ofNullable(
        node instanceof Aggregate aggregate
            ? aggregate.groupingExpressions()
            : node instanceof Window window
                ? window.partitionSpec()
                : node instanceof WindowGroupLimit limit ? limit.partitionSpec() : null);
  }

  /** Restates an expression over a node's output as one over its child's output. */
  public static Expression below(LogicalPlan node, Expression key) {
    return node instanceof Project project
        ? Exprs.inlined(key, project.projectList())
        : node instanceof Aggregate aggregate
            ? Exprs.inlined(key, aggregate.aggregateExpressions())
            : key;
  }

  /** Whether a join pads the columns of one side with NULLs. */
  public static boolean pads(Join join, boolean left) {
    return join.joinType() == FullOuter$.MODULE$
        || join.joinType() == (left ? RightOuter$.MODULE$ : LeftOuter$.MODULE$);
  }
}
