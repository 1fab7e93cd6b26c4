package dev.turnout.managed

import dev.turnout.support.{Ran, TestSpark}
import org.apache.spark.sql.execution.QueryExecution
import org.apache.spark.sql.functions.expr
import org.apache.spark.sql.streaming.Trigger

class WritesSuite extends ManagedSuite {
  test("each statement reaches every target, with its source evaluated once") {
    managed("w", select = "*, parse_json(string(v)) AS doc")
    val noise =
      "uuid(), int(rand() * 1000), to_variant_object(named_struct('at', current_timestamp()))"
    val statements = Seq(
      s"WITH few AS (SELECT * FROM w WHERE k < 3) INSERT INTO w SELECT k, $noise FROM few",
      "UPDATE w SET c = string(current_timestamp()), doc = parse_json('\"x\"') WHERE w.k IN (4, 150)",
      "DELETE FROM IDENTIFIER('w') WHERE c IS NULL AND k < 50",
      """MERGE INTO w t USING (SELECT k + 195 AS k, c, v, doc FROM w WHERE k < 9 AND c = '' LIMIT 1) s ON t.k = s.k
        |WHEN MATCHED THEN UPDATE SET v = -1 WHEN NOT MATCHED THEN INSERT *""".stripMargin,
      s"INSERT OVERWRITE w SELECT 1, $noise"
    ) ++ Option.when(TestSpark.deltaIsAtLeast("4.3"))("TRUNCATE TABLE w")
    for (statement <- statements) withClue(statement) {
      val result = sql(statement)
      if (statement.startsWith("UPDATE")) assert(new Ran(result).rows == Seq("4"))
      checkCurrent("w")
    }
    assert(run("SELECT * FROM w VERSION AS OF 0").rows.size == 400)
  }

  test("DataFrame writers, retries and dynamic overwrite") {
    managed("d", clauses = "PARTITIONED BY (v)")
    val few = sql(rows(0, 2))
    for (_ <- 1 to 2) few.writeTo("d").option("txnAppId", "job").option("txnVersion", 1).append()
    few.write.insertInto("d")
    few.write.format("delta").mode("append").saveAsTable("d")
    assert(run("SELECT * FROM d").rows.size == 406)
    withSettings("spark.sql.sources.partitionOverwriteMode" -> "dynamic")(
      few.write.format("delta").mode("overwrite").insertInto("d"))
    assert(
      run("SELECT v FROM d GROUP BY v").rows.size == 9 && run(
        "SELECT * FROM d WHERE v = 0").rows.size == 2)
    few.writeTo("d").overwrite(expr("v <= 1"))
    sql(
      "CREATE TEMPORARY VIEW seen_through AS SELECT * FROM d",
      "DELETE FROM seen_through WHERE v = 2")

    assert(run("SELECT v FROM d GROUP BY v").rows.size == 7)
    checkCurrent("d")
  }

  test("streams in and out") {
    managed("s")
    layOut("feed", s"SELECT *, 'new' AS extra FROM (${rows(400, 410)})", "k", 10)
    spark.readStream
      .table("feed")
      .writeStream
      .option("mergeSchema", true)
      .option("checkpointLocation", TestSpark.newDirectory().toString)
      .trigger(Trigger.AvailableNow())
      .toTable("s")
      .awaitTermination()
    checkCurrent("s")
    spark.readStream
      .table("s")
      .writeStream
      .format("memory")
      .queryName("seen")
      .trigger(Trigger.AvailableNow())
      .start()
      .awaitTermination()
    assert(run("SELECT count(*), count(extra) FROM seen").rows == Seq("410 | 10"))
  }

