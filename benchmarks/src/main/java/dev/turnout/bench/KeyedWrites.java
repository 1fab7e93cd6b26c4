package dev.turnout.bench;

import com.google.common.base.Verify;
import dev.turnout.catalyst.Exprs;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** MERGE, UPDATE and DELETE as whole statements, each on its own clone of a table. */
final class KeyedWrites {
  private static final String UPSERT =
      "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";
  private static final String INSERT = "WHEN NOT MATCHED THEN INSERT *";
  private static final int BATCHES = 50;

  private final Bench bench;
  private final long rows;
  private final List<List<String>> results = new ArrayList<>();

  private KeyedWrites(Bench bench) {
    this.bench = bench;
    this.rows = bench.tables.rows();
  }

  /** Delta's commit path is long, and the JIT takes about this many commits to compile it. */
  private void warmUp() {
    System.err.println("warming up writes");
    String table = withVectors(bench.tenth.requests());
    for (int run = 0; run < 12; run++) {
      Bench.run(run % 2 == 0 ? bench.stock : bench.turnout, recent(table, rows / 10, run, UPSERT));
    }
  }

  static void run(Bench bench) {
    new KeyedWrites(bench).againstStock();
  }

  static void runMarks(Bench bench) {
    new KeyedWrites(bench).marks();
  }

  static void runSources(Bench bench) {
    new KeyedWrites(bench).sources();
  }

  /** Statements that find their rows by a query of the target itself. */
  private void sources() {
    compare(
        "SCD type 2 of 1,000 recent rows",
        () -> withVectors(bench.tables.requests()),
        false,
        this::slowlyChanging);
    bench.print(List.of("case", "stock ms", "Turnout ms", "speed-up"), results);

    String table = withVectors(bench.tables.requests());
    bench.turnout.sql(
        "CALL turnout.add_index(table => %s, name => 'i', keys => 'upper(request_id)')"
            .formatted(Exprs.quoted(table)));
    String keys = "(SELECT upper(sha1(string(id * %d + %d))) AS k FROM range(0, 3, 1, 1))";
    bench.printMarks(
        List.of(
            bench.against(
                "DELETE of 3 rows by a subquery on an indexed expression, by the like MERGE",
                true,
                run ->
                    affected(
                        "DELETE FROM %s WHERE upper(request_id) IN %s"
                            .formatted(table, keys.formatted(rows / 3, 2 * run))),
                run ->
                    affected(
                        "MERGE INTO %s t USING %s s ON upper(t.request_id) = s.k WHEN MATCHED THEN DELETE"
                            .formatted(table, keys.formatted(rows / 3, 2 * run + 1))))));
  }

  private Bench.Timing affected(String statement) {
    return Bench.Timing.of(() -> List.of(bench.turnout.sql(statement).head().get(0).toString()));
  }

  /** Closes each changed row by a negative {@code ms}, and adds its successor. */
  private String slowlyChanging(String table, int run) {
    String changes =
        Tables.requestRows(
            "(SELECT %d - id AS id FROM range(1, 1001, 1, 1))"
                .formatted(rows - run % 300 * 1_000L));
    return """
        MERGE INTO %1$s t USING (
          SELECT start_time AS key, * FROM (%2$s) UNION ALL
          SELECT NULL, u.* FROM (%2$s) u JOIN %1$s c ON u.start_time = c.start_time WHERE c.ms >= 0) s
        ON t.start_time = s.key WHEN MATCHED AND t.ms >= 0 THEN UPDATE SET ms = -1 WHEN NOT MATCHED THEN INSERT *"""
        .formatted(table, changes);
  }

  private void againstStock() {
    warmUp();
    String requests = bench.tables.requests();
    compare(
        "upsert of 1,000 recent rows, vectors",
        () -> withVectors(requests),
        false,
        (t, run) -> recent(t, rows, run, UPSERT));
    compare(
        "the same, copy-on-write",
        () -> Layouts.copy(bench, requests),
        false,
        (t, run) -> recent(t, rows, run, UPSERT));
    compare(
        "insert-only MERGE of those rows",
        () -> Layouts.copy(bench, requests),
        false,
        (t, run) -> recent(t, rows, run, INSERT));
    compare(
        "upsert of 100 scattered rows, index",
        () -> withVectors(requests),
        true,
        (t, run) -> scattered(t, 100, run));
    compare(
        "MERGE that deletes 5 keys, clustered",
        () -> withVectors(bench.tables.clustered("trace_id")),
        false,
        (t, run) ->
            "MERGE INTO %s t USING (SELECT %s AS trace_id FROM range(0, 5, 1, 1)) s ON t.trace_id = s.trace_id WHEN MATCHED THEN DELETE"
                .formatted(t, Tables.id("trace_id", "id * 10 + " + run * 50)));
    compare(
        "DELETE by one indexed value",
        () -> withVectors(requests),
        true,
        (t, run) ->
            "DELETE FROM %s WHERE request_id = sha1('%d')".formatted(t, run * 104_729L % rows));
    compare(
        "DELETE of a day by date_trunc",
        () -> withVectors(requests),
        false,
        (t, run) ->
            "DELETE FROM %s WHERE date_trunc('day', start_time) = DATE '2025-01-01' + %d"
                .formatted(t, run % 46));
    compare(
        "a source that touches every file, no index",
        () -> withVectors(requests),
        false,
        (t, run) -> scattered(t, 1_000, run));
    compare(
        "a source of a tenth of the rows",
        () -> withVectors(requests),
        false,
        (t, run) -> scattered(t, rows / 10, run));
    bench.print(List.of("case", "stock ms", "Turnout ms", "speed-up"), results);
  }

