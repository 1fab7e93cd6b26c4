package dev.turnout.bench;

import com.google.common.base.Verify;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Checks that a proxy over five layouts picks the one that reads least. */
final class Routing {
  private static final List<List<String>> KEYS =
      List.of(
          List.of("trace_id"),
          List.of("chat_id"),
          List.of("user_id"),
          List.of("trace_id", "chat_id"),
          List.of("trace_id", "user_id"),
          List.of("chat_id", "user_id"),
          List.of("trace_id", "chat_id", "user_id"));

  private Routing() {}

  static void run(Bench bench) {
    Tables tables = bench.tables;
    List<String> layouts =
        List.of(
            tables.clustered("trace_id"),
            tables.clustered("chat_id"),
            tables.clustered("user_id"),
            tables.clustered("trace_id", "chat_id"),
            tables.clustered("trace_id", "chat_id", "user_id"));
    String proxy = bench.proxy("five", layouts.toArray(String[]::new));
    List<List<String>> rows = new ArrayList<>();
    for (List<String> keys : KEYS) {
      for (boolean points : List.of(true, false)) {
        String name = (points ? "point on " : "range on ") + String.join(" + ", keys);
        System.err.println("running " + name);
        String predicate =
            keys.stream()
                .map(
                    key ->
                        points
                            ? key + " = " + tables.someId(key, 3)
                            : "%s >= '4' AND %s < '7'".formatted(key, key))
                .collect(Collectors.joining(" AND "));
        String query = "SELECT count(*), sum(ms) FROM %s WHERE %s";
        List<Bench.Timing> direct =
            layouts.stream()
                .map(t -> Bench.run(bench.stock, String.format(query, t, predicate)))
                .toList();
        Bench.Timing routed = Bench.run(bench.turnout, String.format(query, proxy, predicate));
        Verify.verify(
            direct.stream().allMatch(run -> run.answer().equals(routed.answer())),
            "%s: the answers differ",
            name);
        long least = direct.stream().mapToLong(Bench.Timing::bytes).min().orElseThrow();
        rows.add(
            List.of(
                name,
                direct.stream()
                    .map(run -> String.valueOf(run.bytes() >> 20))
                    .collect(Collectors.joining(" / ")),
                String.valueOf(routed.bytes() >> 20),
                "%.2f".formatted((double) routed.bytes() / least)));
      }
    }
    bench.print(
        List.of(
            "case", "MB on trace / chat / user / two / three keys", "MB routed", "routed / least"),
        rows);
  }
}
