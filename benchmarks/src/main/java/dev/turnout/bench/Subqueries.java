package dev.turnout.bench;

import java.util.List;

/** Delimiter filtering: a small table of alerts against the spans, clustered by trace. */
final class Subqueries {
  static final String EXISTS =
      "SELECT count(*), sum(n) FROM <alerts> a WHERE EXISTS (SELECT 1 FROM <spans> s WHERE s.trace_id = a.trace_id AND s.ms > 9000)";

  private Subqueries() {}

  static void run(Bench bench) {
    compare(bench, "EXISTS", 5, EXISTS);
    compare(bench, "NOT EXISTS", 5, EXISTS.replace("EXISTS", "NOT EXISTS"));
    String sum =
        "SELECT a.trace_id, (SELECT sum(s.ms) FROM <spans> s WHERE s.trace_id = a.trace_id<more>) FROM <alerts> a";
    compare(bench, "correlated sum", 5, sum.replace("<more>", ""));
    compare(
        bench, "correlated sum, required mode", 5, sum.replace("<more>", " AND s.ms > a.n * 1000"));
    compare(
        bench,
        "join",
        5,
        "SELECT a.n, s.span_id, s.ms FROM <alerts> a JOIN <spans> s ON s.trace_id = a.trace_id");
    for (long outer : List.of(100L, 10_000L, bench.tables.rows() / 100, bench.tables.rows() / 10)) {
      compare(bench, "EXISTS", outer, EXISTS);
    }
  }

  private static void compare(Bench bench, String name, long outerRows, String template) {
    String query = on(template, bench.tables.alerts(outerRows), bench.tables.clustered("trace_id"));
    bench.compare("%s, %,d outer rows".formatted(name, outerRows), run -> query);
  }

  static String on(String template, String alerts, String spans) {
    return template.replace("<alerts>", alerts).replace("<spans>", spans);
  }
}
