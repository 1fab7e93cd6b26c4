package dev.turnout.safety

import java.nio.file.Files
import java.time.Duration
import java.util.Optional

import io.delta.tables.DeltaTable
import org.apache.commons.io.FileUtils

import dev.turnout.delta.DeltaSnapshot
import dev.turnout.delta.dml.DeltaWrites
import dev.turnout.delta.storage.ProxyNotes
import dev.turnout.index.IndexedSuite
import dev.turnout.index.upkeep.Indexes
import dev.turnout.support.{Copies, GuardedFileSystem, Logs, TestSpark}
import dev.turnout.proxy.table.TableName

/** Whatever erases a value from a table erases it from Turnout's copies, and spares the rest. */
class ErasureSuite extends IndexedSuite {

  /** Four files, of which the first holds the least note, `N0!`. */
  private def people(name: String, clauses: String = ""): Unit = {
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", false)
    layOut(name, "SELECT id, concat('N', id, '!') AS note FROM range(40)", "id", 10, clauses)
  }

  private def copies(table: String, id: Int) =
    Seq(s"N$id!", Copies.termOf(s"n$id")).flatMap(Copies.of(_, folderOf(table)))

  private def lookup(table: String) = same(s"SELECT id FROM $table WHERE note IN ('N0!', 'N35!')")

  test("a VACUUM without Turnout deletes the runs, and maintain rebuilds them") {
    people("other")
    sql(
      "CREATE INDEX i ON other (note) OPTIONS (upkeep = 'manual')",
      "CREATE INDEX kept ON other (id) OPTIONS (ERASURE = ' Turnout ', upkeep = 'manual')",
      "CREATE INDEX words ON other USING text (note) OPTIONS (upkeep = 'manual')",
      "CREATE INDEX yields ON other USING summary (id DIV 5) INCLUDE (min(note)) OPTIONS (upkeep = 'manual')",
      "DELETE FROM other WHERE id = 0"
    )
    twin.run("VACUUM other RETAIN 0 HOURS")
    assert(copies("other", 0).isEmpty && lookup("other").rows == Seq("35"))
    for (show <- Seq("SHOW INDEXES ON other", "/* c */ show index\nfrom `other` ;")) {
      val reasons = sql(show).collect().map(_.getAs[String]("reason"))
      assert(reasons(0).contains("VACUUM without Turnout") && reasons(1) == null)
    }
    assert(coverage("other", "kept") > 0.5)
    call("maintain", "other")
    assert(state("other", "i").getAs[String]("reason") == null)
    assert(Seq("i", "words", "yields").forall(coverage("other", _) == 1))
    assert(access(lookup("other")).nonEmpty)
    refusedAs("INVALID_OPTION", "CREATE INDEX x ON other (id) OPTIONS (erasure = 'never')")
  }

  test("a VACUUM with Turnout rewrites just the run with a lost row, in any session") {
    people("own", "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    withSettings("spark.turnout.indexes.runBytes" -> 1)(
      call("add_index", "own", "name => 'i'", "keys => 'upper(note)'", "include => 'id'"))
    val before = parts("own")
    sql("DELETE FROM own WHERE id = 0")
    assert(
      before.size == 4 && !run("VACUUM own RETAIN 0 HOURS DRY RUN").rows.exists(
        _.contains("turnout")))
    val result = withSettings(
      "spark.sql.legacy.timeParserPolicy" -> "CORRECTED",
      "spark.turnout.enabled" -> false)(call("vacuum", "own", "retain_hours => 0"))
    assert(result.map(row => row.getString(0) -> row.getLong(1)) == Seq("own" -> 1))
    assert(
      copies("own", 0).isEmpty && parts("own").toSet.subsetOf(before.toSet) && parts(
        "own").size == 3)
    sql("DELETE FROM own WHERE id = 15")
    withSettings("spark.sql.ansi.enabled" -> false)(sql("VACUUM own RETAIN 0 HOURS"))
    assert(copies("own", 15).map(_.getParent) == Seq(folderOf("own")))
    assert(parts("own").size == 3 && parts("own").count(before.contains) == 2)
    val ran = same("SELECT id FROM own WHERE upper(note) IN ('N15!', 'N16!', 'N35!')")
    assert(ran.rows == Seq("16", "35") && access(ran).nonEmpty)
  }

