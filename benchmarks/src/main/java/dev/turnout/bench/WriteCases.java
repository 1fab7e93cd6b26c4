package dev.turnout.bench;

import com.google.common.base.Verify;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Statements that change the requests table, and their timing on a clone for each side. */
final class WriteCases {
  static final String UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

  private final Bench bench;
  private final long rows;
  private final List<List<String>> results = new ArrayList<>();

  WriteCases(Bench bench) {
    this.bench = bench;
    this.rows = bench.tables.rows();
  }

  /** Delta's commit path is long, and the JIT takes about this many commits to compile it. */
  void warmUp() {
    System.err.println("warming up writes");
    String table = withVectors(bench.tenth.requests());
    for (int run = 0; run < 40; run++) {
      Bench.run(run % 5 == 0 ? bench.stock : bench.turnout, recent(table, rows / 10, run, UPSERT));
    }
  }

  void compare(
      String name,
      Supplier<String> table,
      boolean indexed,
      BiFunction<String, Integer, String> statement) {
    String theirs = table.get();
    String ours = indexed ? indexed(table.get()) : table.get();
    List<List<Bench.Timing>> runs =
        bench.alternate(
            name,
            true,
            List.of(
                run -> Bench.run(bench.stock, statement.apply(theirs, run)),
                run -> Bench.run(bench.turnout, statement.apply(ours, run))));
    add(
        name,
        theirs,
        ours,
        Bench.median(runs.get(0), Bench.Timing::millis),
        Bench.median(runs.get(1), Bench.Timing::millis));
  }

  /** Adds a row to the results, once it has checked that the two tables have the same rows. */
  void add(String name, String theirs, String ours, double stock, double turnout) {
    String digest = "SELECT count(*), bit_xor(xxhash64(*)) FROM ";
    Verify.verify(
        Bench.run(bench.stock, digest + theirs)
            .answer()
            .equals(Bench.run(bench.stock, digest + ours).answer()),
        "%s: the tables differ",
        name);
    results.add(Bench.gain(name, stock, turnout));
  }

  void print() {
    bench.print(List.of("case", "stock ms", "Turnout ms", "speed-up"), results);
    results.clear();
  }

  String withVectors(String table) {
    String copy = Layouts.copy(bench, table);
    bench.stock.sql(
        "ALTER TABLE %s SET TBLPROPERTIES (delta.enableDeletionVectors = true)".formatted(copy));
    return copy;
  }

  String indexed(String table) {
    bench.turnout.sql("CREATE INDEX i ON %s (request_id)".formatted(table));
    return table;
  }

  /** 500 of the table's last rows and 500 new ones, matched by their time. */
  static String recent(String table, long rows, int run, String clauses) {
    String ids =
        "(SELECT IF(id < 500, %d - id - 1, %d + id) AS id FROM range(0, 1000, 1, 1))"
            .formatted(rows - run % 100 * 500L, rows + run * 1_000L);
    return merge(table, Tables.requestRows(ids), "start_time", clauses);
  }

  String scattered(String table, long count, int run) {
    String ids =
        "(SELECT id * %d + %d AS id FROM range(0, %d, 1, 1))"
            .formatted(rows / count, run % (rows / count), count);
    return merge(table, Tables.requestRows(ids), "request_id", UPSERT);
  }

  static String merge(String table, String changes, String key, String clauses) {
    return "MERGE INTO %1$s t USING (SELECT * EXCEPT (ms), -ms AS ms FROM (%2$s)) s ON t.%3$s = s.%3$s %4$s"
        .formatted(table, changes, key, clauses);
  }
}
