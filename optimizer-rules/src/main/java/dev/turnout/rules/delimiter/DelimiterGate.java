package dev.turnout.rules.delimiter;

import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.domain.Column;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Candidate;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/** Decides whether finding a join's outer keys is likely to repay its cost. */
final class DelimiterGate {
  private DelimiterGate() {}

  /**
   * Returns why the outer side should not prune the scan by this column, or empty if it should.
   *
   * @param isRange whether each outer row gives a range, and not a value
   */
  static Optional<String> objection(
      Direction direction, KeyLineage.Origin inner, boolean isRange, Planning planning) {
    LogicalPlan outer = direction.supplier();
    CostModel costs = planning.costs();
    if (!costs.gated()) {
      return Optional.empty();
    }
    double innerBytes = PlanSize.bytesRead(inner.scan());
    if (costs.isSmall(innerBytes)) {
      return Optional.of("the inner side is small");
    }
    boolean first = inner.scan().request().runtimeFilters().isEmpty();
    if (!costs.outerPays(direction.bytesForKeys(), innerBytes, first)) {
      return Optional.of("the outer side is too expensive");
    }
    double keys = knownRows(outer);
    if (keys > maxUsefulKeys(inner.scan())) {
      return Optional.of("the outer side has too many rows");
    }
    boolean hasTooManyToSeek =
        keys > costs.maxSoughtKeys(inner.scan().route().candidate().rows().orElse(Long.MAX_VALUE));
    boolean prunes =
        inner.scan().plan().candidates(inner.column()).stream()
            .anyMatch(
                candidate ->
                    (candidate.path().seeks(inner.column()) && !hasTooManyToSeek)
                        || (skipsFiles(candidate, inner.column())
                            && repaysKeys(candidate, direction, keys)));
    if (prunes) {
      return Optional.empty();
    }
    if (inner.scan().request().choices().stream().anyMatch(path -> path.seeks(inner.column()))) {
      return Optional.of(
          "the join may bring too many keys to seek in an index on " + inner.column());
    }
    if (!isRange && inner.function() == null) {
      planning.needs().join(inner.scan(), inner.column(), outer);
    }
    return Optional.of("no layout can prune by " + inner.column());
  }

  private static boolean skipsFiles(Candidate candidate, Column column) {
    return candidate.fileCount() > 1
        ? candidate.costs().prunes(candidate.overlap(column))
        : DeclaredKeys.of(candidate.target().table()).contains(column);
  }

  /**
   * Whether so many keys repay their collection. Where they spare no shuffle, a covering index
   * saves only a scan of its columns, which take about as many bytes in the table as in the index.
   */
  private static boolean repaysKeys(Candidate candidate, Direction direction, double keys) {
    return keys == 0
        || !candidate.usesIndex()
        || !RowFilterGate.sparesNoShuffle(direction)
        || candidate.costs().keysPay(keys, candidate.bytes());
  }

  static long maxUsefulKeys(TurnoutRelation inner) {
    return Math.min(
        inner
            .request()
            .costs()
            .maxPruningKeys(inner.route().candidate().rows().orElse(Long.MAX_VALUE)),
        Settings.DELIMITER_MAX_KEYS.in(inner.request().conf()));
  }

  /** Whether a filter has only IS NOT NULL tests, which joins add and which seldom drop much. */
  static boolean dropsOnlyNulls(Filter filter) {
    return Exprs.conjuncts(filter.condition()).stream().allMatch(IsNotNull.class::isInstance);
  }

  /** Returns about how many rows a plan gives, or 0 if it may give next to none. */
  private static double knownRows(LogicalPlan plan) {
    double rows = keepsEveryRow(plan) ? PlanSize.maxRows(plan) : 0;
    return Double.isFinite(rows) ? rows : 0;
  }

  private static boolean keepsEveryRow(LogicalPlan plan) {
    if (plan instanceof Filter filter) {
      return dropsOnlyNulls(filter) && keepsEveryRow(filter.child());
    }
    return plan.children().isEmpty()
        || (plan instanceof Project project && keepsEveryRow(project.child()));
  }
}
