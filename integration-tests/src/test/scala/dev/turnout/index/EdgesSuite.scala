package dev.turnout.index

import java.nio.file.Files

import dev.turnout.support.Logs

/** Keys, settings and stored files at which an index could go wrong. */
class EdgesSuite extends IndexedSuite {
  private def addIndex(table: String, name: String, keys: String) =
    call("add_index", table, s"name => '$name'", s"keys => '$keys'")

  test("a sum is served only as it was grouped, and nullif is served") {
    layOut("g", "SELECT id, 0.1d a, 0.2d b, 0.3d + id c FROM range(40)", "id", 10)
    addIndex("g", "total", "a + b + c")
    addIndex("g", "other", "nullif(id * 7 % 40, 7)")
    for (sum <- Seq("a + (b + c)", "c + b + a"))
      assert(same(s"SELECT id FROM g WHERE $sum = 0.6d").rows == Seq("0"))
    assert(access(same("SELECT id FROM g WHERE a + b + c = 0.6d")) == Seq("total fetch"))
    assert(state("g", "other").getAs[Boolean]("can_serve"))
    assert(same("SELECT id FROM g WHERE nullif(id * 7 % 40, 7) = 14").rows == Seq("2"))
    failsWith("TURNOUT_")(addIndex("g", "today", "CAST(string(a) AS TIMESTAMP)"))
  }

  test("the session's calendar does not reach the files of an index or a layout") {
    layOut(
      "d",
      "SELECT id, date_add(DATE'1582-10-01', int(id * 7 % 20)) d FROM range(20)",
      "id",
      10)
    for (mode <- Seq("LEGACY", "EXCEPTION")) {
      withSettings("spark.sql.parquet.datetimeRebaseModeInWrite" -> mode)(
        sql("DROP INDEX IF EXISTS i ON d", "CREATE INDEX i ON d (d) OPTIONS (include = 'id')"))
      val ran = same("SELECT id FROM d WITH (index = 'i') WHERE d = DATE'1582-10-10'")
      assert(ran.rows == Seq("7") && access(ran).nonEmpty)
    }
    sql("CREATE TABLE dp USING proxy OPTIONS (targets = 'd', sync = 'immediate')")
    withSettings("spark.sql.parquet.datetimeRebaseModeInWrite" -> "LEGACY")(
      call("add_layout", "dp", "name => 'by_d'", "sorted_by => 'd'"))
    assert(run("SELECT id FROM by_d WHERE d = DATE'1582-10-10'").rows == Seq("7"))
  }

  test("a float that is compared with zero is read from the table's own files") {
    val rows =
      "SELECT id, id % 7 k, CASE WHEN id % 2 = 0 THEN -2d WHEN id < 100 THEN 0d WHEN id < 200 THEN double('-0.0') ELSE 1.5d END f FROM range(300)"
    layOut("z", rows, "id", 100)
    sql("CREATE INDEX by_f ON z (f)", "CREATE INDEX by_k ON z (k) OPTIONS (include = '*')")
    for (filter <- Seq("f = 0", "f = double('-0.0')", "k = 3 AND f >= 0", "k = 3 AND f IN (0, 7)"))
      assert(access(same(s"SELECT * FROM z WHERE $filter")).isEmpty, filter)
    assert(access(same("SELECT * FROM z WHERE k = 3 AND f > 0")) == Seq("by_k covering"))
    assert(reasons("SELECT * FROM z WHERE f = 0", "scan", "passed over").contains("zero"))
  }

  test("no expression sees the rows of a pruned partition") {
    val rows =
      "SELECT id, id % 10 k, int(id % 2) p, IF(id % 2 = 0, 'x', string(id)) s FROM range(40)"
    layOut("p", rows, "id", 40, "PARTITIONED BY (p)")
    sql("CREATE INDEX i ON p (k) OPTIONS (include = '*')")
    for (filter <- Seq("int(s) > 0 AND p > 0", "id / p > 1 AND p <> 0"))
      assert(access(same(s"SELECT id FROM p WHERE k < 5 AND $filter")) == Seq("i covering"))
  }

  test("erased rows stay so in a rebuilt index, and go from a run whose manifest is spoilt") {
    val rows = "SELECT id, concat('v', id) v FROM range(20)"
    layOut("e", rows, "id", 20, "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    def holders(id: Int) =
      parts("e").count(part => !spark.read.parquet(part.toString).where(s"id = $id").isEmpty)
    def erase(id: Int) =
      withSettings("spark.sql.sources.parallelPartitionDiscovery.parallelism" -> 2)(
        sql(s"DELETE FROM e WHERE id = $id", "VACUUM e"))
    sql("CREATE INDEX i ON e (v) OPTIONS (include = '*', upkeep = 'manual')")
    erase(13)
    sql("ALTER TABLE e ADD COLUMN more INT")
    assert(call("maintain", "e").head.getString(2) == "covered" && holders(13) == 0)

    val folder = folderOf("e").resolve("_delta_index_turnout")
    val id = parts("e").head.getParent.getFileName.toString.take(36)
    val spoilt = folder.resolve(s"$id.${java.util.UUID.randomUUID}")
    Files.copy(parts("e").head, Files.createDirectory(spoilt).resolve("part.parquet"))
    Files.writeString(folder.resolve(s"${spoilt.getFileName}.run"), "junk")
    erase(14)
    assert(holders(14) == 0 && Logs.filesIn(folder, ".run").size == 1)
  }

  test("a file that is added again in another partition is no longer covered") {
    layOut(
      "q",
      "SELECT id, id % 7 k, 'draft' AS state FROM range(20)",
      "id",
      20,
      "PARTITIONED BY (state)")
    sql("CREATE INDEX i ON q (k) OPTIONS (include = '*')")
    assert(access(same("SELECT * FROM q WHERE k = 3")) == Seq("i covering"))
    val moved = Logs.edited(folderOf("q")) { case ("add", add) =>
      add.putObject("partitionValues").put("state", "final")
    }
    assert(same(s"SELECT state FROM delta.`$moved` WHERE k = 3").rows == Seq.fill(3)("final"))
  }

  test("an index of a later format is left alone") {
    table("l")
    val definition = Files.createDirectory(folderOf("l").resolve("_turnout")).resolve("n.index")
    Files.writeString(
      definition,
      s"""{"format":4,"id":"${java.util.UUID.randomUUID}","name":"n"}""")
    assert(state("l", "n").getAs[String]("reason").contains("later release"))
    sql(s"INSERT INTO l ${events(4000, 4001)}")
    assert(call("maintain", "l").head.getString(2) == "skipped" && Files.exists(definition))
  }
}
