package dev.turnout.managed

import io.delta.tables.DeltaTable
import org.apache.spark.sql.functions.{col, lit}

import dev.turnout.bench.CountingFileSystem
import dev.turnout.support.{Logs, Ran, TestSpark}

/** A managed proxy under the name that jobs and tools know their table by. */
class StandInSuite extends ManagedSuite {
  private def overwriting(query: String) = sql(query).write.format("delta").mode("overwrite")

  test("Delta's statements act on the primary, and the follower keeps up") {
    managed(
      "s",
      clauses =
        "PARTITIONED BY (v) TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)")
    val statements = Seq(
      "DELETE FROM s WHERE k = 5",
      "REORG TABLE s APPLY (PURGE)",
      "OPTIMIZE s WHERE v = 1 ZORDER BY (c)",
      "ALTER TABLE s ADD COLUMN n INT",
      "RESTORE s TO VERSION AS OF 1",
      "CREATE TABLE s_clone SHALLOW CLONE s VERSION AS OF 0",
      "CREATE TABLE s_empty LIKE s"
    )
    for (statement <- statements) withClue(statement) {
      sql(statement)
      checkCurrent("s")
    }
    assert(run("SELECT * FROM s_clone").rows.size == 400 && run("SELECT * FROM s").rows.size == 398)
    for (shown <- Seq(
        "DESCRIBE HISTORY %s",
        "DESCRIBE DETAIL %s",
        "DESCRIBE %s",
        "SHOW TBLPROPERTIES %s (delta.enableDeletionVectors)",
        "SELECT k FROM table_changes('%s', 1, 1)"
      ) ++ Option.when(TestSpark.deltaIsAtLeast("4.4"))("SHOW PARTITIONS %s"))
      assert(run(shown.format("s")).rows == run(shown.format("s_main")).rows, shown)
    for (table <- Seq("s", "s_empty"))
      assert(
        spark.catalog.listColumns(table).collect().filter(_.isPartition).map(_.name).toSeq == Seq(
          "v"))
    val created = sql("SHOW CREATE TABLE s").head().getString(0)
    sql("DROP TABLE s", created)
    overwriting("SELECT 1 AS k, 'x' AS c, 3 AS v").option("replaceWhere", "v = 3").saveAsTable("s")
    assert(run("SELECT * FROM s WHERE v BETWEEN 3 AND 3").rows == Seq("1 | x | 3"))
    checkCurrent("s")
    overwriting("SELECT * FROM s WHERE k < 2").saveAsTable("s")
    assert(run("SELECT * FROM s").rows.size == 5)
    checkCurrent("s")
    sql("CREATE OR REPLACE TABLE s USING delta AS SELECT 1 AS k, 'y' AS c, 'new' AS w")
    checkCurrent("s")
  }

  test("VACUUM first syncs a follower that needs the files it deletes") {
    managed("v", "deferred", "CLUSTER BY (k)")
    val created = sql("SHOW CREATE TABLE v").head().getString(0)
    sql("DROP TABLE v", created, "DELETE FROM v WHERE k = 5")
    withSettings(
      "spark.databricks.delta.retentionDurationCheck.enabled" -> false,
      "spark.sql.sources.parallelPartitionDiscovery.parallelism" -> 2) {
      assert(run("VACUUM v RETAIN 0 HOURS DRY RUN").rows.size == 1 && problem("v").nonEmpty)
      sql("VACUUM v RETAIN 0 HOURS")
    }
    assert(Logs.filesIn(folderOf("v_main"), ".parquet").size == 4)
    checkCurrent("v")
    // The primary's VACUUM commits too, so a sync that changes no file may follow the patch.
    val changes =
      sql("DESCRIBE HISTORY v_by_c")
        .where("operation = 'TURNOUT SYNC' AND operationMetrics.numRemovedFiles > 0")
        .selectExpr("operationMetrics.numRemovedFiles", "operationMetrics.numOutputRows")
    assert(changes.collect().map(_.toSeq).toSeq == Seq(Seq("1", "0")))
  }

