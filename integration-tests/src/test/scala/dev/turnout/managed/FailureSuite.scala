package dev.turnout.managed

import java.net.URI
import java.nio.file.{Files, Path}
import java.util.concurrent.{ConcurrentLinkedQueue, Executors}
import java.util.concurrent.atomic.AtomicBoolean

import scala.concurrent.{Await, ExecutionContext, Future}
import scala.concurrent.duration._
import scala.jdk.CollectionConverters._

import dev.turnout.support.{FaultyLogStore, TestSpark}
import org.apache.spark.sql.streaming.Trigger

class FailureSuite extends ManagedSuite {
  private lazy val proxy: String = {
    managed("f", clauses = "TBLPROPERTIES (delta.columnMapping.mode = 'name')")
    "f"
  }

  /** What to do first, and the operation that dies. Each takes a number that is new each time. */
  private val operations: Seq[(String, Int => Seq[String], Int => String)] = Seq(
    ("INSERT", _ => Nil, n => s"INSERT INTO f (k, c) VALUES ($n, 'c1')"),
    ("UPDATE", _ => Nil, n => s"UPDATE f SET v = -1 WHERE k = $n"),
    ("DELETE", _ => Nil, n => s"DELETE FROM f WHERE k = 20 + $n"),
    (
      "MERGE",
      _ => Nil,
      n => s"MERGE INTO f USING (SELECT 40 + $n AS k) s ON f.k = s.k WHEN MATCHED THEN DELETE"),
    ("ADD COLUMN", _ => Nil, n => s"ALTER TABLE f ADD COLUMN added$n INT"),
    (
      "sync",
      n => Seq(s"INSERT INTO f_main (k) VALUES ($n)"),
      _ => "CALL turnout.sync(table => 'f')"),
    (
      "recluster",
      n => Seq(s"INSERT INTO f (k) VALUES ($n)"),
      _ => "CALL turnout.recluster(table => 'f')"),
    ("vacuum", _ => Nil, _ => "CALL turnout.vacuum(table => 'f')"),
    ("INSERT OVERWRITE", _ => Nil, n => s"INSERT OVERWRITE f (k, c, v) ${rows(n, 40)}"),
    ("TRUNCATE", n => Seq(s"INSERT INTO f (k) VALUES ($n)"), _ => "TRUNCATE TABLE f")
  )

  private def checkRepairs(proxy: String) = {
    checkRoutes(proxy)
    sync(proxy)
    checkCurrent(proxy)
  }

  for ((name, prepare, statement) <- operations
    if TestSpark.isLong || Set("INSERT", "recluster")(name)
    if name != "TRUNCATE" || TestSpark.deltaIsAtLeast("4.3"))
    test(s"a failure before and after each commit of $name") {
      val steps = Iterator.from(0).takeWhile { step =>
        val untouched = proxy
        prepare(step).foreach(sql(_))
        val died = FaultyLogStore.dyingAt(step)(withSettings(
          "spark.sql.sources.parallelPartitionDiscovery.parallelism" -> 2)(run(statement(step))))
        withClue(s"step $step: ")(checkRepairs(untouched))
        died
      }
      assert(steps.size >= 2 && call("verify", proxy).forall(_.getAs[Boolean]("matches")))
    }

  test("a statement whose follower fails succeeds, and layouts shows the lag") {
    val insert = s"INSERT INTO $proxy (k) VALUES (-1)"
    assert(FaultyLogStore.dyingAt(2)(assert(run(insert).rows.isEmpty)))
    assert(
      layout(proxy, "f_by_c").getAs[Long]("versions_behind") == 1 && run(
        "SELECT * FROM f WHERE k = -1").rows.size == 1)
  }

  test("a failure before and after each commit of add_layout") {
    val add = s"CALL turnout.add_layout(table => '$proxy', name => 'f_by_v', sorted_by => 'v')"
    val steps = Iterator.from(0).takeWhile { step =>
      val died = FaultyLogStore.dyingAt(step)(run(add))
      assert(call("layouts", proxy).size == (if (died) 2 else 3))
      died
    }
    assert(steps.size == 4 && checkRoutes(proxy) == 3)
  }

