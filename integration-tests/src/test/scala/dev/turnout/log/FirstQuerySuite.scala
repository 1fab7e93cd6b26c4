package dev.turnout.log

import java.nio.file.{Files, Path}

import com.example.columnar.Accelerator
import org.apache.commons.io.FileUtils
import org.apache.hadoop.fs.{Path => HadoopPath}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.delta.DeltaLog

import dev.turnout.TurnoutExtension
import dev.turnout.delta.DeltaSnapshot
import dev.turnout.support.{Logs, Ran, TestSpark, TurnoutSuite}

/** Queries on tables that this application has not read before. */
class FirstQuerySuite extends TurnoutSuite {

  /** Clustered and indexed, with a checkpoint and then a commit with a deletion vector. */
  private lazy val original: Path = {
    layOut(
      "t",
      "SELECT id AS k, id * 7919 % 2000 AS u, id % 3 AS g, array(id) AS ids FROM range(2000)",
      "k",
      250,
      "CLUSTER BY (k) TBLPROPERTIES (delta.enableDeletionVectors = true)"
    )
    sql("CREATE INDEX by_u ON t (u)")
    val log = DeltaLog.forTable(spark, folderOf("t").toString)
    log.checkpoint(log.update())
    sql("DELETE FROM t WHERE k = 7")
    folderOf("t")
  }

  private def wasReconstructed(folder: Path): Boolean = new DeltaSnapshot(
    DeltaLog.forTable(spark, new HadoopPath(folder.toUri)).unsafeVolatileSnapshot,
    None).log.isReconstructed

  private class Unread(keep: String => Boolean = _ => true) {
    val folder: Path = TestSpark.newDirectory()
    FileUtils.copyDirectory(original.toFile, folder.toFile, file => keep(file.getName), true)
    val name = s"delta.`$folder`"

    def isReconstructed: Boolean = wasReconstructed(folder)

    /**
     * Runs a query on this copy, and stock's on the original. Returns the jobs that it took too.
     */
    def first(query: String): (Ran, Int) = {
      var ran: Ran = null
      val jobs = jobsIn { ran = run(query.replace("<t>", name)) }
      ran.mustEqual(twin.run(query.replace("<t>", s"delta.`$original`")))
      (ran, jobs)
    }
  }

  private val lookup = "SELECT * FROM <t> WHERE k IN (7, 8)"
  private val indexed = "SELECT * FROM <t> WHERE u = 1234"
  private val grouped = "SELECT g, sum(u) FROM <t> GROUP BY g"
  private val exists =
    "SELECT count(*) FROM VALUES (7L), (900L) v(k) WHERE EXISTS (SELECT 1 FROM <t> t WHERE t.k = v.k)"

  test("a first lookup takes no job, by the clustering key or by an index") {
    assert(new Unread().first(lookup)._2 == 0)
    val (ran, jobs) = new Unread().first(indexed)
    assert(jobs == 0 && ran.lines.exists(_.contains("by_u")), ran.plan)
  }

  test("no first query has Delta reconstruct its state, even with no checksum") {
    for (query <- Seq(lookup, exists, grouped)) {
      val table = new Unread(!_.endsWith(".crc"))
      val scale = if (query == grouped) 1 else 10000
      assert(scaled(scale)(table.first(query))._1.adopted && !table.isReconstructed, query)
    }
  }

  test("nor does one on a table in the catalog, an earlier version or a managed proxy") {
    val primary = new Unread
    val layout = TestSpark.newDirectory().resolve("by_u")
    sql(
      s"CREATE TABLE named USING delta LOCATION '${primary.folder}'",
      "CREATE TABLE both_ways USING proxy OPTIONS (targets = 'named', sync = 'deferred')",
      s"CALL turnout.add_layout(table => 'both_ways', name => 'delta.`$layout`', sorted_by => 'u')"
    )
    for (table <- Seq("named", "named VERSION AS OF 0", "both_ways")) {
      for (folder <- Seq(primary.folder, layout))
        DeltaLog.invalidateCache(spark, new HadoopPath(folder.toUri))
      spark.sessionState.catalog.invalidateAllCachedTables()
      assert(jobsIn(assert(run(indexed.replace("<t>", table)).rows.size == 1)) == 0, table)
    }
  }

  test("the files in a checksum count for nothing, as in Delta") {
    val table = new Unread(name => !name.startsWith("."))
    val checksum = Logs.filesIn(table.folder.resolve("_delta_log"), ".crc").last
    val text = Files.readString(checksum)
    assume(text.contains("allFiles"))
    Files.writeString(checksum, text.replace("part-", "gone-"))
    assert(table.first(lookup)._2 == 0)
  }

  test("a checksum with another schema than the log's fails a full scan, as in Delta") {
    val table = new Unread(name => !name.startsWith("."))
    val checksum = Logs.filesIn(table.folder.resolve("_delta_log"), ".crc").last
    val stale = Files.readString(checksum).replace("\\\"u\\\"", "\\\"old\\\"")
    Files.writeString(checksum, stale.replaceFirst(""""numFiles":\d+""", """"numFiles":1"""))
    val query = s"SELECT sum(old) FROM ${table.name}"
    failsWith("DELTA_STATE_RECOVER_ERROR")(gated(run(query)))
    failsWith("DELTA_STATE_RECOVER_ERROR")(twin.run(query))
  }

  test("a log past the limit is read by a job") {
    val table = new Unread
    withSettings("spark.turnout.driver.maxLogBytes" -> 0) {
      assert(table.first(lookup)._1.adopted && table.isReconstructed)
    }
  }

  test(
    "a query that no rule helps is handed back, unless that takes a reconstruction that matters") {
    def adoptedIn(session: SparkSession, query: String) = session
      .sql(query.replace("<t>", new Unread().name))
      .queryExecution
      .executedPlan
      .toString
      .contains("BatchScan")
    def adopted(scale: Int, query: String) = scaled(scale)(adoptedIn(spark, query))
    val total = "SELECT sum(u) FROM <t>"
    assert(adopted(1, total))
    assert(!adopted(10000000, total))
    withSettings("spark.sql.parquet.enableNestedColumnVectorizedReader" -> false) {
      assert(adopted(1, total) && !adopted(1, "SELECT sum(ids[0]) FROM <t>"))
    }
    assert(!withSettings("spark.turnout.driver.maxLogBytes" -> "100k")(adopted(1, total)))
    assert(!adopted(1, "SELECT sum(u) FROM (SELECT u FROM <t> LIMIT 5)"))
    val accelerated = SparkSession
      .builder()
      .withExtensions(new TurnoutExtension)
      .withExtensions(_.injectColumnar(_ => Accelerator))
      .create()
    accelerated.conf.set("spark.turnout.costGates.enabled", true)
    assert(!accelerated.withActive(adoptedIn(accelerated, total)))
    val table = new Unread
    stock(run(s"SELECT * FROM ${table.name} WHERE k = 1"))
    assert(!gated(table.first(total))._1.adopted)
  }
}
