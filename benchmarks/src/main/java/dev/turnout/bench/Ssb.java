package dev.turnout.bench;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.classic.SparkSession;

/**
 * The Star Schema Benchmark, on tables derived from TPC-H's: stock, Turnout as advised, and DuckDB.
 */
final class Ssb {
  private static final List<String> QUERIES =
      List.of(
          "1.1", "1.2", "1.3", "2.1", "2.2", "2.3", "3.1", "3.2", "3.3", "3.4", "4.1", "4.2",
          "4.3");

  private Ssb() {}

  /**
   * Returns the query that makes each table. There are a fifth as many customers and suppliers as
   * in TPC-H.
   */
  private static Map<String, String> tables(double scale) {
    long customers = (long) (30_000 * scale);
    long suppliers = (long) (2_000 * scale);
    String party =
        """
        SELECT int(%1$s_%2$s) AS %1$s_%2$s, %1$s_name, %1$s_address, concat(rpad(n_name, 9), pmod(xxhash64(%1$s_%2$s), 10)) AS %1$s_city,
          n_name AS %1$s_nation, r_name AS %1$s_region, %1$s_phone
        FROM tpch_%3$s JOIN tpch_nation ON %1$s_nationkey = n_nationkey JOIN tpch_region ON n_regionkey = r_regionkey
        WHERE %1$s_%2$s <= %4$d""";
    return ImmutableMap.of(
        "lineorder",
        """
        SELECT l_orderkey AS lo_orderkey, l_linenumber AS lo_linenumber, int(pmod(xxhash64(o_custkey), %d) + 1) AS lo_custkey,
          int(l_partkey) AS lo_partkey, int(l_suppkey %% %d + 1) AS lo_suppkey, int(date_format(o_orderdate, 'yyyyMMdd')) AS lo_orderdate,
          o_orderpriority AS lo_orderpriority, o_shippriority AS lo_shippriority, int(l_quantity) AS lo_quantity,
          int(l_extendedprice * 100) AS lo_extendedprice, int(o_totalprice * 100) AS lo_ordtotalprice, int(l_discount * 100) AS lo_discount,
          int(l_extendedprice * 100 * (1 - l_discount)) AS lo_revenue, int(l_extendedprice * 60 / l_quantity) AS lo_supplycost,
          int(l_tax * 100) AS lo_tax, int(date_format(l_commitdate, 'yyyyMMdd')) AS lo_commitdate, l_shipmode AS lo_shipmode
        FROM tpch_lineitem JOIN tpch_orders ON l_orderkey = o_orderkey"""
            .formatted(customers, suppliers),
        "customer",
        party.formatted("c", "custkey", "customer", customers),
        "supplier",
        party.formatted("s", "suppkey", "supplier", suppliers),
        "part",
        """
        SELECT int(p_partkey) AS p_partkey, p_name, concat('MFGR#', right(p_mfgr, 1)) AS p_mfgr, concat('MFGR#', right(p_brand, 2)) AS p_category,
          concat(p_category, pmod(xxhash64(p_partkey), 40) + 1) AS p_brand1, p_type, p_size, p_container FROM tpch_part""",
        "date",
        """
        SELECT int(date_format(day, 'yyyyMMdd')) AS d_datekey, date_format(day, 'MMMM d, yyyy') AS d_date, year(day) AS d_year,
          int(date_format(day, 'yyyyMM')) AS d_yearmonthnum, date_format(day, 'MMMyyyy') AS d_yearmonth, int(dayofyear(day) DIV 7 + 1) AS d_weeknuminyear
        FROM (SELECT date_add(DATE '1992-01-01', int(id)) AS day FROM range(2556))""");
  }

  static void run(Bench bench) {
    double scale = bench.tables.scale();
    SparkSession advised = bench.turnout.newSession();
    Tpch.KEYS
        .keySet()
        .forEach(
            table -> Tpch.rows(bench.stock, table, scale).createOrReplaceTempView("tpch_" + table));
    try (Duck duck = new Duck(bench)) {
      List<String> stored = new ArrayList<>();
      tables(scale)
          .forEach(
              (table, select) -> {
                String name =
                    bench.tables.table(
                        "ssb-" + table, own -> write(bench, table, own, select, scale));
                stored.add(name);
                String view = "CREATE OR REPLACE TEMPORARY VIEW " + table + " AS SELECT * FROM ";
                Stream.of(bench.stock, advised).forEach(session -> session.sql(view + name));
                duck.run(view + duck.files(name) + "; SELECT 1");
              });
      List<String> queries =
          Lists.transform(QUERIES, name -> Tpch.resource("ssb/" + name + ".sql"));
      TpchQueries.followAdvice(advised, queries, stored);
      List<List<String>> rows = new ArrayList<>();
      double[] logRatios = new double[2];
      for (int at = 0; at < queries.size(); at++) {
        String query = queries.get(at);
        bench.warmUpBriefly(run -> Bench.run(advised, query));
        List<Double> millis =
            Bench.medianMillis(
                bench.alternateBriefly(
                    "SSB " + QUERIES.get(at),
                    List.of(
                        run -> Bench.run(bench.stock, query),
                        run -> Bench.run(advised, query),
                        run -> duck.run(query))));
        logRatios[0] += Math.log(millis.get(0) / millis.get(1)) / queries.size();
        logRatios[1] += Math.log(millis.get(2) / millis.get(1)) / queries.size();
        rows.add(
            Bench.gain(
                "q" + QUERIES.get(at),
                millis.get(0),
                millis.get(1),
                "%,.0f".formatted(millis.get(2)),
                "%.2fx".formatted(millis.get(2) / millis.get(1))));
        System.err.println(Iterables.getLast(rows));
      }
      rows.add(
          List.of(
              "geometric mean",
              "",
              "",
              "%.2fx".formatted(Math.exp(logRatios[0])),
              "",
              "%.2fx".formatted(Math.exp(logRatios[1]))));
      bench.print(
          List.of("query", "stock ms", "Turnout ms", "speed-up", "DuckDB ms", "speed-up on DuckDB"),
          rows);
      printSizes(bench, advised, stored.get(0));
    }
  }

  private static void write(Bench bench, String table, String name, String select, double scale) {
    if (table.equals("lineorder")) {
      bench.tables.cluster(
          name, new String[] {"lo_orderdate"}, "(" + select + ")", Tables.fileBytesAt(scale));
    } else {
      bench.stock.sql(
          "CREATE TABLE %s USING delta AS SELECT /*+ REPARTITION(1) */ * FROM (%s) SORT BY 1"
              .formatted(name, select));
    }
  }

  private static void printSizes(Bench bench, SparkSession advised, String table) {
    double bytes = (double) bench.tables.bytes(table);
    bench.print(
        List.of("advised for lineorder", "holds", "share of its bytes"),
        advised.sql("SHOW INDEXES ON " + table).collectAsList().stream()
            .map(
                index ->
                    List.of(
                        index.<String>getAs("keys"),
                        String.valueOf(index.<Object>getAs("include")),
                        "%.2f".formatted(index.<Long>getAs("bytes") / bytes)))
            .toList());
  }
}