  test("a write in flight while the primary changes fails, and no rebuild discards it unasked") {
    managed("m", sync = "deferred")
    def promote(target: String) = sql(s"ALTER TABLE m SET TBLPROPERTIES (default = '$target')")
    // Delta allows a thread one transaction at a time, and would hold a lock against another's.
    spark.conf.set("spark.databricks.delta.commitLock.enabled", false)
    def elsewhere(body: => Any) =
      Await.result(Future(spark.withActive(body))(ExecutionContext.global), 5.minutes)
    val insert = "INSERT INTO m VALUES (-1, 'late', 0)"

    // The write has begun its transaction.
    failsWith("METADATA_CHANGED")(
      FaultyLogStore.beforeCommit(elsewhere(promote("m_by_c")))(sql(insert)))
    assert(checkRoutes("m") == 2)

    // The write lands while the primary is being changed.
    failsWith("stays the primary")(
      FaultyLogStore.beforeCommit(elsewhere(sql(insert)))(
        sql("ALTER TABLE m SET TBLPROPERTIES (default = 'm_main', targets = 'm_main')")))
    assert(run("SELECT * FROM m WHERE k = -1").rows.size == 1)

    // The write has only been analysed.
    val analysed =
      spark.sessionState.executePlan(spark.sessionState.sqlParser.parsePlan(insert)).analyzed
    promote("m_main")
    failsWith("primary of proxy m changed")(
      spark.sessionState.executePlan(analysed).commandExecuted)
    val last = sql("DESCRIBE HISTORY m_by_c LIMIT 1").head().getLong(0)
    refusedAs(
      "LAYOUT_NEEDS_REBUILD",
      "CALL turnout.sync('m', true)",
      s"directly: version $last (WRITE).",
      "discard_commits")
    assert(run("SELECT * FROM m_by_c WHERE k = -1").rows.size == 2)
    assert(sync("m", "rebuild => true", "discard_commits => true") == "recopied")
    checkCurrent("m")
    spark.conf.unset("spark.databricks.delta.commitLock.enabled")
  }

  test("a writer process that is killed between the primary's commit and the follower's") {
    managed("k")
    val Seq(primary, follower) = Seq("k_main", "k_by_c").map(table =>
      sql(s"DESCRIBE DETAIL $table").head().getAs[String]("location")): @unchecked
    val script = Files.writeString(
      TestSpark.newDirectory().resolve("writer.sql"),
      s"CREATE TABLE k USING proxy OPTIONS (targets = 'delta.`$primary`, delta.`$follower`', sync = 'immediate'); DELETE FROM k WHERE k = 7"
    )
    val writer = new ProcessBuilder(
      s"${sys.props("java.home")}/bin/java",
      s"@${TestSpark.root}/bin/spark-jvm.options",
      "-XX:TieredStopAtLevel=1",
      s"-Djava.io.tmpdir=${script.getParent}",
      "-cp",
      sys.props("java.class.path"),
      "dev.turnout.notebooks.Main",
      script.toString
    )
      .redirectErrorStream(true)
      .redirectOutput(script.resolveSibling("log").toFile)
      .start()
    try
      while (!Files.exists(Path.of(new URI(f"$primary/_delta_log/${1}%020d.json")))) {
        assert(writer.isAlive, Files.readString(script.resolveSibling("log")))
        Thread.sleep(5)
      }
    finally writer.destroyForcibly().waitFor(): Unit

    assert(run("SELECT * FROM k").rows.size == 398 && problem("k").contains("deleted"))
    checkRepairs("k")
    assert(call("verify", "k").forall(_.getAs[Boolean]("matches")))
  }

  test("among concurrent writers, syncs and reclusters, each read is a version of the primary") {
    managed("c")
    val rounds = 3 * TestSpark.campaign
    layOut("feed", rows(1000, 1000 + 2 * rounds), "k", 2)
    val pool = Executors.newCachedThreadPool()
    implicit val context: ExecutionContext = ExecutionContext.fromExecutor(pool)
    def concurrently(body: => Any) = Future(spark.withActive(body))
    val digest =
      "SELECT count(*), sum(hash(k, c, v)) FROM %s WHERE c >= 'c1' OR c IS NULL OR c = ''"
    val (writing, reads, deleted) = (
      new AtomicBoolean(true),
      new ConcurrentLinkedQueue[Seq[String]],
      new ConcurrentLinkedQueue[Int])

    val reader = concurrently {
      while (writing.get)
        for (route <- Seq("c", "c WITH (target = 'c_by_c')"))
          try reads.add(run(digest.format(route)).rows)
          catch { case e: Exception if e.getMessage.contains("cannot serve reads now") => () }
    }
    val writers = Seq(
      concurrently((1 to rounds).foreach(n => sql(s"INSERT INTO c VALUES (-$n, 'c2', 0)"))),
      concurrently((1 to rounds).foreach { n =>
        try {
          sql(s"DELETE FROM c WHERE k = $n")
          deleted.add(n)
        } catch { case _: java.util.ConcurrentModificationException => () }
      }),
      concurrently((1 to rounds).foreach(n => call(if (n % 2 == 0) "recluster" else "sync", "c"))),
      concurrently(
        spark.readStream
          .option("maxFilesPerTrigger", 1)
          .table("feed")
          .writeStream
          .format("delta")
          .option("checkpointLocation", TestSpark.newDirectory().toString)
          .trigger(Trigger.AvailableNow())
          .toTable("c_main")
          .awaitTermination())
    )
    try Await.result(Future.sequence(writers), 20.minutes)
    finally writing.set(false)
    Await.result(reader, 1.minute)
    pool.shutdown()

    checkRepairs("c")
    assert(run("SELECT * FROM c").rows.size == 400 + 3 * rounds - 2 * deleted.size)
    val versions = (0L to version("c"))
      .map(v => stock(run(digest.format(s"c_main VERSION AS OF $v"))).rows)
      .toSet
    assert(reads.size > rounds && reads.asScala.toSet.subsetOf(versions))
  }
}
