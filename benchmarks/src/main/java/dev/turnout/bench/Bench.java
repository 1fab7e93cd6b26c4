package dev.turnout.bench;

import com.google.common.base.Stopwatch;
import com.google.common.base.Verify;
import com.google.common.math.Quantiles;
import dev.turnout.TurnoutExtension;
import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Settings;
import dev.turnout.notebooks.LocalSpark;
import dev.turnout.notebooks.Scans;
import dev.turnout.notebooks.TextTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.catalog.DeltaCatalog;
import org.apache.spark.sql.execution.SparkPlan;

/** Two sessions on one Spark, one with Turnout and one without, and the timing of both. */
final class Bench implements AutoCloseable {

  private static final Duration WARM_UP_TIME = Duration.ofSeconds(45);
  private static final int MAX_RUNS = 200;

  /** One execution. */
  record Timing(
      double millis, List<String> answer, long files, long bytes, long rows, long shuffleBytes) {
    /** Of work that is no Spark query. */
    static Timing of(Supplier<List<String>> work) {
      long start = System.nanoTime();
      List<String> answer = work.get();
      return new Timing((System.nanoTime() - start) / 1e6, answer, 0, 0, 0, 0);
    }
  }

  final SparkSession stock;
  final SparkSession turnout;
  final Tables tables;
  final Tables tenth;
  final int minRuns;

  /** A short case is repeated, and first warmed up, for about this long. */
  private final Duration shortCaseTime;

  private final List<String> printed = new ArrayList<>();
  private final Path warehouse;
  private final List<List<String>> comparisons = new ArrayList<>();

  Bench(Path data, long rows, int minRuns, Duration shortCaseTime) throws IOException {
    this.shortCaseTime = shortCaseTime;
    this.minRuns = minRuns;
    warehouse = Files.createTempDirectory("turnout-bench");
    SparkConf conf =
        LocalSpark.conf(warehouse)
            .set("spark.sql.session.timeZone", "UTC")
            .set("spark.hadoop.fs.counted.impl", CountingFileSystem.class.getName())
            .set("spark.sql.extensions", LocalSpark.DELTA_EXTENSION);
    stock = SparkSession.builder().config(conf).create();
    stock.conf().set("spark.sql.catalog.spark_catalog", DeltaCatalog.class.getName());
    turnout = SparkSession.builder().withExtensions(new TurnoutExtension()).create();
    turnout.conf().set(Settings.FAIL_ON_RULE_ERROR.key(), true);
    tables = new Tables(stock, data, rows);
    tenth = new Tables(stock, data, rows / 10);
  }

  /**
   * Runs small queries on both sides until the JIT has compiled Spark's planner. Without this, the
   * first short cases take twice as long as the same ones later.
   */
  void warmUp() {
    System.err.println("warming up");
    String alerts = tables.alerts(5);
    Stopwatch clock = Stopwatch.createStarted();
    for (int run = 0; clock.elapsed().compareTo(WARM_UP_TIME) < 0; run++) {
      for (SparkSession session : List.of(stock, turnout)) {
        run(session, "SELECT sum(n), max(trace_id) FROM %s WHERE n <= %d".formatted(alerts, run));
      }
    }
  }

  /** Runs a query on each side by itself, for as long as a short case is warmed up. */
  void warmUp(IntFunction<String> query) {
    for (SparkSession session : List.of(stock, turnout)) {
      repeat("", false, List.of(n -> run(session, query.apply(n))), 2 * MAX_RUNS, 1, shortCaseTime);
    }
  }

  /** Gives a fast contestant the runs for the JIT that it would not get in turn with a slow one. */
  void warmUpBriefly(IntFunction<Timing> contestant) {
    repeat("", false, List.of(contestant), 1_000, 1, shortCaseTime.dividedBy(2));
  }

  /** Makes a proxy in Turnout's session, and returns its name. */
  String proxy(String name, String... targets) {
    turnout.sql(
        "CREATE OR REPLACE TABLE %s USING proxy OPTIONS (targets = %s)"
            .formatted(name, Exprs.quoted(String.join(", ", targets))));
    return name;
  }

  /** Compares the same query on both sides. */
  void compare(String name, IntFunction<String> query) {
    compare(name, query, query);
  }

  /** Each function gives the query for the run of that number, so that lookups vary their keys. */
  void compare(String name, IntFunction<String> onStock, IntFunction<String> onTurnout) {
    List<List<Timing>> runs =
        alternate(
            name,
            true,
            List.of(n -> run(stock, onStock.apply(n)), n -> run(turnout, onTurnout.apply(n))));
    List<Timing> theirs = runs.get(0);
    List<Timing> ours = runs.get(1);
    comparisons.add(
        gain(
            name,
            median(theirs, Timing::millis),
            median(ours, Timing::millis),
            both(theirs, ours, Timing::files),
            both(theirs, ours, Timing::rows),
            both(theirs, ours, Timing::shuffleBytes)));
  }

