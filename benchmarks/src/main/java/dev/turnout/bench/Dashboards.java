package dev.turnout.bench;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A dashboard's queries of a table in time order that has summaries by hour and by day. */
final class Dashboards {
  private static final long MICROS = 4_000_000_000_000L;
  private static final int FILES = 64;
  private static final int APPENDS = 100;
  private static final String HOURLY = "date_trunc('hour', start_time), name, status";
  private static final String DAILY = "to_date(start_time), name, status";
  private static final String TOTALS = "avg(ms), sum(tokens), max(ms)";
  private static final String BY_DAY =
      "SELECT to_date(start_time), count(*), sum(tokens), avg(ms) FROM %s GROUP BY 1";

  private Dashboards() {}

  /** The calls of these numbers, in a table whose {@code rows} take 46 days. */
  private static String calls(long from, long until, int files, long rows) {
    return """
        SELECT xxhash64(id) AS span_id, pmod(xxhash64(id DIV 10, 1), 50000) AS user_id,
          timestamp_micros(1735689600000000 + id * %d) AS start_time,
          CAST(pmod(xxhash64(id, 2), 10000) AS INT) AS ms, CAST(pmod(xxhash64(id, 3), 4000) AS INT) AS tokens,
          concat('step-', pmod(xxhash64(id, 4), 40)) AS name,
          elt(CAST(pmod(xxhash64(id, 5), 3) AS INT) + 1, 'ok', 'retried', 'failed') AS status
        FROM range(%d, %d, 1, %d)"""
        .formatted(MICROS / rows, from, until, files);
  }

  private static String table(Bench bench, int times) {
    long rows = times * bench.tables.rows();
    return bench.tables.table(
        "calls-" + times,
        name ->
            bench.stock.sql(
                "CREATE TABLE %s USING delta AS %s".formatted(name, calls(0, rows, FILES, rows))));
  }

  private static String cloneOf(Bench bench, String table, String folder) {
    String clone = Tables.nameOf(bench.scratch(folder).toString());
    bench.stock.sql(
        "CREATE TABLE %s SHALLOW CLONE %s TBLPROPERTIES (delta.enableDeletionVectors = true)"
            .formatted(clone, table));
    return clone;
  }

  private static String summarised(Bench bench, String table) {
    String create = "CREATE INDEX IF NOT EXISTS %s ON %s USING summary (%s) INCLUDE (%s)";
    bench.turnout.sql(create.formatted("hourly", table, HOURLY, TOTALS));
    bench.turnout.sql(
        create.formatted("daily", table, DAILY, TOTALS + ", approx_count_distinct(user_id)"));
    return table;
  }

  private static String append(Bench bench, String table, int number) {
    long rows = bench.tables.rows();
    return "INSERT INTO %s %s"
        .formatted(table, calls(rows + 1000L * number, rows + 1000L * (number + 1), 1, rows));
  }

  static void run(Bench bench) {
    String calls = summarised(bench, table(bench, 1));
    String teams =
        bench.tables.table(
            "teams",
            name ->
                bench.stock.sql(
                    "CREATE TABLE %s USING delta AS SELECT concat('step-', id) AS name, id DIV 8 AS team FROM range(0, 40, 1, 1)"
                        .formatted(name)));
    compare(bench, "totals and averages by day", BY_DAY, calls);
    compare(
        bench,
        "by one column",
        "SELECT status, count(*), sum(tokens), avg(ms) FROM %s GROUP BY 1",
        calls);
    compare(bench, "with no group", "SELECT count(*), sum(tokens), avg(ms) FROM %s", calls);
    compare(bench, "DISTINCT of a key", "SELECT DISTINCT name FROM %s", calls);
    compare(
        bench,
        "approximate distinct users by day",
        "SELECT to_date(start_time), approx_count_distinct(user_id) FROM %s GROUP BY 1",
        calls);
    compare(
        bench,
        "30 days with ragged ends, joined to a dimension",
        "SELECT team, count(*), avg(ms) FROM %s JOIN "
            + teams.replace("%", "%%")
            + " USING (name) WHERE start_time >= '2025-01-07 09:20' AND start_time < '2025-02-06 09:20' GROUP BY 1",
        calls);
    compare(
        bench,
        "an aggregate that no summary serves",
        "SELECT status, sum(ms * tokens) FROM %s GROUP BY 1",
        calls);

    String appended = summarised(bench, cloneOf(bench, calls, "appended"));
    IntStream.range(0, 20).forEach(number -> bench.stock.sql(append(bench, appended, number)));
    compare(bench, "by day, after 20 appends without Turnout", BY_DAY, appended);
    String deleted = summarised(bench, cloneOf(bench, calls, "deleted"));
    long fileRows = bench.tables.rows() / FILES;
    bench.stock.sql(
        "DELETE FROM %s WHERE span_id IN (%s)"
            .formatted(
                deleted,
                LongStream.range(0, FILES)
                    .mapToObj(file -> "xxhash64(" + (file * fileRows + fileRows / 2) + "L)")
                    .collect(Collectors.joining(", "))));
    compare(bench, "by day, after a DELETE in every file", BY_DAY, deleted);
    String tenfold = summarised(bench, table(bench, 10));
    compare(bench, "by day, on ten times the rows", BY_DAY, tenfold);
    bench.printComparisons();

    bench.printMarks(
        List.of(
            bench.against(
                "by day on ten times the rows, by its time on these",
                false,
                run -> Bench.run(bench.turnout, BY_DAY.formatted(tenfold)),
                run -> Bench.run(bench.turnout, BY_DAY.formatted(calls))),
            build(bench, cloneOf(bench, calls, "built")),
            appends(bench, calls)));
  }

  private static void compare(Bench bench, String name, String query, String table) {
    String text = query.formatted(table);
    bench.warmUpBriefly(run -> Bench.run(bench.turnout, text));
    bench.compare(name, run -> text);
  }

  private static List<String> build(Bench bench, String table) {
    return bench.against(
        "the build by hour, by stock's GROUP BY",
        false,
        run -> {
          bench.turnout.sql("DROP INDEX IF EXISTS hourly ON " + table);
          return Bench.run(
              bench.turnout,
              "CREATE INDEX hourly ON %s USING summary (%s) INCLUDE (%s)"
                  .formatted(table, HOURLY, TOTALS));
        },
        run ->
            Bench.Timing.of(
                () -> {
                  bench
                      .stock
                      .sql(
                          "SELECT %s, count(*), %s FROM %s GROUP BY ALL"
                              .formatted(HOURLY, TOTALS, table))
                      .write()
                      .format("noop")
                      .mode("overwrite")
                      .save();
                  return List.of();
                }));
  }

  /** Times are summed, since only some appends cover files. */
  private static List<String> appends(Bench bench, String calls) {
    List<String> tables =
        List.of(summarised(bench, cloneOf(bench, calls, "kept-up")), cloneOf(bench, calls, "bare"));
    double[] millis = new double[2];
    for (int number = 0; number < APPENDS; number++) {
      for (int turn = 0; turn < 2; turn++) {
        int who = (number + turn) % 2;
        millis[who] += Bench.run(bench.turnout, append(bench, tables.get(who), number)).millis();
      }
    }
    return Bench.mark("100 appends, by their time with no summary", millis[0], millis[1]);
  }
}
