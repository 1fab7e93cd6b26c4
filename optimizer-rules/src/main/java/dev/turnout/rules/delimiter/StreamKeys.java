package dev.turnout.rules.delimiter;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.rules.keys.Capture;
import dev.turnout.rules.keys.MicroBatches;
import dev.turnout.rules.keys.Repeatability;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.BaseEvalPython;
import org.apache.spark.sql.catalyst.plans.logical.CollectMetrics;
import org.apache.spark.sql.catalyst.plans.logical.Deduplicate;
import org.apache.spark.sql.catalyst.plans.logical.DeduplicateWithinWatermark;
import org.apache.spark.sql.catalyst.plans.logical.EventTimeWatermark;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_REPLICATE_NL$;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.execution.datasources.v2.StreamingDataSourceV2ScanRelation;

/**
 * Finds a micro-batch's keys in a second read of its source. The stream's own operators stay as
 * they are and run once, so its state, watermarks, progress and observed metrics are stock's.
 *
 * <pre>{@code
 * Join e.k = u.k                  Join e.k = u.k
 *   Deduplicate                     Deduplicate
 *     Watermark            ==>        Watermark
 *       events e                        events e
 *   users u                         users u (k among those of a copy of events)
 * }</pre>
 */
final class StreamKeys {
  /** The operators that pass every row on, and note something about it. */
  private static final List<Class<?>> OBSERVERS =
      List.of(EventTimeWatermark.class, CollectMetrics.class);

  /** The operators that Spark runs in the tasks of their input, and that keep no state. */
  private static final List<Class<?>> NARROW =
      List.of(Project.class, Filter.class, Generate.class, Union.class, BaseEvalPython.class);

  /** The other operators whose rows all come from the present batch of their one input. */
  private static final List<Class<?>> SHUFFLING =
      List.of(Deduplicate.class, DeduplicateWithinWatermark.class, RepartitionOperation.class);

  private StreamKeys() {}

  /** Returns the direction with a supplier that may run twice, if the stream's keys have one. */
  static Optional<Direction> supply(Direction direction) {
    return readsWholeBatch(direction)
        ? follow(direction, direction.outer(), direction.keys())
        : Optional.empty();
  }

  /**
   * Makes each source that reads by offsets wait for the plan's keys. Kafka may compact a record
   * away between two reads, so the join's read must be the later one.
   */
  static LogicalPlan readKeysFirst(LogicalPlan plan) {
    List<Expression> waits =
        Plans.nodes(plan).stream()
            .flatMap(node -> Exprs.findAll(node.expressions(), ScalarSubquery.class).stream())
            .filter(subquery -> subquery.plan() instanceof Capture)
            .distinct()
            .<Expression>map(IsNotNull::new)
            .toList();
    return plan.transformUp(
        Scalas.total(
            node ->
                node instanceof StreamingDataSourceV2ScanRelation && !waits.isEmpty()
                    ? new Filter(Exprs.and(waits), node)
                    : node));
  }

  private static Optional<Direction> follow(
      Direction direction, LogicalPlan plan, List<JoinKey> keys) {
    List<JoinKey> known =
        keys.stream()
            .filter(key -> key.left().references().subsetOf(plan.outputSet()))
            .filter(key -> Repeatability.of(key.left()))
            .toList();
    if (known.isEmpty()) {
      return Optional.empty();
    }
    if (!plan.exists(node -> !canCopy(node))) {
      LogicalPlan copy =
          plan.transformUp(
              Scalas.total(node -> isAny(node, OBSERVERS) ? node.children().head() : node));
      return Optional.of(new Direction(direction.join(), direction.prunesRight(), known, copy));
    }
    // The copy will lack this operator, so the steps above it become part of the keys. A key that
    // fails on a row which the operator would have dropped then only gives up the pruning.
    List<JoinKey> below =
        known.stream()
            .map(key -> new JoinKey(Operator.below(plan, key.left()), key.right(), key.nulls()))
            .toList();
    return inputOf(plan).flatMap(input -> follow(direction, input, below));
  }

  private static boolean canCopy(LogicalPlan node) {
    return MicroBatches.isReplayable(node)
        || isAny(node, OBSERVERS)
        || (isAny(node, NARROW)
            && Operator.has(node, Operator.Trait.IGNORES_ORDER)
            && Plans.expressions(node).stream().allMatch(ExprTraits::isRepeatable));
  }

  /**
   * Returns the input that has, in this batch, a row for each that the operator returns. An
   * aggregate or a join of two streams has none, since it also returns rows from its state.
   */
  private static Optional<LogicalPlan> inputOf(LogicalPlan node) {
    if (node instanceof Join join) {
      boolean inLeft = join.left().isStreaming();
      return inLeft == join.right().isStreaming() || Operator.pads(join, inLeft)
          ? Optional.empty()
          : Optional.of(inLeft ? join.left() : join.right());
    }
    return node.children().size() == 1
            && (isAny(node, OBSERVERS) || isAny(node, NARROW) || isAny(node, SHUFFLING))
        ? Optional.of(node.children().head())
        : Optional.empty();
  }

  /**
   * Whether the join reads all of the stream's rows, however few the static side has left. A task
   * of an inner join may stop once it finds that side empty. The operators below it in that task
   * would then count no rows, and commit no state.
   */
  private static boolean readsWholeBatch(Direction direction) {
    Join join = direction.join();
    boolean inLeft = direction.prunesRight();
    if (direction.keys().stream()
        .allMatch(key -> key.isRange() || key.nulls() == JoinKey.Nulls.MATCH_ANY)) {
      return PlanSize.isBroadcast(join, inLeft) && join.joinType() instanceof InnerLike;
    }
    if (!(join.joinType() instanceof InnerLike || join.joinType() == LeftSemi$.MODULE$)) {
      return true;
    }
    if (PlanSize.isBroadcast(join)) {
      return PlanSize.isBroadcast(join, inLeft);
    }
    // A Cartesian product reads the stream once for each task of the static side.
    if (Stream.of(join.hint().leftHint(), join.hint().rightHint())
        .anyMatch(
            hint -> hint.exists(own -> own.strategy().contains(SHUFFLE_REPLICATE_NL$.MODULE$)))) {
      return false;
    }
    LogicalPlan stream = direction.outer();
    boolean hasOwnStage =
        !stream.exists(
            node -> !(node.children().isEmpty() || isAny(node, OBSERVERS) || isAny(node, NARROW)));
    // A merge join starts by sorting its left input, unless another join has left that in order.
    boolean isSortedFirst =
        inLeft
            && join.hint().equals(JoinHint.NONE())
            && join.conf().preferSortMergeJoin()
            && !stream.exists(
                node -> isAny(node, OBSERVERS) && node.exists(Join.class::isInstance));
    return hasOwnStage || isSortedFirst;
  }

  private static boolean isAny(LogicalPlan node, List<Class<?>> kinds) {
    return kinds.stream().anyMatch(kind -> kind.isInstance(node));
  }
}
