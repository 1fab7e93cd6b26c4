package dev.turnout.proxy

import java.nio.file.Files

import dev.turnout.TurnoutExtension
import dev.turnout.support.{Ran, TestSpark, TurnoutSuite}
import org.apache.spark.sql.classic.SparkSession

/** CREATE, ALTER, DROP and what a proxy refuses. */
class DefinitionSuite extends TurnoutSuite {
  private lazy val pair: String = {
    for (name <- Seq("a", "b")) sql(s"CREATE TABLE $name USING delta AS SELECT 1 AS k, 'x' AS v")
    "targets = 'a, b'"
  }

  private def create(name: String, options: String = pair) = sql(
    s"CREATE TABLE $name USING proxy OPTIONS ($options)")

  test("CREATE names the target or option at fault") {
    create("other")
    sql("CREATE TABLE plain (k INT, v STRING) USING parquet")
    val faults = Seq(
      "targets = 'a, missing'" -> Seq("missing", "does not exist"),
      "targets = 'a, plain'" -> Seq("plain", "not a Delta table"),
      "targets = 'a, bad'" -> Seq("bad", "the proxy itself"),
      "targets = 'a, other'" -> Seq("other", "another proxy"),
      "targets = 'a, A'" -> Seq("twice"),
      "targets = 'a; DROP TABLE b'" -> Seq("not a table name"),
      "targets = ' , '" -> Seq("targets"),
      s"$pair, default = 'c'" -> Seq("default", "'c'"),
      s"$pair, defualt = 'a'" -> Seq("defualt"),
      s"$pair, sync = 'often'" -> Seq("sync", "often"),
      s"$pair, proxy_version = '2'" -> Seq("proxy_version", "Upgrade"),
      s"$pair, path = '/x'" -> Seq("path")
    )
    for ((options, fragments) <- faults)
      refused(s"CREATE TABLE bad USING proxy OPTIONS ($options)", fragments: _*)
    refused(s"CREATE TABLE bad USING proxy OPTIONS ($pair) LOCATION '/x'", "LOCATION")
    refused(
      s"CREATE TABLE bad (k INT, v STRING) USING proxy OPTIONS ($pair) PARTITIONED BY (k)",
      "layout")
    refused(
      s"CREATE TABLE bad (k BIGINT, v STRING) USING proxy OPTIONS ($pair)",
      "column k",
      "BIGINT")
    assert(!spark.catalog.tableExists("bad"))
  }

  test("schemas must agree in order, names, types and nullability") {
    val others = Seq(
      "v STRING, k INT" -> "position 1",
      "k INT, w STRING" -> "column w",
      "k BIGINT, v STRING" -> "BIGINT",
      "k INT NOT NULL, v STRING" -> "NOT NULL",
      "k INT" -> "lacks column v"
    )
    assert(pair.nonEmpty)
    for (((columns, fragment), i) <- others.zipWithIndex) {
      sql(s"CREATE TABLE unlike$i ($columns) USING delta")
      refused(
        s"CREATE TABLE bad USING proxy OPTIONS (targets = 'a, unlike$i')",
        s"unlike$i",
        fragment)
    }
  }

  test("names and options are read as people type them") {
    val path = TestSpark.newDirectory().resolve("with, comma")
    sql(s"CREATE TABLE delta.`$path` USING delta AS SELECT 1 AS k, 'x' AS v")
    assert(pair.nonEmpty)
    sql(s"""CREATE TABLE typed (K INT, V STRING) USING PROXY OPTIONS (
      |  TARGETS ' `A` ,\n spark_catalog.$suiteName.b,delta.`$path`, ', Default ' B ', SYNC 'External')""".stripMargin)
    assert(run("SELECT * FROM typed").route("target") == Seq(s"spark_catalog.$suiteName.b"))
  }

  test("SHOW CREATE TABLE recreates a proxy after ALTER and RENAME") {
    sql(s"CREATE TABLE first USING proxy COMMENT 'kept' OPTIONS ($pair)")
    sql(
      "ALTER TABLE first SET TBLPROPERTIES ('DEFAULT' = 'b')",
      "ALTER TABLE first RENAME TO second")
    val statement = sql("SHOW CREATE TABLE second").head().getString(0)
    sql("DROP TABLE second", statement)
    assert(run("SELECT * FROM second").route("target") == Seq("b"))
    assert(
      sql("SHOW CREATE TABLE second").head().getString(0) == statement && statement.contains(
        "kept"))
    assert(run("DESCRIBE second").rows == Seq("k | int | NULL", "v | string | NULL"))
    assert(run("CALL turnout.proxies()").rows.contains("second | a, b | b | external"))
    sql("ALTER TABLE second UNSET TBLPROPERTIES ('default')")
    assert(run("SELECT * FROM second").route("target") == Seq("a"))
  }