  test("a VACUUM erases a deleted row's terms, and takes it out of the postings of others") {
    people("searched", "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql(
      "CREATE INDEX words ON searched USING text (concat(note, ' group', id % 5))",
      "CREATE INDEX members ON searched (array(note))",
      "DELETE FROM searched WHERE id < 10 OR id IN (10, 25)"
    )
    assert(copies("searched", 25).count(_.toString.endsWith(".parquet")) == 3)
    sql("VACUUM searched RETAIN 0 HOURS")
    assert(
      copies("searched", 0).isEmpty && copies("searched", 25).map(_.getParent) == Seq(
        folderOf("searched")))
    val ran = same("SELECT id FROM searched WHERE concat(note, ' group', id % 5) LIKE '% group0'")
    assert(ran.rows == Seq("15", "20", "30", "35") && ran.rowsRead == 4)
  }

  test("a VACUUM erases a deleted row from a summary's keys and totals, and totals its file anew") {
    people("totalled", "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql(
      "CREATE INDEX keyed ON totalled USING summary (note)",
      "CREATE INDEX least ON totalled USING summary (id DIV 5) INCLUDE (min(note))",
      "DELETE FROM totalled WHERE id < 10 OR id = 25"
    )
    assert(copies("totalled", 25).count(_.toString.endsWith(".parquet")) == 3)
    sql("VACUUM totalled RETAIN 0 HOURS")
    assert(
      copies("totalled", 0).isEmpty && copies("totalled", 25).map(_.getParent) == Seq(
        folderOf("totalled")))
    val ran = same("SELECT id DIV 5, min(note) FROM totalled GROUP BY 1")
    assert(access(ran) == Seq("least summary") && ran.rowsRead == 6)
  }

  test("a VACUUM that cannot erase fails, and costs the index nothing") {
    val folder = TestSpark.newDirectory()
    people(s"delta.`$folder`")
    val (guarded, name) = (s"delta.`guarded://$folder`", s"delta.`$folder`")
    sql(s"CREATE INDEX i ON $name (note)", s"DELETE FROM $name WHERE id = 0")
    for (denied <- Seq("/_turnout", "_delta_index", ".index"))
      withSettings(GuardedFileSystem.Credential -> "own", GuardedFileSystem.Denied -> denied)(
        refused(s"VACUUM $guarded LITE", "Permission denied"))
    val table = DeltaSnapshot.latestOf(TableName.of(name).load().get).get
    spark.sparkContext.setJobGroup(
      suiteName,
      "a VACUUM that is cancelled once Delta's part is done")
    try
      failsWith("cancelled")(
        Indexes.vacuum(
          DeltaWrites.of(table),
          Optional.empty(),
          () => spark.sparkContext.cancelJobGroupAndFutureJobs(suiteName)))
    finally spark.sparkContext.clearJobGroup()
    assert(coverage(name, "i") > 0.7)
    sql(s"VACUUM $name RETAIN 0 HOURS")
    assert(Copies.of("N0!", folder).isEmpty && access(lookup(name)) == Seq("i fetch"))
  }

  test("an index gives no row whose file has been vacuumed, and a clone's VACUUM erases it") {
    people("origin")
    sql(
      "CREATE TABLE cloned SHALLOW CLONE origin",
      "CREATE INDEX i ON cloned (note) OPTIONS (include = '*')",
      "CREATE INDEX i ON origin (note) OPTIONS (include = '*', erasure = 'turnout')",
      "DELETE FROM origin WHERE id = 0"
    )
    assert(access(lookup("cloned")) == Seq("i covering"))
    twin.run("VACUUM origin RETAIN 0 HOURS")
    for (table <- Seq("cloned", "origin VERSION AS OF 0"))
      refused(s"SELECT * FROM $table WHERE note = 'N0!'", "FAILED_READ_FILE.FILE_NOT_EXIST")
    sql("VACUUM cloned LITE")
    assert(copies("cloned", 0).isEmpty && copies("cloned", 35).nonEmpty)
  }

