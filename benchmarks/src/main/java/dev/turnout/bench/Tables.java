package dev.turnout.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.SparkSession;

/**
 * The benchmark's Delta tables. Stock Spark writes each on first use, and later runs reuse it.
 *
 * <p>A trace has 10 spans, a chat 5 traces and a user 10 chats. Ids are hashes, so no order on one
 * says anything about another. The spans start within 50 days from 2025-01-01.
 */
final class Tables {
  private static final int SPANS_PER_TRACE = 10;
  private static final int SPANS_PER_CHAT = 50;
  private static final int SPANS_PER_USER = 500;
  private static final int SMALL_FILES = 50;
  private static final long LARGE_FILE_BYTES = 176L << 20;

  private final SparkSession stock;
  private final Path root;
  private final long rows;

  Tables(SparkSession stock, Path root, long rows) {
    this.stock = stock;
    this.root = root.resolve("rows-" + rows);
    this.rows = rows;
  }

  long rows() {
    return rows;
  }

  /** The scale factor of the standard benchmarks. */
  double scale() {
    return (double) rows / Main.FULL_ROWS;
  }

  static long fileBytesAt(double scale) {
    return (long) ((16 << 20) * scale);
  }

  /** The SQL for the id of the trace, chat or user that span number {@code span} belongs to. */
  static String id(String column, String span) {
    int spans =
        switch (column) {
          case "trace_id" -> SPANS_PER_TRACE;
          case "chat_id" -> SPANS_PER_CHAT;
          default -> SPANS_PER_USER;
        };
    return "md5(concat('%s', (%s) DIV %d))".formatted(column, span, spans);
  }

  /** The SQL for an id that exists, a different one for each {@code run}. */
  String someId(String column, int run) {
    return id(column, String.valueOf(run * 104_729L % rows));
  }

  /** The spans in no order: every file overlaps every other on every key. */
  String unclustered() {
    String select =
        """
        SELECT %s AS trace_id, %s AS chat_id, %s AS user_id, xxhash64(n) AS span_id,
          timestamp_micros(1735689600000000 + pmod(xxhash64(n DIV 10, 1), 4319000000000)
            + n %% 10 * 250000) AS start_time,
          CAST(pmod(xxhash64(n, 2), 10000) AS INT) AS ms,
          CAST(pmod(xxhash64(n, 3), 4000) AS INT) AS tokens,
          concat('step-', pmod(xxhash64(n, 4), 40)) AS name,
          elt(CAST(pmod(xxhash64(n, 5), 3) AS INT) + 1, 'ok', 'retried', 'failed') AS status
        FROM (SELECT id * 7368787 %% %d AS n FROM range(0, %d, 1, %d))
        """
            .formatted(
                id("trace_id", "n"),
                id("chat_id", "n"),
                id("user_id", "n"),
                rows,
                rows,
                SMALL_FILES);
    return table("unclustered", name -> create(name, "", select));
  }

  /** Requests in time order and 64 files. Each has a unique key, and a user has 20 bursts of 10. */
  String requests() {
    return table(
        "requests", name -> create(name, "", requestRows("range(0, %d, 1, 64)".formatted(rows))));
  }

  static String requestRows(String range) {
    return """
        SELECT sha1(string(id)) AS request_id, %s AS user_id, timestamp_micros(1735689600000000 + id * 400000) AS start_time,
          CAST(pmod(xxhash64(id, 2), 10000) AS INT) AS ms, CAST(pmod(xxhash64(id, 3), 4000) AS INT) AS tokens,
          concat('step-', pmod(xxhash64(id, 4), 40)) AS name, xxhash64(id) AS span_id FROM %s"""
        .formatted(user("id"), range);
  }

  /** The SQL for the user of request number {@code request}. */
  static String user(String request) {
    return "md5(string((%s) DIV 10 %% 50000))".formatted(request);
  }

  /** So many keys of {@link #requests}, spread over its files. */
  String requestIds(long count) {
    String select =
        "SELECT sha1(string(id * %d)) AS request_id FROM range(0, %d, 1, 1)"
            .formatted(rows / count - 1, count);
    return table("request-ids-" + count, name -> create(name, "", select));
  }

