package dev.turnout.bench;

import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;

/** One trace or chat through a proxy, against stock Spark on each single layout. */
final class Lookups {
  private Lookups() {}

  static void run(Bench bench) {
    compare(bench, bench.tables::clustered);
  }

  static void runOnLargeFiles(Bench bench) {
    compare(bench, bench.tables::clusteredLarge);
  }

  private static void compare(Bench bench, Function<String[], String> layout) {
    String byTrace = layout.apply(new String[] {"trace_id"});
    String byChat = layout.apply(new String[] {"chat_id"});
    String byBoth = layout.apply(new String[] {"trace_id", "chat_id"});
    String proxy = bench.proxy("spans", byTrace, byChat);
    for (String key : List.of("trace_id", "chat_id")) {
      boolean trace = key.equals("trace_id");
      IntFunction<String> routed = lookup(bench, proxy, key);
      bench.compare(
          key + ", stock on its layout", lookup(bench, trace ? byTrace : byChat, key), routed);
      bench.compare(
          key + ", stock on the wrong layout",
          lookup(bench, trace ? byChat : byTrace, key),
          routed);
      bench.compare(key + ", stock clustered by both", lookup(bench, byBoth, key), routed);
    }
  }

  static IntFunction<String> lookup(Bench bench, String table, String key) {
    return run ->
        "SELECT * FROM %s WHERE %s = %s".formatted(table, key, bench.tables.someId(key, run));
  }
}
