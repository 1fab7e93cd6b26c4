package dev.turnout.rules.plan;

import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The scans that an index might have helped, for {@code turnout.advise}. */
public final class Workload {
  /** The workload of this Spark application. */
  public static final Workload SEEN = new Workload();

  /** Past this many different scans, the one that was seen longest ago is forgotten. */
  private static final int MAX_SCANS = 5_000;

  /**
   * A scan that read much of its table.
   *
   * @param table the table's name, as SQL
   * @param percent how much of the table it read, so that it can be judged after the table has
   *     grown
   * @param columns the top-level columns that it read
   */
  public record Scan(String table, int percent, Set<String> columns, Set<Need> needs) {
    /** Returns a scan of so many of a table's bytes, or empty if no index could repay them. */
    public static Optional<Scan> of(
        DeltaSnapshot table, long bytes, Set<String> columns, Set<Need> needs) {
      CostModel costs = CostModel.of(table.session());
      if (costs.isSmall((double) bytes) || !costs.readsMuch(bytes, table.bytes())) {
        return Optional.empty();
      }
      long percent = Math.round(100.0 * bytes / Math.max(1, table.bytes()));
      return Optional.of(new Scan(table.sql(), (int) Math.min(100, percent), columns, needs));
    }
  }

  /** In the order in which the scans were last seen. */
  private final Map<Scan, Long> times = new LinkedHashMap<>(16, 0.75f, true);

  public synchronized void add(Scan scan) {
    times.merge(scan, 1L, Long::sum);
    if (times.size() > MAX_SCANS) {
      times.remove(times.keySet().iterator().next());
    }
  }

  /** Returns each scan with the number of times that it was seen. */
  public synchronized Map<Scan, Long> scans() {
    return Map.copyOf(times);
  }
}
