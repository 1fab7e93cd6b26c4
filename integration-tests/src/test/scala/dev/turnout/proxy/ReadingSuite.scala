package dev.turnout.proxy

import java.net.URI
import java.nio.file.{Files, Path}

import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

import dev.turnout.support.{Ran, Spans, TestSpark, TurnoutSuite}

/** The scan reads every kind of Delta table as Delta does. */
class ReadingSuite extends TurnoutSuite {

  /** Runs each query on the table through a proxy, through adoption and through stock Spark. */
  private def check(table: String, queries: String*): Seq[Ran] = {
    sql(s"CREATE OR REPLACE TEMPORARY VIEW p USING proxy OPTIONS (targets = '$table')")
    for (query <- queries) yield {
      val ran = run(query.replace("<t>", "p"))
      assert(ran.rows == same(query.replace("<t>", table)).rows, query)
      ran
    }
  }

  private def readSchema(ran: Ran): String =
    ran.operators.collectFirst { case scan: BatchScanExec =>
      scan.scan.readSchema().simpleString
    }.get

  test("nested types, with fields pruned and rows deleted") {
    layOut(
      "nested",
      """SELECT id, IF(id % 9 = 0, NULL, named_struct('a', id % 50, 'b', array(id, NULL), 'c', named_struct('d', string(id)))) AS s,
        |  map(string(id), array(named_struct('x', id))) AS m, encode(string(id), 'UTF-8') AS bin,
        |  parse_json(concat('{"n":', id, '}')) AS v, CAST(id AS CHAR(5)) AS padded FROM range(9000)""".stripMargin,
      "id",
      5000,
      "TBLPROPERTIES (delta.enableDeletionVectors = true)"
    )
    sql("DELETE FROM nested WHERE id % 4 = 1")
    val results = check(
      "nested",
      "SELECT s.c.d FROM <t> WHERE s.a = 7",
      "SELECT * FROM <t> WHERE id IN (0, 1, 2, 4095, 4096, 8999)",
      "SELECT * FROM <t> WHERE id > 4000",
      "SELECT variant_get(v, '$.n', 'int') FROM <t> WHERE id < 99 AND variant_get(v, '$.n', 'int') > 90",
      "SELECT count(s), count(*) FROM <t> WHERE padded = '12' OR s IS NULL"
    )
    assert(readSchema(results.head) == "struct<s:struct<a:bigint,c:struct<d:string>>>")
    assert(results.head.named("ColumnarToRow").nonEmpty)
  }

  test("column mapping, after a swap of names and a dropped column") {
    for (mode <- Seq("name", "id")) {
      layOut(
        s"mapped_$mode",
        "SELECT id AS a, 99 - id AS b, named_struct('x', id) AS `s t`, id % 2 AS p, id AS gone FROM range(100)",
        "a",
        25,
        s"PARTITIONED BY (p) TBLPROPERTIES (delta.columnMapping.mode = '$mode')"
      )
      Seq(
        "RENAME COLUMN a TO t",
        "RENAME COLUMN b TO a",
        "RENAME COLUMN p TO q",
        "DROP COLUMN gone",
        "ADD COLUMN gone BIGINT")
        .foreach(change => sql(s"ALTER TABLE mapped_$mode $change"))
      val results = check(
        s"mapped_$mode",
        "SELECT * FROM <t> WHERE a = 3",
        "SELECT * FROM <t> WHERE `s t`.x < 3 AND q = 1",
        "SELECT * FROM <t> WHERE gone IS NULL OR gone = 1",
        "SELECT * FROM <t> WHERE gone = 1"
      )
      assert(results.head.files <= 2)
    }
  }

