package dev.turnout.writes

import java.util.concurrent.{CyclicBarrier, Executors}

import scala.concurrent.{Await, ExecutionContext, Future}
import scala.concurrent.duration.DurationInt
import scala.util.Try

import com.google.common.base.Throwables
import org.apache.hadoop.security.AccessControlException

import dev.turnout.support.{Copies, GuardedFileSystem, KeyService, Logs, TestSpark}

/** Small writes to a table that several users share, each with their own keys and rights. */
class SharedTablesSuite extends TwinWritesSuite {
  private val rows =
    "SELECT id AS k, 0 AS v, concat('Secret-', id, '!') AS note FROM range(0, 20, 1, 1)"

  private val statements = Seq(
    "DELETE FROM <t> WHERE k = 5",
    "UPDATE <t> SET note = 'Secret-new!' WHERE k = 6",
    """MERGE INTO <t> t USING (SELECT id AS k, 1 AS v, 'Secret-new!' AS note FROM range(19, 21, 1, 1)) s
      |ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT *""".stripMargin
  )

  private def holding[T](keys: String*)(body: => T): T =
    withSettings(KeyService.holding(keys: _*): _*)(body)

  private lazy val encrypted = holding("footer", "secret") {
    sql(s"""CREATE TABLE encrypted USING delta TBLPROPERTIES (delta.enableDeletionVectors = true,
      |delta.enableChangeDataFeed = true) AS $rows LIMIT 0""".stripMargin)
    encrypting(sql(s"INSERT INTO encrypted $rows"))
    folderOf("encrypted")
  }

  private def encrypting[T](body: => T): T = withSettings(
    "parquet.encryption.footer.key" -> "footer",
    "parquet.encryption.column.keys" -> "secret:note")(body)

  /** The class of the cause, if a statement fails. */
  private def failure(body: => Any): Option[Class[_]] =
    Try(body).failed.toOption.map(Throwables.getRootCause(_).getClass)

  test("an encrypted column stays encrypted in new files and in the change feed") {
    val table = holding("footer", "secret")(encrypting(small(encrypted, statements: _*)))
    assert(
      Seq("Secret-5!", "Secret-6!", "Secret-19!", "Secret-new!")
        .flatMap(Copies.of(_, table))
        .isEmpty)
  }

  test("a user without a column's key may change what stock lets them") {
    val refused =
      for (statement <- statements :+ "DELETE FROM <t> WHERE note = 'Secret-5!'") yield {
        val (own, other) = (copyOf(encrypted), copyOf(encrypted))
        val expected = holding("footer")(failure(twin.run(statement.replace("<t>", name(other)))))
        assert(holding("footer")(failure(run(statement.replace("<t>", name(own))))) == expected)
        holding("footer", "secret")(assert(rowsOf(own) == rowsOf(other), statement))
        expected.nonEmpty
      }
    assert(!refused.head && refused.last)
  }

  test("a user who may only read changes nothing, after a writer in the same application") {
    val folder = TestSpark.newDirectory()
    val table = s"delta.`guarded://$folder`"
    withSettings(GuardedFileSystem.Credential -> "own") {
      sql(
        s"CREATE TABLE $table USING delta TBLPROPERTIES (delta.enableDeletionVectors = true) AS $rows",
        s"DELETE FROM $table WHERE k = 1"
      )
      val before = Logs.filesIn(folder, "")
      withSettings(GuardedFileSystem.ReadOnly -> true) {
        for (statement <- statements.map(_.replace("<t>", table))) {
          val denied = Some(classOf[AccessControlException])
          assert(failure(twin.run(statement)) == denied && failure(run(statement)) == denied)
        }
        assert(same(s"FROM $table").rows.size == 19)
      }
      assert(Logs.filesIn(folder, "") == before && versions(folder) == 2)
    }
  }

  test("threads that each write their own partition lose nothing") {
    val threads = if (TestSpark.isLong) 32 else 6
    sql(
      s"""CREATE TABLE parts USING delta PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true)
        |AS SELECT * FROM ($rows), range(0, $threads, 1, 1) AS r(p)""".stripMargin)
    val table = folderOf("parts")
    val writes = Seq[Int => String](
      p => s"DELETE FROM parts WHERE p = $p AND k = 5",
      p => s"UPDATE parts SET v = 1 WHERE p = $p AND k = 6",
      p => s"""MERGE INTO parts t USING (SELECT 7L AS k) s ON t.p = $p AND t.k = s.k
        |WHEN MATCHED THEN UPDATE SET v = 2""".stripMargin
    )
    val start = new CyclicBarrier(threads)
    val pool = ExecutionContext.fromExecutorService(Executors.newFixedThreadPool(threads))
    try
      (0 until threads)
        .map(p => Future { start.await(); spark.withActive(sql(writes(p % 3)(p))) }(pool))
        .foreach(Await.result(_, 10.minutes))
    finally pool.shutdown()
    val expected = (0 until threads).map(p => s"$p | ${if (p % 3 == 0) 19 else 20} | ${p % 3}")
    assert(same("SELECT p, count(*), sum(v) FROM parts GROUP BY p").rows == expected.sorted)
    assert(versions(table) == 1 + threads)
  }
}