  test("a bad ALTER changes nothing") {
    create("steady")
    refused(
      "ALTER TABLE steady SET TBLPROPERTIES (default = 'b', targets = 'a, missing')",
      "missing")
    refused("ALTER TABLE steady SET TBLPROPERTIES (target = 'b')", "Unknown proxy option 'target'")
    refused("ALTER TABLE steady UNSET TBLPROPERTIES ('targets')", "targets")
    refused("ALTER TABLE steady SET LOCATION '/x'", "LOCATION")
    assert(run("SELECT * FROM steady").route("target") == Seq("a"))
  }

  test("a proxy whose target drifted or went fails reads, and can be mended or dropped") {
    sql("CREATE TABLE drifter USING delta AS SELECT 1 AS k, 'x' AS v")
    create("broken", pair.replace("b", "drifter"))
    sql("ALTER TABLE drifter ADD COLUMN extra INT")
    refused("SELECT * FROM broken", "drifter", "extra")
    assert(
      run("CALL turnout.layouts(table => 'broken')").rows.last
        .contains("false | drifter has column extra"))
    sql("DROP TABLE drifter")
    refused("SELECT * FROM broken", "drifter", "does not exist")
    sql(
      "ALTER TABLE broken RENAME TO mended",
      "ALTER TABLE mended SET TBLPROPERTIES (targets = 'a')")
    assert(run("SELECT * FROM mended").rows == Seq("1 | x"))
    sql("DROP TABLE mended PURGE")
    assert(run("SELECT * FROM a").rows == Seq("1 | x"))
  }

  test("DROP spares even a target that lies in the proxy's own directory") {
    create("nest")
    val inside = spark.sessionState.catalog.defaultTablePath(
      spark.sessionState.sqlParser.parseTableIdentifier("nest"))
    sql(s"CREATE TABLE delta.`${inside.getPath}/t` USING delta AS SELECT 1 AS k", "DROP TABLE nest")
    assert(run(s"SELECT * FROM delta.`${inside.getPath}/t`").rows == Seq("1"))
  }

  test("only a proxy is replaced by a proxy, and only by a valid one") {
    create("replaced")
    val path = sql("DESCRIBE DETAIL b").head().getAs[String]("location")
    for (verb <- Seq("CREATE OR REPLACE", "REPLACE")) {
      refused(s"$verb TABLE b USING proxy OPTIONS (targets = 'a')", "not a proxy")
      refused(s"$verb TABLE delta.`$path` USING proxy OPTIONS (targets = 'a')", "needs a name")
      refused(s"$verb TABLE b USING proxy OPTIONS (targets = 'a') AS SELECT * FROM a", "AS SELECT")
      refused(s"$verb TABLE replaced USING proxy OPTIONS (targets = 'missing')", "missing")
    }
    failsWith("AS SELECT")(
      spark.table("a").write.format("proxy").mode("overwrite").saveAsTable("b"))
    assert(run("SELECT * FROM b UNION ALL SELECT * FROM replaced").rows == Seq("1 | x", "1 | x"))
    sql("CREATE OR REPLACE TABLE replaced USING proxy OPTIONS (targets = 'b')")
    assert(run("SELECT * FROM replaced").route("target") == Seq("b"))
  }

  test("writes and schema changes fail as read-only") {
    create("fixed")
    Seq(
      "INSERT INTO fixed VALUES (2, 'y')",
      "INSERT INTO fixed VALUES (2)",
      "INSERT OVERWRITE fixed VALUES (2, 'y')",
      "UPDATE fixed SET v = 'y'",
      "DELETE FROM fixed WHERE k = 1",
      "MERGE INTO fixed f USING a ON f.k = a.k WHEN MATCHED THEN DELETE",
      "TRUNCATE TABLE fixed",
      "ALTER TABLE fixed ADD COLUMN w INT",
      "ALTER TABLE fixed RENAME COLUMN v TO w",
      "ALTER TABLE fixed DROP COLUMN v"
    ).foreach(refused(_, "read-only", "a, b"))
    failsWith("read-only")(spark.table("a").writeTo("fixed").append())
    failsWith("read-only")(spark.table("a").write.insertInto("fixed"))
    assert(run("SELECT * FROM fixed").rows == Seq("1 | x"))
  }