  test("a follower that lags by appends serves with the primary's newer files, and else not") {
    managed("l", "deferred")
    sql(
      "INSERT INTO l VALUES (900, 'c7', 1)",
      "INSERT INTO l_main VALUES (901, 'zz', 1), (902, NULL, 2)")
    val lookup = "SELECT * FROM l WHERE c = 'c7'"
    assert(same(lookup).route("target") == Seq("l_by_c") && same(lookup).lines("Tail").nonEmpty)
    assert(layout("l", "l_by_c").getAs[Long]("versions_behind") == 2)
    for (query <- Seq(
        "SELECT count(*), max(c), min(k) FROM l WHERE c > 'c1'",
        "SELECT c, sum(v) FROM l GROUP BY c",
        "SELECT c FROM l ORDER BY c DESC LIMIT 2"))
      same(query)
    assert(call("verify", "l").forall(_.getAs[Boolean]("matches")))

    sql("OPTIMIZE l_main")
    assert(
      problem("l").contains("compacted") && same(lookup).route("reason") == Seq(
        "only_current_target"))
    assert(sync("l") == "appended" && sync("l") == "nothing")
    sql("DELETE FROM l WHERE k = 900")
    refused("SELECT * FROM l WITH (target = 'l_by_c')", "updated or deleted")
    val patch = call("sync", "l").head
    assert(patch.getString(1) == "patched" && patch.getAs[Int]("files_removed") == 1)
    checkCurrent("l")
  }

  test("a follower keeps its tail where Spark alters the optimized plan, or plans it as it is") {
    managed("late", sync = "deferred")
    sql(s"INSERT INTO late ${rows(400, 420)}")
    val forced = sql("SELECT k FROM late WITH (target = 'late_by_c')")
    // A stream gives each batch its time and its seeds after the optimizer has run.
    for (value <- Seq("current_timestamp", "uuid")) {
      spark.readStream
        .table("late_main")
        .selectExpr("k", s"$value()")
        .join(forced, "k")
        .writeStream
        .format("memory")
        .queryName(s"with_$value")
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination()
      assert(spark.table(s"with_$value").count() == 840, value)
    }
    val planned = spark.sessionState.planner.plan(forced.queryExecution.optimizedPlan).next()
    assert(QueryExecution.prepareExecutedPlan(spark, planned).executeCollect().length == 420)
  }

  test("a follower that was written to is passed over until it is rebuilt") {
    managed("x")
    sql("INSERT INTO x_by_c VALUES (1, 'stray', 1)", "INSERT INTO x VALUES (2, 'kept', 2)")
    assert(problem("x").contains("written to directly") && checkRoutes("x") == 1)
    assert(call("verify", "x").map(_.getAs[Boolean]("matches")) == Seq(true, false))
    refused("CALL turnout.sync(table => 'x')", "x_by_c", "rebuild => true")
    assert(sync("x", "rebuild => true", "discard_commits => true") == "recopied")
    checkCurrent("x")
  }

  test("schema changes reach every target") {
    managed("a", select = "*, named_struct('x', k, 'y', v) AS s")
    sql(
      "ALTER TABLE a SET TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableTypeWidening = true)")
    refused("ALTER TABLE a DROP COLUMN c", "a_by_c", "laid out by column c")
    val changes = Seq(
      "ADD COLUMN n STRING COMMENT 'note' AFTER k",
      "RENAME COLUMN c TO `the chat`",
      "DROP COLUMN s.y",
      "ALTER COLUMN k TYPE BIGINT")
    for (change <- changes) withClue(change) {
      sql(s"ALTER TABLE a $change")
      checkCurrent("a")
    }
    assert(layout("a", "a_by_c").getAs[String]("keys") == "`the chat`, k")

    // A column of the same name and type, but a new one, on the primary alone.
    sql(
      "ALTER TABLE a_main DROP COLUMN v",
      "ALTER TABLE a_main ADD COLUMN v INT AFTER `the chat`",
      "UPDATE a_main SET n = 'x' WHERE k = 3")
    assert(problem("a").contains("columns have changed") && sync("a") == "patched")
    checkCurrent("a")
  }
}