  test("VACUUM of a proxy, or of its primary by any name, reaches the followers") {
    people("main")
    sql("CREATE TABLE proxied USING proxy OPTIONS (targets = 'main', sync = 'deferred')")
    call("add_layout", "proxied", "name => 'by_note'", "sorted_by => 'note'")
    sql("CREATE INDEX i ON by_note (id) OPTIONS (include = '*')")
    val vacuums = Seq[() => Any](
      () => sql("VACUUM proxied RETAIN 0 HOURS"),
      () => DeltaTable.forName(spark, "proxied").vacuum(0))
    for ((vacuum, id) <- vacuums.zipWithIndex) {
      sql(s"DELETE FROM proxied WHERE id = $id")
      vacuum()
      assert(copies("main", id).isEmpty && copies("by_note", id).isEmpty, id)
    }
    assert(same("SELECT id FROM proxied WHERE note = 'N35!'").route("target") == Seq("by_note"))
    sql("INSERT INTO by_note VALUES (99, 'x')", "DELETE FROM main WHERE id = 2")
    refused("VACUUM main RETAIN 0 HOURS", "by_note")
    assert(copies("main", 2).nonEmpty)
  }

  test(
    "a follower loses at once the rows that were deleted before the retention time, and no others") {
    people("aged")
    sql("CREATE TABLE aging USING proxy OPTIONS (targets = 'aged', sync = 'immediate')")
    withSettings("spark.turnout.layout.fileBytes" -> "1k")(
      call("add_layout", "aging", "name => 'aged_by_note'", "sorted_by => 'note'"))
    sql("DELETE FROM aging WHERE id = 0", "DELETE FROM aging WHERE id = 9")
    val lastWeek = System.currentTimeMillis - Duration.ofDays(8).toMillis
    for (commit <- Logs.filesIn(folderOf("aged").resolve("_delta_log"), ".json").take(2))
      Files.setLastModifiedTime(commit, java.nio.file.attribute.FileTime.fromMillis(lastWeek))
    // Delta ignores any hours but 0, and goes by the table's seven days.
    sql("VACUUM aging RETAIN 1000 HOURS")
    withSettings("spark.databricks.delta.retentionDurationCheck.enabled" -> true)(
      sql("VACUUM aged RETAIN 1 HOURS"))
    assert(copies("aged_by_note", 0).isEmpty && copies("aged_by_note", 9).nonEmpty)
  }

  test("VACUUM of a primary finds a proxy that has not synced since it was made or renamed") {
    people("led")
    sql(
      "CREATE TABLE twin USING delta AS SELECT * FROM led",
      "CREATE TABLE made USING proxy OPTIONS (targets = 'led, twin', sync = 'deferred')")
    val primary = DeltaSnapshot.latestOf(TableName.of("led").load().get).get
    assert(new ProxyNotes(primary).names().contains(TableName.of("made").sql()))
    sql(
      "ALTER TABLE made RENAME TO renamed",
      "DELETE FROM led WHERE id = 0",
      "VACUUM led RETAIN 0 HOURS")
    assert(copies("twin", 0).isEmpty && copies("twin", 1).nonEmpty)
  }

  test("format 2: a VACUUM moves the runs to where every engine's reaches them") {
    val copy = TestSpark.newDirectory()
    FileUtils.copyDirectory(
      TestSpark.root.resolve("integration-tests/fixtures/format-2").toFile,
      copy.toFile)
    sql(s"VACUUM delta.`$copy`")
    assert(Logs.filesIn(copy.resolve("_turnout"), ".parquet").isEmpty)
    val ran = same(s"SELECT id FROM delta.`$copy` WHERE lower(email) = 'u4'")
    assert(ran.rows == Seq("4") && access(ran) == Seq("by_email fetch"))
  }
}
