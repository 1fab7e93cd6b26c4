package dev.turnout.bench;

import dev.turnout.support.Scalas;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.types.StructType;

/** Keys that come from a stream, from a source of unknown size, from a list or from a stage. */
final class Keys {
  private static final int KEYS_PER_BATCH = 200;
  private static final int WARM_UP_BATCHES = 15;

  private final Bench bench;
  private final String spans;
  private final List<List<String>> gains = new ArrayList<>();

  private Keys(Bench bench) {
    this.bench = bench;
    spans = bench.tables.clustered("trace_id");
  }

  static void run(Bench bench) {
    Keys group = new Keys(bench);
    group.streams();
    group.stages();
    bench.print(List.of("case", "stock ms", "Turnout ms", "speed-up"), group.gains);
    group.lists();
  }

  private void streams() {
    String requests = Layouts.copy(bench, bench.tables.requests());
    bench.turnout.sql("CREATE INDEX i ON %s (request_id)".formatted(requests));
    long rows = bench.tables.rows();
    String scattered = "id * %d + <run>".formatted(rows / KEYS_PER_BATCH - 1);
    String requestIds = "sha1(string(%s)) AS request_id".formatted(scattered);
    String times =
        "timestamp_micros(1735689600000000 + (%d - id * 50 - <run>) * 400000) AS start_time";
    stream("recent keys, by layout", requests, times.formatted(rows - 1), "inner", false);
    stream(
        "scattered keys, by layout",
        spans,
        Tables.id("trace_id", scattered) + " AS trace_id",
        "inner",
        false);
    stream("scattered keys, by index", requests, requestIds, "inner", false);
    stream("LEFT JOIN, by index", requests, requestIds, "left", false);
    stream("in foreachBatch, by index", requests, requestIds, "inner", true);
  }

  /** Times whole micro-batches, each of one new file that has the column {@code key}. */
  private void stream(String name, String table, String key, String kind, boolean inSink) {
    try (Feed stock = new Feed(bench.stock, table, key, kind, inSink);
        Feed turnout = new Feed(bench.turnout, table, key, kind, inSink)) {
      IntStream.range(0, WARM_UP_BATCHES).forEach(run -> turnout.next(1_000 + run));
      compare("a micro-batch: " + name, stock::next, turnout::next);
    }
  }

  /** A running stream that joins the files of a folder to a table. */
  private final class Feed implements AutoCloseable {
    private final Path folder = bench.scratch(UUID.randomUUID().toString());
    private final String key;
    private final StreamingQuery query;
    private volatile List<String> answer = List.of();

    Feed(SparkSession session, String table, String key, String kind, boolean inSink) {
      this.key = key;
      Path input = Scalas.io(() -> Files.createDirectories(folder.resolve("input")));
      Dataset<Row> source = session.readStream().schema(keys(0).schema()).json(input.toString());
      UnaryOperator<Dataset<Row>> join =
          keys -> keys.join(keys.sparkSession().table(table), keys.columns()[0], kind);
      VoidFunction2<Dataset<Row>, Long> sink =
          (batch, id) -> answer = rowsOf(inSink ? join.apply(batch) : batch);
      query =
          Scalas.io(
              () ->
                  (inSink ? source : join.apply(source))
                      .writeStream()
                      .option("checkpointLocation", folder.resolve("checkpoint").toString())
                      .foreachBatch(sink)
                      .start());
    }

    private Dataset<Row> keys(int run) {
      return bench.stock.range(KEYS_PER_BATCH).selectExpr(key.replace("<run>", "" + run));
    }

    Bench.Timing next(int run) {
      List<String> lines = keys(run).toJSON().collectAsList();
      Path file = Scalas.io(() -> Files.write(folder.resolve(run + ".json"), lines));
      return Bench.Timing.of(
          () -> {
            answer = List.of();
            Scalas.io(() -> Files.move(file, folder.resolve("input").resolve(file.getFileName())));
            // The first wait may be ended by a listing that began before the file arrived.
            while (answer.isEmpty()) {
              query.processAllAvailable();
            }
            return answer;
          });
    }

