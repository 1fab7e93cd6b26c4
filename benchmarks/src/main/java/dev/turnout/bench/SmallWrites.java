package dev.turnout.bench;

import com.google.common.base.Stopwatch;
import com.google.common.math.Stats;
import dev.turnout.catalyst.Internals;
import dev.turnout.support.Scalas;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import org.apache.commons.io.FileUtils;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.DeltaOperations;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.AddFile;
import scala.Option;

/** Writes of a few rows, one after another, so that work left for the next statement counts. */
final class SmallWrites {
  private static final String SNAPSHOT_PARTITIONS = "spark.databricks.delta.snapshotPartitions";
  private static final int BATCHES = 50;

  /** Delta writes a checkpoint after every ten commits, so so many statements pay for two. */
  private static final int STATEMENTS = 20;

  private record Case(
      String name, boolean indexed, BiFunction<String, Integer, String> statement) {}

  private final Bench bench;
  private final long rows;
  private final WriteCases writes;
  private final List<Case> cases;

  private SmallWrites(Bench bench) {
    this.bench = bench;
    this.rows = bench.tables.rows();
    this.writes = new WriteCases(bench);
    cases =
        List.of(
            new Case(
                "DELETE by one indexed value",
                true,
                (t, run) ->
                    "DELETE FROM %s WHERE request_id = sha1('%d')".formatted(t, someRow(run))),
            new Case(
                "UPDATE of one row by its time",
                false,
                (t, run) ->
                    "UPDATE %s SET ms = -1 WHERE start_time = timestamp_micros(1735689600000000 + %dL * 400000)"
                        .formatted(t, someRow(run) + 1)),
            new Case(
                "upsert of 1,000 recent rows",
                false,
                (t, run) -> WriteCases.recent(t, rows, run, WriteCases.UPSERT)),
            new Case(
                "upsert of 100 scattered rows, index",
                true,
                (t, run) -> writes.scattered(t, 100, run)));
  }

  private long someRow(int run) {
    return run * 104_729L % (rows - 1);
  }

  static void run(Bench bench) {
    SmallWrites own = new SmallWrites(bench);
    own.writes.warmUp();
    own.compareCases();
    own.compareStreams();
    own.writes.print();

    String usual = bench.stock.conf().get(SNAPSHOT_PARTITIONS);
    own.setSnapshotPartitions("50");
    own.compareCases();
    own.writes.print();
    own.setSnapshotPartitions(usual);
  }

  static void runMarks(Bench bench) {
    SmallWrites own = new SmallWrites(bench);
    own.writes.warmUp();
    own.onManyFiles();
    own.besideAppendsAndLookups();
  }

  private void setSnapshotPartitions(String count) {
    List.of(bench.stock, bench.turnout)
        .forEach(side -> side.conf().set(SNAPSHOT_PARTITIONS, count));
  }

  private void compareCases() {
    for (Case each : cases) {
      writes.compare(each.name, this::newTable, each.indexed, each.statement);
    }
  }

  private String newTable() {
    return writes.withVectors(bench.tables.requests());
  }

  private void compareStreams() {
    System.err.println("running streams of upserts");
    String theirs = newTable();
    String ours = newTable();
    writes.add(
        "50 foreachBatch upserts of 1,000 rows, in all",
        theirs,
        ours,
        stream(bench.stock, theirs),
        stream(bench.turnout, ours));
  }

  /** Returns a stream's whole time. Each batch updates 500 rows of the one before, and adds 500. */
  private double stream(SparkSession session, String table) {
    CountDownLatch left = new CountDownLatch(BATCHES);
    VoidFunction2<Dataset<Row>, Long> upsert =
        (batch, id) -> {
          if (id < BATCHES) {
            batch.createOrReplaceTempView("batch");
            String changes =
                Tables.requestRows(
                    "(SELECT %d + value - %d AS id FROM batch)".formatted(rows - 500, id * 500));
            batch
                .sparkSession()
                .sql(WriteCases.merge(table, changes, "start_time", WriteCases.UPSERT));
            left.countDown();
          }
        };
    return Scalas.io(
        () -> {
          Stopwatch time = Stopwatch.createStarted();
          var query =
              session
                  .readStream()
                  .format("rate-micro-batch")
                  .option("rowsPerBatch", 1_000)
                  .option("numPartitions", 1)
                  .load()
                  .writeStream()
                  .foreachBatch(upsert)
                  .start();
          while (left.getCount() > 0 && !query.awaitTermination(10)) {}
          long millis = time.elapsed().toMillis();
          query.stop();
          return (double) millis;
        });
  }

