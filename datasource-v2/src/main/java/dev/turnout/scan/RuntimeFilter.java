package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.read.plan.RowFilter;
import java.util.List;
import java.util.OptionalLong;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** A dynamic filter: it narrows a scan, but is known only once some of the query has run. */
public interface RuntimeFilter {

  /**
   * The value of a filter, once it is known.
   *
   * @param predicates conjuncts that every needed row passes
   * @param isStated whether stock Spark would give its own scan these very predicates
   * @param keys values that every needed row has
   * @param keyCount how many distinct keys were seen
   */
  record Found(List<Expression> predicates, boolean isStated, List<RowFilter> keys, long keyCount) {
    public static final Found NOTHING = ofKeys(List.of(), 0);

    public static Found ofKeys(List<RowFilter> keys, long keyCount) {
      return new Found(List.of(), false, keys, keyCount);
    }
  }

  /** Returns the columns that the filter may narrow. */
  List<Column> columns();

  /** Returns the most keys that the filter will bring, or empty if unknown. */
  OptionalLong maxKeys();

  /** True if the filter only drops rows before a shuffle, and is not expected to skip files. */
  default boolean skipsNoFiles() {
    return false;
  }

  /** Returns the filter's value. It is called when the scan starts. */
  Found resolve();

  /** What follows {@code Delimiter:} in EXPLAIN. */
  String describe();
}
