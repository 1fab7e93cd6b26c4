package dev.turnout.bench;

import com.google.common.collect.Iterables;
import com.google.common.collect.Iterators;
import com.google.common.math.Stats;
import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;

/** TPC-DS on both sides, over the same tables. Each fact table is in date order. */
final class Tpcds {
  private static final Set<Integer> IN_TWO_PARTS = Set.of(14, 23, 24, 39);

  private static final int LEAST_HELPED = 7;
  private static final int MOST_HELPED = 3;

  private Tpcds() {}

  static void run(Bench bench) {
    for (Table table : Table.getBaseTables()) {
      if (table != Table.DBGEN_VERSION) {
        String stored =
            bench.tables.table("tpcds-" + table.getName(), name -> write(bench, table, name));
        String view = "CREATE OR REPLACE TEMPORARY VIEW %s AS SELECT * FROM %s";
        Stream.of(bench.stock, bench.turnout)
            .forEach(session -> session.sql(view.formatted(table.getName(), stored)));
      }
    }
    List<List<String>> rows = new ArrayList<>();
    List<Double> logRatios = new ArrayList<>();
    for (String name : queries()) {
      String query = Tpch.resource("tpcds/" + name + ".sql");
      List<Double> millis =
          Bench.medianMillis(
              bench.alternateBriefly(
                  "TPC-DS " + name,
                  List.of(
                      run -> Bench.run(bench.stock, query),
                      run -> Bench.run(bench.turnout, query))));
      double ratio = millis.get(0) / millis.get(1);
      logRatios.add(Math.log(ratio));
      rows.add(List.of(name, "%,.0f".formatted(millis.get(0)), "%.2fx".formatted(ratio)));
      System.err.println(Iterables.getLast(rows));
    }
    rows.sort(Comparator.comparingDouble(row -> Double.parseDouble(row.get(2).replace("x", ""))));
    rows.subList(LEAST_HELPED, rows.size() - MOST_HELPED).clear();
    rows.add(LEAST_HELPED, List.of("...", "", ""));
    rows.add(List.of("geometric mean", "", "%.2fx".formatted(Math.exp(Stats.meanOf(logRatios)))));
    bench.print(List.of("query", "stock ms", "speed-up"), rows);
  }

  private static List<String> queries() {
    return IntStream.rangeClosed(1, 99)
        .boxed()
        .flatMap(
            number ->
                (IN_TWO_PARTS.contains(number) ? Stream.of("a", "b") : Stream.of(""))
                    .map(part -> "q" + number + part))
        .toList();
  }

  private static void write(Bench bench, Table table, String name) {
    double scale = bench.tables.scale();
    int files = table.isChild() ? 6 : table.hasChild() || table == Table.INVENTORY ? 24 : 1;
    int parts = files > 1 ? bench.stock.leafNodeDefaultParallelism() : 1;
    List<Column> columns = List.of(table.getColumns());
    Dataset<Row> rows =
        bench
            .stock
            .createDataFrame(
                new JavaSparkContext(bench.stock.sparkContext())
                    .parallelize(IntStream.rangeClosed(1, parts).boxed().toList(), parts)
                    .flatMap(part -> generate(table, scale, part, parts)),
                DataTypes.createStructType(
                    columns.stream()
                        .map(
                            c ->
                                DataTypes.createStructField(
                                    c.getName(), DataTypes.StringType, true))
                        .toList()))
            .selectExpr(columns.stream().map(Tpcds::typed).toArray(String[]::new))
            // The queries have the name from the second version of the specification.
            .withColumnRenamed("c_last_review_date_sk", "c_last_review_date")
            // Cutting ranges takes a pass of its own, and the generator is slow.
            .cache();
    String date = columns.get(0).getName();
    (files == 1 ? rows : rows.repartitionByRange(files, rows.col(date)).sortWithinPartitions(date))
        .createOrReplaceTempView("generated");
    bench.stock.sql("CREATE TABLE %s USING delta AS SELECT * FROM generated".formatted(name));
    rows.unpersist();
  }

  private static Iterator<Row> generate(Table table, double scale, int part, int parts) {
    Session session =
        Session.getDefaultSession()
            .withScale(scale)
            .withParallelism(parts)
            .withChunkNumber(part)
            .withTable(table);
    return Iterators.transform(
        Results.constructResults(table, session).iterator(),
        withChildren -> RowFactory.create(withChildren.get(0).toArray()));
  }

  private static String typed(Column column) {
    ColumnType type = column.getType();
    String sql =
        switch (type.getBase()) {
          case INTEGER, IDENTIFIER -> "INT";
          case DATE -> "DATE";
          case DECIMAL ->
              "DECIMAL(%s, %s)"
                  .formatted(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
          case VARCHAR, CHAR, TIME -> "STRING";
        };
    return "CAST(%1$s AS %2$s) AS %1$s".formatted(column.getName(), sql);
  }
}
