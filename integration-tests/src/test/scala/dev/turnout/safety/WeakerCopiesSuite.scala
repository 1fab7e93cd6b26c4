package dev.turnout.safety

import java.nio.file.{Files, Path}
import java.nio.file.attribute.PosixFilePermissions

import org.apache.commons.io.FileUtils

import dev.turnout.index.IndexedSuite
import dev.turnout.support.{Copies, GuardedFileSystem, KeyService, TestSpark}

/** An index or a layout is as encrypted as the files that it copies, and no more readable. */
class WeakerCopiesSuite extends IndexedSuite {
  private def rows(from: Int) =
    s"SELECT id, concat('mail', id) AS email, concat('N', id, '!') AS note, int(id % 2) AS p FROM range($from, $from + 20, 1, 1)"

  private val keys =
    Seq(
      "parquet.encryption.footer.key" -> "footer",
      "parquet.encryption.column.keys" -> "notes:note")

  private def withKeys[T](body: => T): T =
    withSettings(KeyService.holding("footer", "notes"): _*)(body)

  private def chmod(path: Path, mode: String): Unit =
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(mode)): Unit

  /** The suites' own folder shuts everyone else out, and so would admit any copy. */
  private def inOpenFolder(body: Path => Any): Unit = {
    val folder = Files.createTempDirectory("turnout-open")
    chmod(folder, "rwxr-xr-x")
    try body(folder): Unit
    finally FileUtils.deleteQuietly(folder.toFile): Unit
  }

  test("an encrypted table gets no index and no layout")(withKeys {
    val properties = keys.map { case (key, value) => s"'$key' = '$value'" }.mkString(", ")
    sql(
      s"CREATE TABLE sealed USING delta TBLPROPERTIES ($properties) AS ${rows(0)}",
      "CREATE TABLE sealed_proxy USING proxy OPTIONS (targets = 'sealed', sync = 'immediate')"
    )
    refusedAs("UNSUPPORTED", "CREATE INDEX i ON sealed (email)", "is encrypted")
    refusedAs(
      "UNSUPPORTED",
      "CALL turnout.add_layout(table => 'sealed_proxy', name => 'sealed_copy', sorted_by => 'email')",
      "is encrypted")
    assert(call("indexes", "sealed").isEmpty && !spark.catalog.tableExists("sealed_copy"))
    assert(Copies.of("N5!", folderOf("sealed").getParent).forall(!_.toString.contains("sealed")))
  })

  test("files that a session encrypts stay out of the copies that read those columns")(withKeys {
    sql(
      s"CREATE TABLE mixed USING delta AS ${rows(0)}",
      "CREATE INDEX by_note ON mixed (note)",
      "CREATE INDEX by_email ON mixed (email)",
      "CREATE INDEX words ON mixed USING text (note)",
      "CREATE INDEX totals ON mixed USING summary (id) INCLUDE (max(note))",
      "CREATE TABLE mixed_proxy USING proxy OPTIONS (targets = 'mixed', sync = 'immediate')"
    )
    call("add_layout", "mixed_proxy", "name => 'mixed_copy'", "sorted_by => 'email'")
    withSettings(
      keys ++ Seq(
        "parquet.encryption.plaintext.footer" -> true,
        "spark.sql.files.maxRecordsPerFile" -> 2): _*)(sql(s"INSERT INTO mixed_proxy ${rows(100)}"))
    assert(coverage("mixed", "by_email") == 1)
    for (index <- Seq("by_note", "words", "totals"))
      assert(state("mixed", index).getAs[String]("reason").contains("is encrypted"))
    assert(Seq("n5", "n105").map(word =>
      Copies.of(Copies.termOf(word), folderOf("mixed")).nonEmpty) == Seq(true, false))
    refusedAs("UNSUPPORTED", "CALL turnout.maintain(table => 'mixed_proxy')", "is encrypted")
    assert(Seq("mixed", "mixed_copy").flatMap(table => Copies.of("N105!", folderOf(table))).isEmpty)
    assert(
      same("SELECT id FROM mixed_proxy WHERE note IN ('N5!', 'N105!')").rows == Seq("105", "5"))
  })

  test("a covering index or a summary gives nothing from a folder that its reader is shut out of") {
    val name = s"delta.`guarded://${TestSpark.newDirectory()}`"
    withSettings(GuardedFileSystem.Credential -> "own") {
      sql(
        s"CREATE TABLE $name USING delta PARTITIONED BY (p) AS ${rows(0)}",
        s"CREATE INDEX i ON $name (email) OPTIONS (include = '*')",
        s"CREATE INDEX totals ON $name USING summary (id DIV 5) INCLUDE (max(note))"
      )
      withSettings(GuardedFileSystem.Denied -> "p=1") {
        for (query <- Seq(
            s"SELECT * FROM $name WHERE email = 'mail5'",
            s"SELECT max(note) FROM $name")) {
          val failure = intercept[Exception](run(query))
          assert(failure.getCause.getMessage.contains("Permission denied"), failure)
        }
        assert(access(same(s"SELECT max(note) FROM $name WHERE p = 0")) == Seq("totals summary"))
        assert(
          access(same(s"SELECT * FROM $name WHERE email > 'mail5' AND p = 0")) == Seq("i covering"))
      }
    }
  }

  test("files with fewer readers than the index stay uncovered, and maintain withdraws them") {
    inOpenFolder { folder =>
      val name = s"delta.`$folder`"
      sql(s"CREATE TABLE $name USING delta PARTITIONED BY (p) AS ${rows(0)}")
      chmod(folder.resolve("p=1"), "rwxr-x---")
      sql(s"CREATE INDEX i ON $name (note)")
      def isCopied(id: Int) = Copies.of(s"N$id!", folder.resolve("_delta_index_turnout")).nonEmpty
      assert(isCopied(4) && !isCopied(5))
      assert(state(name, "i").getAs[String]("reason").contains("fewer readers"))
      assert(same(s"SELECT id FROM $name WHERE note IN ('N4!', 'N5!')").rows == Seq("4", "5"))
      chmod(folder.resolve("p=0"), "rwx------")
      chmod(folder.resolve("_delta_index_turnout"), "rwxr-x---")
      call("maintain", name)
      assert(isCopied(5) && !isCopied(4))
    }
  }

  test("a new layout is closed to whom its primary is, and takes no file that has fewer readers") {
    inOpenFolder { folder =>
      sql(
        s"CREATE TABLE closed USING delta LOCATION '$folder/main' AS ${rows(0)}",
        "CREATE TABLE closed_proxy USING proxy OPTIONS (targets = 'closed', sync = 'deferred')"
      )
      chmod(folder.resolve("main"), "rwxr-x---")
      call(
        "add_layout",
        "closed_proxy",
        "name => 'closed_copy'",
        "sorted_by => 'note'",
        s"location => '$folder/copy'")
      assert(
        PosixFilePermissions.toString(
          Files.getPosixFilePermissions(folder.resolve("copy"))) == "rwxr-x---")
      sql(s"INSERT INTO closed ${rows(100)}")
      Copies.of("N105!", folder).foreach(chmod(_, "rw-------"))
      refusedAs("UNSUPPORTED", "CALL turnout.sync(table => 'closed_proxy')", "fewer readers")
      assert(Copies.of("N105!", folder.resolve("copy")).isEmpty)
    }
  }
}
