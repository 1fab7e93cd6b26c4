package dev.turnout.rules.delimiter;

import dev.turnout.domain.KeyType;
import dev.turnout.rules.keys.Repeatability;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.JoinRange;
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
 */
record Direction(Join join, boolean prunesRight, List<JoinKey> keys, LogicalPlan supplier) {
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

  List<Expression> outerKeys() {
    return keys.stream().map(JoinKey::left).toList();
  }

  LogicalPlan with(LogicalPlan outer, LogicalPlan inner) {
    return join.withNewChildren(
        prunesRight ? Scalas.seqOf(outer, inner) : Scalas.seqOf(inner, outer));
  }
}
