package dev.turnout.rules.aligned;

import dev.turnout.domain.Column;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Route;
import dev.turnout.scan.Slicing;
import dev.turnout.scan.SortOrders;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * A scan with the operators that run in its tasks, and the column by which it could be sliced.
 *
 * @param top the chain's top, or an Expand above it
 * @param key the column, over {@code top}'s output
 */
record SliceableScan(LogicalPlan top, ScanChain chain, Expression key, Column column) {
  TurnoutRelation scan() {
    return chain.scan();
  }

  /**
   * Returns the order that the route's files are proved to have, up to the first column that {@code
   * top} does not output.
   */
  List<Column> order(Route route) {
    return SortOrders.of(route.candidate(), column).stream()
        .takeWhile(sorted -> shownAs(sorted).isPresent())
        .toList();
  }

  private Optional<Expression> shownAs(Column sorted) {
    return Plans.output(top).stream()
        .map(Expression.class::cast)
        .filter(
            output -> !(top instanceof Expand) && chain.column(output).equals(Optional.of(sorted)))
        .findFirst();
  }

  /** Returns {@code top} with its scan cut into slices. */
  LogicalPlan sliced(Slicing slicing, Route route) {
    LogicalPlan rows = chain.with(scan().plan().sliced(slicing, route));
    List<Expression> keys = new ArrayList<>(List.of(key));
    slicing.order().forEach(sorted -> keys.add(shownAs(sorted).orElseThrow()));
    return new Sliced(
        Scalas.seq(keys),
        slicing,
        top instanceof Expand ? top.withNewChildren(Scalas.seqOf(rows)) : rows);
  }
}
