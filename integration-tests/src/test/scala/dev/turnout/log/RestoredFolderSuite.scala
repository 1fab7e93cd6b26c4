package dev.turnout.log

import java.nio.file.Path

import org.apache.commons.io.FileUtils

import dev.turnout.managed.ManagedSuite
import dev.turnout.support.{Logs, TestSpark}

/** A table's folder is replaced by a copy that has other commits under the same numbers. */
class RestoredFolderSuite extends ManagedSuite {
  private val vectors = "TBLPROPERTIES (delta.enableDeletionVectors = true)"

  private def copy(from: Path, to: Path = TestSpark.newDirectory()): Path = {
    FileUtils.copyDirectory(from.toFile, to.toFile)
    to
  }

  /** Caches the list of a table without the row 1, and restores a copy that has had `others`. */
  private def restoredAfter(clauses: String, others: String*): Seq[String] = {
    val table = TestSpark.newDirectory()
    sql(s"CREATE TABLE delta.`$table` USING delta $clauses AS FROM range(0, 4, 1, 1)")
    val other = copy(table)
    others.foreach(statement => sql(statement.format(s"delta.`$other`")))
    sql(s"DELETE FROM delta.`$table` WHERE id = 1")
    val query = s"SELECT id FROM delta.`$table` WHERE id + 1 IN (1, 2, 3, 4, 8)"
    assert(run(query).rows == Seq("0", "2", "3"))
    copy(other, table)
    val ran = same(query)
    assert(ran.adopted && jobsIn(run(query)) == 0)
    ran.rows
  }

  private val delete = "DELETE FROM %s WHERE id = 2"

  test("the list of the same version is not used") {
    assert(restoredAfter(vectors, delete) == Seq("0", "1", "3"))
  }

  test("later commits are not replayed on the old list, even across a checkpoint") {
    val checkpointed = vectors.replace(")", ", delta.checkpointInterval = 2)")
    withSettings("spark.databricks.delta.writeChecksumFile.enabled" -> false)(assert(
      restoredAfter(checkpointed, delete, "INSERT INTO %s VALUES (7)") == Seq("0", "1", "3", "7")))
  }

  test("a checkpointed commit whose file gets a later time is still synced") {
    managed("touched", clauses = "TBLPROPERTIES (delta.checkpointInterval = 1)")
    stock(sql(s"INSERT INTO touched_main ${rows(0, 1)}"))
    sql("FROM touched_main")
    val commit = Logs.filesIn(folderOf("touched_main"), ".json").last.toFile
    assert(commit.setLastModified(commit.lastModified + 5000))
    sync("touched")
    checkCurrent("touched")
  }

  test("a follower of the old history does not serve, until it is rebuilt") {
    managed("p", clauses = vectors)
    val other = copy(folderOf("p_main"))
    sql(s"DELETE FROM delta.`$other` WHERE k = 2", "DELETE FROM p WHERE k = 1")
    val query = "SELECT k FROM p WHERE c IN ('', 'c14')"
    same(query)
    assert(problem("p").isEmpty)
    val analysed = sql(query)
    copy(other, folderOf("p_main"))
    assert(analysed.collect().map(_.get(0).toString).sorted.toSeq == same(query).rows)
    assert(problem("p").contains("log has been replaced"))
    sync("p", "rebuild => true")
    assert(problem("p").isEmpty)
  }
}
