package dev.turnout.scan;

import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.internal.connector.SupportsPushDownCatalystFilters;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Seq;

/** Takes what Spark's own pushdown offers. Turnout's rules later tell the scan more. */
public final class TurnoutScanBuilder
    implements SupportsPushDownCatalystFilters,
        SupportsPushDownRequiredColumns,
        SupportsPushDownLimit {
  private final Source source;
  private StructType output;
  private List<Expression> filters = List.of();
  private Goal goal = Goal.ALL_ROWS;

  public TurnoutScanBuilder(Source source) {
    this.source = source;
    this.output = source.schema();
  }

  /** The scan only skips by these, so Spark must still apply them all. */
  @Override
  public Seq<Expression> pushFilters(Seq<Expression> pushed) {
    filters = Scalas.list(pushed);
    return pushed;
  }

  @Override
  public Predicate[] pushedFilters() {
    return new Predicate[0];
  }

  @Override
  public void pruneColumns(StructType required) {
    output = required;
  }

  /** Spark offers a limit only to a scan with no filter left above it. */
  @Override
  public boolean pushLimit(int limit) {
    goal = new Goal.AnyRows(limit);
    return true;
  }

  @Override
  public Scan build() {
    return new TurnoutScan(ScanSpec.of(source, output, source.filterOf(filters)).withGoal(goal));
  }
}