  test("DeltaTable.forName gives the primary") {
    managed("d")
    for (name <- Seq("d", s"spark_catalog.$suiteName.D"))
      assert(
        DeltaTable.forName(spark, name).detail().head().getAs[String]("name").endsWith("d_main"))
    val table = DeltaTable.forName(spark, "d")
    table.update(col("k") === 1, Map("v" -> lit(-1)))
    table.as("t").merge(sql("SELECT 2 AS k").as("s"), "t.k = s.k").whenMatched().delete().execute()
    assert(run("SELECT k FROM d WHERE v < 0 OR k = 2").rows == Seq("1", "1"))
    sync("d")
    checkCurrent("d")
  }

  test("an external proxy points to its targets, and LIKE works over a path") {
    val path = s"delta.`${TestSpark.newDirectory()}`"
    sql(
      s"CREATE TABLE $path USING delta AS SELECT 1 AS k",
      s"CREATE TABLE x USING proxy OPTIONS (targets = '$path')")
    for (statement <- Seq(
        "OPTIMIZE x",
        "VACUUM x",
        "DESCRIBE HISTORY x",
        "RESTORE x TO VERSION AS OF 0"))
      refusedAs("UNSUPPORTED", statement, path)
    refusedAs("UNSUPPORTED", "CREATE TABLE y LIKE x USING proxy")
    sql(
      "CREATE TABLE y LIKE x",
      "INSERT INTO y VALUES (2)",
      "ALTER TABLE x SET TBLPROPERTIES (sync = 'immediate')")
    sql("INSERT INTO x VALUES (3)", "RESTORE x TO VERSION AS OF 0", "OPTIMIZE x")
    assert(run("SELECT * FROM x UNION ALL SELECT * FROM y").rows == Seq("1", "2"))
  }

  test("a DataFrame or view from before the primary changed follows the change") {
    managed("p")
    val frame = spark.table("p")
    frame.createOrReplaceTempView("p_view")
    sql("ALTER TABLE p SET TBLPROPERTIES (default = 'p_by_c')")
    call("remove_layout", "p", "name => 'p_main'")
    sql("DELETE FROM p WHERE k > 1", "DELETE FROM p_view WHERE k = 0")
    assert(new Ran(frame.select("k")).rows == Seq("1", "1"))
    assert(run("SELECT * FROM p_main").rows.size == 400)
  }

  test("leaving managed mode loses no row to a renamed follower, nor to a retired primary") {
    managed("r", "deferred")
    sql(
      "INSERT INTO r VALUES (900, 'z', 0)",
      "ALTER TABLE r_main RENAME TO r_a",
      "ALTER TABLE r_by_c RENAME TO r_b")
    val leave = "ALTER TABLE r SET TBLPROPERTIES (targets = 'r_b, r_a', sync = 'external')"
    refusedAs("TARGETS_DIFFER", leave)
    for (targets <- Seq("r_a, r_b", "r_b"))
      sql(s"ALTER TABLE r SET TBLPROPERTIES (targets = '$targets')")
    sql("DELETE FROM r_a")
    refusedAs("TARGETS_DIFFER", leave)
    assert(run("SELECT * FROM r").rows.size == 401)
  }

  test("a cached proxy follows its primary's name to another table") {
    for (n <- 1 to 2)
      sql(s"CREATE TABLE n$n USING delta LOCATION '${TestSpark.newDirectory()}' AS SELECT $n AS k")
    sql("CREATE TABLE n USING proxy OPTIONS (targets = 'n1', sync = 'deferred')", "CACHE TABLE n")
    sql("ALTER TABLE n1 RENAME TO n0", "ALTER TABLE n2 RENAME TO n1")
    assert(run("SELECT * FROM n").rows == Seq("2"))
    sql("UNCACHE TABLE n")
  }

