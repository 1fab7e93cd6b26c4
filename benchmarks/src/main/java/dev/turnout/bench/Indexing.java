package dev.turnout.bench;

import com.google.common.base.Stopwatch;
import dev.turnout.catalyst.Exprs;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.IntFunction;
import org.apache.commons.io.FileUtils;

/** Indexes on the spans in time order, against stock Spark on the same table. */
final class Indexing {
  private static final int APPENDS = 100;
  private static final String TOTALS = "SELECT count(*), sum(ms), max(name) FROM ";

  private Indexing() {}

  static void run(Bench bench) {
    long rows = bench.tables.rows();
    String table = Layouts.copy(bench, bench.tables.requests());
    String tenth = Layouts.copy(bench, bench.tenth.requests());
    List<List<String>> builds = new ArrayList<>();
    builds.add(build(bench, tenth, rows / 10, "request_id"));
    builds.add(build(bench, table, rows, "request_id"));
    builds.add(build(bench, table, rows, "user_id"));
    bench.print(
        List.of(
            "index",
            "rows",
            "build ms",
            "stock's sort and write ms",
            "time / stock's",
            "bytes a row",
            "beyond the key"),
        builds);

    bench.compare("lookup of a unique key", lookup(table, rows));
    IntFunction<String> user =
        run ->
            "SELECT * FROM %s WHERE user_id = %s"
                .formatted(table, Tables.user(String.valueOf(run * 104_729L % rows)));
    bench.compare("200 rows of one user", user);
    for (int count : List.of(5, 1_000)) {
      String keys = bench.tables.requestIds(count);
      bench.compare(
          "join, %,d keys".formatted(count),
          run -> "SELECT s.* FROM %s k JOIN %s s USING (request_id)".formatted(keys, table));
      bench.compare(
          "EXISTS, %,d keys".formatted(count),
          run ->
              "SELECT count(*) FROM %s k WHERE EXISTS (SELECT 1 FROM %s s WHERE s.request_id = k.request_id AND s.ms > 5000)"
                  .formatted(keys, table));
    }
    bench.compare(
        "first 10 rows by the key",
        run -> "SELECT * FROM %s ORDER BY request_id LIMIT 10".formatted(table));
    bench.compare(
        "a tenth of the rows by the key", run -> TOTALS + table + " WHERE request_id < '1a'");
    bench.compare(
        "a predicate that no index helps", run -> TOTALS + table + " WHERE tokens % 3 = 0");
    List<List<String>> marks = new ArrayList<>();
    marks.add(
        against(
            bench,
            "lookup, by one in a tenth of the rows",
            lookup(table, rows),
            lookup(tenth, rows / 10)));
    bench.turnout.sql(
        "CREATE INDEX whole ON %s (user_id) OPTIONS (include = '*')".formatted(table));
    bench.compare("200 rows of one user, include = '*'", user);
    bench.printComparisons();
    bench.turnout.sql("DROP INDEX whole ON " + table);
    bench.turnout.sql("DROP INDEX by_user_id ON " + table);
    marks.addAll(upkeep(bench, table));
    bench.printMarks(marks);
  }

  private static IntFunction<String> lookup(String table, long rows) {
    return run ->
        "SELECT * FROM %s WHERE request_id = sha1('%d')".formatted(table, run * 104_729L % rows);
  }

  private static List<String> against(
      Bench bench, String name, IntFunction<String> ours, IntFunction<String> mark) {
    return bench.against(
        name,
        false,
        run -> Bench.run(bench.turnout, ours.apply(run)),
        run -> Bench.run(bench.turnout, mark.apply(run)));
  }

  /** Stock sorts and writes the key with two numbers, and then the key alone for its size. */
  private static List<String> build(Bench bench, String table, long rows, String key) {
    System.err.println("building by " + key);
    Path scratch = bench.scratch(UUID.randomUUID().toString());
    double stock =
        millis(
            () ->
                bench
                    .stock
                    .sql("SELECT %1$s, ms, tokens FROM %2$s ORDER BY %1$s".formatted(key, table))
                    .write()
                    .option("compression", "zstd")
                    .parquet(scratch + "/all"));
    double ours =
        millis(
            () -> bench.turnout.sql("CREATE INDEX by_%1$s ON %2$s (%1$s)".formatted(key, table)));
    bench
        .stock
        .read()
        .parquet(scratch + "/all")
        .select(key)
        .write()
        .option("compression", "zstd")
        .parquet(scratch + "/key");
    double bytes =
        bench
            .turnout
            .sql("CALL turnout.indexes(table => %s)".formatted(Exprs.quoted(table)))
            .where("name = 'by_" + key + "'")
            .head()
            .<Long>getAs("bytes");
    double keyBytes =
        FileUtils.listFiles(scratch.resolve("key").toFile(), new String[] {"parquet"}, false)
            .stream()
            .mapToLong(File::length)
            .sum();
    return List.of(
        key,
        "%,d".formatted(rows),
        "%,.0f".formatted(ours),
        "%,.0f".formatted(stock),
        "%.2fx".formatted(ours / stock),
        "%.1f".formatted(bytes / rows),
        "%.1f".formatted((bytes - keyBytes) / rows));
  }

  /** Two clones of the table take the same writes in turn, and only one has an index. */
  private static List<List<String>> upkeep(Bench bench, String unchanged) {
    long rows = bench.tables.rows();
    String plain = Layouts.copy(bench, bench.tables.requests());
    String indexed = Layouts.copy(bench, bench.tables.requests());
    bench.turnout.sql("CREATE INDEX i ON %s (request_id)".formatted(indexed));
    System.err.println("appending");
    double[] totals = new double[2];
    for (int append = 0; append < APPENDS; append++) {
      String select =
          Tables.requestRows(
              "range(%d, %d, 1, 1)"
                  .formatted(rows + append * 1_000L, rows + (append + 1) * 1_000L));
      totals[0] += millis(() -> bench.turnout.sql("INSERT INTO " + indexed + " " + select));
      totals[1] += millis(() -> bench.turnout.sql("INSERT INTO " + plain + " " + select));
    }
    List<List<String>> marks = new ArrayList<>();
    marks.add(Bench.mark("100 appends, by those with no index", totals[0], totals[1]));
    marks.add(
        against(
            bench,
            "lookup after them, by a fresh index's",
            lookup(indexed, rows),
            lookup(unchanged, rows)));
    bench.turnout.sql("CALL turnout.maintain(table => %s)".formatted(Exprs.quoted(indexed)));
    bench.turnout.sql(
        "UPDATE %s SET ms = 0 WHERE request_id IN (sha1('1'), sha1('400000'))".formatted(indexed));
    marks.add(
        against(
            bench,
            "lookup after an UPDATE, by a fresh index's",
            lookup(indexed, rows),
            lookup(unchanged, rows)));
    return marks;
  }

  private static double millis(Runnable work) {
    Stopwatch clock = Stopwatch.createStarted();
    work.run();
    return clock.elapsed().toNanos() / 1e6;
  }
}
