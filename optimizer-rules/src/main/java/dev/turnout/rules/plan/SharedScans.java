package dev.turnout.rules.plan;

import dev.turnout.catalyst.Exprs;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.UnionLoop;

/**
 * The scans that a rule must not change for the sake of an operator above them.
 *
 * <p>Dynamic partition pruning holds a copy of one side of a join, and is dropped unless the two
 * stay equal. A recursive query plans its subplans again for each round.
 */
public final class SharedScans {
  private final Set<ExprId> columns = new HashSet<>();

  public SharedScans(LogicalPlan root) {
    for (LogicalPlan node : Plans.nodes(root)) {
      if (node instanceof UnionLoop) {
        add(node);
      } else if (node instanceof Filter filter) {
        for (Expression conjunct : Exprs.conjuncts(filter.condition())) {
          if (conjunct instanceof DynamicPruningSubquery pruning) {
            add(pruning.buildQuery());
          }
        }
      }
    }
  }

  /**
   * Whether a join outside a plan prunes the plan's partitions. Run alone, the plan would read the
   * other partitions too, and might fail on their rows.
   */
  public static boolean isPrunedFromAbove(LogicalPlan plan) {
    Set<ExprId> own = leafColumns(plan);
    return plan.exists(
        node ->
            Exprs.findAll(node.expressions(), DynamicPruningSubquery.class).stream()
                .anyMatch(pruning -> Collections.disjoint(own, leafColumns(pruning.buildQuery()))));
  }

  private static Set<ExprId> leafColumns(LogicalPlan plan) {
    return Plans.leaves(plan).stream()
        .flatMap(leaf -> Plans.output(leaf).stream())
        .map(Attribute::exprId)
        .collect(Collectors.toSet());
  }

  private void add(LogicalPlan plan) {
    Plans.nodes(plan).stream()
        .filter(node -> node.children().isEmpty())
        .flatMap(leaf -> Plans.output(leaf).stream())
        .forEach(c -> columns.add(c.exprId()));
  }

  /** Whether some leaf of a plan is a shared scan, so that the plan must stay where it is. */
  public boolean includeLeafOf(LogicalPlan plan) {
    return !Collections.disjoint(columns, leafColumns(plan));
  }
}
