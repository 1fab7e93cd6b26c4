package dev.turnout.read

import java.nio.file.Files

import dev.turnout.support.{GuardedFileSystem, KeyService, TestSpark, TurnoutSuite}

/** The reader asks for no key that stock would not, and its caches let nobody past a refusal. */
class FileAccessSuite extends TurnoutSuite {
  private def holding[T](keys: String*)(body: => T): T =
    withSettings(KeyService.holding(keys: _*): _*)(body)

  private def inStore[T](body: => T): T = withSettings(GuardedFileSystem.Credential -> "key")(body)

  private def failsAsStock(query: String): Unit = withClue(query + ": ") {
    intercept[Exception](stock(run(query)))
    intercept[Exception](run(query)): Unit
  }

  /** One file of four row groups, whose first column has a key of its own. */
  private def encrypted(scheme: String, plainFooter: Boolean): String = {
    val folder = s"$scheme:${TestSpark.newDirectory()}"
    holding("footer", "notes") {
      withSettings(
        "parquet.encryption.footer.key" -> "footer",
        "parquet.encryption.column.keys" -> "notes:note",
        "parquet.encryption.plaintext.footer" -> plainFooter,
        "parquet.block.size" -> 1
      ) {
        sql("SELECT concat('secret', id) AS note, id, -id AS n FROM range(0, 400, 1, 1)").write
          .format("delta")
          .save(folder)
      }
    }
    s"delta.`$folder`"
  }

  private def checkOtherColumns(table: String): Unit = {
    val lookup = same(s"SELECT id, n FROM $table WHERE id = 5")
    assert(lookup.rows == Seq("5 | -5") && lookup.rowsRead == 1)
    same(s"SELECT id, n FROM $table ORDER BY n LIMIT 2")
    withSettings("spark.sql.files.maxPartitionBytes" -> 2000) {
      val split = same(s"SELECT id, n FROM $table WHERE id IN (5, 105, 205, 305)")
      assert(split.adopted && split.rows.size == 4)
    }
  }

  for ((scheme, plainFooter) <- Seq("file" -> false, "guarded" -> true))
    test(s"only an encrypted column needs its key, on $scheme: with plain footer = $plainFooter") {
      inStore {
        val table = encrypted(scheme, plainFooter)
        val secret = s"SELECT note FROM $table WHERE id = 5"
        if (plainFooter) checkOtherColumns(table)
        assert(holding("footer", "notes")(same(secret)).rows == Seq("secret5"))
        holding("footer") {
          checkOtherColumns(table)
          failsAsStock(secret)
          failsAsStock(s"SELECT id FROM $table WHERE note = 'secret1000'")
        }
        failsAsStock(secret)
        holding("none")(failsAsStock(s"SELECT id, n FROM $table WHERE id = 5"))
      }
    }

  test("a cached footer gives no answer for a file that is denied or gone") {
    inStore {
      val folder = TestSpark.newDirectory()
      withSettings("parquet.block.size" -> 1) {
        sql("SELECT IF(id < 100, id, id + 900) AS id, id AS n FROM range(0, 200, 1, 1)").write
          .format("delta")
          .save(s"guarded:$folder")
      }
      // The second key lies between the row groups, which the footer alone shows.
      val queries = Seq(5, 500).map(id => s"SELECT * FROM delta.`guarded:$folder` WHERE id = $id")
      assert(
        queries.map(same).map(ran => (ran.adopted, ran.rows.size)) == Seq(true -> 1, true -> 0))
      withSettings(GuardedFileSystem.Denied -> "part-")(queries.foreach(failsAsStock))
      folder.toFile.list().filter(_.startsWith("part-")).map(folder.resolve).foreach(Files.delete)
      queries.foreach(failsAsStock)
    }
  }
}
