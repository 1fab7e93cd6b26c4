package dev.turnout.bench;

import dev.turnout.catalyst.Exprs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.classic.SparkSession;

/** TPC-H on clustered tables: stock, Turnout on the same tables, and Turnout with more layouts. */
final class TpchQueries {

  private TpchQueries() {}

  static void run(Bench bench) {
    SparkSession withProxies = bench.turnout.newSession();
    SparkSession withAdvice = bench.turnout.newSession();
    List<String> clones = new ArrayList<>();
    Tpch.KEYS.forEach(
        (table, keys) -> {
          String primary = clustered(bench, table, keys.get(0));
          Stream<String> layouts =
              keys.stream()
                  .skip(1)
                  .map(key -> Layouts.sorted(bench, bench.tables, "tpch-by-" + key, primary, key));
          String[] targets = Stream.concat(Stream.of(primary), layouts).toArray(String[]::new);
          String view = "CREATE OR REPLACE TEMPORARY VIEW " + table + " AS SELECT * FROM ";
          bench.stock.sql(view + primary);
          bench.turnout.sql(view + primary);
          String clone =
              bench.tables.table(
                  "tpch-advised-" + table,
                  name ->
                      bench.stock.sql("CREATE TABLE %s SHALLOW CLONE %s".formatted(name, primary)));
          clones.add(clone);
          withAdvice.sql(view + clone);
          withProxies.sql(
              view
                  + (targets.length == 1
                      ? primary
                      : Layouts.managed(bench, "tpch_" + table, "deferred", targets)));
        });

    followAdvice(
        withAdvice, IntStream.rangeClosed(1, Tpch.QUERIES).mapToObj(Tpch::query).toList(), clones);

    List<List<String>> rows = new ArrayList<>();
    double[] logRatios = new double[3];
    for (int number = 1; number <= Tpch.QUERIES; number++) {
      String query = Tpch.query(number);
      List<IntFunction<Bench.Timing>> contestants =
          Stream.of(bench.stock, bench.turnout, withAdvice, withProxies)
              .<IntFunction<Bench.Timing>>map(session -> run -> Bench.run(session, query))
              .toList();
      List<Double> millis =
          Bench.medianMillis(bench.alternateBriefly("TPC-H " + number, contestants));
      List<String> row = new ArrayList<>(List.of("q" + number, "%,.0f".formatted(millis.get(0))));
      for (int i = 0; i < logRatios.length; i++) {
        logRatios[i] += Math.log(millis.get(0) / millis.get(i + 1)) / Tpch.QUERIES;
        row.add("%.2fx".formatted(millis.get(0) / millis.get(i + 1)));
      }
      System.err.println(row);
      rows.add(row);
    }
    rows.add(
        Stream.concat(
                Stream.of("geometric mean", ""),
                Arrays.stream(logRatios).mapToObj(mean -> "%.2fx".formatted(Math.exp(mean))))
            .toList());
    bench.print(
        List.of("query", "stock ms", "same tables", "with advised indexes", "with proxies"), rows);
  }

  /**
   * Makes all that {@code advise} proposes for some tables, once it has seen some queries planned.
   */
  static void followAdvice(SparkSession session, List<String> queries, List<String> tables) {
    queries.forEach(query -> session.sql("EXPLAIN " + query));
    for (String table : tables) {
      for (Row advice :
          session.sql("CALL turnout.advise(%s)".formatted(Exprs.quoted(table))).collectAsList()) {
        System.err.println(advice.<String>getAs("statement"));
        session.sql(advice.<String>getAs("statement"));
      }
    }
  }

  private static String clustered(Bench bench, String table, String key) {
    double scale = bench.tables.scale();
    return bench.tables.table(
        "tpch-" + table,
        name -> {
          Tpch.rows(bench.stock, table, scale).createOrReplaceTempView("generated");
          bench.tables.cluster(name, new String[] {key}, "generated", Tables.fileBytesAt(scale));
        });
  }
}
