package dev.turnout.writes

import java.nio.file.{Files, Path}
import java.util.concurrent.ConcurrentLinkedQueue

import scala.jdk.CollectionConverters._
import scala.util.Try

import com.fasterxml.jackson.databind.JsonNode
import dev.turnout.delta.DeltaSnapshot
import dev.turnout.notebooks.Scans
import dev.turnout.support.{Logs, TestSpark, TurnoutSuite}
import org.apache.commons.io.FileUtils
import org.apache.spark.SparkThrowable
import org.apache.spark.sql.TestAccess
import org.apache.spark.sql.delta.DeltaLog
import org.apache.spark.sql.execution.{QueryExecution, SparkPlan}
import org.apache.spark.sql.util.QueryExecutionListener

/** What the queries inside a write did. */
final case class Steps(plans: Seq[SparkPlan]) {
  private val narrowed =
    plans.filter(Scans.lines(_).asScala.exists(_.contains("a write may change")))
  val files: Seq[Long] = narrowed.map(Scans.files)
  val rows: Seq[Long] = narrowed.map(Scans.rows)
  val lines: Seq[String] = plans.flatMap(Scans.lines(_).asScala)
}

/** Makes each change to two copies of a table, one with Turnout and one without. */
abstract class TwinWritesSuite extends TurnoutSuite {

  /** 4,000 rows in 8 files in the order of `k` and `ts`, with 50 rows to a page. */
  protected def fixture(name: String, clauses: String = ""): Path =
    withSettings("parquet.page.row.count.limit" -> 50, "parquet.page.size.row.check.min" -> 10) {
      layOut(
        name,
        """SELECT IF(id = 0, NULL, id) AS k, md5(string(id)) AS email, int(id % 7) AS v,
          |timestamp_seconds(1735689600 + id * 600) AS ts FROM range(0, 4000, 1, 1)""".stripMargin,
        "k",
        500,
        clauses
      )
      folderOf(name)
    }

  protected val vectorsAndFeed =
    "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)"

  protected def copyOf(table: Path): Path = {
    val copy = TestSpark.newDirectory()
    FileUtils.copyDirectory(table.toFile, copy.toFile)
    copy
  }

  protected def name(table: Path): String = s"delta.`$table`"

  protected def stepsOf(body: => Any): Steps = {
    val plans = new ConcurrentLinkedQueue[SparkPlan]
    val listener = new QueryExecutionListener {
      override def onSuccess(action: String, query: QueryExecution, nanos: Long): Unit =
        plans.add(query.executedPlan): Unit
      override def onFailure(action: String, query: QueryExecution, error: Exception): Unit = ()
    }
    TestAccess.drainEvents(spark)
    spark.listenerManager.register(listener)
    try {
      body
      TestAccess.drainEvents(spark)
    } finally spark.listenerManager.unregister(listener)
    Steps(plans.asScala.toSeq)
  }

  private def commits(table: Path): Seq[Path] =
    Logs.filesIn(table.resolve("_delta_log"), ".json").filterNot(_.toString.contains("checkpoint"))

  protected def lastCommit(table: Path): JsonNode =
    Logs.json.readTree(Files.readAllLines(commits(table).last).get(0)).get("commitInfo")

  /** The net changes of the last commit, if it made a version and the table keeps a feed. */
  protected def feed(table: Path, after: Int): Seq[String] =
    if (commits(table).size == after || !commits(table).exists(
        Files.readString(_).contains("enableChangeDataFeed"))) Nil
    else
      twin
        .run(
          s"SELECT * EXCEPT (_commit_version, _commit_timestamp) FROM table_changes('${name(table)}', $after)")
        .rows

  protected def versions(table: Path): Int = commits(table).size

  protected def rowsOf(table: Path): Seq[String] = twin.run(s"SELECT * FROM ${name(table)}").rows

  private def outcome(rows: => Seq[String]): Either[String, Seq[String]] =
    Try(rows).toEither.left.map {
      case error: SparkThrowable if error.getCondition != null => error.getCondition
      case error => throw error
    }

  /** Runs a statement, in which `<t>` is the table, on both. All that a user sees must be equal. */
  protected def onBoth(own: Path, other: Path, statement: String): Steps =
    withClue(s"\n$statement\n") {
      val before = Seq(own, other).map(versions)
      val expected = outcome(twin.run(statement.replace("<t>", name(other))).rows)
      val steps =
        stepsOf(assert(outcome(run(statement.replace("<t>", name(own))).rows) == expected))
      assert(rowsOf(own) == rowsOf(other))
      assert(feed(own, before(0)) == feed(other, before(1)))
      if (versions(own) > before(0)) assert(history(own) == history(other))
      steps
    }

  protected def sameWrite(table: Path, statement: String): Steps =
    onBoth(copyOf(table), copyOf(table), statement)

  /**
   * Whether a statement spares Delta the reconstruction of the state of a table that is new to it.
   */
  protected def isSmall(table: Path)(statement: => Any): Boolean = {
    val before = new DeltaSnapshot(DeltaLog.forTable(spark, table.toString).update(), None).log
    statement
    !before.isReconstructed
  }

  /**
   * Makes a change to two copies of a table, and compares their logs too. Returns Turnout's copy,
   * and whether its write was small.
   */
  protected def sameCommit(table: Path, statement: String): (Path, Boolean) =
    withClue(s"\n$statement\n") {
      val (own, other) = (copyOf(table), copyOf(table))
      val expected = outcome(twin.run(statement.replace("<t>", name(other))).rows)
      val small =
        isSmall(own)(assert(outcome(run(statement.replace("<t>", name(own))).rows) == expected))
      assert(withRowIds(own, table) == withRowIds(other, table))
      assert(feed(own, versions(table)) == feed(other, versions(table)))
      assert(versions(own) == versions(other))
      if (versions(own) > versions(table)) {
        val (ours, stocks) = (new LastCommit(own), new LastCommit(other))
        val sameDivision = ours.division == stocks.division
        for ((fact, value) <- ours.facts(sameDivision))
          assert(value == stocks.facts(sameDivision)(fact), fact)
        assert(DeltaLog.forTable(spark, own.toString).update().validateChecksum())
      }
      (own, small)
    }

  /** Makes each change in turn. All must be small, and commit what stock does. */
  protected def small(table: Path, statements: String*): Path = statements.foldLeft(table) {
    (before, statement) =>
      val (after, isSmall) = sameCommit(before, statement)
      assert(isSmall, statement)
      after
  }

  /** A new row's id depends on its file, so only those that `before` has are compared. */
  private def withRowIds(table: Path, before: Path): Seq[String] =
    commits(before)
      .flatMap(commit => "rowIdHighWaterMark..:(\\d+)".r.findFirstMatchIn(Files.readString(commit)))
      .lastOption
      .fold(rowsOf(table)) { last =>
        twin
          .run(s"SELECT *, least(_metadata.row_id, ${last.group(
              1)} + 1), _metadata.row_commit_version FROM ${name(table)}")
          .rows
      }

  private def history(table: Path): Seq[String] = {
    val commit = lastCommit(table)
    Seq(
      commit.get("operation").asText,
      commit.get("operationParameters").toString.replaceAll("#\\d+", ""),
      commit.get("isBlindAppend").asText,
      commit.get("operationMetrics").path("numSourceRows").asText
    )
  }
}
