package dev.turnout.writes

import java.nio.file.Files
import java.util.ConcurrentModificationException

import scala.concurrent.{Await, ExecutionContext, Future}
import scala.concurrent.duration.DurationInt

import dev.turnout.support.{FaultyLogStore, TestSpark}
import org.apache.spark.sql.functions

/** Another writer commits, or the process dies, in the middle of a narrowed statement. */
class RacesSuite extends TwinWritesSuite {
  private lazy val table = fixture("raced", "TBLPROPERTIES (delta.enableDeletionVectors = true)")

  private val upsert =
    "MERGE INTO <t> t USING (SELECT 9000L AS k UNION ALL SELECT 10) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = -1 WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k)"

  /** The conflict that `statement` meets if `rival` commits just before it, and the rows left. */
  private def race(statement: String => Any, rival: String): (Option[String], Seq[String]) = {
    val copy = copyOf(table)
    // Under another path it has a log object of its own, as in another application.
    val alias = Files.createSymbolicLink(TestSpark.newDirectory().resolve("alias"), copy)
    val conflict = FaultyLogStore.beforeCommit {
      val other = TestSpark.newStockSession()
      Await.result(
        Future(other.withActive(other.sql(rival.replace("<t>", name(alias)))))(
          ExecutionContext.global),
        1.minute)
    } {
      try { statement(name(copy)); None }
      catch { case lost: ConcurrentModificationException => Some(lost.getClass.getName) }
    }
    (conflict, rowsOf(copy))
  }

  private val rivals = Seq(
    "an upsert of the same new key" -> upsert.replace("SELECT 10", "SELECT 3999"),
    "an update of a file that is skipped" -> "UPDATE <t> SET k = 9000 WHERE k = 3000",
    "an append" -> "INSERT INTO <t> (k) VALUES (9000)",
    "a compaction" -> "OPTIMIZE <t>"
  )

  for ((what, rival) <- if (TestSpark.isLong) rivals else rivals.take(2))
    test(s"an upsert meets $what as it does in stock") {
      val ours = race(t => sql(upsert.replace("<t>", t)), rival)
      assert(ours == race(t => twin.run(upsert.replace("<t>", t)), rival))
      assert(ours._1.nonEmpty && ours._2.count(_.startsWith("9000 ")) <= 1)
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
