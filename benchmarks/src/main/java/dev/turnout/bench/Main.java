package dev.turnout.bench;

import com.google.common.collect.ImmutableMap;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The program behind {@code bin/turnout-bench}. */
public final class Main {
  private static final Map<String, Consumer<Bench>> GROUPS =
      ImmutableMap.<String, Consumer<Bench>>builder()
          .put("lookups", Lookups::run)
          .put("large-files", Lookups::runOnLargeFiles)
          .put("routing", Routing::run)
          .put("ranges", Ranges::run)
          .put("everyday", Everyday::run)
          .put("subqueries", Subqueries::run)
          .put("keys", Keys::run)
          .put("aligned", Aligned::run)
          .put("sorted", Sorted::run)
          .put("indexes", Indexing::run)
          .put("pages", Pages::run)
          .put("many-indexes", ManyIndexes::run)
          .put("search-build", Searches::runBuild)
          .put("search", Searches::run)
          .put("summaries", Dashboards::run)
          .put("ssb", Ssb::run)
          .put("harm", Harm::run)
          .put("cold", Cold::run)
          .put("scale", Scale::run)
          .put("marks", Marks::run)
          .put("writes", Writes::run)
          .put("keyed-writes", KeyedWrites::run)
          .put("keyed-marks", KeyedWrites::runMarks)
          .put("keyed-sources", KeyedWrites::runSources)
          .put("small-writes", SmallWrites::run)
          .put("small-marks", SmallWrites::runMarks)
          .put("fixed-costs", FixedCosts::run)
          .put("tpch", TpchQueries::run)
          .put("tpcds", Tpcds::run)
          .put("index", IndexScale::run)
          .put("indexed-planning", IndexedPlanning::run)
          .buildOrThrow();

  static final long FULL_ROWS = 10_000_000;
  private static final List<String> QUICK_GROUPS = List.of("ranges", "everyday", "sorted");

  private static final String USAGE =
      """
      Usage: bin/turnout-bench [--quick] [--rows N] [--runs N] [--data DIR] [--publish] [GROUP...]
      Runs Turnout and stock Spark in turn, checks that their answers agree, and prints medians.
        --quick      500,000 rows, 3 runs and little warm-up; with no GROUP, %s
        --rows N     the size of the spans table (10,000,000, with TPC-H and TPC-DS at scale factor 1)
        --runs N     the least number of timed runs; short cases get more (5)
        --data DIR   where tables are kept between runs (.bench)
        --publish    write the tables and the chart into docs/
        GROUP        any of %s (all)"""
          .formatted(String.join(", ", QUICK_GROUPS), String.join(", ", GROUPS.keySet()));

  private Main() {}

  public static void main(String[] arguments) throws IOException {
    // The tables are read back as well as written.
    Locale.setDefault(Locale.Category.FORMAT, Locale.ROOT);
    boolean quick = List.of(arguments).contains("--quick");
    long rows = quick ? 500_000 : FULL_ROWS;
    int runs = quick ? 3 : 5;
    boolean publish = false;
    Path root = Path.of(System.getProperty("turnout.root", "."));
    Path data = root.resolve(".bench");
    List<String> groups = new ArrayList<>();
    for (Iterator<String> rest = List.of(arguments).iterator(); rest.hasNext(); ) {
      String argument = rest.next();
      switch (argument) {
        case "--help", "-h" -> exit(null);
        case "--quick" -> {}
        case "--publish" -> publish = true;
        case "--rows" -> rows = number(argument, rest, 10_000);
        case "--runs" -> runs = Ints.saturatedCast(number(argument, rest, 1));
        case "--data" -> data = Path.of(value(argument, rest));
        default -> groups.add(argument.toLowerCase(Locale.ROOT));
      }
    }
    groups.stream()
        .filter(group -> !GROUPS.containsKey(group))
        .forEach(group -> exit("Unknown group or option: " + group));
    if (publish && (quick || rows != FULL_ROWS)) {
      exit("The published figures are for 10,000,000 rows. Leave out --quick and --rows.");
    }
    if (rows != FULL_ROWS) {
      System.out.printf(
          "These tables have %,d rows. The published figures are for %,d.%n%n", rows, FULL_ROWS);
    }
    try (Bench bench = new Bench(data, rows, runs, Duration.ofMillis(quick ? 300 : 5_000))) {
      // The cold group times other processes.
      if (!quick && !groups.equals(List.of("cold"))) {
        bench.warmUp();
      }
      for (String group : !groups.isEmpty() ? groups : quick ? QUICK_GROUPS : GROUPS.keySet()) {
        System.out.println("## " + group + "\n");
        List<String> tables = bench.tablesOf(Objects.requireNonNull(GROUPS.get(group)));
        if (publish) {
          Page.publish(root.resolve("docs"), group, tables);
        }
      }
    }
    System.exit(0);
  }

  private static String value(String option, Iterator<String> rest) {
    if (!rest.hasNext()) {
      exit(option + " needs a value.");
    }
    return rest.next();
  }

  private static long number(String option, Iterator<String> rest, long least) {
    long number =
        Objects.requireNonNullElse(Longs.tryParse(value(option, rest).replaceAll("[,_]", "")), 0L);
    if (number < least) {
      exit(option + " needs a whole number from " + least + ".");
    }
    return number;
  }

  private static void exit(@Nullable String problem) {
    (problem == null ? System.out : System.err)
        .println(problem == null ? USAGE : problem + "\n" + USAGE);
    System.exit(problem == null ? 0 : 2);
  }
}
