package dev.turnout.bench;

import java.util.List;

/** Pages of one user's history, and extremes and distinct values, through one index. */
final class Pages {
  private static final String HELD = "id, ts, status";
  private static final String NEWEST = "ORDER BY ts DESC, id DESC LIMIT 50";

  /** Has a tenth of the rows. */
  private static final int BUSY_USER = 0;

  private final Bench bench;
  private final long rows;
  private final String table;

  private Pages(Bench bench) {
    this.bench = bench;
    this.rows = bench.tables.rows();
    // One row in ten is the busy user's. Each other user has 100 rows: those below 0 spread over
    // the table, and those above 0 as close together as the busy user's are.
    String select =
        """
        SELECT id, CASE id %% 10 WHEN 0 THEN 0 WHEN 9 THEN -1 - id DIV 10 %% %d ELSE id DIV 1000 * 8 + id %% 10 END AS user_id,
          %s AS ts, elt(CAST(pmod(xxhash64(id, 1), 3) AS INT) + 1, 'ok', 'retried', 'failed') AS status,
          CAST(pmod(xxhash64(id, 2), 10000) AS INT) AS ms, sha1(string(id)) AS request_id FROM range(0, %d, 1, 64)"""
            .formatted(rows / 1_000, timeOf("id"), rows);
    this.table =
        bench.tables.table(
            "feed",
            name -> {
              bench.stock.sql("CREATE TABLE %s USING delta AS %s".formatted(name, select));
              bench.turnout.sql(
                  "CREATE INDEX history ON %s (user_id, ts) OPTIONS (include = 'id, status')"
                      .formatted(name));
            });
  }

  static void run(Bench bench) {
    Pages pages = new Pages(bench);
    pages.againstStock();
    bench.printComparisons();
    bench.printMarks(
        List.of(
            pages.bySize("the first page of a million rows, by that of 100", "*"),
            pages.bySize("the same, from the index alone", HELD)));
  }

  private void againstStock() {
    bench.compare("the first page of a million rows", run -> page("*", BUSY_USER, "true"));
    bench.compare("the first page of 100 scattered rows", run -> page("*", -1 - run, "true"));
    bench.compare("OFFSET 1,000", run -> page("*", BUSY_USER, "true") + " OFFSET " + (1_000 + run));
    bench.compare(
        "keyset, ts < x OR ...", run -> after("ts < %1$s OR ts = %1$s AND id < %2$d", run));
    bench.compare("keyset, (ts, id) < (x, y)", run -> after("(ts, id) < (%s, %dL)", run));
    bench.compare(
        "a filter that the index lacks, and 1 row in 20 passes",
        run -> page("*", BUSY_USER, "ms % 20 = " + run % 20));
    bench.compare("one that no row passes", run -> page("*", BUSY_USER, "ms % 20 = " + (20 + run)));
    bench.compare(
        "min and max of ts in a million rows",
        run -> "SELECT min(ts), max(ts) FROM %s WHERE user_id = %d".formatted(table, BUSY_USER));
    bench.compare(
        "count of the distinct users",
        run -> "SELECT count(*) FROM (SELECT DISTINCT user_id FROM %s)".formatted(table));
    bench.compare(
        "the last ts of each user",
        run ->
            "SELECT count(*), min(seen) FROM (SELECT max(ts) AS seen FROM %s GROUP BY user_id)"
                .formatted(table));
  }

  /** Both sides change their query with each run, so that neither reuses compiled code. */
  private List<String> bySize(String name, String columns) {
    return bench.against(
        name,
        false,
        run -> Bench.run(bench.turnout, page(columns, BUSY_USER, "id > " + (-1 - run))),
        run -> Bench.run(bench.turnout, page(columns, 1 + run, "id > " + (-1 - run))));
  }

  private String after(String keyset, int run) {
    long id = (run + 1) * 104_729L % rows / 10 * 10;
    return page("*", BUSY_USER, keyset.formatted(timeOf(id + "L"), id));
  }

  private String page(String columns, long user, String condition) {
    return "SELECT %s FROM %s WHERE user_id = %d AND (%s) %s"
        .formatted(columns, table, user, condition, NEWEST);
  }

  private static String timeOf(String id) {
    return "timestamp_micros(1735689600000000 + %s * 400000)".formatted(id);
  }
}
