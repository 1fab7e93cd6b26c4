package dev.turnout.rules.delimiter;

import dev.turnout.delta.DeclaredKeys;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.support.Exprs;
import dev.turnout.support.Settings;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.internal.SQLConf;

/** Decides whether finding a join's outer keys is likely to repay its cost. */
final class DelimiterGate {
  /** Reading less than this takes no longer than the job that would find the keys. */
  private static final long MIN_INNER_BYTES = 4 << 20;

  private static final double MAX_OUTER_SHARE = 0.2;

  /** A scan that earlier keys already prune has less to gain. */
  private static final double MAX_LATER_OUTER_SHARE = 0.05;

  private static final double MAX_OVERLAP = 0.9;

  /** With more keys than one for this many inner rows, too few rows would be dropped. */
  private static final int INNER_ROWS_PER_KEY = 20;

  /** The rows of more keys lie in so many pages that only a covering index would help. */
  private static final int MAX_FETCHED_KEYS = 100;

  private DelimiterGate() {}

  /** Why {@code outer} should not prune the scan by this column, if it should not. */
  static Optional<String> objection(LogicalPlan outer, KeyLineage.Origin inner, Planning planning) {
    if (!Settings.COST_GATES.in(inner.scan().request().conf())) {
      return Optional.empty();
    }
    double innerBytes = PlanSize.bytesRead(inner.scan());
    if (innerBytes < MIN_INNER_BYTES) {
      return Optional.of("the inner side is small");
    }
    boolean first = inner.scan().request().runtimeFilters().isEmpty();
    if (PlanSize.bytesRead(outer)
        > innerBytes * (first ? MAX_OUTER_SHARE : MAX_LATER_OUTER_SHARE)) {
      return Optional.of("the outer side is too expensive");
    }
    if (keepsEveryRow(outer)
        && PlanSize.maxRows(outer) > maxUsefulKeys(inner.scan())
        && Double.isFinite(PlanSize.maxRows(outer))) {
      return Optional.of("the outer side has too many rows");
    }
    boolean prunes =
        inner.scan().plan().candidates(inner.column()).stream()
            .anyMatch(
                candidate ->
                    candidate.path().seeks(inner.column())
                        || (candidate.fileCount() > 1
                            ? candidate.overlap(inner.column()) <= MAX_OVERLAP
                            : DeclaredKeys.of(candidate.target().table())
                                .contains(inner.column())));
    if (!prunes) {
      planning
          .workload()
          .note(
              inner.scan(), inner.column().toString(), PlanSize.maxRows(outer) > MAX_FETCHED_KEYS);
    }
    return prunes ? Optional.empty() : Optional.of("no layout can prune by " + inner.column());
  }

  static long maxUsefulKeys(TurnoutRelation inner) {
    SQLConf conf = inner.request().conf();
    long rows =
        Settings.COST_GATES.in(conf)
            ? inner.route().candidate().rows().orElse(Long.MAX_VALUE)
            : Long.MAX_VALUE;
    return Math.min(
        Math.max(rows / INNER_ROWS_PER_KEY, 1_000), Settings.DELIMITER_MAX_KEYS.in(conf));
  }

  /** Joins add IS NOT NULL, which seldom drops much. */
  static boolean dropsOnlyNulls(Filter filter) {
    return Exprs.conjuncts(filter.condition()).stream().allMatch(IsNotNull.class::isInstance);
  }

  private static boolean keepsEveryRow(LogicalPlan plan) {
    if (plan instanceof Filter filter) {
      return dropsOnlyNulls(filter) && keepsEveryRow(filter.child());
    }
    return plan.children().isEmpty()
        || (plan instanceof Project project && keepsEveryRow(project.child()));
  }
}
