package dev.turnout.rules.aligned;

import com.google.common.collect.Iterables;
import dev.turnout.catalyst.Exprs;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Finds the scans that must be sliced alike for a plan's rows to arrive grouped by a key. */
final class SliceableScans {
  private SliceableScans() {}

  /** Returns the scans to slice for {@code key}, or none if a shuffle would come between. */
  static List<SliceableScan> under(LogicalPlan plan, Expression key) {
    Optional<ScanChain> chain = ScanChain.of(plan);
    if (chain.isPresent()) {
      return sliceable(plan, chain.get(), key, key);
    }
    if (plan instanceof Expand expand) {
      return ScanChain.of(expand.child())
          .flatMap(
              below -> unchangedBy(expand, key).map(input -> sliceable(plan, below, key, input)))
          .orElse(List.of());
    }
    if (plan instanceof Join join) {
      return underJoin(join, key);
    }
    Expression below = Operator.below(plan, key);
    return Operator.has(plan, Operator.Trait.STAYS_IN_TASK)
            && Operator.groups(plan).map(groups -> Exprs.isAmong(below, groups)).orElse(true)
        ? under(plan.children().head(), below)
        : List.of();
  }

  /**
   * Returns the scans on both sides to slice so that the join needs no shuffle, or none if slicing
   * by this key cannot do that.
   */
  static List<SliceableScan> ofBothSides(Join join, JoinKey key) {
    List<SliceableScan> left = under(join.left(), key.left());
    List<SliceableScan> right = under(join.right(), key.right());
    return left.isEmpty() || right.isEmpty() || key.nulls() != JoinKey.Nulls.NEVER_MATCH
        ? List.of()
        : Stream.concat(left.stream(), right.stream()).toList();
  }

  private static List<SliceableScan> sliceable(
      LogicalPlan top, ScanChain chain, Expression key, Expression overChain) {
    return chain
        .column(overChain)
        .filter(column -> column.type().isReliable() && key.references().subsetOf(top.outputSet()))
        .map(column -> List.of(new SliceableScan(top, chain, key, column)))
        .orElse(List.of());
  }

  /**
   * Returns the input that an Expand copies to {@code key} in all its rows, or empty if there is
   * none, as when ROLLUP puts NULL in some.
   */
  private static Optional<Expression> unchangedBy(Expand expand, Expression key) {
    int position = Iterables.indexOf(Plans.output(expand), key::semanticEquals);
    if (position < 0) {
      return Optional.empty();
    }
    List<Expression> inputs =
        Scalas.list(Scalas.map(expand.projections(), projection -> projection.apply(position)));
    return inputs.stream()
        .findFirst()
        .filter(first -> inputs.stream().allMatch(first::semanticEquals));
  }

  private static List<SliceableScan> underJoin(Join join, Expression key) {
    boolean inLeft = key.references().subsetOf(join.left().outputSet());
    if (PlanSize.isBroadcast(join)) {
      return PlanSize.isBroadcast(join, inLeft)
          ? List.of()
          : under(inLeft ? join.left() : join.right(), key);
    }
    if (Operator.pads(join, inLeft)) {
      return List.of();
    }
    return JoinKey.of(join).stream()
        .filter(equality -> key.semanticEquals(inLeft ? equality.left() : equality.right()))
        .map(equality -> ofBothSides(join, equality))
        .findFirst()
        .orElse(List.of());
  }
}
