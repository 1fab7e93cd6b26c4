package dev.turnout.bench;

/** Ordinary queries on the requests in time order, with no index. */
final class Everyday {
  private Everyday() {}

  static void run(Bench bench) {
    String table = bench.tables.requests();
    long rows = bench.tables.rows();
    bench.compare(
        "rows per month",
        run ->
            "SELECT date_trunc('month', start_time), count(*) FROM %s GROUP BY 1".formatted(table));
    bench.compare(
        "the same by year and month, with min and max",
        run ->
            "SELECT year(start_time), month(start_time), count(*), min(ms), max(ms) FROM %s GROUP BY 1, 2"
                .formatted(table));
    bench.compare(
        "latest 10 rows of a 1% filter", run -> Ranges.latest("*", table + " WHERE ms < 100"));
    bench.compare(
        "latest 10 rows of one user",
        run ->
            Ranges.latest(
                "*",
                table + " WHERE user_id = " + Tables.user(String.valueOf(run * 104_729L % rows))));
    String days = "(SELECT DATE '2025-01-01' + n AS day FROM VALUES (1), (14), (30) AS v(n)) w";
    String perDay = "SELECT day, count(*), sum(ms) FROM %s JOIN %s ON %s GROUP BY day";
    bench.compare(
        "join with three time windows",
        run -> perDay.formatted(days, table, "start_time BETWEEN day AND day + INTERVAL 6 HOURS"));
    bench.compare(
        "join on to_date with three days",
        run -> perDay.formatted(days, table, "to_date(start_time) = day"));
    String byTrace = bench.tables.clustered("trace_id");
    bench.compare(
        "row_number() = 1 for each key, clustered",
        run ->
            "SELECT count(*), sum(ms) FROM (SELECT ms, row_number() OVER (PARTITION BY trace_id ORDER BY start_time DESC) AS place FROM %s) WHERE place = 1"
                .formatted(byTrace));
    bench.compare(
        "upper() of the widest column",
        run -> "SELECT * FROM %s WHERE upper(request_id) = 'X'".formatted(table));
    String digest = "SELECT count(*), bit_xor(xxhash64(*)) FROM %s WHERE %s";
    bench.compare(
        "every column, a filter that keeps 1 row in 100,000",
        run -> digest.formatted(table, "ms > 9900 AND tokens % 1000 = 7"));
    bench.compare("the same, 1 in 100", run -> digest.formatted(table, "ms > 9900"));
    bench.compare("the same, every row", run -> digest.formatted(table, "ms % 10000 >= 0"));
  }
}
