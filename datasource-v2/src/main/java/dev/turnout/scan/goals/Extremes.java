package dev.turnout.scan.goals;

import dev.turnout.domain.Column;
import dev.turnout.domain.OrderKey;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Selection;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A row with the least value of a column, or one with the greatest, or both. If the column is NULL
 * in every row, then any row. Only an index in the column's order can tell which those are.
 */
public record Extremes(Column column, boolean least, boolean greatest) implements Goal {
  /** Returns the orders in each of which the first row is wanted. */
  public List<OrderKey> ends() {
    return Stream.of(false, true)
        .filter(descending -> descending ? greatest : least)
        .map(descending -> new OrderKey(column, descending, false))
        .toList();
  }

  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    return matching;
  }

  @Override
  public Set<Column> columns() {
    return Set.of(column);
  }

  @Override
  public String toString() {
    return "the %s %s"
        .formatted(least && greatest ? "least and greatest" : least ? "least" : "greatest", column);
  }
}
