package dev.turnout.writes

import org.apache.commons.io.FileUtils
import io.delta.tables.DeltaTable

/** DELETE and UPDATE with subqueries, beside the statements without that stock can run. */
class SubqueryWritesSuite extends TwinWritesSuite {
  private lazy val vectors = fixture("vectors", vectorsAndFeed)

  test("the count, the feed and the history are those of a DELETE or an UPDATE") {
    val (own, other) = (copyOf(vectors), copyOf(vectors))
    for ((verb, metric) <- Seq(
        "UPDATE <t> SET v = -v" -> "numUpdatedRows",
        "DELETE FROM <t>" -> "numDeletedRows")) {
      val before = versions(own)
      val result =
        sql(verb.replace("<t>", name(own)) + " WHERE k IN (SELECT id * 1500 FROM range(3))")
      val expected = twin.run(verb.replace("<t>", name(other)) + " WHERE k IN (0, 1500, 3000)")
      assert(
        result.columns.toSeq == Seq("num_affected_rows") && Seq(
          result.head().mkString) == expected.rows)
      assert(rowsOf(own) == rowsOf(other) && feed(own, before) == feed(other, before))
      val (commit, stocks) = (lastCommit(own), lastCommit(other))
      assert(commit.get("operation") == stocks.get("operation"))
      assert(commit.at("/operationParameters/predicate").asText.contains("IN (list"))
      for (name <- Seq(metric, "numCopiedRows", "numDeletionVectorsAdded"))
        assert(commit.at(s"/operationMetrics/$name") == stocks.at(s"/operationMetrics/$name"), name)
    }
  }

  test("rows that SQL holds equal are told apart, and maps are compared") {
    sql("""CREATE TABLE odd USING delta AS SELECT /*+ COALESCE(1) */ f, s, map('k', n) AS m, 0 AS hits
      |FROM VALUES (0.0D, 'a', 1), (-0.0D, 'a', 1), (1D, 'a', 1), (1D, 'A', 1), (1D, 'A', 2) AS v(f, s, n)""".stripMargin)
    sql(
      "UPDATE odd SET hits = 1 WHERE string(f) IN (SELECT '-0.0' AS v) OR concat(s, m['k']) IN (SELECT 'A2' AS v)")
    assert(
      run("SELECT f, s, m['k'] FROM odd WHERE hits = 1").rows == Seq("-0.0 | a | 1", "1.0 | A | 2"))
  }

  test("a random subquery is drawn once, and a random value for each twin") {
    val table = copyOf(vectors)
    sql(
      s"UPDATE ${name(table)} SET v = -1, email = concat(uuid(), (SELECT max(id) FROM range(9) WHERE id = v)) WHERE v IN (SELECT id FROM range(1, 7) ORDER BY rand() LIMIT 1) AND k < 701")
    assert(run(
      s"SELECT count(*), count_if(v = -1), count(DISTINCT email), count(DISTINCT substr(email, 37)) FROM ${name(
          table)}").rows == Seq("4000 | 100 | 4000 | 2"))
    refusedAs("UNSUPPORTED", "DELETE FROM vectors WHERE rand() < 0.5 AND k IN (SELECT 1)", "random")
  }

  test("generated, nested and CHAR columns, and constraints, are Delta's") {
    DeltaTable
      .create(spark)
      .tableName("shaped")
      .addColumn("k", "INT")
      .addColumn("c", "CHAR(3)")
      .addColumn("s", "STRUCT<a: INT, b: INT>")
      .addColumn(
        DeltaTable
          .columnBuilder(spark, "twice")
          .dataType("INT")
          .generatedAlwaysAs("k * 2")
          .nullable(false)
          .build())
      .execute()
    sql("INSERT INTO shaped (k, c, s) VALUES (1, 'a', (1, 1)), (2, 'b', (2, 2))")
    sql(
      "UPDATE shaped t SET k = (SELECT max(id) FROM range(9) WHERE id < t.k + 5), s.a = '7' WHERE c = 'a' AND EXISTS (SELECT 1)")
    assert(run("SELECT * FROM shaped").rows == Seq("2 | b   | 2 | 2 | 4", "5 | a   | 7 | 1 | 10"))
    refused("UPDATE shaped SET k = NULL WHERE k IN (SELECT 2)", "NOT NULL")
    refused(
      "UPDATE shaped t SET k = (SELECT id FROM range(9) WHERE id > t.k)",
      "SCALAR_SUBQUERY_TOO_MANY_ROWS")
    refused("DELETE FROM shaped WHERE k IN (SELECT missing FROM shaped)", "UNRESOLVED_COLUMN")
    sql("ALTER TABLE shaped SET TBLPROPERTIES (delta.appendOnly = true)")
    refused("DELETE FROM shaped WHERE k IN (SELECT 2)", "DELTA_CANNOT_MODIFY_APPEND_ONLY")
  }