    @Override
    public void close() {
      Scalas.io(
          () -> {
            query.stop();
            return query;
          });
    }
  }

  private void stages() {
    String scores = bench.tables.scores();
    compare(
        "the top 20 of an aggregate, joined to their spans",
        "SELECT t.*, name, ms FROM (SELECT trace_id, max(judge) AS best FROM %s GROUP BY 1 ORDER BY 2 DESC LIMIT 20) t JOIN %s USING (trace_id)"
            .formatted(scores, spans));
    for (SparkSession session : List.of(bench.stock, bench.turnout)) {
      Dataset<Row> known = session.table(bench.tables.alerts(bench.tables.rows() / 10));
      session.createDataFrame(known.javaRDD(), known.schema()).createOrReplaceTempView("many");
    }
    compare(
        "an RDD that turns out to have every key",
        "SELECT count(*), sum(n + score) FROM many JOIN %s USING (trace_id)".formatted(scores));
  }

  private void lists() {
    SparkSession session = bench.turnout;
    StructType schema = StructType.fromDDL("trace_id STRING");
    JavaSparkContext context = new JavaSparkContext(session.sparkContext());
    Dataset<Row> table = session.table(spans);
    Path folder = Scalas.io(() -> Files.createDirectories(bench.scratch("lists")));
    Function<List<String>, Dataset<Row>> rdd =
        ids ->
            table.join(
                session.createDataFrame(context.parallelize(ids).map(RowFactory::create), schema),
                "trace_id");
    Function<List<String>, Dataset<Row>> csv =
        ids -> {
          Path file = Scalas.io(() -> Files.write(folder.resolve(ids.get(0) + ".csv"), ids));
          return table.join(session.read().schema(schema).csv(file.toString()), "trace_id");
        };
    Function<List<String>, Dataset<Row>> array =
        ids ->
            table.where(
                functions.array_contains(
                    functions.lit(ids.toArray(String[]::new)), table.col("trace_id")));
    IntFunction<Bench.Timing> isin =
        withIds(ids -> table.where(table.col("trace_id").isin(ids.toArray())));
    bench.printMarks(
        List.of(
            bench.against("a join with an RDD of 3 ids, by isin", true, withIds(rdd), isin),
            bench.against("a join with a CSV file of 3 ids, by isin", true, withIds(csv), isin),
            bench.against("array_contains of 3 ids, by isin", true, withIds(array), isin)));
  }

  /** Times a query for three traces, which differ in each run. */
  private IntFunction<Bench.Timing> withIds(Function<List<String>, Dataset<Row>> query) {
    return run -> {
      Row found =
          bench
              .stock
              .sql(
                  IntStream.range(0, 3)
                      .mapToObj(i -> bench.tables.someId("trace_id", 3 * run + i))
                      .collect(Collectors.joining(", ", "SELECT * FROM VALUES (", ")")))
              .head();
      List<String> ids = IntStream.range(0, 3).mapToObj(found::getString).toList();
      return Bench.Timing.of(() -> rowsOf(query.apply(ids)));
    };
  }

  private static List<String> rowsOf(Dataset<Row> query) {
    return query.collectAsList().stream().map(Row::toString).sorted().toList();
  }

  private void compare(String name, String query) {
    compare(name, run -> Bench.run(bench.stock, query), run -> Bench.run(bench.turnout, query));
  }

  private void compare(
      String name, IntFunction<Bench.Timing> stock, IntFunction<Bench.Timing> turnout) {
    List<Double> millis = Bench.medianMillis(bench.alternate(name, true, List.of(stock, turnout)));
    gains.add(Bench.gain(name, millis.get(0), millis.get(1)));
  }
}
