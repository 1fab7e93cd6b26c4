package dev.turnout.bench;

import com.google.common.collect.Multiset;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.classic.SparkSession;

/** What Turnout adds to planning, and how many file-system calls a lookup makes. */
final class FixedCosts {
  private static final int LOOKUPS = 100;

  private FixedCosts() {}

  static void run(Bench bench) {
    String byTrace = bench.tables.clustered("trace_id");
    String unhelped =
        "SELECT name, sum(ms) FROM " + byTrace + " WHERE tokens % 3 = 0 GROUP BY name";
    String noDelta = "SELECT id % 7, count(*) FROM range(1000) WHERE id > 3 GROUP BY 1";
    bench.printMarks(
        List.of(
            planning(bench, "a Delta query that no rule helps", unhelped),
            planning(bench, "a query with no Delta table", noDelta)));

    String plain = counted(byTrace);
    String proxy =
        Layouts.managed(
            bench,
            "counted",
            "deferred",
            counted(bench.tables.unclustered()),
            counted(Layouts.byTrace(bench, bench.tables)));
    bench.print(
        List.of("calls per warm lookup", "list", "stat", "open", "ranged reads", "all"),
        List.of(
            calls(bench, "stock, clustered table", bench.stock, plain),
            calls(bench, "Turnout, the same table", bench.turnout, plain),
            calls(bench, "Turnout, proxy with a sorted layout", bench.turnout, proxy)));
  }

  private static List<String> planning(Bench bench, String name, String query) {
    return bench.against(
        "planning " + name + ", by stock's",
        false,
        run -> plan(bench.turnout, query),
        run -> plan(bench.stock, query));
  }

  private static Bench.Timing plan(SparkSession session, String query) {
    return Bench.Timing.of(
        () -> List.of(session.sql(query).queryExecution().executedPlan().nodeName()));
  }

  private static String counted(String table) {
    return table.replaceFirst("`", "`counted:");
  }

  private static List<String> calls(Bench bench, String name, SparkSession session, String table) {
    IntFunction<String> lookup = Lookups.lookup(bench, table, "trace_id");
    IntConsumer batch =
        first ->
            IntStream.range(first, first + LOOKUPS)
                .forEach(run -> Bench.run(session, lookup.apply(run)));
    batch.accept(LOOKUPS);
    Multiset<CountingFileSystem.Call> calls = CountingFileSystem.callsIn(() -> batch.accept(0));
    Stream<Integer> counts =
        Stream.concat(
            Arrays.stream(CountingFileSystem.Call.values()).map(calls::count),
            Stream.of(calls.size()));
    return Stream.concat(
            Stream.of(name), counts.map(count -> "%.1f".formatted((double) count / LOOKUPS)))
        .toList();
  }
}
