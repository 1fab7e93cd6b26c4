package dev.turnout.rules.delimiter;

import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.files.ColumnStats;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Selection;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether the driver can hold a plan's rows once they are decoded. A plan that holds rows
 * cannot fall back, and a column of long documents may decode to far more than its file's size or
 * Spark's estimate of 20 bytes a string.
 */
final class HeldSize {
  /** Delta cuts the bounds of a string at this length, so shorter bounds are whole values. */
  private static final int CUT_BYTES = 32;

  private HeldSize() {}

  /**
   * Whether the driver can hold the plan's rows. The {@code keys} are the columns that the join
   * compares, whose values are assumed to be short.
   */
  static boolean fits(LogicalPlan plan, AttributeSet keys) {
    return PlanSize.fitsDriver(plan)
        && (CostModel.holdsDocuments(PlanSize.maxRows(plan)) || !mayHaveDocuments(plan, keys));
  }

  private static boolean mayHaveDocuments(LogicalPlan plan, AttributeSet keys) {
    if (Plans.output(plan).stream()
        .allMatch(column -> keys.contains(column) || !hasAnyLength(column.dataType()))) {
      return false;
    }
    return Plans.all(plan, TurnoutRelation.class).stream()
        .anyMatch(
            scan ->
                scan.columns().stream()
                    .anyMatch(column -> !keys.contains(column) && mayBeLong(scan, column)));
  }

  private static boolean hasAnyLength(DataType type) {
    return type.existsRecursively(
        part ->
            part instanceof ArrayType
                || !(part instanceof StructType
                    || part instanceof DecimalType
                    || UnsafeRow.isFixedLength(part)));
  }

  private static boolean mayBeLong(TurnoutRelation scan, Attribute attribute) {
    return hasAnyLength(attribute.dataType())
        && scan.column(attribute)
            .filter(
                column ->
                    scan.route().candidate().selections().stream()
                        .allMatch(selection -> hasShortBounds(selection, column)))
            .isEmpty();
  }

  private static boolean hasShortBounds(Selection selection, Column column) {
    ColumnStats stats = selection.files().stats(column);
    return selection.chosen().stream()
        .mapToObj(stats::bounds)
        .filter(Bounds::mayHaveValue)
        .allMatch(bounds -> isShort(bounds.min()) && isShort(bounds.max()));
  }

  private static boolean isShort(@Nullable Key bound) {
    return bound instanceof Key.Bytes text && text.value().length < CUT_BYTES;
  }
}
