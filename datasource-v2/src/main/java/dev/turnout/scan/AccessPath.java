package dev.turnout.scan;

import dev.turnout.domain.Column;
import java.util.List;
import java.util.Set;

/** One way to read all of a table's rows that a scan wants. Routing chooses among their costs. */
public sealed interface AccessPath permits Target, TargetAndTail {
  /** The Delta table that it mainly reads. */
  Target target();

  /**
   * The files that may hold a row which passes the request's filter, the main ones first.
   *
   * @param columns those whose statistics will be asked for
   */
  List<Selection> select(ScanRequest request, Set<Column> columns);

  /** What EXPLAIN shows of it beyond its target, given the files that it reads. */
  default List<String> describe(List<Selection> parts) {
    return List.of();
  }
}
