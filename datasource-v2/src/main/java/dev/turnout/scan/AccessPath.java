package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.index.IndexSearch;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.types.StructType;

/** One way to read all of a table's rows that a scan wants. Routing chooses among their costs. */
public sealed interface AccessPath permits Target, TargetAndTail, IndexFetch, IndexCovering {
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
    return parts.get(0).indexed().lines();
  }

  /** For messages. */
  default String name() {
    return target().name();
  }

  default boolean produces(StructType columns) {
    return true;
  }

  /** Why it should not be weighed for a request, given what {@link #select} finds. */
  default Optional<String> objection(ScanRequest request, Supplier<List<Selection>> selected) {
    return Optional.empty();
  }

  /** The indexes that it reads. */
  default List<IndexSearch> indexes() {
    return List.of();
  }

  /** About how many rows one task finds through its indexes as fast as a stage would start. */
  default long rowsForOneTask() {
    return 0;
  }

  /** Whether an index takes it straight to the rows that have a value of the column. */
  default boolean seeks(Column column) {
    return indexes().stream().anyMatch(search -> search.index().leading().column().equals(column));
  }
}
