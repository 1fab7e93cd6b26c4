package dev.turnout.safety

import java.nio.file.Files
import java.util.UUID
import java.util.concurrent.atomic.AtomicInteger

import scala.jdk.CollectionConverters._

import dev.turnout.index.IndexedSuite
import dev.turnout.support.{Logs, TestSpark}

/** A stored definition is data: however it was edited, it runs nothing and names no path. */
class StoredDefinitionsSuite extends IndexedSuite {
  import StoredDefinitionsSuite.calls

  private def countCalls(): Unit = {
    calls.set(0)
    spark.udf.register("counted", (id: Long) => id + calls.incrementAndGet() * 0L): Unit
  }

  test("an edited index runs nothing, and its table is read and written as on stock") {
    countCalls()
    val elsewhere = TestSpark.newDirectory()
    layOut("t", "SELECT id, 'v' AS v FROM range(10)", "id", 10)
    val folder = Files.createDirectory(folderOf("t").resolve("_turnout"))
    val edits = Seq(
      "subquery" -> Map("keys" -> "id + (SELECT max(counted(id)) FROM range(3))"),
      "udf" -> Map("keys" -> "id + counted(1)"),
      "heap" -> Map("keys" -> "concat(v, repeat('x', 2000000000))"),
      "digits" -> Map("keys" -> "id + 1e99999999BD"),
      "path" -> Map("id" -> s"$elsewhere/copy"),
      "parent" -> Map("id" -> "../copy"),
      "syntax" -> Map("keys" -> "id) + (id")
    )
    for ((name, edit) <- edits) {
      val sound = Map[String, Any](
        "format" -> 3,
        "id" -> UUID.randomUUID.toString,
        "name" -> name,
        "keys" -> "id",
        "include" -> Seq("*").asJava,
        "upkeep" -> "auto")
      Logs.json.writeValue(folder.resolve(s"$name.index").toFile, (sound ++ edit).asJava)
    }
    val states = call("indexes", "t")
    assert(states.size == edits.size && !states.exists(_.getAs[Boolean]("can_serve")))
    withSettings("spark.sql.files.maxRecordsPerFile" -> 1)(
      sql("INSERT INTO t SELECT id, 'w' FROM range(10, 18)"))
    call("maintain", "t")
    assert(same("SELECT v FROM t WHERE id = 12").rows == Seq("w"))
    assert(calls.get == 0 && elsewhere.toFile.list().isEmpty)
    assert(Logs.filesIn(folderOf("t"), ".parquet").forall(_.getParent == folderOf("t")))
    edits.foreach { case (name, _) => sql(s"DROP INDEX $name ON t") }
    assert(folder.toFile.list().isEmpty)
  }

  test("a layout's edited keys run nothing in a sync or a query") {
    countCalls()
    layOut("main", "SELECT id, id % 3 AS k FROM range(10)", "id", 10)
    sql("CREATE TABLE p USING proxy OPTIONS (targets = 'main', sync = 'immediate')")
    call("add_layout", "p", "name => 'by_k'", "sorted_by => 'k'")
    sql(
      "ALTER TABLE by_k SET TBLPROPERTIES ('turnout.sorted_by' = 'k, counted(id), (SELECT counted(1))')",
      "INSERT INTO p VALUES (10, 1), (11, 1)")
    assert(run("SELECT * FROM by_k").rows.size == 12)
    assert(same("SELECT id FROM p WHERE k = 1").rows.size == 5 && calls.get == 0)
  }

  test("a key of a function with settings of its own is refused") {
    layOut(
      "j",
      "SELECT id, named_struct('a', id) AS s, parse_json('1') AS v FROM range(9)",
      "id",
      9)
    failsWith("TURNOUT_INVALID_ARGUMENT", "to_json")(
      call("add_index", "j", "name => 'i'", "keys => 'md5(to_json(s))'"))
    failsWith("TURNOUT_INVALID_ARGUMENT")(
      call("add_index", "j", "name => 'today'", """keys => "variant_get(v, '$', 'timestamp')""""))
  }
}

object StoredDefinitionsSuite {
  private val calls = new AtomicInteger
}
