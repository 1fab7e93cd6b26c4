package dev.turnout.log

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.{Files, Path}

import org.apache.commons.io.FileUtils

import dev.turnout.bench.CountingFileSystem
import dev.turnout.bench.CountingFileSystem.Call
import dev.turnout.support.{GuardedFileSystem, Logs, TestSpark, TurnoutSuite}

/** Tables whose logs no longer say who wrote their files. */
class ExpiredCommitsSuite extends TurnoutSuite {

  /** Files of two rows, in the order of `id`. Only the last row has a NULL. */
  private def written(files: Int): Path = {
    layOut(
      s"of_$files",
      s"SELECT id, nullif(id, ${2 * files - 1}) AS v, concat('s', id) AS s FROM range(${2 * files})",
      "id",
      2,
      "TBLPROPERTIES (delta.enableDeletionVectors = true)"
    )
    folderOf(s"of_$files")
  }

  private lazy val few = written(4)

  /** A copy whose first commit is gone. If `lying`, that commit logged no NULL in any file. */
  private def expired(source: Path, lying: Boolean = false): Path = {
    val table = Logs.writtenBy(if (lying) "another" else "Apache-Spark/4", source)(stats =>
      if (lying) stats.withObject("/nullCount").put("v", 0))
    sql(s"ALTER TABLE delta.`$table` SET TBLPROPERTIES (delta.checkpointInterval = 1)")
    val copy = TestSpark.newDirectory()
    FileUtils.copyDirectory(table.toFile, copy.toFile, _.getName != f"${0}%020d.json", false)
    copy
  }

  private def countOf(table: Any) = s"SELECT count(v) FROM delta.`$table` WHERE id >= 0"

  test("among many files, only the one whose footer contradicts the log is read") {
    val table = expired(written(70), lying = true)
    assert(same(s"SELECT v, sum(id) FROM delta.`$table` GROUP BY v").shuffles == 0)
    // The slices have had every file proved.
    assert(jobsIn(run(s"SELECT min(id), count(*) FROM delta.`$table` WHERE id < 138")) == 0)
    assert(same(countOf(table)).files == 1)
  }

  test("a footer must name Spark, even after Spark has added the file again") {
    val table = expired(few)
    val foreign = Logs.filesIn(table, ".parquet").filter(_.getParent == table).head
    Files.writeString(
      foreign,
      Files.readString(foreign, ISO_8859_1).replace("apache.spark.version", "apache.other.version"),
      ISO_8859_1)
    val rows = s"SELECT count(*) FROM delta.`$table` WHERE id >= 0"
    assert(same(rows).files == 1)
    sql(s"DELETE FROM delta.`$table` WHERE id % 2 = 0")
    assert(same(rows).files == 1)
  }

  test("Spark's key proves nothing in a footer that another library wrote") {
    val table = expired(few)
    val foreign = Logs.filesIn(table, ".parquet").filter(_.getParent == table).head
    Files.writeString(
      foreign,
      Files.readString(foreign, ISO_8859_1).replace("parquet-mr version", "parquet-rs version"),
      ISO_8859_1)
    assert(same(countOf(table)).files == 1)
  }

  test("a scan is not reused by an equal one that was planned after more files were proved") {
    val table = s"delta.`${expired(few)}`"
    val totals = s"SELECT count(*), max(s) FROM $table"
    val query = s"$totals UNION ALL SELECT count(v), '' FROM $table UNION ALL $totals"
    withSettings("spark.turnout.driver.maxBytes" -> 0, "spark.sql.adaptive.enabled" -> false) {
      assert(run(query).rows == Seq("7 | ", "8 | s7", "8 | s7"))
      assert(run(query).plan.toString.contains("ReusedExchange"))
    }
  }

  test("a footer is read once, and only by a query that gains by it")(TestSpark.countingCalls {
    val table = s"counted:${expired(few)}"
    def opened(query: String) = CountingFileSystem.callsIn(() => run(query): Unit).count(Call.OPEN)
    val lookup = s"SELECT s FROM delta.`$table` WHERE id + 1 = 1"
    opened(lookup)
    assert(opened(lookup) == 1)
    val first = s"SELECT s FROM delta.`$table` ORDER BY id DESC LIMIT 1"
    assert(Seq(first, first, countOf(table), countOf(table)).map(opened) == Seq(2, 1, 3, 0))
    assert(same(s"SELECT s FROM delta.`$table` ORDER BY id LIMIT 1").files == 1)
  })

  test("a footer that cannot be read proves nothing and fails nothing") {
    val table = s"guarded:${expired(few)}"
    withSettings(GuardedFileSystem.Credential -> "key") {
      withSettings(GuardedFileSystem.Denied -> "c003.") {
        assert(run(s"EXPLAIN ${countOf(table)}").rows.head.contains("files=1/4"))
      }
      assert(same(countOf(table)).files == 1)
    }
  }
}
