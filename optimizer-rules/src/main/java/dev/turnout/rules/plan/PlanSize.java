package dev.turnout.rules.plan;

import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.RuntimeFilter;
import dev.turnout.scan.exec.SummaryScan;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.ExpressionSet;
import org.apache.spark.sql.catalyst.expressions.ExpressionSet$;
import org.apache.spark.sql.catalyst.optimizer.BuildLeft$;
import org.apache.spark.sql.catalyst.optimizer.InjectRuntimeFilter$;
import org.apache.spark.sql.catalyst.optimizer.JoinSelectionHelper;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.LeftSingle$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/** How much a plan reads and returns, judged from statistics before it runs. */
public final class PlanSize {
  private static final JoinSelectionHelper JOINS = InjectRuntimeFilter$.MODULE$;

  private PlanSize() {}

  /** Returns about how many bytes a plan's leaves read. */
  public static double bytesRead(LogicalPlan plan) {
    if (plan instanceof TurnoutRelation scan) {
      Candidate chosen = scan.route().candidate();
      double share = 1;
      for (RuntimeFilter filter : scan.request().runtimeFilters()) {
        double keys = (double) filter.maxKeys().orElse(Long.MAX_VALUE);
        share =
            Math.min(
                share,
                scan.request().costs().filesPerKey() * keys / Math.max(1, chosen.fileCount()));
      }
      return chosen.cost() * share;
    }
    return plan.children().isEmpty()
        ? SummaryScan.of(plan)
            .map(scan -> (double) scan.estimate().cost())
            .orElseGet(() -> plan.stats().sizeInBytes().toDouble())
        : Plans.children(plan).stream().mapToDouble(PlanSize::bytesRead).sum();
  }

  /** Whether a plan reads a source that does not tell its size, such as an RDD or a JDBC table. */
  public static boolean isUnknown(LogicalPlan plan) {
    return Plans.leaves(plan).stream()
        .filter(leaf -> !(leaf instanceof TurnoutRelation))
        .anyMatch(leaf -> CostModel.isUnknownSize(leaf.stats().sizeInBytes().toDouble()));
  }

  /** Whether Spark thinks one side of a join small enough to broadcast, so neither is shuffled. */
  public static boolean isBroadcast(Join join) {
    return JOINS.canPlanAsBroadcastHashJoin(join, join.conf());
  }

  /** Whether Spark would broadcast the join's left side or, if not {@code left}, its right. */
  public static boolean isBroadcast(Join join, boolean left) {
    return isBroadcast(join)
        && JOINS
                .getBroadcastBuildSide(join, true, join.conf())
                .orElse(() -> JOINS.getBroadcastBuildSide(join, false, join.conf()))
                .contains(BuildLeft$.MODULE$)
            == left;
  }

  /** Returns a proven upper bound on a plan's rows, or infinity if there is none. */
  public static double maxRows(LogicalPlan plan) {
    double own =
        Scalas.optional(plan.maxRows())
            .map(rows -> ((Long) rows).doubleValue())
            .orElse(Double.POSITIVE_INFINITY);
    if (plan instanceof TurnoutRelation scan) {
      // Another target's matching files could hold fewer rows, but the same ones pass the filter.
      return scan.route().candidate().rows().stream().asDoubleStream().findAny().orElse(own);
    }
    if (plan.children().isEmpty()) {
      return SummaryScan.of(plan).map(scan -> scan.estimate().most().rows()).orElse(own);
    }
    if (plan instanceof Union) {
      return Plans.children(plan).stream().mapToDouble(PlanSize::maxRows).sum();
    }
    if (plan instanceof Join join && !addsNoRows(join)) {
      return (maxRows(join.left()) + 1) * (maxRows(join.right()) + 1);
    }
    return addsNoRows(plan) ? Math.min(own, Math.max(1, maxRows(plan.children().head()))) : own;
  }

  /**
   * Whether the driver can hold a plan's rows: they are few, or Spark would broadcast their source.
   */
  public static boolean fitsDriver(LogicalPlan plan) {
    double maxBytes = Math.max(plan.conf().autoBroadcastJoinThreshold(), CostModel.maxHeldBytes());
    double rows = maxRows(plan);
    if (Double.isFinite(rows)) {
      return rows <= Settings.DELIMITER_MAX_EXACT_KEYS.in(plan.conf())
          && (bytesRead(plan) <= maxBytes || rows * plan.schema().defaultSize() <= maxBytes);
    }
    return plan.children().isEmpty()
        ? plan.stats().sizeInBytes().toDouble() <= maxBytes
        : addsNoRows(plan) && fitsDriver(plan.children().head());
  }

  /** Whether a plan returns no more rows than its first child, or just one row. */
  private static boolean addsNoRows(LogicalPlan plan) {
    if (plan instanceof Join join) {
      JoinType type = join.joinType();
      return type == LeftSemi$.MODULE$
          || type == LeftAnti$.MODULE$
          || type == LeftSingle$.MODULE$
          || type instanceof ExistenceJoin
          || (type == LeftOuter$.MODULE$ && hasOneMatchAtMost(join));
    }
    return Operator.has(plan, Operator.Trait.ADDS_NO_ROWS);
  }

  /**
   * Whether each left row matches at most one right row, as in the join that a correlated scalar
   * subquery becomes.
   */
  private static boolean hasOneMatchAtMost(Join join) {
    ExpressionSet keys =
        ExpressionSet$.MODULE$.apply(
            Scalas.seq(
                JoinKey.of(join).stream()
                    .filter(k -> k.nulls() != JoinKey.Nulls.MATCH_ANY)
                    .map(JoinKey::right)
                    .toList()));
    return join.right().distinctKeys().exists(unique -> unique.subsetOf(keys));
  }
}
