package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.read.plan.RowFilter;
import java.util.List;
import java.util.OptionalLong;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** Something that narrows a scan, but is known only once another part of the query has run. */
public interface RuntimeFilter {

  /**
   * What was learnt.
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

  /** The columns that it may narrow. */
  List<Column> columns();

  /** At most how many keys it will bring, if that is known. */
  OptionalLong maxKeys();

  /** Whether it is there to spare a shuffle its rows, and promises no less reading. */
  default boolean skipsNoFiles() {
    return false;
  }

  /** Called when the scan starts. */
  Found resolve();

  /** What follows {@code Delimiter:} in EXPLAIN. */
  String describe();
}