  test("lookups in each of Parquet's encodings") {
    for ((version, dictionary) <- Seq("v2" -> false, "v2" -> true, "v1" -> false)) {
      val table = s"encoded_${version}_$dictionary"
      withSettings("parquet.writer.version" -> version, "parquet.enable.dictionary" -> dictionary)(
        layOut(
          table,
          "SELECT id, id % 100 AS k, IF(id % 3 = 0, NULL, id % 7 = 0) AS b, string(id % 9) AS s, CAST(id % 5 AS DECIMAL(30, 1)) AS d FROM range(1000)",
          "id",
          1000
        ))
      assert(same(s"SELECT * FROM $table WHERE id = 7").rows == Seq("7 | 7 | true | 7 | 2.0"))
      assert(same(s"SELECT k, b, s, d FROM $table WHERE k IN (0, 1, 49)").rows.size == 30)
    }
  }

  test("widened types") {
    layOut(
      "widened",
      "SELECT int(id) AS i, CAST(id AS DECIMAL(5, 1)) AS d, date_add('2025-01-01', int(id)) AS day, int(id) AS j FROM range(40)",
      "i",
      10,
      "TBLPROPERTIES (delta.enableTypeWidening = true, delta.feature.timestampNtz = 'supported')"
    )
    Seq("i TYPE BIGINT", "d TYPE DECIMAL(22, 3)", "day TYPE TIMESTAMP_NTZ", "j TYPE DECIMAL(12, 2)")
      .foreach(change => sql(s"ALTER TABLE widened ALTER COLUMN $change"))
    val filters = Seq(
      "i IN (3, 5000000000)",
      "d = 12",
      "day = TIMESTAMP_NTZ '2025-01-04 00:00'",
      "j BETWEEN 3.5 AND 4")
    assert(
      check("widened", filters.map("SELECT * FROM <t> WHERE " + _): _*).forall(_.rows.size == 1))
  }

  test("partition values of every kind") {
    sql("""CREATE TABLE parts USING delta PARTITIONED BY (s, ts, d) AS SELECT * FROM VALUES
      |  (1, 'a/b c%', TIMESTAMP '2025-01-01 10:00:00.5', 1.50), (2, '', NULL, NULL), (3, NULL, TIMESTAMP '1900-01-01', -2.00)
      |  AS t(k, s, ts, d)""".stripMargin)
    for (zone <- Seq("UTC", "Asia/Kolkata")) withSettings("spark.sql.session.timeZone" -> zone) {
      val results = check(
        "parts",
        "SELECT * FROM <t>",
        "SELECT d FROM <t> WHERE s IS NULL",
        "SELECT k FROM <t> WHERE length(s) = 6")
      assert(results.map(_.files) == Seq(3, 2, 1))
    }
  }

  test("a file that another writer logs under an absolute path with no scheme") {
    val folder = TestSpark.newDirectory()
    val table = s"delta.`$folder`"
    layOut(table, "SELECT id FROM range(10)", "id", 10)
    val outside = TestSpark.newDirectory().resolve("outside.parquet")
    Files.copy(Path.of(new URI(spark.table(table).inputFiles.head)), outside)
    val lookup = "SELECT * FROM <t> WHERE id = 3"
    val file =
      s""""path":"$outside","partitionValues":{},"size":${Files.size(outside)},"dataChange":true"""
    assert(check(table, lookup).head.rows.size == 1)
    for ((action, version, rows) <- Seq(("add", 1, 2), ("remove", 2, 1))) {
      Files.writeString(
        folder.resolve(f"_delta_log/$version%020d.json"),
        s"""{"$action":{$file}}""")
      assert(check(table, lookup).head.rows.size == rows)
    }
  }

  test("no statistics, and no rows") {
    withSettings("spark.databricks.delta.stats.collect" -> false)(
      layOut("bare", Spans.rows, "id", 1000))
    sql("CREATE TABLE vacant (id BIGINT) USING delta")
    for (table <- Seq("bare", "vacant"))
      check(
        table,
        "SELECT count(*), max(id) FROM <t>",
        "SELECT * FROM <t> WHERE id = 5",
        "SELECT id FROM <t> ORDER BY id LIMIT 2")
  }

  test("a limit reads only as many files as it needs") {
    val ran = run(s"SELECT * FROM ${Spans.proxy} LIMIT 250")
    assert(ran.rows.size == 250 && ran.files == 2)
  }
}
