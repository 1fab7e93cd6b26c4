package dev.turnout.bench;

import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import org.apache.spark.api.java.JavaSparkContext;

/** Turnout on sorted layouts, beside an empty Spark job and DuckDB on the same Parquet files. */
final class Marks {
  private static final String COLUMNS =
      "trace_id, chat_id, user_id, span_id, unix_micros(start_time), ms, tokens, name, status";

  private final Bench bench;
  private final Duck duck;
  private final String proxy;

  private Marks(Bench bench, Duck duck) {
    this.bench = bench;
    this.duck = duck;
    this.proxy = Layouts.spans(bench);
  }

  static void run(Bench bench) {
    try (Duck duck = new Duck(bench)) {
      new Marks(bench, duck).run();
    }
  }

  private void run() {
    String byTrace = duck.files(Layouts.byTrace(bench, bench.tables));
    String byTime = duck.files(Layouts.byTime(bench));
    String alerts = bench.tables.alerts(5);
    String alertFiles = duck.files(alerts);
    JavaSparkContext context = new JavaSparkContext(bench.turnout.sparkContext());
    IntFunction<String> lookup = Lookups.lookup(bench, proxy, "trace_id");
    bench.printMarks(
        List.of(
            bench.against(
                "lookup, by an empty job",
                false,
                run -> Bench.run(bench.turnout, lookup.apply(run)),
                run -> Bench.Timing.of(() -> context.parallelize(List.of(""), 1).collect())),
            bench.against(
                "lookup, by SELECT from range(1)",
                false,
                run -> Bench.run(bench.turnout, lookup.apply(run)),
                run -> Bench.run(bench.stock, "SELECT id FROM range(0, 1, 1, 1)")),
            byDuck(
                "lookup",
                byTrace,
                (table, run) ->
                    "SELECT %s FROM %s WHERE trace_id = %s"
                        .formatted(COLUMNS, table, "md5('trace_id%d')".formatted(run * 97))),
            byDuck(
                "EXISTS, 5 outer rows",
                byTrace,
                (table, run) ->
                    Subqueries.on(
                        Subqueries.EXISTS, table.equals(proxy) ? alerts : alertFiles, table)),
            byDuck("one day by date_trunc", byTime, Ranges::oneDay),
            byDuck("latest 10 rows", byTime, (table, run) -> Ranges.latest(COLUMNS, table)),
            byDuck("GROUP BY trace_id", byTrace, (table, run) -> Aligned.groupBy(table)),
            byDuck("window by trace_id", byTrace, (table, run) -> Aligned.window(table))));
  }

  private List<String> byDuck(
      String name, String files, BiFunction<String, Integer, String> query) {
    return bench.against(
        name + ", by DuckDB",
        true,
        run -> Bench.run(bench.turnout, query.apply(proxy, run)),
        run -> duck.run(query.apply(files, run)));
  }
}
