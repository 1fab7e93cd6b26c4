package dev.turnout.log

import java.nio.file.{Files, Path, StandardCopyOption}
import java.time.ZoneOffset

import scala.jdk.CollectionConverters._

import org.apache.spark.sql.connector.catalog.Identifier
import org.apache.spark.sql.delta.DeltaLog

import dev.turnout.delta.DeltaSnapshot
import dev.turnout.differential.Dice
import dev.turnout.files.FileLists
import dev.turnout.support.{Logs, TestSpark, TurnoutSuite}

/**
 * The cached list of a table's files, as commits arrive that this process did not make: they are
 * made on a twin, and its new files and log entries are copied in.
 */
class ReplaySuite extends TurnoutSuite {
  private class Twins(checksums: Boolean, checkpointInterval: Int) {
    private val (written, read) = (TestSpark.newDirectory(), TestSpark.newDirectory())
    val name = s"delta.`$read`"

    write(s"""CREATE TABLE %t USING delta PARTITIONED BY (p) TBLPROPERTIES (
      |  delta.enableDeletionVectors = true, delta.checkpointInterval = $checkpointInterval)
      |AS SELECT id, concat('a b:', id % 2) AS p FROM range(0, 12, 1, 2)""".stripMargin)

    def version: Long = DeltaLog.forTable(spark, written.toString).update().version

    def write(statement: String): Unit =
      withSettings("spark.databricks.delta.writeChecksumFile.enabled" -> checksums)(
        sql(statement.replace("%t", s"delta.`$written`")): Unit)

    def check(): Unit = {
      for (file <- Logs.filesIn(written, "") if Files.isRegularFile(file)) publish(file)
      val table = spark.sessionState.catalogManager
        .catalog("spark_catalog")
        .asInstanceOf[dev.turnout.TurnoutCatalog]
        .loadTable(Identifier.of(Array("delta"), read.toString))
      val snapshot = DeltaSnapshot.latestOf(table).get
      val files = FileLists.of(snapshot, java.util.Set.of(), ZoneOffset.UTC).get
      val listed =
        files.listed.stream.toArray.toSeq.map(file => (files.path(file).getName, files.rows(file)))
      val deltas = snapshot.log.liveFiles.asScala.map(f => (f.name, f.action.numLogicalRecords.get))
      assert(listed.sorted == deltas.sorted)
      same(s"SELECT count(*), sum(id) FROM $name WHERE id >= 0"): Unit
    }

    private def publish(file: Path) = {
      val copy = read.resolve(written.relativize(file))
      Files.createDirectories(copy.getParent)
      if (!Files.exists(copy) || file.toString.contains("_last_checkpoint"))
        Files.copy(file, copy, StandardCopyOption.REPLACE_EXISTING)
    }
  }

  test("a file that is added again and then removed is gone") {
    val twins = new Twins(checksums = false, checkpointInterval = 100)
    twins.check()
    twins.write("ALTER TABLE %t SET TBLPROPERTIES (delta.enableRowTracking = true)")
    twins.write("DELETE FROM %t WHERE p = 'a b:0'")
    twins.check()
    assert(run(s"SELECT id FROM ${twins.name} WHERE id >= 0").rows.size == 6)
  }

  for (seed <- TestSpark.seed until TestSpark.seed + TestSpark.campaign;
    checksums <- Seq(true, false))
    test(s"after any commits the list is Delta's own, seed $seed, checksums $checksums") {
      val dice = new Dice(seed * 2 + (if (checksums) 1 else 0))
      val twins = new Twins(checksums, if (seed % 2 == 0 ^ checksums) 3 else 100)
      twins.check()
      val steps = if (TestSpark.isLong) 10 else 5
      for (step <- 1 to steps) {
        twins.write(
          dice.oneOf(
            s"INSERT INTO %t VALUES (${20 + step}, 'a b:${step % 3}')",
            s"DELETE FROM %t WHERE id = ${dice.pick(0 to 11)}",
            s"DELETE FROM %t WHERE p = 'a b:${step % 3}'",
            s"UPDATE %t SET id = id + 100 WHERE id = ${dice.pick(0 to 11)}",
            "OPTIMIZE %t",
            "ALTER TABLE %t SET TBLPROPERTIES (delta.enableRowTracking = true)",
            s"RESTORE %t TO VERSION AS OF ${dice.pick(0L to twins.version)}"
          ))
        if (dice.chance(0.4) || step == steps) twins.check()
      }
    }
}
