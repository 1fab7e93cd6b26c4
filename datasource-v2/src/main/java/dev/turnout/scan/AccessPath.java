package dev.turnout.scan;

import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.index.search.IndexView;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructType;

/**
 * One way to read all of a table's rows that a scan wants. Rules and the router know a path only by
 * its properties and its estimate.
 */
public interface AccessPath {
  /** Returns the Delta table that the path mainly reads. */
  Target target();

  /** Returns the path's name in messages. */
  default String name() {
    return target().name();
  }

  /**
   * The files that may hold a row which passes the request's filter, the main ones first, each with
   * the way to read them. It reads no data file and no part of an index.
   *
   * @param columns the columns whose statistics will be asked for
   */
  List<Selection> select(ScanRequest request, Set<Column> columns);

  /** Returns why the path cannot serve a request, or empty if no reason shows without its files. */
  default Optional<String> objection(ScanRequest request) {
    return Optional.empty();
  }

  default boolean produces(StructType columns) {
    return true;
  }

  /** True if the path is nothing but one Delta table, so that Delta's scan could take its place. */
  default boolean isOneTable() {
    return false;
  }

  /** True if the path has its own arrangement of the rows. An index fetch, for one, has not. */
  default boolean isLayout() {
    return true;
  }

  /** True if the path reads an index, so that no declared clustering describes it. */
  default boolean usesIndex() {
    return false;
  }

  /** Returns the indexes that the path may read. */
  default List<IndexView> indexes() {
    return List.of();
  }

  /** Returns those of the path's indexes that an estimate of it reads. */
  default List<IndexView> indexesIn(Estimate estimate) {
    Set<String> read =
        estimate.indexes().stream().map(Estimate.IndexUse::name).collect(Collectors.toSet());
    return indexes().stream().filter(view -> read.contains(view.index().name())).toList();
  }

  /** Returns the path with only some of its {@link #indexes}. */
  default AccessPath through(List<IndexView> some) {
    return this;
  }

  /** True if the path goes straight to the rows that have a value of the column. */
  default boolean seeks(Column column) {
    return false;
  }

  /** True if an index's order lets the path pass over rows that the request's goal can spare. */
  default boolean followsGoal(ScanRequest request) {
    return false;
  }

  /** True if the path holds its rows in the column's order, in few enough pieces to be sliced. */
  default boolean clusters(Column column, CostModel costs) {
    return false;
  }

  /** Returns the computed keys by which the path can prune. */
  default Stream<DerivedKey> derivedKeys(boolean isInProxy) {
    return isInProxy ? DerivedKey.of(target().table()).stream() : Stream.empty();
  }

  /**
   * Estimates the worst case of seeking {@code keys} values of a column that are known only at run
   * time. Returns empty if the path cannot seek the column.
   */
  default Optional<Estimate> estimateKeys(ScanRequest request, Column column, long keys) {
    return Optional.empty();
  }

  /** Returns the primary's snapshot from which the path reads a tail, or empty if it reads none. */
  default Optional<DeltaSnapshot> tailOf() {
    return Optional.empty();
  }
}
