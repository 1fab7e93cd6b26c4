package dev.turnout.bench;

/** Aligned execution. Each result is summed up, so that collecting it costs nothing. */
final class Aligned {
  private Aligned() {}

  static void run(Bench bench) {
    String byTrace = bench.tables.clustered("trace_id");
    String scores = bench.tables.scores();
    String byStatus = bench.tables.byStatus();
    String unclustered = bench.tables.unclustered();
    bench.compare("GROUP BY trace_id", run -> groupBy(byTrace));
    bench.compare("window by trace_id", run -> window(byTrace));
    bench.compare(
        "join on trace_id",
        run ->
            "SELECT count(*), sum(s.ms * c.score) FROM %s s JOIN %s c ON s.trace_id = c.trace_id"
                .formatted(byTrace, scores));
    bench.compare(
        "GROUP BY a 3-value partition",
        run -> "SELECT status, sum(ms), max(tokens) FROM " + byStatus + " GROUP BY status");
    String skewed = bench.tables.skewed();
    bench.compare(
        "GROUP BY a skewed partition",
        run -> "SELECT tier, count(DISTINCT ms), max(tokens) FROM " + skewed + " GROUP BY tier");
    bench.compare("GROUP BY trace_id, overlapping files", run -> groupBy(unclustered));
  }

  static String groupBy(String table) {
    return "SELECT count(*), sum(total * longest) FROM (SELECT trace_id, sum(tokens) AS total, max(ms) AS longest FROM %s GROUP BY trace_id)"
        .formatted(table);
  }

  static String window(String table) {
    return "SELECT sum(ms * position) FROM (SELECT ms, row_number() OVER (PARTITION BY trace_id ORDER BY start_time) AS position FROM %s)"
        .formatted(table);
  }
}
