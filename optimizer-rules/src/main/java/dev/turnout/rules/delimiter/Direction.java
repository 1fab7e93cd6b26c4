package dev.turnout.rules.delimiter;

import dev.turnout.rules.plan.JoinKey;
import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * A join seen from one side.
 *
 * @param supplier the outer side, or a part of it, over which the left of each key is written
 */
record Direction(Join join, boolean prunesRight, List<JoinKey> keys, LogicalPlan supplier) {
  Direction(Join join, boolean prunesRight, List<JoinKey> keys) {
    this(join, prunesRight, keys, prunesRight ? join.left() : join.right());
  }

  LogicalPlan outer() {
    return prunesRight ? join.left() : join.right();
  }

  LogicalPlan inner() {
    return prunesRight ? join.right() : join.left();
  }

  List<Expression> outerKeys() {
    return keys.stream().map(JoinKey::left).toList();
  }

  LogicalPlan with(LogicalPlan outer, LogicalPlan inner) {
    return join.withNewChildren(
        prunesRight ? Scalas.seqOf(outer, inner) : Scalas.seqOf(inner, outer));
  }
}