  test("the bounds of one expression serve no other, nor the same in another zone") {
    sql(
      "CREATE TABLE z_main USING delta AS SELECT 1700000000 + id AS e, parse_json(string(50 + id)) AS v FROM range(0, 10, 1, 1)")
    sql("CREATE TABLE z USING proxy OPTIONS (targets = 'z_main', sync = 'deferred')")
    val Seq(day, whole, exact) = Seq(
      "from_unixtime(e, 'yyyy-MM-dd')",
      "variant_get(v, '$', 'int')",
      "variant_get(v, '$', 'decimal(9,2)')"): @unchecked
    call("add_layout", "z", "name => 'z_by'", s"""sorted_by => "$day, $whole, $exact"""")
    withSettings("spark.sql.session.timeZone" -> "Asia/Tokyo")(
      assert(
        same(s"SELECT e FROM z WITH (target = 'z_by') WHERE $day = '2023-11-15'").rows.size == 10))
    for (key <- Seq(whole, exact))
      assert(same(s"SELECT e FROM z WITH (target = 'z_by') WHERE $key = 55").rows.size == 1)
  }

  test(
    "a warm lookup lists the primary and the layout that it reads, and follows that one's changes")(
    TestSpark.countingCalls {
      val Seq(primary, byC, byV) =
        Seq.fill(3)(s"delta.`counted:${TestSpark.newDirectory()}`"): @unchecked
      layOut(primary, rows(0, 400), "k", 100)
      sql(s"CREATE TABLE w USING proxy OPTIONS (targets = '$primary', sync = 'immediate')")
      for ((name, key) <- Seq(byC -> "c", byV -> "v"))
        inSmallFiles(call("add_layout", "w", s"name => '$name'", s"sorted_by => '$key'"))
      def lookup() = same("SELECT * FROM w WHERE c = 'c14'").route("target")
      assert(lookup() == Seq(byC))
      val calls = CountingFileSystem.callsIn(() => run("SELECT * FROM w WHERE c = 'c8'"): Unit)
      assert(calls.count(CountingFileSystem.Call.LIST) == 2, calls)
      val early = sql("SELECT k FROM w WHERE c = 'new'")
      sql(s"INSERT INTO $primary VALUES (1, 'new', 1)")
      assert(new Ran(early).rows == Seq("1") && sync("w").nonEmpty && lookup() == Seq(byC))
      sql(s"DELETE FROM $byC WHERE c = 'c14'")
      assert(lookup() != Seq(byC))
    })

  test("a follower with row tracking keeps its ids in the log when files are removed") {
    managed("t")
    sql(
      "ALTER TABLE t_by_c SET TBLPROPERTIES (delta.enableRowTracking = true)",
      "DELETE FROM t WHERE k = 5")
    checkCurrent("t")
    val last = java.nio.file.Files.readString(Logs.filesIn(folderOf("t_by_c"), ".json").last)
    val removals = last.linesIterator.filter(_.startsWith("""{"remove""")).toSeq
    assert(removals.nonEmpty && removals.forall(_.contains("baseRowId")))
  }

  test("a layout sorted by an expression serves it, under the settings that it was built with") {
    layOut(
      "e_main",
      "SELECT id, parse_json(format_string('{\"id\":\"%s\"}', md5(string(id)))) AS v, IF(id = 3, NULL, upper(md5(string(id)))) AS s FROM range(2000)",
      "id",
      1000
    )
    sql("CREATE TABLE e USING proxy OPTIONS (targets = 'e_main', sync = 'immediate')")
    val variant = "variant_get(v, '$.id', 'string')"
    withSettings("spark.sql.files.maxRecordsPerFile" -> 200) {
      call("add_layout", "e", "name => 'e_by_v'", s"""sorted_by => "$variant"""")
      call("add_layout", "e", "name => 'e_by_s'", "sorted_by => 'LOWER(S)'")
    }
    for (key <- Seq(variant, "lower(s)"))
      assert(same(s"SELECT id FROM e WHERE $key = md5('77')").rowsRead <= 200, key)
    for (test <- Seq("IS NULL", "< '1'", "NOT IN ('a', md5('1'))"))
      same(s"SELECT id FROM e WHERE lower(s) $test")
    withSettings("spark.sql.session.timeZone" -> "Asia/Tokyo")(
      assert(same(s"SELECT id FROM e WHERE $variant = md5('77')").rowsRead == 2000))
  }
}
