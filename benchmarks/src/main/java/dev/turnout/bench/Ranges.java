package dev.turnout.bench;

/** Range pushdown on plain Delta tables, and queries that it must not slow down. */
final class Ranges {
  private Ranges() {}

  static void run(Bench bench) {
    String byTime = bench.tables.clustered("start_time");
    String byTrace = bench.tables.clustered("trace_id");
    String deleted = bench.tables.withDeletionVectors();
    String totals = "SELECT count(*), sum(ms), max(name) FROM ";
    bench.compare("one day by date_trunc", run -> oneDay(byTime, run));
    bench.compare(
        "one day by date_format",
        run ->
            totals
                + byTime
                + " WHERE date_format(start_time, 'yyyy-MM-dd') = '2025-01-%02d'"
                    .formatted(1 + run % 28));
    bench.compare("latest 10 rows", run -> latest("*", byTime));
    bench.compare(
        "count(*) over 80% of the time",
        run ->
            "SELECT count(*) FROM "
                + byTime
                + " WHERE start_time BETWEEN '2025-01-06 07:00' AND '2025-02-15 07:00'");
    bench.compare("lookup by the clustering key", Lookups.lookup(bench, byTrace, "trace_id"));
    bench.compare("full scan", run -> totals + byTrace);
    bench.compare("full scan, deletion vectors", run -> totals + deleted);
    bench.compare("a filter that prunes nothing", run -> totals + byTrace + " WHERE ms > 5000");
    bench.compare("the same, deletion vectors", run -> totals + deleted + " WHERE ms > 5000");
    bench.compare(
        "a query that no rule helps",
        run -> "SELECT name, sum(ms) FROM " + byTrace + " WHERE tokens % 3 = 0 GROUP BY name");
    String proxy = bench.proxy("one", byTrace);
    bench.compare("full scan through a proxy", run -> totals + byTrace, run -> totals + proxy);
  }

  static String oneDay(String table, int run) {
    return "SELECT count(*), sum(ms), max(name) FROM %s WHERE date_trunc('day', start_time) = '2025-01-%02d'"
        .formatted(table, 1 + run % 28);
  }

  static String latest(String columns, String table) {
    return "SELECT %s FROM %s ORDER BY start_time DESC LIMIT 10".formatted(columns, table);
  }
}
