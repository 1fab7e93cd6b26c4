package dev.turnout.bench;

import dev.turnout.catalyst.Exprs;
import java.util.UUID;

/** Managed proxies over the benchmark's tables. Turnout builds each layout on first use. */
final class Layouts {
  private Layouts() {}

  /** A layout of {@code primary}, in the folder {@code folder}. */
  static String sorted(Bench bench, Tables tables, String folder, String primary, String keys) {
    return tables.table(
        folder,
        name -> {
          managed(bench, "building", "deferred", primary);
          bench.turnout.sql(
              "CALL turnout.add_layout(table => 'building', name => %s, sorted_by => '%s')"
                  .formatted(Exprs.quoted(name), keys));
        });
  }

  static String byTrace(Bench bench, Tables tables) {
    return sorted(bench, tables, "sorted-by-trace", tables.unclustered(), "trace_id, start_time");
  }

  static String byTime(Bench bench) {
    return sorted(bench, bench.tables, "sorted-by-time", bench.tables.unclustered(), "start_time");
  }

  /** The unclustered spans, with a layout by trace and one by time. */
  static String spans(Bench bench) {
    return managed(
        bench,
        "sorted",
        "deferred",
        bench.tables.unclustered(),
        byTrace(bench, bench.tables),
        byTime(bench));
  }

  /** The first target is the primary. */
  static String managed(Bench bench, String name, String sync, String... targets) {
    bench.turnout.sql("DROP TABLE IF EXISTS " + name);
    bench.turnout.sql(
        "CREATE TABLE %s USING proxy OPTIONS (targets = %s, sync = '%s')"
            .formatted(name, Exprs.quoted(String.join(", ", targets)), sync));
    return name;
  }

  /** A shallow clone, for a case that writes. */
  static String copy(Bench bench, String table) {
    String name = Tables.nameOf(bench.scratch(UUID.randomUUID().toString()).toString());
    bench.stock.sql("CREATE TABLE %s SHALLOW CLONE %s".formatted(name, table));
    return name;
  }

  /** 1,000 new spans, in 100 traces that are new for each {@code run}. */
  static String newSpans(int run) {
    return """
        SELECT md5(concat('new', %d, '-', id DIV 10)) AS trace_id, 'chat' AS chat_id, 'user' AS user_id, id AS span_id,
          TIMESTAMP '2025-02-19 23:00' AS start_time, 1 AS ms, 1 AS tokens, 'step-1' AS name, 'ok' AS status FROM range(0, 1000, 1, 1)"""
        .formatted(run);
  }
}
