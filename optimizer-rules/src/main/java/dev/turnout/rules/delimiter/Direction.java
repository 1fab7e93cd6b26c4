package dev.turnout.rules.delimiter;

import dev.turnout.domain.KeyType;
import dev.turnout.rules.keys.Repeatability;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.JoinRange;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * A join seen from one side: the keys of the outer side prune the inner side.
 *
 * @param supplier the outer side, or a subplan of it, whose columns the left of each key reads
 * @param runsOnce whether the join and the keys share one evaluation of the outer side
 */
record Direction(
    Join join, boolean prunesRight, List<JoinKey> keys, LogicalPlan supplier, boolean runsOnce) {
  Direction(Join join, boolean prunesRight, List<JoinKey> keys, LogicalPlan supplier) {
    this(join, prunesRight, keys, supplier, false);
  }

  Direction(Join join, boolean prunesRight, List<JoinKey> keys) {
    this(join, prunesRight, keys, prunesRight ? join.left() : join.right());
  }

  /** Returns a direction for each side whose unmatched rows the join discards. */
  static List<Direction> of(Join join) {
    JoinType type = join.joinType();
    List<Direction> directions = new ArrayList<>();
    if (type != RightOuter$.MODULE$ && type != FullOuter$.MODULE$) {
      directions.add(new Direction(join, true, keysOf(join, join.left(), join.right())));
    }
    if (type instanceof InnerLike || type == LeftSemi$.MODULE$ || type == RightOuter$.MODULE$) {
      directions.add(new Direction(join, false, keysOf(join, join.right(), join.left())));
    }
    return directions;
  }

  private static List<JoinKey> keysOf(Join join, LogicalPlan outer, LogicalPlan inner) {
    Expression condition = join.condition().getOrElse(Literal::TrueLiteral);
    return Stream.concat(
            JoinKey.of(outer, inner, condition).stream(),
            JoinRange.of(outer, inner, condition).stream().map(JoinRange::asKey))
        .filter(
            key ->
                KeyType.of(key.right().dataType()).isReliable()
                    && Repeatability.of(key.left())
                    && Repeatability.of(key.right()))
        .toList();
  }

  LogicalPlan outer() {
    return prunesRight ? join.left() : join.right();
  }

  LogicalPlan inner() {
    return prunesRight ? join.right() : join.left();
  }

  Direction runningOnce() {
    return new Direction(join, prunesRight, keys, supplier, true);
  }

  /**
   * Returns about how many bytes are read just to find the keys. A micro-batch of unknown size
   * counts as small, since its copy stops once it has too many keys.
   */
  double bytesForKeys() {
    return runsOnce || (supplier.isStreaming() && PlanSize.isUnknown(supplier))
        ? 0
        : PlanSize.bytesRead(supplier);
  }

  List<Expression> outerKeys() {
    return keys.stream().map(JoinKey::left).toList();
  }

  LogicalPlan with(LogicalPlan outer, LogicalPlan inner) {
    return join.withNewChildren(
        prunesRight ? Scalas.seqOf(outer, inner) : Scalas.seqOf(inner, outer));
  }
}
