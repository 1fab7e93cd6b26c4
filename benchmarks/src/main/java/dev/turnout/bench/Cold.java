package dev.turnout.bench;

import com.google.common.base.Verify;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.IntFunction;
import org.apache.spark.sql.delta.DeltaLog;

/** An application's first query: each run is a new process. See {@link FirstQuery}. */
final class Cold {
  /** Each run takes half a minute, so there are at most so many. */
  private static final int MAX_RUNS = 3;

  /** The bounds of a file from the years before the spans, whose ids are no span's. */
  private static final String OLD_BOUNDS =
      """
      {"trace_id":"x%1$031x","chat_id":"%2$s","user_id":"%2$s","span_id":%3$d,"start_time":"%4$s",\
      "ms":%5$d,"tokens":%5$d,"name":"step-%5$d","status":"ok"}""";

  private static final String OLD_STATS =
      """
      {"numRecords":200000,"minValues":%s,"maxValues":%s,"nullCount":{"trace_id":0,"chat_id":0,\
      "user_id":0,"span_id":0,"start_time":0,"ms":0,"tokens":0,"name":0,"status":0}}""";

  private final Bench bench;
  private final List<List<String>> rows = new ArrayList<>();

  private Cold(Bench bench) {
    this.bench = bench;
  }

  static void run(Bench bench) {
    Cold cold = new Cold(bench);
    String table = cold.indexed();
    long files = bench.tables.rows() / 100;
    String many = cold.withOldFiles(files);
    cold.compareAll("", table, table);
    cold.compareAll(
        ", %,d files".formatted(files),
        many,
        "(SELECT * FROM %s WHERE start_time >= '2024-12-30')".formatted(many));
    bench.print(
        List.of("case", "stock ms", "Turnout ms", "speed-up", "whole process, ms"), cold.rows);
  }

  /** {@code spans} leaves out the files of {@code table} that exist only in its log. */
  private void compareAll(String suffix, String table, String spans) {
    compare("lookup by the clustering key" + suffix, Lookups.lookup(bench, table, "trace_id"));
    compare(
        "lookup through an index" + suffix,
        run -> "SELECT * FROM %s WHERE span_id = xxhash64(%dL)".formatted(spans, 77 * run));
    compare(
        "EXISTS for 5 keys" + suffix,
        run -> Subqueries.on(Subqueries.EXISTS, bench.tables.alerts(5), spans));
    compare(
        "plain GROUP BY" + suffix,
        run -> "SELECT name, sum(ms) FROM %s GROUP BY name".formatted(spans));
  }

  private void compare(String name, IntFunction<String> query) {
    List<FirstQuery.Result> theirs = new ArrayList<>();
    List<FirstQuery.Result> ours = new ArrayList<>();
    for (int run = 0; run < Math.min(bench.minRuns, MAX_RUNS); run++) {
      for (boolean withTurnout : List.of(run % 2 == 1, run % 2 == 0)) {
        (withTurnout ? ours : theirs)
            .add(FirstQuery.inNewProcess(withTurnout, query.apply(run), bench.scratch("cold")));
      }
      List<String> answer = theirs.get(run).answer();
      Verify.verify(
          !answer.isEmpty() && answer.equals(ours.get(run).answer()),
          "%s: the answers differ",
          name);
    }
    double stock = Bench.median(theirs, FirstQuery.Result::queryMillis);
    double turnout = Bench.median(ours, FirstQuery.Result::queryMillis);
    List<String> row =
        Bench.gain(
            name,
            stock,
            turnout,
            "%,.0f / %,.0f"
                .formatted(
                    Bench.median(theirs, FirstQuery.Result::processMillis),
                    Bench.median(ours, FirstQuery.Result::processMillis)));
    System.err.println(String.join("  ", row));
    rows.add(row);
  }

  /** The spans, clustered by trace and indexed by span. */
  private String indexed() {
    bench.tables.clustered("trace_id");
    return bench.tables.table(
        "cold",
        name -> {
          Scale.link(bench.tables.path("by-trace_id"), bench.tables.path("cold"));
          bench.turnout.sql("CREATE INDEX by_span ON %s (span_id)".formatted(name));
        });
  }

  /** The same table with so many older files more, which exist only in its log. */
  private String withOldFiles(long count) {
    Path folder = bench.tables.path("cold-many");
    return bench.tables.table(
        "cold-many",
        name -> {
          Scale.link(bench.tables.path("cold"), folder);
          long version =
              DeltaLog.forTable(bench.stock, folder.toString()).unsafeVolatileSnapshot().version();
          Path commit = folder.resolve("_delta_log/%020d.json".formatted(version + 1));
          try (Writer out = Files.newBufferedWriter(commit)) {
            for (long file = 0; file < count; file++) {
              out.write(
                  IndexScale.add(
                      new UUID(count, file),
                      OLD_STATS.formatted(oldBounds(file, false), oldBounds(file + 1, true))));
            }
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
          DeltaLog.clearCache();
          // Another commit leaves a checkpoint and a checksum, as a real table has.
          bench.stock.sql(
              "ALTER TABLE %s SET TBLPROPERTIES (delta.checkpointInterval = 1)".formatted(name));
        });
  }

  private static String oldBounds(long file, boolean upper) {
    long noise = new SplittableRandom(file).nextLong(1L << 40);
    return OLD_BOUNDS.formatted(
        file,
        "%s%028x".formatted(upper ? "ffff" : "0000", noise),
        upper ? Long.MAX_VALUE - noise : Long.MIN_VALUE + noise,
        Instant.ofEpochSecond(1_600_000_000 + 600 * file),
        upper ? 9_999 : 0);
  }
}
