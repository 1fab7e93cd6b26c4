package dev.turnout.bench;

import dev.turnout.support.Scalas;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.classic.SparkSession;

/** A managed proxy's sorted layouts, against stock Spark on a table clustered for the same key. */
final class Sorted {
  private static final int APPENDS = 10;
  private static final int THREADS = 8;
  private static final int LOOKUPS_PER_THREAD = 4;

  private Sorted() {}

  static void run(Bench bench) {
    String clustered = bench.tables.clustered("trace_id");
    String proxy = Layouts.spans(bench);
    String alerts = bench.tables.alerts(5);
    bench.compare(
        "lookup",
        Lookups.lookup(bench, clustered, "trace_id"),
        Lookups.lookup(bench, proxy, "trace_id"));
    bench.compare(
        "EXISTS, 5 outer rows",
        run -> Subqueries.on(Subqueries.EXISTS, alerts, clustered),
        run -> Subqueries.on(Subqueries.EXISTS, alerts, proxy));
    bench.compare(
        "window by trace_id, in order of time",
        run -> Aligned.window(clustered),
        run -> Aligned.window(proxy));

    bench.printComparisons();

    String follower = Layouts.byTrace(bench, bench.tables);
    String current =
        Layouts.managed(bench, "current", "deferred", bench.tables.unclustered(), follower);
    String lagging =
        Layouts.managed(
            bench,
            "lagging",
            "deferred",
            Layouts.copy(bench, bench.tables.unclustered()),
            Layouts.copy(bench, follower));
    IntStream.range(0, APPENDS)
        .forEach(run -> bench.turnout.sql("INSERT INTO " + lagging + " " + Layouts.newSpans(run)));
    String small =
        Layouts.managed(
            bench,
            "small",
            "deferred",
            bench.tenth.unclustered(),
            Layouts.byTrace(bench, bench.tenth));
    bench.printMarks(
        List.of(
            bench.against(
                "%s lookups from %s threads, by stock's"
                    .formatted(THREADS * LOOKUPS_PER_THREAD, THREADS),
                true,
                fromThreads(bench.turnout, Lookups.lookup(bench, proxy, "trace_id")),
                fromThreads(bench.stock, Lookups.lookup(bench, clustered, "trace_id"))),
            bench.against(
                "lookup 10 appends behind, by one that is current",
                true,
                lookups(bench, bench.tables, lagging),
                lookups(bench, bench.tables, current)),
            bench.against(
                "lookup, by one in a tenth of the rows",
                false,
                lookups(bench, bench.tenth, current),
                lookups(bench, bench.tenth, small)),
            bench.against(
                "GROUP BY, by one over a tenth of the rows",
                false,
                run -> Bench.run(bench.turnout, Aligned.groupBy(current)),
                run -> Bench.run(bench.turnout, Aligned.groupBy(small)))));
  }

  /** Of traces that {@code among} has. */
  private static IntFunction<Bench.Timing> lookups(Bench bench, Tables among, String table) {
    return run ->
        Bench.run(
            bench.turnout,
            "SELECT * FROM %s WHERE trace_id = %s".formatted(table, among.someId("trace_id", run)));
  }

  private static IntFunction<Bench.Timing> fromThreads(
      SparkSession session, IntFunction<String> lookup) {
    int count = THREADS * LOOKUPS_PER_THREAD;
    return run -> {
      ExecutorService threads = Executors.newFixedThreadPool(THREADS);
      List<Callable<Bench.Timing>> lookups =
          IntStream.range(run * count, (run + 1) * count)
              .<Callable<Bench.Timing>>mapToObj(key -> () -> Bench.run(session, lookup.apply(key)))
              .toList();
      try {
        return Bench.Timing.of(
            () ->
                Scalas.io(() -> threads.invokeAll(lookups)).stream()
                    .flatMap(done -> Scalas.io(done::get).answer().stream())
                    .toList());
      } finally {
        threads.shutdown();
      }
    };
  }
}
