package dev.turnout.rules.plan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.predicate.Shape;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.FileScan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/** Estimates, for advice, how much of a scan the keys of a join's outer side will leave. */
final class PrunedShare {
  private PrunedShare() {}

  /**
   * Returns the share of the scan's bytes that is left. It is known for a dimension such as a
   * calendar: one table, filtered by numbers, with enough keys to reach every page in their range.
   * For any other side it is 0.
   *
   * @param key the outer side's key, which is compared with the scan's {@code column}
   */
  static double of(TurnoutRelation scan, Column column, LogicalPlan outer, Expression key) {
    LogicalPlan below = outer instanceof Project project ? project.child() : outer;
    if (!((below instanceof Filter filter ? filter.child() : below)
        instanceof TurnoutRelation dimension)) {
      return 0;
    }
    Column own =
        dimension.column(key).filter(found -> found.type().equals(column.type())).orElse(null);
    ScanRequest request = dimension.request();
    if (own == null
        || request.filter().conjuncts().stream()
            .anyMatch(test -> test.shape() != Shape.NOT_NULL && !test.bracket().isExact())) {
      return 0;
    }
    Map<Column, Domain> domains = request.filter().may().domains();
    Selection rows =
        filesOf(
            dimension,
            Stream.concat(Stream.of(own), domains.keySet().stream()).toArray(Column[]::new));
    Selection facts = filesOf(scan, column);
    if (rows.fileCount() == 0 || !rows.files().isComplete() || !facts.files().isComplete()) {
      return 0;
    }
    Domain span =
        Domain.union(
            rows.chosen().stream()
                .mapToObj(file -> rows.files().stats(own).bounds(file).span())
                .toList());
    Selection reached = facts.within(Constraint.within(column, span));
    double seeks = PlanSize.maxRows(dimension) * scan.request().costs().rowsPerSeek();
    double share =
        (double) reached.bytes()
            / Math.max(1, facts.bytes())
            * Math.min(
                1, seeks / Math.max(1, Estimate.Size.of(reached.files(), reached.chosen()).rows()));
    for (Map.Entry<Column, Domain> tested : domains.entrySet()) {
      share *= passing(rows, tested.getKey(), tested.getValue());
    }
    return Double.isNaN(share) ? 0 : share;
  }

  private static Selection filesOf(TurnoutRelation scan, Column... withStats) {
    return scan.request().via(scan.route().candidate().target(), withStats).matching().get(0);
  }

  private static double passing(Selection rows, Column column, Domain domain) {
    if (!domain.restrictsValues()) {
      return 1;
    }
    return column.type().usesBytes()
        ? 0
        : rows.chosen().stream()
            .mapToDouble(
                file -> FileScan.shareWithin(domain, rows.files().stats(column).bounds(file)))
            .average()
            .orElse(0);
  }
}
