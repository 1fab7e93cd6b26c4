package dev.turnout.rules.plan;

import com.google.common.collect.Sets;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.KeyType;
import dev.turnout.predicate.ScanFilter;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * The keys by which statements have looked rows up, joined or grouped while reading much of a
 * table, for {@code turnout.advise}. It keeps no value that a key was compared with.
 */
public final class Workload {
  /** The workload of this Spark application. */
  public static final Workload SEEN = new Workload();

  private static final int MAX_WISHES = 1_000;

  /** A table and a key, both as SQL. */
  public record Wish(String table, String key) {}

  /**
   * How many scans would have used an index on a key, and the bytes that they read.
   *
   * @param columns the columns read by those scans that need too many rows to fetch one by one
   */
  public record Demand(long scans, long bytes, Set<String> columns) {
    Demand plus(Demand other) {
      return new Demand(
          scans + other.scans,
          bytes + other.bytes,
          Sets.union(columns, other.columns).immutableCopy());
    }
  }

  private final Map<Wish, Demand> demands = new ConcurrentHashMap<>();

  public Map<Wish, Demand> demands() {
    return Map.copyOf(demands);
  }

  /** Notes the lookups in a plan, and returns it. */
  public LogicalPlan note(LogicalPlan plan) {
    for (TurnoutRelation scan : Plans.all(plan, TurnoutRelation.class)) {
      for (Expression key : scan.request().filter().operands()) {
        if (KeyType.of(key.dataType()).isOrdered() && Exprs.isRepeatable(key)) {
          note(
              scan,
              ScanFilter.columnUnder(key, scan.request().layouts().schema())
                  .map(Column::toString)
                  .orElseGet(key::sql),
              false);
        }
      }
    }
    return plan;
  }

  public void note(TurnoutRelation scan, String key, boolean manyRows) {
    DeltaSnapshot table = scan.request().layouts().table();
    Wish wish = new Wish(table.sql(), key);
    long bytes =
        scan.request().canPrune()
            ? Math.min(scan.route().candidate().cost(), scan.route().candidate().bytes())
            : table.bytes();
    if (scan.request().costs().readsMuch(bytes, table.bytes())
        && (demands.size() < MAX_WISHES || demands.containsKey(wish))) {
      Set<String> columns = manyRows ? Set.of(scan.request().output().fieldNames()) : Set.of();
      demands.merge(wish, new Demand(1, bytes, columns), Demand::plus);
    }
  }
}