  test("SQL functions in conditions and values") {
    sql(
      "CREATE TABLE called USING delta AS SELECT id AS k, id AS v FROM range(0, 4, 1, 1)",
      "CREATE TEMPORARY FUNCTION twice(x BIGINT) RETURNS BIGINT RETURN x * 2",
      "CREATE TEMPORARY FUNCTION below(x BIGINT) RETURNS BIGINT RETURN SELECT count(*) FROM range(9) WHERE id < x",
      "CREATE TEMPORARY FUNCTION drawn() RETURNS DOUBLE NOT DETERMINISTIC RETURN rand()",
      "DELETE FROM called WHERE twice(k) IN (SELECT 2)",
      "UPDATE called SET v = twice(v + 1) + below(k) WHERE twice(k + 1) > 2 AND k IN (SELECT id FROM range(3))"
    )
    assert(run("SELECT * FROM called").rows == Seq("0 | 0", "2 | 8", "3 | 3"))
    refusedAs("UNSUPPORTED", "UPDATE called SET v = drawn() WHERE k IN (SELECT 2)", "random")
    refused("DELETE FROM called WHERE twice(missing) IN (SELECT 2)", "UNRESOLVED_COLUMN")
  }

  test("columns named like those that Delta's MERGE adds") {
    val names = Seq(
      "_row_id_",
      "_FILE_NAME_",
      "_source_row_present_",
      "_target_row_present_",
      "_row_dropped_",
      "_target_row_index_")
    val columns = names.zipWithIndex.map { case (name, n) => s"id + $n AS $name" }.mkString(", ")
    for ((clauses, n) <- Seq("", s"PARTITIONED BY (_FILE_NAME_) $vectorsAndFeed").zipWithIndex) {
      sql(
        s"CREATE TABLE private$n USING delta $clauses AS SELECT * EXCEPT (_FILE_NAME_), _FILE_NAME_ DIV 9 AS _FILE_NAME_ FROM (SELECT $columns FROM range(0, 3, 1, 1))")
      assert(
        run(
          s"DELETE FROM private$n WHERE _row_dropped_ > 4 AND _row_id_ IN (SELECT 1)").rows == Seq(
          "1"))
      sql(
        s"UPDATE private$n SET _row_id_ = _row_id_ + _row_dropped_ WHERE _file_name_ = 0 AND _target_row_present_ IN (SELECT 5)")
      assert(
        run(s"SELECT * FROM private$n").rows == Seq(
          "0 | 2 | 3 | 4 | 5 | 0",
          "8 | 4 | 5 | 6 | 7 | 0"))
    }
  }

  test("a cached table's rows are taken from its log") {
    sql(
      "CREATE TABLE cached USING delta AS SELECT id AS k FROM range(0, 2, 1, 1)",
      "CACHE TABLE cached")
    // Another application's commit is made on a copy, and moved over.
    val (own, other) = (folderOf("cached"), copyOf(folderOf("cached")))
    sql(s"INSERT INTO ${name(other)} VALUES (7), (8)")
    FileUtils.copyDirectory(other.toFile, own.toFile)
    assert(run("DELETE FROM cached WHERE k IN (SELECT 7)").rows == Seq("1"))
    assert(run("SELECT * FROM cached").rows == Seq("0", "1", "8"))
    sql("UNCACHE TABLE cached")
  }

  test("through views, which lose no column, and beside a guard") {
    sql(
      "CREATE TABLE viewed (k BIGINT, c CHAR(3), x INT) USING delta TBLPROPERTIES (delta.enableRowTracking = true)",
      "INSERT INTO viewed SELECT id, string(id), id % 3 FROM range(0, 6, 1, 1)",
      "CREATE TEMPORARY VIEW renamed AS SELECT x, k AS key, k * 2 AS twice FROM viewed",
      "UPDATE renamed SET key = twice + 10 WHERE twice IN (SELECT 8)"
    )
    gated(sql("DELETE FROM viewed WHERE x > (SELECT min(id) FROM range(3)) AND 4 / x = 2"))
    assert(
      run("SELECT * FROM viewed").rows == Seq(
        "0 | 0   | 0",
        "1 | 1   | 1",
        "18 | 4   | 1",
        "3 | 3   | 0"))
    sql("CREATE TEMPORARY VIEW timed AS SELECT *, now() AS t FROM viewed")
    refusedAs("UNSUPPORTED", "UPDATE timed SET x = 1 WHERE t IN (SELECT now() AS v)", "clock")
    refusedAs(
      "UNSUPPORTED",
      "DELETE FROM viewed WHERE _metadata.file_name IN (SELECT 'x' AS v)",
      "_metadata")
    refusedAs(
      "UNSUPPORTED",
      "UPDATE viewed SET x = (SELECT 1) + row_number() OVER (ORDER BY k) WHERE k IN (SELECT 1)",
      "row_number")
  }
}