  /** The spans, liquid-clustered and optimized into about 50 files. */
  String clustered(String... keys) {
    return table(
        "by-" + String.join("-", keys),
        name -> cluster(name, keys, unclustered(), bytes(unclustered()) / SMALL_FILES));
  }

  /** The spans, liquid-clustered and optimized into files of 128 MB or more. */
  String clusteredLarge(String... keys) {
    return table(
        "large-by-" + String.join("-", keys),
        name -> cluster(name, keys, unclustered(), LARGE_FILE_BYTES));
  }

  /** The trace layout with one row in a hundred deleted by deletion vectors. */
  String withDeletionVectors() {
    return table(
        "deletion-vectors",
        name -> {
          stock.sql("CREATE TABLE %s SHALLOW CLONE %s".formatted(name, clustered("trace_id")));
          stock.sql(
              "ALTER TABLE %s SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
                  .formatted(name));
          stock.sql("DELETE FROM %s WHERE ms < 100".formatted(name));
        });
  }

  /** The spans, partitioned by a column with three values. */
  String byStatus() {
    return table(
        "by-status",
        name -> create(name, "PARTITIONED BY (status)", "SELECT * FROM " + unclustered()));
  }

  /** The spans, partitioned by day. */
  String byDay() {
    return table(
        "by-day",
        name ->
            create(
                name,
                "PARTITIONED BY (day)",
                "SELECT /*+ REPARTITION(day) */ *, to_date(start_time) AS day FROM "
                    + unclustered()));
  }

  /** The spans, partitioned by a column that has one value in nine rows out of ten. */
  String skewed() {
    return table(
        "skewed",
        name ->
            create(
                name,
                "PARTITIONED BY (tier)",
                "SELECT trace_id, ms, tokens, IF(ms < 9000, 0, ms % 4 + 1) AS tier FROM "
                    + unclustered()));
  }

  /** A second large table, with three scores for each trace, clustered by trace. */
  String scores() {
    String select =
        "(SELECT %s AS trace_id, xxhash64(id) AS judge, id %% 100 AS score FROM range(0, %d, 1, 8) WHERE id %% 10 < 3)"
            .formatted(id("trace_id", "id"), rows);
    return table("scores", name -> cluster(name, new String[] {"trace_id"}, select, rows / 4));
  }

  /** {@code count} traces spread over the key space, as the outer side of a subquery. */
  String alerts(long count) {
    String select =
        "SELECT %s AS trace_id, CAST(id %% 5 AS INT) AS n FROM range(0, %d, 1, 1)"
            .formatted(id("trace_id", "id * " + SPANS_PER_TRACE), count);
    return table("alerts-" + count, name -> create(name, "", select));
  }

  /** The table in the folder {@code folder}, which {@code write} fills unless it has before. */
  String table(String folder, Consumer<String> write) {
    Path path = path(folder);
    Path done = root.resolve(folder + ".done");
    String name = nameOf(path.toString());
    if (!Files.exists(done)) {
      System.err.println("generating " + folder);
      try {
        FileUtils.deleteDirectory(path.toFile());
        write.accept(name);
        Files.createFile(done);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return name;
  }

  static String nameOf(String location) {
    return "delta." + QuotingUtils.quoteIdentifier(location);
  }

  Path path(String folder) {
    return root.resolve(folder).toAbsolutePath();
  }

  private void create(String name, String layout, String select) {
    stock.sql("CREATE TABLE %s USING delta %s AS %s".formatted(name, layout, select));
  }

  void cluster(String name, String[] keys, String source, long fileBytes) {
    create(name, "CLUSTER BY (" + String.join(", ", keys) + ")", "SELECT * FROM " + source);
    stock.conf().set("spark.databricks.delta.optimize.maxFileSize", fileBytes);
    stock.sql("OPTIMIZE " + name);
  }

  long bytes(String table) {
    return stock.sql("DESCRIBE DETAIL " + table).head().<Long>getAs("sizeInBytes");
  }
}
