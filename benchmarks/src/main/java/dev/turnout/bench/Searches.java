package dev.turnout.bench;

import dev.turnout.catalyst.Exprs;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** Searches of {@link LogLines}, beside stock Spark and DuckDB on the same files. */
final class Searches {
  private static final String LINES = "SELECT id, message FROM %s WHERE ";
  private static final String TOTALS = "SELECT count(*), max(id) FROM %s WHERE ";

  private final Bench bench;
  private final Duck duck;
  private final String logs;
  private final List<List<String>> cases = new ArrayList<>();

  private Searches(Bench bench, Duck duck) {
    this.bench = bench;
    this.duck = duck;
    this.logs = indexed(bench, bench.tables);
  }

  private static String indexed(Bench bench, Tables tables) {
    String table = LogLines.in(bench, tables);
    for (String index :
        List.of(
            "words ON %s USING text (message)",
            "by_tag ON %s (tags)", "by_attr ON %s (attrs)", "by_path ON %s (v)")) {
      bench.turnout.sql("CREATE INDEX IF NOT EXISTS " + index.formatted(table));
    }
    return table;
  }

  static void run(Bench bench) {
    try (Duck duck = new Duck(bench)) {
      new Searches(bench, duck).run();
    }
  }

  private void run() {
    String phrase = String.join(" ", LogLines.PHRASE);
    String regex =
        "'(?i)(%s|%s) %s'"
            .formatted(
                LogLines.PHRASE.get(0),
                LogLines.OTHER_START,
                phrase.substring(phrase.indexOf(' ') + 1));
    compare("a whole id", run -> wholeId(bench.tables, run));
    compare("a phrase in 100 rows, by ILIKE", run -> LINES + "message ILIKE '%%" + phrase + "%%'");
    compare(
        "two such phrases, by RLIKE",
        run -> LINES + "message RLIKE " + regex,
        run -> LINES + "regexp_matches(message, " + regex + ")");
    compare(
        "12 characters from the middle of an id",
        run ->
            LINES
                + "contains(message, '%s')".formatted(someId(bench.tables, run).substring(10, 22)));
    compare(
        "latest 20 lines with a word that 1% have",
        run ->
            LINES
                + "contains(message, '%s') ORDER BY ts DESC LIMIT 20"
                    .formatted(LogLines.ONE_PER_CENT));
    compare("a tag of 100 rows", run -> LINES + "array_contains(tags, 'host-%d')".formatted(run));
    compare("a map's entry of 10 rows", run -> LINES + "attrs['order'] = 'o%d'".formatted(run));
    compare(
        "a VARIANT path of 10 rows",
        run -> LINES + "variant_get(v, '$.user.id', 'bigint') = " + run,
        run -> LINES + "v.user.id::BIGINT = " + run);
    compare("a needle in every row", run -> TOTALS + "contains(message, ' took ')");
    compare("a needle of one letter", run -> TOTALS + "contains(message, 'q')");
    compare("NOT LIKE", run -> TOTALS + "message NOT LIKE '%%" + phrase + "%%'");
    bench.print(
        List.of("case", "stock ms", "Turnout ms", "speed-up", "DuckDB ms", "speed-up on DuckDB"),
        cases);
    String tenth = indexed(bench, bench.tenth);
    bench.printMarks(
        List.of(
            bench.against(
                "a whole id, by a tenth of the rows",
                false,
                run -> Bench.run(bench.turnout, wholeId(bench.tables, run).formatted(logs)),
                run -> Bench.run(bench.turnout, wholeId(bench.tenth, run).formatted(tenth)))));
  }

  private static String wholeId(Tables tables, int run) {
    return LINES + "message LIKE '%%" + someId(tables, run) + "%%'";
  }

  private static String someId(Tables tables, int run) {
    return LogLines.id((run + 1) * 7_368_787L % tables.rows());
  }

  private void compare(String name, IntFunction<String> query) {
    compare(name, query, query);
  }

  /** Each function gives a query in which {@code %s} stands for the table. */
  private void compare(String name, IntFunction<String> onSpark, IntFunction<String> onDuck) {
    bench.warmUpBriefly(run -> Bench.run(bench.turnout, onSpark.apply(run).formatted(logs)));
    String files = duck.files(logs);
    List<Double> millis =
        Bench.medianMillis(
            bench.alternateBriefly(
                name,
                List.of(
                    run -> Bench.run(bench.stock, onSpark.apply(run).formatted(logs)),
                    run -> Bench.run(bench.turnout, onSpark.apply(run).formatted(logs)),
                    run -> duck.run(onDuck.apply(run).formatted(files)))));
    cases.add(
        Bench.gain(
            name,
            millis.get(0),
            millis.get(1),
            "%,.0f".formatted(millis.get(2)),
            "%.2fx".formatted(millis.get(2) / millis.get(1))));
  }

  /**
   * Sizes the text index, and times one build on a tenth of the rows beside stock Spark sorting and
   * writing the same words.
   */
  static void runBuild(Bench bench) {
    String all = indexed(bench, bench.tables);
    String logs = LogLines.in(bench, bench.tenth);
    bench.turnout.sql("DROP INDEX IF EXISTS words ON " + logs);
    double build =
        Bench.run(bench.turnout, "CREATE INDEX words ON %s USING text (message)".formatted(logs))
            .millis();
    double byStock =
        Bench.run(
                bench.stock,
                "INSERT OVERWRITE DIRECTORY %s USING parquet SELECT id, explode(split(lower(message), '[ =]')) AS word FROM %s ORDER BY word, id"
                    .formatted(Exprs.quoted(bench.scratch("words").toString()), logs))
            .millis();
    long bytes =
        bench
            .turnout
            .sql("SHOW INDEXES ON " + all)
            .where("name = 'words'")
            .head()
            .<Long>getAs("bytes");
    long column = columnBytes(bench, all);
    bench.print(
        List.of("text index", "Turnout", "the mark", "share of the mark"),
        List.of(
            List.of(
                "MB, by the column's",
                "%,d".formatted(bytes >> 20),
                "%,d".formatted(column >> 20),
                "%.2f".formatted((double) bytes / column)),
            List.of(
                "seconds to build, by stock's to explode, sort and write",
                "%,.1f".formatted(build / 1e3),
                "%,.1f".formatted(byStock / 1e3),
                "%.2f".formatted(build / byStock))));
  }

  private static long columnBytes(Bench bench, String logs) {
    try (Duck duck = new Duck(bench)) {
      String query =
          "SELECT sum(total_compressed_size) FROM %s WHERE path_in_schema = 'message'"
              .formatted(duck.files(logs).replaceFirst("read_parquet", "parquet_metadata"));
      return Long.parseLong(duck.run(query).answer().get(0));
    }
  }
}