  private void compare(
      String name,
      Supplier<String> table,
      boolean indexed,
      BiFunction<String, Integer, String> statement) {

    String theirs = table.get();
    String ours = table.get();
    if (indexed) {
      bench.turnout.sql("CREATE INDEX i ON %s (request_id)".formatted(ours));
    }
    List<List<Bench.Timing>> runs =
        bench.alternate(
            name,
            true,
            List.of(
                run -> Bench.run(bench.stock, statement.apply(theirs, run)),
                run -> Bench.run(bench.turnout, statement.apply(ours, run))));
    String digest = "SELECT count(*), bit_xor(xxhash64(*)) FROM ";
    Verify.verify(
        Bench.run(bench.stock, digest + theirs)
            .answer()
            .equals(Bench.run(bench.stock, digest + ours).answer()),
        "%s: the tables differ",
        name);
    double stock = Bench.median(runs.get(0), Bench.Timing::millis);
    double turnout = Bench.median(runs.get(1), Bench.Timing::millis);
    results.add(
        List.of(
            name,
            "%,.0f".formatted(stock),
            "%,.0f".formatted(turnout),
            "%.2fx".formatted(stock / turnout)));
  }

  private void marks() {
    warmUp();
    String whole = withVectors(bench.tables.requests());
    String tenth = withVectors(bench.tenth.requests());
    results.add(
        bench.against(
            "1,000-row upsert, by one into a tenth of the rows",
            false,
            timed(run -> recent(whole, rows, run, UPSERT)),
            timed(run -> recent(tenth, rows / 10, run, UPSERT))));

    String alone = withVectors(bench.tables.requests());
    String follower = Tables.nameOf(bench.scratch("by-user").toString());
    String proxy =
        Layouts.managed(bench, "patched", "immediate", withVectors(bench.tables.requests()));
    bench.turnout.sql(
        "CALL turnout.add_layout(table => '%s', name => %s, sorted_by => 'user_id')"
            .formatted(proxy, Exprs.quoted(follower)));
    results.add(
        bench.against(
            "40-row MERGE through a proxy, by one on its primary alone",
            true,
            timed(run -> scattered(proxy, 40, run)),
            timed(run -> scattered(alone, 40, run))));
    Row written =
        bench
            .turnout
            .sql("DESCRIBE HISTORY %s LIMIT 1".formatted(follower))
            .selectExpr("operationMetrics.numAddedBytes")
            .head();

    results.add(stream());
    bench.printMarks(results);
    bench.print(
        List.of("case", "bytes of rows written to the follower"),
        List.of(
            List.of(
                "the 40-row MERGE, in 40 files",
                "%,d".formatted(Long.parseLong(written.getString(0))))));
  }

  /** Each batch updates 500 rows of the one before, and adds 500. */
  private List<String> stream() {
    System.err.println("running a stream of upserts");
    String table = withVectors(bench.tables.requests());
    bench.turnout.sql("CREATE INDEX i ON %s (request_id)".formatted(table));
    List<Bench.Timing> batches = new ArrayList<>();
    VoidFunction2<Dataset<Row>, Long> upsert =
        (batch, id) ->
            batches.add(
                Bench.Timing.of(
                    () -> {
                      batch.createOrReplaceTempView("batch");
                      String changes =
                          Tables.requestRows(
                              "(SELECT %d + value - %d AS id FROM batch)"
                                  .formatted(rows - 500, id * 500));
                      batch.sparkSession().sql(merge(table, changes, "request_id", UPSERT));
                      return List.of();
                    }));
    Scalas.io(
        () -> {
          var query =
              bench
                  .turnout
                  .readStream()
                  .format("rate-micro-batch")
                  .option("rowsPerBatch", 1_000)
                  .option("numPartitions", 1)
                  .load()
                  .where("value < " + BATCHES * 1_000)
                  .writeStream()
                  .foreachBatch(upsert)
                  .start();
          while (batches.size() < BATCHES && !query.awaitTermination(100)) {}
          query.stop();
          return query;
        });
    double first = Bench.median(batches.subList(0, 10), Bench.Timing::millis);
    double last = Bench.median(batches.subList(BATCHES - 10, BATCHES), Bench.Timing::millis);
    return List.of(
        "the last ten of 50 streamed upserts, by the first ten",
        "%,.1f".formatted(last),
        "%,.1f".formatted(first),
        "%.2fx".formatted(last / first));
  }

  private IntFunction<Bench.Timing> timed(IntFunction<String> statement) {
    return run -> Bench.run(bench.turnout, statement.apply(run));
  }

  private String withVectors(String table) {
    String copy = Layouts.copy(bench, table);
    bench.stock.sql(
        "ALTER TABLE %s SET TBLPROPERTIES (delta.enableDeletionVectors = true)".formatted(copy));
    return copy;
  }

  /** 500 of the table's last rows and 500 new ones, matched by their time. */
  private static String recent(String table, long rows, int run, String clauses) {
    String ids =
        "(SELECT IF(id < 500, %d - id - 1, %d + id) AS id FROM range(0, 1000, 1, 1))"
            .formatted(rows - run % 100 * 500L, rows + run * 1_000L);
    return merge(table, Tables.requestRows(ids), "start_time", clauses);
  }

  private String scattered(String table, long count, int run) {
    String ids =
        "(SELECT id * %d + %d AS id FROM range(0, %d, 1, 1))"
            .formatted(rows / count, run % (rows / count), count);
    return merge(table, Tables.requestRows(ids), "request_id", UPSERT);
  }

  private static String merge(String table, String changes, String key, String clauses) {
    return "MERGE INTO %1$s t USING (SELECT * EXCEPT (ms), -ms AS ms FROM (%2$s)) s ON t.%3$s = s.%3$s %4$s"
        .formatted(table, changes, key, clauses);
  }
}
