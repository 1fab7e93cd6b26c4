package dev.turnout.delta.keys;

import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.delta.GeneratedColumn;

/** The filters that Delta derives for a table's generated partition columns. */
public record GeneratedFilters(DeltaSnapshot table) {
  /** Whether a partition column is generated from another column in a way that Delta can invert. */
  public boolean arePossible() {
    return !table.partitionSchema().isEmpty()
        && GeneratedColumn.partitionFilterOptimizationEnabled(table.session())
        && table.snapshot.metadata().optimizablePartitionExpressions().nonEmpty();
  }

  /** The filters on generated partition columns that Delta derives from {@code filters}. */
  public List<Expression> from(List<Expression> filters, LogicalPlan scan) {
    if (!arePossible()) {
      return List.of();
    }
    return Scalas.<Expression>list(
            GeneratedColumn.generatePartitionFilters(
                table.session(), table.snapshot, Scalas.seq(filters), scan))
        .stream()
        .map(GeneratedFilters::folded)
        .toList();
  }

  private static Expression folded(Expression filter) {
    return Exprs.replace(filter, e -> e.foldable() ? new Literal(e.eval(null), e.dataType()) : e);
  }
}
