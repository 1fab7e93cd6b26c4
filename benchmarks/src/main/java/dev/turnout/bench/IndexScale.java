package dev.turnout.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Verify;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.memory.Caches;
import dev.turnout.rules.plan.Rewritten;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.exec.TurnoutScan;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.types.StructType;

/** Planning a lookup on tables of very many files. Only their logs exist, so nothing is read. */
final class IndexScale {
  private static final int WARM_RUNS = 41;

  private static final String HEADER =
      """
      {"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
      {"metaData":{"id":"%s","format":{"provider":"parquet","options":{}},"schemaString":"%s","partitionColumns":[],"configuration":{}}}
      """;
  private static final String ADD =
      """
      {"add":{"path":"part-00000-%s-c000.snappy.parquet","partitionValues":{},"size":134217728,"modificationTime":0,"dataChange":true,"stats":"%s"}}
      """;
  private static final String STATS =
      """
      {"numRecords":1000000,"minValues":{"%1$s":"%3$s","%2$s":"0"},"maxValues":{"%1$s":"%4$s","%2$s":"g"},"nullCount":{"%1$s":0,"%2$s":0}}""";

  private IndexScale() {}

  static void run(Bench bench) {
    List<List<String>> rows = new ArrayList<>();
    for (long files : List.of(bench.tables.rows() / 100, bench.tables.rows() / 10)) {
      String byTrace = generate(bench, "trace_id", "chat_id", files);
      String proxy = bench.proxy("huge", byTrace, generate(bench, "chat_id", "trace_id", files));
      IntFunction<String> where =
          run -> " WHERE trace_id = '" + keyIn(files * run / (WARM_RUNS + 1), files) + "'";
      System.err.println("running " + files + " files");

      DeltaLog.clearCache();
      double stockCold = planningMillis(bench.stock, "SELECT * FROM " + byTrace + where.apply(0));
      double stockWarm =
          medianOf(
              5, run -> planningMillis(bench.stock, "SELECT * FROM " + byTrace + where.apply(run)));
      DeltaLog.clearCache();
      Caches.clear();
      double cold = planningMillis(bench.turnout, "SELECT * FROM " + byTrace + where.apply(0));
      long loaded = usedHeap();
      Caches.clear();
      double megabytes = (loaded - usedHeap()) / 1e6;
      double planning =
          medianOf(
              WARM_RUNS,
              run -> planningMillis(bench.turnout, "SELECT * FROM " + proxy + where.apply(run)));
      double listing =
          medianOf(
              WARM_RUNS,
              run -> listingMillis(bench.turnout, "SELECT * FROM " + proxy + where.apply(run)));
      rows.add(
          DoubleStream.of((double) files, listing, planning, stockWarm, cold, stockCold, megabytes)
              .mapToObj(n -> (n < 100 ? "%.1f" : "%,.0f").formatted(n))
              .toList());
    }
    bench.print(
        List.of(
            "files",
            "routing and listing ms",
            "all planning ms",
            "stock's ms",
            "cold ms",
            "stock's cold ms",
            "index MB"),
        rows);
  }

  static double medianOf(int runs, IntToDoubleFunction measure) {
    return Bench.median(IntStream.rangeClosed(1, runs).boxed().toList(), measure::applyAsDouble);
  }

  static double planningMillis(SparkSession session, String query) {
    long start = System.nanoTime();
    session.sql(query).queryExecution().assertExecutedPlanPrepared();
    return (System.nanoTime() - start) / 1e6;
  }

  /** The time to choose between both targets and make the tasks. */
  private static double listingMillis(SparkSession session, String query) {
    ScanRequest planned =
        TurnoutRelation.scanOf(
                Rewritten.toRun(session.sql(query).queryExecution().optimizedPlan())
                    .collectLeaves()
                    .head())
            .orElseThrow()
            .plan()
            .request();
    return session.withActive(
        () -> {
          long start = System.nanoTime();
          int tasks = new TurnoutScan(ScanPlan.of(planned)).planInputPartitions().length;
          double millis = (System.nanoTime() - start) / 1e6;
          // Spark splits one large file among the cores, so the tasks do not count the files.
          int files = Route.of(planned).candidate().fileCount();
          Verify.verify(files == 1 && tasks > 0, "%s files in %s tasks", files, tasks);
          return millis;
        });
  }

  static long usedHeap() {
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  private static String key(long file, long files) {
    return "%016x%016x".formatted(Long.MAX_VALUE / files * file, file);
  }

  /** It extends no bound, since the file before may have had its maximum cut to that prefix. */
  private static String keyIn(long file, long files) {
    return key(file, files).substring(0, 16) + "x";
  }

  static String generate(Bench bench, String key, String other, long files) {
    String folder = "log-%s-%d".formatted(key, files);
    return bench.tables.table(
        folder,
        name -> {
          Path log = bench.tables.path(folder).resolve("_delta_log");
          try (Writer out =
              Files.newBufferedWriter(
                  Files.createDirectories(log).resolve("%020d.json".formatted(0)))) {
            out.write(
                HEADER.formatted(
                    UUID.randomUUID(),
                    escaped(StructType.fromDDL("trace_id STRING, chat_id STRING").json())));
            for (long file = 0; file < files; file++) {
              out.write(
                  add(
                      new UUID(files, file),
                      STATS.formatted(key, other, key(file, files), key(file + 1, files))));
            }
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
          // A second commit leaves a checkpoint and a checksum, as a real table has.
          bench.stock.sql(
              "ALTER TABLE %s SET TBLPROPERTIES (delta.checkpointInterval = 1)".formatted(name));
        });
  }

  /**
   * Commits one more file, as another writer would, with the checksum that gives the new totals.
   */
  static void commitFile(Path table, DeltaSnapshot before, int count) {
    long files = before.fileCount();
    long version = before.version() + count;
    Path log = table.resolve("_delta_log");
    try {
      ObjectNode checksum =
          (ObjectNode)
              new ObjectMapper().readTree(log.resolve("%020d.crc".formatted(version - 1)).toFile());
      checksum
          .put("numFiles", files + count)
          .put("tableSizeBytes", before.bytes() / files * (files + count));
      checksum.remove(List.of("txnId", "fileSizeHistogram", "histogramOpt"));
      Files.writeString(log.resolve("%020d.crc".formatted(version)), checksum + "\n");
      Files.writeString(
          log.resolve("%020d.json".formatted(version)),
          add(UUID.randomUUID(), STATS.formatted("trace_id", "chat_id", "0", "1")));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A line of a commit, which adds a file that does not exist. */
  static String add(UUID name, String stats) {
    return ADD.formatted(name, escaped(stats));
  }

  private static String escaped(String json) {
    return json.replace("\"", "\\\"");
  }
}
