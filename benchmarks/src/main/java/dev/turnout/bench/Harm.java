package dev.turnout.bench;

import com.google.common.base.Verify;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.primitives.Doubles;
import dev.turnout.config.Settings;
import dev.turnout.notebooks.Scans;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Random queries on skewed data, with the table's indexes and without them. A query's ratio is its
 * best time without over its best time with, so that under 1 an index did harm.
 */
final class Harm {
  private static final int QUERIES = 300;
  private static final int RETIMED = 12;

  /** The share of a key's rows that has its commonest value is from a half down to none. */
  private static final String ROWS =
      """
      SELECT id, xxhash64(id) AS token, CAST(id %% 5 AS INT) AS country,
        IF(pmod(xxhash64(id, 1), 2) = 0, 0, pmod(xxhash64(id, 2), 100000)) AS customer,
        CAST(pow(100000, pmod(xxhash64(id, 3), 1000000) / 1e6) AS INT) AS tenant,
        pmod(xxhash64(id, 4), 1000000) AS ts, IF(id %% 3 = 0, NULL, md5(string(id DIV 4))) AS mail,
        concat('{"plan": "p', id %% 7, '"}') AS json FROM range(0, %d, 1, 16)""";

  private static final List<String> INDEXES =
      List.of(
          "(token)",
          "(country)",
          "(customer)",
          "(tenant, ts) OPTIONS (include = 'json')",
          "(mail)");

  private record Measured(
      String shape, String query, double without, double with, boolean indexed) {
    double ratio() {
      return without / with;
    }
  }

  private final Bench bench;
  private final String table;
  private final long rows;
  private final Random random = new Random(1);

  private Harm(Bench bench) {
    this.bench = bench;
    this.rows = bench.tables.rows() / 5;
    this.table =
        bench.tables.table(
            "skewed-keys",
            name -> {
              bench.stock.sql(
                  "CREATE TABLE %s USING delta AS %s".formatted(name, ROWS.formatted(rows)));
              for (int index = 0; index < INDEXES.size(); index++) {
                bench.turnout.sql(
                    "CREATE INDEX i%d ON %s %s".formatted(index, name, INDEXES.get(index)));
              }
            });
  }

  static void run(Bench bench) {
    new Harm(bench).run();
  }

  private void run() {
    Map<String, Supplier<String>> shapes = shapes();
    List<String> names = List.copyOf(shapes.keySet());
    List<Measured> all = new ArrayList<>();
    for (int number = 0; number < QUERIES; number++) {
      String shape = names.get(number % names.size());
      all.add(measure(shape, Objects.requireNonNull(shapes.get(shape)).get(), 2));
    }
    // The worst of hundreds of short timings is mostly noise, so the worst are timed at length.
    Set<Measured> retimed = new HashSet<>();
    for (all.sort(Comparator.comparingDouble(Measured::ratio));
        retimed.size() < RETIMED || !retimed.contains(all.get(0));
        all.sort(Comparator.comparingDouble(Measured::ratio))) {
      int worst = Iterables.indexOf(all, own -> !retimed.contains(own));
      all.set(
          worst,
          measure(
              all.get(worst).shape,
              all.get(worst).query,
              (int) Doubles.constrainToRange(1_000 / all.get(worst).with, 7, 60)));
      retimed.add(all.get(worst));
    }
    all.stream()
        .limit(RETIMED)
        .forEach(
            own -> System.err.println(StringUtils.abbreviateMiddle(own.toString(), "...", 400)));
    List<List<String>> lines = new ArrayList<>();
    names.forEach(
        shape ->
            lines.add(line(shape, all.stream().filter(own -> own.shape.equals(shape)).toList())));
    lines.add(line("all", all));
    bench.print(List.of("shape", "queries", "through an index", "worst", "median", "best"), lines);
  }

  private static List<String> line(String name, List<Measured> sorted) {
    return List.of(
        name,
        "" + sorted.size(),
        "" + sorted.stream().filter(Measured::indexed).count(),
        "%.2fx".formatted(sorted.get(0).ratio()),
        "%.2fx".formatted(Bench.median(sorted, Measured::ratio)),
        "%.2fx".formatted(Iterables.getLast(sorted).ratio()));
  }