  private void onManyFiles() {
    long files = rows / 100;
    Path folder = bench.tables.path("requests-many-written");
    Scale.link(withOldFiles(files), folder);
    List<String> tables = List.of(Tables.nameOf(folder.toString()), writes.indexed(newTable()));
    List<List<String>> results = new ArrayList<>();
    for (Case each : cases) {
      System.err.println("running " + each.name);
      List<List<Double>> millis = List.of(new ArrayList<>(), new ArrayList<>());
      // The first statement loads the table's files, and is not counted.
      for (int run = 0; run <= STATEMENTS; run++) {
        for (int side = 0; side < 2; side++) {
          double own =
              Bench.run(bench.turnout, each.statement.apply(tables.get(side), run)).millis();
          if (run > 0) {
            millis.get(side).add(own);
          }
        }
      }
      List<String> row =
          new ArrayList<>(
              Bench.mark(
                  each.name,
                  Bench.median(millis.get(0), own -> own),
                  Bench.median(millis.get(1), own -> own)));
      row.add("%,.0f / %,.0f".formatted(Stats.meanOf(millis.get(0)), Stats.meanOf(millis.get(1))));
      results.add(row);
    }
    bench.print(
        List.of(
            "case",
            "ms on %,d more files".formatted(files),
            "ms on 64",
            "time / that on 64",
            "means, ms"),
        results);
    FileUtils.deleteQuietly(folder.toFile());
  }

  /**
   * The indexed requests, and so many older files more. Each is a copy of one with a single row.
   */
  private Path withOldFiles(long count) {
    Path folder = bench.tables.path("requests-many");
    bench.tables.requests();
    bench.tables.table(
        "requests-many",
        name -> {
          Scale.link(bench.tables.path("requests"), folder);
          bench.stock.sql(
              "INSERT INTO %s %s".formatted(name, Tables.requestRows("range(-1, 0, 1, 1)")));
          DeltaLog log = DeltaLog.forTable(bench.stock, folder.toString());
          AddFile one = log.unsafeVolatileSnapshot().allFiles().sort("size").head();
          List<Action> copies = new ArrayList<>();
          for (long file = 0; file < count; file++) {
            String path = "part-00000-%s-c000.snappy.parquet".formatted(new UUID(count, file));
            Scalas.io(() -> Files.copy(folder.resolve(one.path()), folder.resolve(path)));
            // With wide bounds on the key, only the index can skip the file.
            String stats =
                one.stats()
                    .replaceFirst("(minValues...request_id...)\\w+", "$1%032x".formatted(file))
                    .replaceFirst("(maxValues...request_id...)\\w+", "$1ffff%028x".formatted(file));
            copies.add(
                Internals.copy(one, List.of("path", "stats", "dataChange"), path, stats, true));
          }
          log.startTransaction(Option.empty(), Option.empty())
              .commit(Scalas.seq(copies), DeltaOperations.ManualUpdate$.MODULE$);
          bench.stock.sql(
              "ALTER TABLE %s SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
                  .formatted(name));
          log.checkpoint(log.unsafeVolatileSnapshot(), Option.empty());
          writes.indexed(name);
        });
    return folder;
  }

  private void besideAppendsAndLookups() {
    String table = writes.indexed(newTable());
    Case update = cases.get(1);
    List<String> append =
        bench.against(
            "UPDATE of one row, by an INSERT of one",
            false,
            run -> Bench.run(bench.turnout, update.statement.apply(table, run)),
            run ->
                Bench.run(
                    bench.turnout,
                    "INSERT INTO %s %s"
                        .formatted(
                            table,
                            Tables.requestRows(
                                "range(%d, %d, 1, 1)".formatted(rows + run, rows + run + 1)))));

    IntFunction<Bench.Timing> lookup =
        run ->
            Bench.run(
                bench.turnout,
                "SELECT * FROM %s WHERE request_id = sha1('%d')"
                    .formatted(table, someRow(run) + 2));
    bench.warmUpBriefly(lookup);
    List<Bench.Timing> first = new ArrayList<>();
    List<Bench.Timing> warm = new ArrayList<>();
    for (int run = 0; run < 2 * STATEMENTS; run++) {
      Bench.run(bench.turnout, update.statement.apply(table, 500 + run));
      first.add(lookup.apply(2 * run));
      warm.add(lookup.apply(2 * run + 1));
    }
    bench.printMarks(
        List.of(
            append,
            Bench.mark(
                "a lookup straight after a commit, by the next",
                Bench.median(first, Bench.Timing::millis),
                Bench.median(warm, Bench.Timing::millis))));
  }
}
