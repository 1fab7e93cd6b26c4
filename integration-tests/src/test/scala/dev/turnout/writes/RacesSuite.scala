package dev.turnout.writes

import java.nio.file.{Files, Path}
import java.util.ConcurrentModificationException

import scala.concurrent.{Await, ExecutionContext, Future}
import scala.concurrent.duration.DurationInt

import dev.turnout.support.{FaultyLogStore, TestSpark}
import org.apache.spark.sql.{functions, SparkSession}

/** Another writer commits, or the process dies, in the middle of a statement. */
class RacesSuite extends TwinWritesSuite {
  private lazy val table = fixture("raced", "TBLPROPERTIES (delta.enableDeletionVectors = true)")

  private val upsert =
    "MERGE INTO <t> t USING (SELECT 9000L AS k UNION ALL SELECT 10) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = -1 WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k)"

  /** The conflict that `statement` meets if `rival` commits just before it, and the rows left. */
  private def race(statement: String => Any, rival: String): (Option[String], Seq[String]) =
    race(table, statement, t => stockSession.withActive(stockSession.sql(rival.replace("<t>", t))))

  private lazy val stockSession = TestSpark.newStockSession()

  private def race(
      table: Path,
      statement: String => Any,
      rival: String => Any): (Option[String], Seq[String]) = {
    val copy = copyOf(table)
    // Under another path it has a log object of its own, as in another application.
    val alias = Files.createSymbolicLink(TestSpark.newDirectory().resolve("alias"), copy)
    val conflict = FaultyLogStore.beforeCommit {
      Await.result(Future(rival(name(alias)))(ExecutionContext.global), 5.minutes)
    } {
      try { statement(name(copy)); None }
      catch { case lost: ConcurrentModificationException => Some(lost.getClass.getName) }
    }
    (conflict, rowsOf(copy))
  }

  /** Four files in each of two partitions, so that rivals may miss each other by either. */
  private lazy val parted = {
    layOut(
      "parted",
      "SELECT id AS k, 0 AS v, id DIV 200 AS p FROM range(0, 400, 1, 1)",
      "p, k",
      50,
      "PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true)"
    )
    folderOf("parted")
  }

  private val writes = Map(
    "a delete" -> "DELETE FROM <t> WHERE p = 0 AND k < 100 AND k % 100 = 10",
    "an update" -> "UPDATE <t> SET v = 1 WHERE p = 0 AND k IN (10, 20)",
    "an upsert" -> (upsert
      .replace("t.k = s.k", "t.k = s.k AND t.p = 0")
      .replace("(k) VALUES (s.k)", "(k, p) VALUES (s.k, 0)")),
    "an insert of new keys" ->
      "MERGE INTO <t> t USING (SELECT 9000L AS k) s ON t.k = s.k AND t.p = 0 WHEN NOT MATCHED THEN INSERT (k, p) VALUES (s.k, 0)"
  )

  private val rivals = writes ++ Map(
    "an append" -> "INSERT INTO <t> VALUES (9000, 0, 0)",
    "an append elsewhere" -> "INSERT INTO <t> VALUES (9000, 0, 1)",
    "an update elsewhere" -> "UPDATE <t> SET v = 2 WHERE p = 1 AND k = 300",
    "the removal of a file that is read" -> "DELETE FROM <t> WHERE p = 0 AND k BETWEEN 50 AND 99",
    "the removal of a file that is skipped" -> "DELETE FROM <t> WHERE p = 0 AND k BETWEEN 100 AND 149",
    "a compaction" -> "OPTIMIZE <t>",
    "a new column" -> "ALTER TABLE <t> ADD COLUMN added INT"
  )

  /** The pairs of every run, each with whether the write conflicts if it comes second. */
  private val usual = Map(
    ("a delete", "the removal of a file that is read") -> true,
    ("a delete", "the removal of a file that is skipped") -> false,
    ("an upsert", "an insert of new keys") -> true
  )

  for ((own, write) <- writes; (other, rival) <- rivals
    if TestSpark.isLong || usual.contains((own, other)))
    test(s"$own and $other have stock's outcome") {
      def by(session: => SparkSession, statement: String): String => Any =
        t => session.withActive(session.sql(statement.replace("<t>", t)))
      val (small, stocks, theirs) =
        (by(spark, write), by(stockSession, write), by(stockSession, rival))
      val second = race(parted, small, theirs)
      assert(second == race(parted, stocks, theirs))
      assert(usual.get((own, other)).forall(_ == second._1.nonEmpty))
      if (TestSpark.isLong) assert(race(parted, theirs, small) == race(parted, theirs, stocks))
    }

  test("a source that joins the target conflicts over the rows that stock would have read") {
    // Only the source reads the files past the first, and its keys lie in just one of them.
    val merge =
      """MERGE INTO <t> t USING (SELECT c.k - 990 AS k FROM VALUES (1000L) u(k) JOIN <t> c ON u.k = c.k WHERE c.k < 2500) s
        |ON t.k = s.k AND t.k < 100 WHEN MATCHED THEN UPDATE SET v = -1""".stripMargin
    for (key <- if (TestSpark.isLong) Seq(2200, 3200) else Seq(2200)) {
      val rival = s"DELETE FROM <t> WHERE k BETWEEN $key - 200 AND $key + 299"
      val ours = race(t => sql(merge.replace("<t>", t)), rival)
      assert(ours == race(t => twin.run(merge.replace("<t>", t)), rival))
      assert(ours._1.nonEmpty == (key < 2500))
    }
  }

  test("a subquery on the table conflicts with a change to any row that it may have read") {
    val delete = "DELETE FROM <t> WHERE k < 100 AND v IN (SELECT v FROM <t> WHERE k = 3000)"
    assert(
      race(
        t => sql(delete.replace("<t>", t)),
        "DELETE FROM <t> WHERE k BETWEEN 3000 AND 3499")._1.nonEmpty)
  }

  test("a failure leaves the table as it was, or fully changed") {
    val update = "UPDATE <t> SET v = -1 WHERE k IN (SELECT id * 1000 FROM range(4))"
    val changed = for (step <- 0 to 1) yield {
      val copy = copyOf(table)
      assert(FaultyLogStore.dyingAt(step)(sql(update.replace("<t>", name(copy)))))
      run(s"SELECT count(*), count_if(v = -1) FROM ${name(copy)}").rows.head
    }
    assert(changed == Seq("4000 | 0", "4000 | 3"))
    spark.udf.register("fails", functions.udf((k: Long) => 1 / (k - 3000)))
    val before = versions(table)
    refused(update.replace("<t>", "raced").replace("-1", "fails(k)"), "TASK_WRITE_FAILED")
    assert(versions(table) == before)
  }
}