  test("time travel and streams point to the targets") {
    create("timeless")
    refused("SELECT * FROM timeless VERSION AS OF 0", "a, b")
    refused("SELECT * FROM timeless TIMESTAMP AS OF '2030-01-01'", "a, b")
    failsWith("a, b")(spark.read.option("versionAsOf", 0).table("timeless").collect())
    failsWith("streaming", "a, b")(spark.readStream.table("timeless"))
    failsWith("streaming", "a, b")(
      spark.readStream.format("proxy").option("targets", "a, b").load())
  }

  test("a cached proxy is used until a target changes") {
    sql("CREATE TABLE growing USING delta AS SELECT 1 AS k")
    create("cached", "targets = 'growing'")
    val earlier = spark.table("cached")
    sql("CACHE TABLE cached")
    assert(!run("SELECT * FROM cached").adopted)
    sql("INSERT INTO growing VALUES (2)")
    assert(run("SELECT * FROM cached").rows == Seq("1", "2"))
    assert(earlier.count() == 2)
    sql("UNCACHE TABLE cached")
    assert(spark.sharedState.cacheManager.isEmpty)

    sql("CREATE VIEW lasting AS SELECT k + 1 AS n FROM cached")
    sql("CREATE TEMPORARY VIEW passing AS SELECT (SELECT max(k) FROM cached) AS n")
    sql("CREATE TEMPORARY VIEW unnamed USING proxy OPTIONS (targets = 'growing')")
    val views = Seq("lasting", "passing", "unnamed")
    def cacheAround(cached: Seq[String])(body: => Any) = {
      cached.foreach(view => sql(s"CACHE TABLE $view"))
      body
      cached.foreach(view => sql(s"UNCACHE TABLE $view"))
      assert(spark.sharedState.cacheManager.isEmpty)
    }
    cacheAround(views)(assert(views.forall(spark.catalog.isCached)))
    cacheAround(if (org.apache.spark.SPARK_VERSION >= "4.1") views else views.take(1)) {
      sql("INSERT INTO growing VALUES (3)")
      assert(views.map(view => run(s"SELECT * FROM $view").rows.last) == Seq("4", "3", "3"))
    }
  }

  test("UNCACHE of a view reaches as far with a proxy under it as with a Delta table") {
    sql("CREATE TABLE viewed USING delta AS SELECT 1 AS k")
    create("before_viewed", "targets = 'viewed'")
    for (kind <- Seq("VIEW", "TEMPORARY VIEW"); table <- Seq("viewed", "before_viewed"))
      withClue(s"$kind over $table: ") {
        sql(s"CREATE $kind lower AS SELECT k + 1 AS n FROM $table", "CACHE TABLE lower")
        sql("CACHE TABLE upper AS SELECT n + 1 AS m FROM lower")
        val plan = sql("EXPLAIN UNCACHE TABLE lower").head().getString(0)
        assert(plan.contains("Then UncacheTable") == (table != "viewed"), plan)
        sql("UNCACHE TABLE lower")
        assert(!spark.catalog.isCached("lower"))
        assert(spark.catalog.isCached("upper") == (kind != "VIEW"))
        sql("DROP VIEW upper", "DROP VIEW lower")
      }
  }

  test("without Turnout's catalog, temporary proxies work and named ones say what is missing") {
    val table = s"delta.`${TestSpark.newDirectory()}`"
    sql(s"CREATE TABLE $table USING delta AS SELECT 1 AS k")
    val session = TestSpark.withDeltaCatalog(
      SparkSession.builder().withExtensions(new TurnoutExtension).create())
    session.withActive {
      session.sql(s"CREATE TEMPORARY VIEW p USING proxy OPTIONS (targets = '$table')")
      assert(new Ran(session.sql("SELECT * FROM p WHERE k = 1")).rows == Seq("1"))
      assert(session.read.format("proxy").option("targets", table).load().count() == 1)
      assert(session.sql("CALL turnout.layouts(table => 'p')").count() == 1)
      failsWith("read-only")(session.sql("INSERT INTO p VALUES (2)"))
      failsWith("TurnoutCatalog")(
        session.sql(s"CREATE OR REPLACE TABLE $table USING proxy OPTIONS (targets = 'x')"))
    }
    assert(Files.exists(java.nio.file.Path.of(table.split('`')(1), "_delta_log")))
  }

  test("settings refuse a bad value by name") {
    refused("SET spark.turnout.enabled = maybe", "spark.turnout.enabled")
    refused("SET spark.turnout.routing.model = best", "spark.turnout.routing.model")
    refused("SET spark.turnout.delimiter.maxKeys = 0", "spark.turnout.delimiter.maxKeys")
  }
}