  /**
   * Warms up and then times some contestants, which take turns to go first.
   *
   * @param agree whether to check that they give one answer
   */
  List<List<Timing>> alternate(String name, boolean agree, List<IntFunction<Timing>> contestants) {
    System.err.println("running " + name);
    // The timed runs take other keys than the warm-up.
    repeat(name, agree, contestants, MAX_RUNS, 1, shortCaseTime);
    return repeat(name, agree, contestants, 0, minRuns, shortCaseTime);
  }

  /** As {@link #alternate} with one run to warm up, for a suite of very many queries. */
  List<List<Timing>> alternateBriefly(String name, List<IntFunction<Timing>> contestants) {
    repeat(name, true, contestants, MAX_RUNS, 1, Duration.ZERO);
    return repeat(name, true, contestants, 0, minRuns, Duration.ZERO);
  }

  private static List<List<Timing>> repeat(
      String name,
      boolean agree,
      List<IntFunction<Timing>> contestants,
      int first,
      int least,
      Duration time) {
    List<List<Timing>> runs =
        Stream.<List<Timing>>generate(ArrayList::new).limit(contestants.size()).toList();
    Stopwatch clock = Stopwatch.createStarted();
    for (int i = 0; i < least || (i < MAX_RUNS && clock.elapsed().compareTo(time) < 0); i++) {
      for (int turn = 0; turn < contestants.size(); turn++) {
        int who = (i + turn) % contestants.size();
        runs.get(who).add(contestants.get(who).apply(first + i));
      }
      List<List<String>> answers =
          runs.stream().map(own -> own.get(own.size() - 1).answer()).distinct().toList();
      Verify.verify(!agree || answers.size() == 1, "%s: the answers differ: %s", name, answers);
    }
    return runs;
  }

  /**
   * Times Turnout beside something else to measure it by, and returns a row for {@link
   * #printMarks}.
   */
  List<String> against(
      String name, boolean agree, IntFunction<Timing> ours, IntFunction<Timing> mark) {
    List<Double> millis = medianMillis(alternate(name, agree, List.of(ours, mark)));
    return mark(name, millis.get(0), millis.get(1));
  }

  static List<Double> medianMillis(List<List<Timing>> runs) {
    return runs.stream().map(own -> median(own, Timing::millis)).toList();
  }

  /** Returns a row of two times and the speed-up, and any further cells. */
  static List<String> gain(String name, double stock, double turnout, String... more) {
    return Stream.concat(
            Stream.of(
                name,
                "%,.0f".formatted(stock),
                "%,.0f".formatted(turnout),
                "%.2fx".formatted(stock / turnout)),
            Stream.of(more))
        .toList();
  }

  static List<String> mark(String name, double ours, double mark) {
    return List.of(
        name, "%,.1f".formatted(ours), "%,.1f".formatted(mark), "%.2fx".formatted(ours / mark));
  }

  void printMarks(List<List<String>> rows) {
    print(List.of("case", "Turnout ms", "the mark's ms", "time / mark's"), rows);
  }

  /** A directory that is deleted at the end. */
  Path scratch(String name) {
    return warehouse.resolve(name);
  }

  static Timing run(SparkSession session, String query) {
    long start = System.nanoTime();
    Dataset<Row> result = session.sql(query);
    List<Row> rows = result.collectAsList();
    double millis = (System.nanoTime() - start) / 1e6;
    SparkPlan plan = result.queryExecution().executedPlan();
    return new Timing(
        millis,
        rows.stream().map(row -> row.mkString(",")).sorted().toList(),
        Scans.files(plan),
        Scans.bytes(plan),
        Scans.rows(plan),
        Scans.shuffleBytes(plan));
  }

  static <T> double median(List<T> runs, ToDoubleFunction<T> measure) {
    return Quantiles.median().compute(runs.stream().mapToDouble(measure).toArray());
  }

  private static String both(
      List<Timing> theirs, List<Timing> ours, ToDoubleFunction<Timing> measure) {
    return "%,.0f / %,.0f".formatted(median(theirs, measure), median(ours, measure));
  }

  void printComparisons() {
    if (!comparisons.isEmpty()) {
      print(
          List.of(
              "case", "stock ms", "Turnout ms", "speed-up", "files", "rows read", "shuffle bytes"),
          comparisons);
      comparisons.clear();
    }
  }

  void print(List<String> header, List<List<String>> rows) {
    System.out.println(TextTable.of(header, rows));
    printed.add(Page.table(header, rows));
  }

  /** Runs a group, and returns its tables for the {@link Page}. */
  List<String> tablesOf(Consumer<Bench> group) {
    printed.clear();
    group.accept(this);
    printComparisons();
    return List.copyOf(printed);
  }

  @Override
  public void close() throws IOException {
    stock.stop();
    FileUtils.deleteDirectory(warehouse.toFile());
  }
}
