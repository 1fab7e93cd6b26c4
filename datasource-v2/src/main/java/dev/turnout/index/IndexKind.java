package dev.turnout.index;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntConsumer;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;

/**
 * What sets one kind of index apart: the entries that a row gives, and what a predicate implies
 * about them. Storage, upkeep, erasure, estimates and searches work on entries alone.
 */
public interface IndexKind extends Serializable {
  static List<IndexKind> all() {
    return List.of(new SortedKind(), TermKind.MEMBERS, TermKind.TEXT, SummaryKind.UNBOUND);
  }

  /** Returns the kind that a definition stores under a name, or empty if it is unknown. */
  static Optional<IndexKind> named(String name) {
    return all().stream().filter(own -> own.name().equals(name)).findAny();
  }

  String name();

  /** Returns the keys by which entries are sorted, or throws a user's error if they do not suit. */
  List<IndexKey> keys(SortKeys text, DeltaSnapshot table);

  /** Returns the kind that makes the entries of these keys and aggregates. */
  default IndexKind over(List<IndexKey> keys, SortKeys aggregates, DeltaSnapshot table) {
    return this;
  }

  /** Returns what is computed from each row, over the table's columns. */
  default List<Expression> values(List<IndexKey> keys) {
    return keys.stream().filter(IndexKey::isHidden).map(IndexKey::value).toList();
  }

  /** Returns the columns that an entry has between its keys and its file. */
  default List<StructField> columns() {
    return List.of();
  }

  /**
   * Returns one task's maker of entries.
   *
   * @param row the types of each row's held columns, {@link #values}, file and position
   * @param failed is given the place of each file that can have no entries
   */
  EntryMaker entries(List<DataType> row, IntConsumer failed);

  /**
   * For each key in order, the values that some entry of every matching row has.
   *
   * @param domains those that a query puts on the table's columns and computed keys
   */
  default List<Domain> implied(List<IndexKey> keys, Map<Column, Domain> domains) {
    return keys.stream().map(key -> domains.getOrDefault(key.column(), Domain.ALL)).toList();
  }

  /** True if each row has exactly one entry, so that entries can stand in for rows. */
  boolean mirrorsRows();

  /**
   * True if entries give their rows' positions, so that a row can be fetched, or erased from a run.
   */
  default boolean namesRows() {
    return true;
  }
}
