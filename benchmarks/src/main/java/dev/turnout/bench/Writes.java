package dev.turnout.bench;

import com.google.common.collect.ImmutableMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** What a follower adds to a write, and whether a sync's cost follows the change or the table. */
final class Writes {
  private static final int SYNCS = 3;

  private Writes() {}

  static void run(Bench bench) {
    String alone = Layouts.copy(bench, bench.tables.byDay());
    String followed = proxy(bench, bench.tables, "followed");
    bench.printMarks(
        List.of(
            bench.against(
                "INSERT with a follower, by one without",
                false,
                run -> Bench.run(bench.turnout, insert(followed, run)),
                run -> Bench.run(bench.stock, insert(alone, run)))));

    String small = proxy(bench, bench.tenth, "small");
    List<List<String>> rows = new ArrayList<>();
    for (String proxy : List.of(followed, small)) {
      bench.turnout.sql("ALTER TABLE %s SET TBLPROPERTIES (sync = 'deferred')".formatted(proxy));
    }
    Map<String, BiFunction<String, Integer, String>> changes =
        ImmutableMap.of(
            "a small append", Writes::insert,
            "a dropped partition",
                (table, run) ->
                    "DELETE FROM %s WHERE day = '2025-01-0%d'".formatted(table, run + 1),
            "one key deleted",
                (table, run) ->
                    "DELETE FROM %s WHERE trace_id = %s"
                        .formatted(table, bench.tenth.someId("trace_id", run + 1)));
    changes.forEach(
        (name, change) -> {
          System.err.println("running sync after " + name);
          rows.add(
              Stream.of(List.of(name), syncs(bench, followed, change), syncs(bench, small, change))
                  .flatMap(List::stream)
                  .toList());
        });
    bench.print(
        List.of("sync after", "ms", "bytes written", "ms at a tenth", "bytes written at a tenth"),
        rows);
  }

  /** The primary is partitioned by day, and the follower sorted by day and trace. */
  private static String proxy(Bench bench, Tables tables, String name) {
    String follower =
        Layouts.sorted(bench, tables, "sorted-by-day", tables.byDay(), "day, trace_id");
    return Layouts.managed(
        bench,
        name,
        "immediate",
        Layouts.copy(bench, tables.byDay()),
        Layouts.copy(bench, follower));
  }

  private static String insert(String table, int run) {
    return "INSERT INTO %s SELECT *, to_date(start_time) FROM (%s)"
        .formatted(table, Layouts.newSpans(run));
  }

  private static List<String> syncs(
      Bench bench, String proxy, BiFunction<String, Integer, String> change) {
    List<Bench.Timing> runs = new ArrayList<>();
    for (int run = 0; run < SYNCS; run++) {
      bench.turnout.sql(change.apply(proxy, run));
      runs.add(
          Bench.Timing.of(
              () ->
                  List.of(
                      bench
                          .turnout
                          .sql("CALL turnout.sync('%s')".formatted(proxy))
                          .head()
                          .getAs("bytes_written")
                          .toString())));
    }
    return List.of(
        "%,.0f".formatted(Bench.median(runs, Bench.Timing::millis)),
        "%,.0f".formatted(Bench.median(runs, run -> Long.parseLong(run.answer().get(0)))));
  }
}
