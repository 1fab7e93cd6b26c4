package dev.turnout.index;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * What sets one kind of index apart: the entries that a row gives, and what a predicate implies
 * about them. Storage, upkeep, erasure, estimates and searches work on entries alone.
 */
public interface IndexKind extends Serializable {
  static List<IndexKind> all() {
    return List.of(new SortedKind(), TermKind.MEMBERS, TermKind.TEXT);
  }

  /** Returns the kind that a definition stores under a name, or empty if it is unknown. */
  static Optional<IndexKind> named(String name) {
    return all().stream().filter(own -> own.name().equals(name)).findAny();
  }

  String name();

  /** Returns the keys by which entries are sorted, or throws a user's error if they do not suit. */
  List<IndexKey> keys(SortKeys text, DeltaSnapshot table);

  /** Returns the kind that makes the entries of these keys. */
  default IndexKind over(List<IndexKey> keys) {
    return this;
  }

  /** The entries of some rows, each of which has its held columns, keys, file and position. */
  Iterator<InternalRow> entries(Iterator<InternalRow> rows);

  /**
   * For each key in order, the values that some entry of every matching row has.
   *
   * @param domains those that a query puts on the table's columns and computed keys
   */
  List<Domain> implied(List<IndexKey> keys, Map<Column, Domain> domains);

  /**
   * True if each row has exactly one entry, so that entries can stand in for rows. Otherwise the
   * entries have {@link Postings}.
   */
  boolean mirrorsRows();
}
