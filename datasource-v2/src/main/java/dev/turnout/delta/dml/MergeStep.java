package dev.turnout.delta.dml;

import dev.turnout.catalyst.Exprs;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InputFileName;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * One of the queries that a MERGE makes of its target, as its optimized plan shows it. Each joins
 * the source with the target by ON. A step is recognised by its shape, and not by Delta's column
 * names or settings.
 */
public sealed interface MergeStep {
  /** True promises that the step needs only the target rows to which some clause could apply. */
  boolean ignoresOtherRows();

  /** Counts the matches of each target row, and notes the files of those that a clause may take. */
  record FindsFiles() implements MergeStep {
    @Override
    public boolean ignoresOtherRows() {
      return true;
    }
  }

  /** The one step of a MERGE that only inserts: an anti join. */
  record FindsNewRows() implements MergeStep {
    @Override
    public boolean ignoresOtherRows() {
      return true;
    }
  }

  /** Writes the changed rows, or their deletion vectors. The join or its filter drops the rest. */
  record WritesChanges() implements MergeStep {
    @Override
    public boolean ignoresOtherRows() {
      return true;
    }
  }

  /** Any other plan. Copy-on-write's rewrite is one, since it carries over whole files. */
  record Other() implements MergeStep {
    @Override
    public boolean ignoresOtherRows() {
      return false;
    }
  }

  /**
   * Recognises a step. The expressions are over the target's relation.
   *
   * @param isTarget accepts the scans of the files that Delta listed for this step
   * @param keys the target's side of each equality that ON requires
   * @param unmatched the rows that WHEN NOT MATCHED BY SOURCE takes, if there is such a clause
   */
  static MergeStep of(
      LogicalPlan plan,
      Predicate<LogicalPlan> isTarget,
      List<Expression> keys,
      Optional<Expression> unmatched) {
    return TargetJoin.in(plan, isTarget)
        .filter(join -> keys.stream().allMatch(join::equates))
        .map(join -> of(join, unmatched))
        .orElseGet(Other::new);
  }

  private static MergeStep of(TargetJoin join, Optional<Expression> unmatched) {
    JoinType type = join.node().joinType();
    if (type == LeftAnti$.MODULE$) {
      return new FindsNewRows();
    }
    if (countsMatches(join)
        && (type == Inner$.MODULE$ || (type == RightOuter$.MODULE$ && unmatched.isPresent()))) {
      return new FindsFiles();
    }
    boolean dropsOthers =
        type == Inner$.MODULE$
            || type == LeftOuter$.MODULE$
            || ((type == RightOuter$.MODULE$ || type == FullOuter$.MODULE$)
                && unmatched.filter(join::keepsUnmatchedOnlyIf).isPresent());
    return dropsOthers ? new WritesChanges() : new Other();
  }

  /** Whether the plan reads file names and ends in one row of totals, so it writes no rows. */
  private static boolean countsMatches(TargetJoin join) {
    List<LogicalPlan> above = join.above();
    return !above.isEmpty()
        && above.get(0) instanceof Aggregate totals
        && totals.groupingExpressions().isEmpty()
        && above.stream()
            .allMatch(
                node ->
                    node instanceof Aggregate || node instanceof Project || node instanceof Filter)
        && join.below().stream()
            .anyMatch(node -> !Exprs.findAll(node.expressions(), InputFileName.class).isEmpty());
  }
}
