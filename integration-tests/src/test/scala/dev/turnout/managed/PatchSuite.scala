package dev.turnout.managed

import java.util.ConcurrentModificationException
import java.util.concurrent.{ConcurrentLinkedQueue, Executors}

import scala.annotation.tailrec
import scala.concurrent.{Await, ExecutionContext, Future}
import scala.concurrent.duration.DurationInt
import scala.jdk.CollectionConverters._

import dev.turnout.support.{Logs, TestSpark}

/** Followers take small changes by deletion vectors and a small run. */
class PatchSuite extends ManagedSuite {
  private val vectors = "TBLPROPERTIES (delta.enableDeletionVectors = true)"

  private def rowsWritten(layout: String): Int =
    sql(s"DESCRIBE HISTORY $layout LIMIT 1")
      .head()
      .getAs[Map[String, String]]("operationMetrics")("numOutputRows")
      .toInt

  private def vectorsOf(layout: String): Int = Logs.filesIn(folderOf(layout), ".bin").size

  for ((proxy, clauses) <- Seq("vectored" -> vectors, "copied" -> ""))
    test(s"only the new rows are written, and maintain compacts ($proxy)") {
      managed(proxy, clauses = clauses)
      sql(
        s"MERGE INTO $proxy t USING (SELECT 7 AS k UNION ALL SELECT 150) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = -1")
      assert(rowsWritten(s"${proxy}_by_c") == 4 && vectorsOf(s"${proxy}_by_c") == 1)
      checkCurrent(proxy)
      sql(s"DELETE FROM $proxy WHERE c IN (SELECT concat('c', id) FROM range(7, 10))")
      assert(rowsWritten(s"${proxy}_by_c") == 0)
      checkCurrent(proxy)
      if (clauses.nonEmpty) {
        sql(s"RESTORE $proxy TO VERSION AS OF 1")
        checkCurrent(proxy)
      }
      inSmallFiles(call("maintain", proxy))
      checkCurrent(proxy)
      assert(
        sql(s"REORG TABLE ${proxy}_by_c APPLY (PURGE)")
          .select("metrics.numFilesRemoved")
          .head()
          .getLong(0) == 0)
    }

  test("a layout without vectors takes them only from its primary, or when asked") {
    managed("older")
    sql("ALTER TABLE older_by_c UNSET TBLPROPERTIES (delta.enableDeletionVectors)")
    sql("DELETE FROM older WHERE k = 7")
    assert(vectorsOf("older_by_c") == 0)
    sql(s"ALTER TABLE older_main SET $vectors", "DELETE FROM older WHERE k = 8")
    assert(vectorsOf("older_by_c") == 1)
    sql("ALTER TABLE older_by_c SET TBLPROPERTIES (delta.enableDeletionVectors = false)")
    sql("DELETE FROM older WHERE k = 9")
    assert(vectorsOf("older_by_c") == 1)
    checkCurrent("older")
  }

  test("while threads write, sync and read, every read is some version of the primary") {
    managed("busy", sync = "deferred", clauses = vectors)
    val rounds = 2 * TestSpark.campaign
    val pool = Executors.newCachedThreadPool()
    implicit val threads: ExecutionContext = ExecutionContext.fromExecutor(pool)
    @tailrec def commit(statement: String): Unit =
      if (try { sql(statement); false }
        catch { case _: ConcurrentModificationException => true }) commit(statement)
    val writers = Seq[Int => String](
      i => s"UPDATE busy SET v = v + 100 WHERE k = $i",
      i => s"DELETE FROM busy WHERE k IN (SELECT ${60 + i})",
      i =>
        s"MERGE INTO busy t USING (SELECT ${199 + i} AS k) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET c = 'x' WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k)"
    ).map(statement =>
      Future(spark.withActive((0 until rounds).foreach(i => commit(statement(i))))))
    val reads = new ConcurrentLinkedQueue[Seq[String]]
    def meanwhile(work: => Any) = Future(spark.withActive(while (!writers.forall(_.isCompleted)) {
      work; Thread.sleep(500)
    }))
    val query = "WHERE c < 'c2' OR c = 'x'"
    try
      Await.result(
        Future.sequence(
          writers ++ Seq(
            meanwhile(sync("busy")),
            meanwhile(reads.add(run(s"SELECT * FROM busy $query").rows)))),
        20.minutes)
    finally pool.shutdown()
    val states = (0 to 3 * rounds).map(version =>
      twin.run(s"SELECT * FROM busy_main VERSION AS OF $version $query").rows)
    assert(!reads.isEmpty && reads.asScala.forall(states.contains))
    sync("busy")
    checkCurrent("busy")
  }
}
