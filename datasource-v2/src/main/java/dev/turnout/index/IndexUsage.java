package dev.turnout.index;

import com.google.common.math.LongMath;
import dev.turnout.delta.DeltaSnapshot;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * What an index has done for this Spark application, and what it has cost it.
 *
 * @param scans the scans that read it
 * @param rowsSpared about how many more rows those would have read of the table alone
 * @param upkeep the time that writes, maintenance and VACUUM spent on it
 */
public record IndexUsage(long scans, long rowsSpared, Duration upkeep) {
  public static final IndexUsage NONE = new IndexUsage(0, 0, Duration.ZERO);

  /** An index that is dropped and made again has a new id, and so starts afresh. */
  private record Owner(String application, String index) {
    Owner(DeltaSnapshot table, IndexDefinition index) {
      this(table.session().sparkContext().applicationId(), index.id());
    }
  }

  private static final Map<Owner, IndexUsage> TOTALS = new ConcurrentHashMap<>();

  public static IndexUsage of(DeltaSnapshot table, IndexDefinition index) {
    return TOTALS.getOrDefault(new Owner(table, index), NONE);
  }

  public static void addScan(DeltaSnapshot table, IndexDefinition index, long rowsSpared) {
    add(new Owner(table, index), new IndexUsage(1, rowsSpared, Duration.ZERO));
  }

  public static void addUpkeep(DeltaSnapshot table, IndexDefinition index, Duration time) {
    add(new Owner(table, index), new IndexUsage(0, 0, time));
  }

  private static void add(Owner owner, IndexUsage more) {
    TOTALS.merge(owner, more, IndexUsage::plus);
  }

  private IndexUsage plus(IndexUsage other) {
    return new IndexUsage(
        scans + other.scans,
        LongMath.saturatedAdd(rowsSpared, other.rowsSpared),
        upkeep.plus(other.upkeep));
  }
}
