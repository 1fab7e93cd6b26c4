package dev.turnout.bench;

import dev.turnout.catalyst.Exprs;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.spark.sql.Row;

/** MERGE, UPDATE and DELETE as whole statements, each on its own clone of a table. */
final class KeyedWrites {
  private final Bench bench;
  private final long rows;
  private final WriteCases writes;

  private KeyedWrites(Bench bench) {
    this.bench = bench;
    this.rows = bench.tables.rows();
    this.writes = new WriteCases(bench);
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
    writes.compare(
        "SCD type 2 of 1,000 recent rows",
        () -> writes.withVectors(bench.tables.requests()),
        false,
        this::slowlyChanging);
    writes.print();

    String table = writes.withVectors(bench.tables.requests());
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
    writes.warmUp();
    String requests = bench.tables.requests();
    writes.compare(
        "upsert of 1,000 recent rows, copy-on-write",
        () -> Layouts.copy(bench, requests),
        false,
        (t, run) -> WriteCases.recent(t, rows, run, WriteCases.UPSERT));
    writes.compare(
        "insert-only MERGE of those rows",
        () -> Layouts.copy(bench, requests),
        false,
        (t, run) -> WriteCases.recent(t, rows, run, "WHEN NOT MATCHED THEN INSERT *"));
    writes.compare(
        "MERGE that deletes 5 keys, clustered",
        () -> writes.withVectors(bench.tables.clustered("trace_id")),
        false,
        (t, run) ->
            "MERGE INTO %s t USING (SELECT %s AS trace_id FROM range(0, 5, 1, 1)) s ON t.trace_id = s.trace_id WHEN MATCHED THEN DELETE"
                .formatted(t, Tables.id("trace_id", "id * 10 + " + run * 50)));
    writes.compare(
        "DELETE of a day by date_trunc",
        () -> writes.withVectors(requests),
        false,
        (t, run) ->
            "DELETE FROM %s WHERE date_trunc('day', start_time) = DATE '2025-01-01' + %d"
                .formatted(t, run % 46));
    writes.compare(
        "a source that touches every file, no index",
        () -> writes.withVectors(requests),
        false,
        (t, run) -> writes.scattered(t, 1_000, run));
    writes.compare(
        "a source of a tenth of the rows",
        () -> writes.withVectors(requests),
        false,
        (t, run) -> writes.scattered(t, rows / 10, run));
    writes.print();
  }

  private void marks() {
    List<List<String>> results = new ArrayList<>();
    writes.warmUp();
    String whole = writes.withVectors(bench.tables.requests());
    String tenth = writes.withVectors(bench.tenth.requests());
    results.add(
        bench.against(
            "1,000-row upsert, by one into a tenth of the rows",
            false,
            timed(run -> WriteCases.recent(whole, rows, run, WriteCases.UPSERT)),
            timed(run -> WriteCases.recent(tenth, rows / 10, run, WriteCases.UPSERT))));

    String alone = writes.withVectors(bench.tables.requests());
    String follower = Tables.nameOf(bench.scratch("by-user").toString());
    String proxy =
        Layouts.managed(bench, "patched", "immediate", writes.withVectors(bench.tables.requests()));
    bench.turnout.sql(
        "CALL turnout.add_layout(table => '%s', name => %s, sorted_by => 'user_id')"
            .formatted(proxy, Exprs.quoted(follower)));
    results.add(
        bench.against(
            "40-row MERGE through a proxy, by one on its primary alone",
            true,
            timed(run -> writes.scattered(proxy, 40, run)),
            timed(run -> writes.scattered(alone, 40, run))));
    Row written =
        bench
            .turnout
            .sql("DESCRIBE HISTORY %s LIMIT 1".formatted(follower))
            .selectExpr("operationMetrics.numAddedBytes")
            .head();

    bench.printMarks(results);
    bench.print(
        List.of("case", "bytes of rows written to the follower"),
        List.of(
            List.of(
                "the 40-row MERGE, in 40 files",
                "%,d".formatted(Long.parseLong(written.getString(0))))));
  }

  private IntFunction<Bench.Timing> timed(IntFunction<String> statement) {
    return run -> Bench.run(bench.turnout, statement.apply(run));
  }
}