  private Measured measure(String shape, String query, int runs) {
    double[] best = {Double.MAX_VALUE, Double.MAX_VALUE};
    Set<List<String>> answers = new HashSet<>();
    boolean indexed = false;
    for (int turn = 0; turn < 2 * runs; turn++) {
      int with = (turn + turn / 2) % 2;
      bench.turnout.conf().set(Settings.INDEXES.key(), with == 1);
      long start = System.nanoTime();
      Dataset<Row> result = bench.turnout.sql(query);
      List<Row> found = result.collectAsList();
      best[with] = Math.min(best[with], (System.nanoTime() - start) / 1e6);
      answers.add(found.stream().map(Row::toString).sorted().toList());
      indexed |=
          Scans.lines(result.queryExecution().executedPlan()).stream()
              .anyMatch(line -> line.startsWith("Index:"));
    }
    bench.turnout.conf().unset(Settings.INDEXES.key());
    Verify.verify(answers.size() == 1, "The answers differ: %s", query);
    return new Measured(shape, query, best[0], best[1], indexed);
  }

  private Map<String, Supplier<String>> shapes() {
    Function<Supplier<String>, Supplier<String>> where =
        filter -> () -> "SELECT %s FROM %s WHERE %s".formatted(totals(), table, filter.get());
    return ImmutableMap.<String, Supplier<String>>builder()
        .put("one key", where.apply(() -> list(key(), 1)))
        .put("a list of keys", where.apply(() -> list(key(), size(2_000))))
        .put("a range", where.apply(() -> range(key())))
        .put(
            "two keys under AND or OR",
            where.apply(() -> list(key(), size(30)) + pick(" AND ", " OR ") + range(key())))
        .put("an OR of up to 100 ranges", where.apply(this::ranges))
        .put("a join", this::join)
        .put("the first rows", this::first)
        .put("a GROUP BY", this::grouped)
        .buildOrThrow();
  }

  private String key() {
    return pick("token", "country", "customer", "tenant", "mail");
  }

  private String totals() {
    return pick("count(*)", "max(id), max(mail), sum(ts)", "max(get_json_object(json, '$.plan'))");
  }

  /** A value that the key has, given a number. Small numbers give its commonest values. */
  private static String value(String key, String number) {
    return switch (key) {
      case "token" -> "xxhash64(bigint(%s))".formatted(number);
      case "mail" -> "md5(string(%s))".formatted(number);
      default -> "int(%s)".formatted(number);
    };
  }

  private String list(String key, int count) {
    return IntStream.range(0, count)
        .mapToObj(unused -> value(key, "" + (size(key.equals("country") ? 6 : 100_000) - 1)))
        .collect(Collectors.joining(", ", key + " IN (", ")"));
  }

  private String range(String key) {
    double share = 1.0 / size(1_000_000);
    double from = random.nextDouble() * (1 - share) * Math.pow(random.nextDouble(), 3);
    java.util.function.DoubleFunction<String> at =
        place ->
            switch (key) {
              case "token" -> "%dL".formatted((long) ((2 * place - 1) * Long.MAX_VALUE));
              case "mail" -> "'%08x'".formatted((long) (place * 0xffffffffL));
              default ->
                  ""
                      + (long)
                          (place
                              * (key.equals("country")
                                  ? 5
                                  : key.equals("ts") ? 1_000_000 : 100_000));
            };
    return "%s BETWEEN %s AND %s".formatted(key, at.apply(from), at.apply(from + share));
  }

  private String ranges() {
    String key = key();
    boolean twoKeys = random.nextBoolean();
    return IntStream.range(0, random.nextBoolean() ? 100 : size(100))
        .mapToObj(
            unused ->
                twoKeys ? "(%s AND %s)".formatted(list("tenant", 1), range("ts")) : range(key))
        .collect(Collectors.joining(" OR "));
  }

  private String join() {
    String key = key();
    String keys =
        "SELECT %s AS k FROM range(0, %d, 1, 1)"
            .formatted(value(key, "id * " + size(9)), size(50_000));
    return (random.nextBoolean()
            ? "SELECT %s FROM %s JOIN (%s) ON k = %4$s"
            : "SELECT %s FROM %s WHERE %4$s IN (%3$s)")
        .formatted(totals(), table, keys, key);
  }

  private String first() {
    return "SELECT %s FROM %s ORDER BY %s %s, id LIMIT %d"
        .formatted(pick("id", "*"), table, key(), pick("", "DESC", "NULLS LAST"), size(20_000));
  }

  private String grouped() {
    String key = pick("country", "customer", "tenant");
    return "SELECT max(n) FROM (SELECT count(*) AS n FROM %s WHERE %s GROUP BY %s)"
        .formatted(table, pick("true", range(key), list(key, size(50))), key);
  }

  /** From 1 to {@code most}, with each power of ten as likely as another. */
  private int size(int most) {
    return (int) Math.pow(most, random.nextDouble());
  }

  private String pick(String... options) {
    return options[random.nextInt(options.length)];
  }
}
