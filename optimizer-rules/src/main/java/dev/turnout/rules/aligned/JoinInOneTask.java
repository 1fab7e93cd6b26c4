package dev.turnout.rules.aligned;

import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.files.Bounds;
import dev.turnout.files.ColumnStats;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.rules.plan.SharedScans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.LeftSingle$;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_MERGE$;
import scala.Option;

/**
 * Joins a handful of rows with the few that their keys seek, in a single task.
 *
 * <pre>{@code
 * Join a.k = s.k                       Join a.k = s.k (merge)
 *   alerts a (5 rows)            ==>     Coalesce 1 (alerts a)
 *   spans s (k among a's keys)           Sliced (spans s, in one task)
 * }</pre>
 *
 * Sound because one task that holds every row of both sides holds every match. It saves the stages
 * that would shuffle or broadcast next to nothing, which are most of such a query's time.
 */
public final class JoinInOneTask {
  private static final String NAME = "aligned.few_keys";
  private final SharedScans sharedScans;

  private final Planning planning;

  private JoinInOneTask(LogicalPlan root, Planning planning) {
    this.planning = planning;
    sharedScans = new SharedScans(root);
  }

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    JoinInOneTask rule = new JoinInOneTask(plan, planning);
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof Join join && join.hint().equals(JoinHint.NONE())
                ? rule.rewrite(join)
                : node);
  }

  private LogicalPlan rewrite(Join join) {
    for (boolean seeksRight : List.of(true, false)) {
      LogicalPlan outer = seeksRight ? join.left() : join.right();
      LogicalPlan inner = seeksRight ? join.right() : join.left();
      Optional<ScanChain> chain =
          chainUnder(inner).filter(found -> seeksFewKeys(found.scan()) && isPrunedByEquality(join));
      if (chain.isPresent()
          && PlanSize.maxRows(outer) <= planning.costs().keysForOneTask()
          && PlanSize.bytesRead(outer) <= planning.costs().outerBytesForOneTask()
          && !sharedScans.includeLeafOf(join)) {
        planning.fired(
            NAME, chain.get().scan().name(), "one task seeks the few outer keys, and joins them");
        IdentityHashMap<LogicalPlan, LogicalPlan> single = new IdentityHashMap<>();
        single.put(chain.get().top(), Sliced.inOneTask(chain.get()));
        LogicalPlan sought = Plans.replacing(inner, single);
        LogicalPlan few = new Repartition(1, false, outer);
        JoinHint merge =
            new JoinHint(
                Option.apply(new HintInfo(Option.apply(SHUFFLE_MERGE$.MODULE$))), Option.empty());
        return new Join(
            seeksRight ? few : sought,
            seeksRight ? sought : few,
            join.joinType(),
            join.condition(),
            join.joinType() == LeftSingle$.MODULE$ ? join.hint() : merge);
      }
    }
    return join;
  }

  /**
   * Whether the join has equalities, and a NULL matches nothing in any of them. Under NOT IN, one
   * NULL key would have the task read the whole table.
   */
  private static boolean isPrunedByEquality(Join join) {
    List<JoinKey> keys = JoinKey.of(join);
    return !keys.isEmpty()
        && keys.stream().allMatch(key -> key.nulls() == JoinKey.Nulls.NEVER_MATCH);
  }

  private static Optional<ScanChain> chainUnder(LogicalPlan plan) {
    boolean passes =
        Operator.has(plan, Operator.Trait.STAYS_IN_TASK)
            && Operator.has(plan, Operator.Trait.ADDS_NO_ROWS);
    return ScanChain.of(plan)
        .or(() -> passes ? chainUnder(plan.children().head()) : Optional.empty());
  }

  private static boolean seeksFewKeys(TurnoutRelation scan) {
    return scan.plan().slicing() == null
        && scan.request().runtimeFilters().stream()
            .filter(
                filter ->
                    filter.maxKeys().orElse(Long.MAX_VALUE)
                        <= scan.request().costs().keysForOneTask())
            .anyMatch(
                filter ->
                    filter.columns().stream()
                        .anyMatch(
                            key ->
                                scan.plan().candidates(key).stream()
                                    .anyMatch(
                                        layout ->
                                            findsQuickly(
                                                scan.request(),
                                                layout,
                                                key,
                                                filter.maxKeys().getAsLong()))));
  }

  private static boolean findsQuickly(
      ScanRequest request, Candidate layout, Column key, long keys) {
    CostModel costs = request.costs();
    Optional<Estimate> worst = layout.path().estimateKeys(request, key, keys);
    if (worst.isPresent()) {
      return costs.fitsOneTask(worst.get().cost(), worst.get().most().rows());
    }
    Selection own = layout.selections().get(0);
    ColumnStats stats = own.files().stats(key);
    boolean hotKey = own.chosen().stream().mapToObj(stats::bounds).anyMatch(Bounds::seemsConstant);
    return !hotKey
        && costs.separatesKeys(layout.overlap(key) * own.fileCount())
        && costs.fitsOneTask(keys * (own.bytes() / Math.max(1, own.fileCount())), 0);
  }
}
