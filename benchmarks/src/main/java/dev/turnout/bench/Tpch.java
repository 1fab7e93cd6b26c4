package dev.turnout.bench;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterators;
import com.google.common.io.Resources;
import dev.turnout.support.Scalas;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The data and queries of TPC-H. Money is DECIMAL, so that every answer is exact. */
public final class Tpch {
  public static final int QUERIES = 22;

  /** For each table, the column that it is clustered by, and then those of its other layouts. */
  public static final ImmutableMap<String, List<String>> KEYS =
      ImmutableMap.of(
          "lineitem", List.of("l_shipdate", "l_orderkey", "l_partkey"),
          "orders", List.of("o_orderdate", "o_orderkey", "o_custkey"),
          "customer", List.of("c_custkey"),
          "part", List.of("p_partkey"),
          "partsupp", List.of("ps_partkey"),
          "supplier", List.of("s_suppkey"),
          "nation", List.of("n_nationkey"),
          "region", List.of("r_regionkey"));

  private Tpch() {}

  /** From 1, as Spark's own tests have it. */
  public static String query(int number) {
    return resource("tpch/q" + number + ".sql");
  }

  /** Returns a query from the jar of Spark's tests. */
  static String resource(String path) {
    return Scalas.io(() -> Resources.toString(Resources.getResource(path), StandardCharsets.UTF_8));
  }

  public static Dataset<Row> rows(SparkSession spark, String table, double scale) {
    int parts = spark.leafNodeDefaultParallelism();
    StructField[] fields =
        TpchTable.getTable(table).getColumns().stream()
            .map(
                column -> DataTypes.createStructField(column.getColumnName(), typeOf(column), true))
            .toArray(StructField[]::new);
    return spark.createDataFrame(
        new JavaSparkContext(spark.sparkContext())
            .parallelize(IntStream.rangeClosed(1, parts).boxed().toList(), parts)
            .flatMap(part -> generate(TpchTable.getTable(table), scale, part, parts)),
        new StructType(fields));
  }

  private static <E extends TpchEntity> Iterator<Row> generate(
      TpchTable<E> table, double scale, int part, int parts) {
    return Iterators.transform(
        table.createGenerator(scale, part, parts).iterator(),
        entity ->
            RowFactory.create(
                table.getColumns().stream().map(column -> value(column, entity)).toArray()));
  }

  private static DataType typeOf(TpchColumn<?> column) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> DataTypes.LongType;
      case INTEGER -> DataTypes.IntegerType;
      case DATE -> DataTypes.DateType;
      case DOUBLE -> DataTypes.createDecimalType(15, 2);
      case VARCHAR -> DataTypes.StringType;
    };
  }

  private static <E extends TpchEntity> Object value(TpchColumn<E> column, E entity) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> Long.valueOf(column.getIdentifier(entity));
      case INTEGER -> Integer.valueOf(column.getInteger(entity));
      case DATE -> LocalDate.ofEpochDay(column.getDate(entity));
      case DOUBLE -> BigDecimal.valueOf(Math.round(column.getDouble(entity) * 100), 2);
      case VARCHAR -> column.getString(entity);
    };
  }
}
