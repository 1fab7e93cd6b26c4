package dev.turnout.bench;

import com.google.common.collect.Sets;
import dev.turnout.catalyst.Exprs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.apache.commons.io.FileUtils;

/** Ten times the usual rows in 16 files of about 200 MB, as Spark leaves them by default. */
final class Scale {
  private static final int FILES = 16;
  private static final int APPENDS = 100;

  private Scale() {}

  /** A request's key is unique and in no order. Its id and time follow the order of the rows. */
  private static String requests(long from, long until, int files) {
    return """
        SELECT id, xxhash64(id) AS request_id, timestamp_micros(1735689600000000 + id * 40000) AS start_time,
          CAST(pmod(xxhash64(id, 1), 5000000) AS INT) AS user_id, CAST(pmod(xxhash64(id, 2), 10000) AS INT) AS ms,
          CAST(pmod(xxhash64(id, 3), 4000) AS INT) AS tokens, concat('step-', pmod(xxhash64(id, 4), 40)) AS name,
          CAST(pmod(xxhash64(id, 5), 10000000) AS INT) AS bytes FROM range(%d, %d, 1, %d)"""
        .formatted(from, until, files);
  }

  static void run(Bench bench) {
    long rows = 10 * bench.tables.rows();
    String table =
        bench.tables.table(
            "scale",
            name -> {
              bench.stock.sql(
                  "CREATE TABLE %s USING delta AS %s".formatted(name, requests(0, rows, FILES)));
              bench.turnout.sql("CREATE INDEX by_request ON %s (request_id)".formatted(name));
            });
    compare(bench, "a lookup through an index", lookup(table, rows));
    for (int count : List.of(100, 1_000, 100_000)) {
      String keys =
          bench.tables.table(
              "scale-keys-" + count,
              name ->
                  bench.stock.sql(
                      "CREATE TABLE %s USING delta AS SELECT xxhash64(id * %d) AS request_id FROM range(0, %d, 1, 1)"
                          .formatted(name, rows / count - 1, count)));
      compare(
          bench,
          "a join with %,d keys".formatted(count),
          run -> "SELECT s.* FROM %s k JOIN %s s USING (request_id)".formatted(keys, table));
    }
    compare(
        bench,
        "a lookup by the column that the files are in order of",
        run -> "SELECT * FROM %s WHERE id = %d".formatted(table, run * 7_368_787L % rows));
    long hours = Math.max(1, rows / 90_000);
    compare(
        bench,
        "one hour by date_trunc, grouped",
        run ->
            "SELECT name, count(*), sum(ms) FROM %s WHERE date_trunc('hour', start_time) = timestamp_seconds(%d) GROUP BY name"
                .formatted(table, 1735689600 + 3600 * (run * 397L % hours)));
    bench.printComparisons();
    afterWrites(bench, table, rows);
  }

  /** Stock takes seconds, so taking turns would leave Turnout too few runs for the JIT. */
  private static void compare(Bench bench, String name, IntFunction<String> query) {
    bench.warmUp(query);
    bench.compare(name, query);
  }

  private static IntFunction<String> lookup(String table, long rows) {
    return run ->
        "SELECT * FROM %s WHERE request_id = xxhash64(%dL)"
            .formatted(table, run * 7_368_787L % rows);
  }

  private static void afterWrites(Bench bench, String fresh, long rows) {
    java.nio.file.Path folder = bench.tables.path("scale-written");
    java.nio.file.Path maintained = bench.tables.path("scale-maintained");
    String table = Tables.nameOf(folder.toString());
    link(bench.tables.path("scale"), folder);
    try {
      bench.turnout.sql(
          "ALTER TABLE %s SET TBLPROPERTIES (delta.enableDeletionVectors = true)".formatted(table));
      bench.turnout.sql("DELETE FROM %s WHERE request_id = xxhash64(5L)".formatted(table));
      Set<String> before = runsIn(folder);
      double millis = Bench.run(bench.turnout, "VACUUM " + table).millis();
      bench.print(
          List.of("case", "runs", "runs rewritten", "ms"),
          List.of(
              List.of(
                  "VACUUM after one deleted row",
                  "" + before.size(),
                  "" + Sets.difference(runsIn(folder), before).size(),
                  "%,.0f".formatted(millis))));

      BiFunction<String, String, List<String>> measure =
          (name, mark) ->
              bench.against(
                  name,
                  true,
                  run -> Bench.run(bench.turnout, lookup(table, rows).apply(run + 1)),
                  run -> Bench.run(bench.turnout, lookup(mark, rows).apply(run + 1)));
      bench.turnout.sql(
          "UPDATE %s SET ms = 0 WHERE request_id IN (xxhash64(1L), xxhash64(%dL))"
              .formatted(table, rows / 2));
      List<String> updated = measure.apply("a lookup after an UPDATE, by a fresh index's", fresh);
      for (long from = rows; from < rows + APPENDS * 1_000; from += 1_000) {
        bench.turnout.sql("INSERT INTO %s %s".formatted(table, requests(from, from + 1_000, 1)));
      }
      // Delta lists a longer log more slowly, so the fresh index gets the same one.
      link(folder, maintained);
      String twin = Tables.nameOf(maintained.toString());
      bench.turnout.sql("CALL turnout.maintain(table => %s)".formatted(Exprs.quoted(twin)));
      bench.printMarks(
          List.of(
              updated,
              measure.apply("a lookup after 100 appends, by one after maintain", twin),
              measure.apply("the same, by one before the appends", fresh)));
    } finally {
      FileUtils.deleteQuietly(folder.toFile());
      FileUtils.deleteQuietly(maintained.toFile());
    }
  }

  private static Set<String> runsIn(java.nio.file.Path table) {
    return FileUtils.listFiles(table.toFile(), new String[] {"run"}, true).stream()
        .map(java.io.File::getName)
        .collect(Collectors.toSet());
  }

  /** Copies a table by hard links, which is sound since Delta and Turnout change no file. */
  static void link(java.nio.file.Path from, java.nio.file.Path to) {
    FileUtils.deleteQuietly(to.toFile());
    try {
      for (java.io.File file : FileUtils.listFiles(from.toFile(), null, true)) {
        java.nio.file.Path copy = to.resolve(from.relativize(file.toPath()));
        java.nio.file.Files.createDirectories(copy.getParent());
        java.nio.file.Files.createLink(copy, file.toPath());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
