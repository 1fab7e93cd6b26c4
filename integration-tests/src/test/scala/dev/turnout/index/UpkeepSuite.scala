package dev.turnout.index

import com.google.common.base.Throwables
import scala.jdk.CollectionConverters._
import java.io.IOException
import java.nio.file.Files

import scala.concurrent.{Await, Future}
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._
import scala.util.Try

import io.delta.tables.DeltaTable
import org.apache.commons.io.FileUtils
import org.apache.spark.sql.streaming.Trigger

import dev.turnout.support.{Logs, TestSpark}

/** Indexes as their table changes, and as their files are lost. */
class UpkeepSuite extends IndexedSuite {
  private val vectors = "TBLPROPERTIES (delta.enableDeletionVectors = true)"

  private def indexed(name: String, clauses: String, upkeep: String = "auto"): Unit = {
    table(name, clauses)
    withSettings("spark.turnout.layout.fileBytes" -> "60k")(
      sql(
        s"CREATE INDEX by_email ON $name (email) OPTIONS (upkeep = '$upkeep')",
        s"CREATE INDEX by_user ON $name (user) OPTIONS (include = '*', upkeep = '$upkeep')"
      )): Unit
  }

  /** Returns how the indexes served. */
  private def checkAnswers(name: String): Set[String] = Seq(
    s"SELECT * FROM $name WHERE email IN (${Seq(3, 14, 2000, 4001).map(email).mkString(", ")})",
    s"SELECT * FROM $name WHERE user IN (21, 98)",
    s"SELECT user, count(*), max(id) FROM $name GROUP BY user"
  ).map(same).flatMap(access).toSet

  private val byBoth = Set("by_email fetch", "by_user covering")

  test("a writer without Turnout costs coverage, and maintain wins it back") {
    indexed("w", vectors)
    for (statement <- Seq(
        s"INSERT INTO w ${events(4000, 4010)}",
        "UPDATE w SET user = 21 WHERE id IN (14, 2000)",
        "OPTIMIZE w",
        "RESTORE w TO VERSION AS OF 1")) withClue(statement) {
      twin.run(statement)
      checkAnswers("w")
    }
    assert(coverage("w", "by_email") < 1)
    assert(call("maintain", "w", "max_bytes => 0").forall(_.getString(2) == "nothing"))
    call("maintain", "w")
    assert(coverage("w", "by_email") == 1 && state("w", "by_user").getAs[Int]("runs") == 1)
    assert(call("maintain", "w").forall(_.getString(2) == "nothing"))
    assert(checkAnswers("w") == byBoth)
    checkAnswers("w VERSION AS OF 2")
    withSettings(
      "spark.databricks.delta.retentionDurationCheck.enabled" -> false,
      "spark.sql.sources.parallelPartitionDiscovery.parallelism" -> 2)(
      twin.run("VACUUM w RETAIN 0 HOURS"))
    assert(coverage("w", "by_email") == 0 && checkAnswers("w").isEmpty)
    twin.run(s"REPLACE TABLE w USING delta AS SELECT * FROM (${events(1, 3000)})")
    checkAnswers("w")
  }

  test("upkeep follows writes of every kind, once enough is uncovered") {
    table("a")
    sql(
      "CREATE INDEX auto ON a (email)",
      "CREATE INDEX manual ON a (user) OPTIONS (upkeep = 'manual')")
    sql(s"INSERT INTO a ${events(4000, 4001)}")
    assert(coverage("a", "auto") < 1)
    layOut("feed", events(5000, 5008), "id", 1)
    val writes = Seq[() => Any](
      () => sql("INSERT INTO a SELECT * FROM feed"),
      () => sql("UPDATE a SET p = 7 WHERE id >= 5000"),
      () =>
        DeltaTable
          .forName(spark, "a")
          .merge(spark.table("feed"), "false")
          .whenNotMatched()
          .insertAll()
          .execute(),
      () => spark.table("feed").write.format("delta").mode("append").save(folderOf("a").toString),
      () =>
        spark.readStream
          .table("feed")
          .writeStream
          .format("delta")
          .option("checkpointLocation", TestSpark.newDirectory().toString)
          .trigger(Trigger.AvailableNow())
          .toTable("a")
          .awaitTermination()
    )
    for ((write, kind) <- writes.zipWithIndex)
      withSettings("spark.sql.files.maxRecordsPerFile" -> 1) {
        write()
        assert(coverage("a", "auto") == 1, s"write $kind")
      }
    assert(coverage("a", "manual") < 1 && state("a", "auto").getAs[Int]("runs") <= 4)
    assert(same(s"SELECT * FROM a WHERE email = ${email(5003)}").rows.size == 4)
  }

  test("a missing, cut or spoilt file of an index costs speed, and maintain repairs it") {
    indexed("d", vectors, "manual")
    sql("DELETE FROM d WHERE id = 14")
    val damages = Seq[java.nio.file.Path => Any](
      Files.delete,
      Files.writeString(_, "cut"),
      file => {
        Files.deleteIfExists(file.resolveSibling(s".${file.getFileName}.crc"))
        val bytes = Files.readAllBytes(file)
        for (at <- 200 until bytes.length / 2 by 50) bytes(at) = (bytes(at) ^ 1).toByte
        Files.write(file, bytes)
      }
    )
    for ((damage, kind) <- damages.zipWithIndex) withClue(s"damage $kind: ") {
      val live = parts("d").filter(part =>
        Files.exists(part.getParent.resolveSibling(s"${part.getParent.getFileName}.run")))
      live.foreach(damage)
      // Slices rely on an index only if its files are all there, which their sizes show.
      assert(
        same("SELECT *, rank() OVER (PARTITION BY user ORDER BY id) FROM d")
          .lines("Aligned")
          .nonEmpty == (kind == 2))
      checkAnswers("d")
      call("maintain", "d")
      assert(coverage("d", "by_email") == 1 && coverage("d", "by_user") == 1)
    }
    val folders = Seq("_delta_index_turnout", "_turnout").map(folderOf("d").resolve)
    for (suffix <- Seq(".run", ".index")) {
      Logs.filesIn(folderOf("d"), suffix).foreach(Files.writeString(_, "{"))
      val copy = TestSpark.newDirectory()
      FileUtils.copyDirectory(folderOf("d").toFile, copy.toFile)
      checkAnswers(s"delta.`$copy`")
    }
    sql("DROP INDEX by_email ON d", "DROP INDEX by_user ON d")
    assert(folders.forall(_.toFile.list().isEmpty))
    sql("CREATE INDEX by_email ON d (email)")
    folders.foreach(folder => FileUtils.deleteDirectory(folder.toFile))
    checkAnswers("d")
    assert(sql("DESCRIBE HISTORY d").count() == 2)
  }

  test("a build that fails goes on from its finished runs") {
    table("b")
    val last =
      spark
        .table("b")
        .inputFiles
        .map(uri => java.nio.file.Path.of(new java.net.URI(uri)))
        .maxBy(file => (Files.getLastModifiedTime(file).toMillis, file.toString))
    val aside = Files.move(last, last.resolveSibling("aside"))
    val create = "CREATE INDEX by_email ON b (email)"
    withSettings("spark.turnout.indexes.runBytes" -> 1) {
      intercept[Exception](sql(create))
      Files.move(aside, last)
      val finished = parts("b")
      assert(finished.nonEmpty && coverage("b", "by_email") < 1)
      checkAnswers("b")
      sql(create)
      assert(coverage("b", "by_email") == 1 && finished.forall(Files.exists(_)))
    }
    refusedAs("ALREADY_EXISTS", create)
  }

  test("a key that throws leaves its file uncovered") {
    layOut("k", "SELECT id, IF(id = 25, 'x', string(id)) AS n FROM range(40)", "id", 10)
    call("add_index", "k", "name => 'by_n'", "keys => 'CAST(n AS INT)'")
    assert(
      same("SELECT id FROM k WHERE id < 20 AND CAST(n AS INT) = 7")
        .lines("Index")
        .head
        .endsWith("covered=3/4"))
    refused("SELECT id FROM k WHERE CAST(n AS INT) = 27", "CAST_INVALID_INPUT")
    assert(call("maintain", "k").head.getString(2) == "nothing")
  }

  test("builds, upkeep and drops at once, while another thread reads") {
    table("c")
    def concurrently(body: => Any) = Future(spark.withActive(body))
    // The other thread's DROP INDEX deletes the folder that a build is writing to.
    def unlessDropped(body: => Any): Unit = Try(body).failed.foreach { failure =>
      val causes = Throwables.getCausalChain(failure).asScala
      if (!causes.exists(cause =>
          cause.isInstanceOf[IOException] && s"$cause".contains("_delta_index_turnout")))
        throw failure
    }
    val lookups = Seq("*", "id").map(columns => s"SELECT $columns FROM c WHERE user = 21")
    val expected = lookups.map(twin.run(_).rows)
    val writers = Future.sequence((1 to 2).map(_ =>
      concurrently(for (_ <- 1 to 2) {
        unlessDropped(sql("CREATE INDEX IF NOT EXISTS i ON c (user) OPTIONS (include = 'id')"))
        unlessDropped(call("maintain", "c"))
        sql("DROP INDEX IF EXISTS i ON c")
      })))
    while (!writers.isCompleted) assert(lookups.map(run(_).rows) == expected)
    Await.result(writers, 1.minute)
    call("maintain", "c")
    assert(parts("c").isEmpty)
  }

  test("renamed, widened and dropped columns, and a clone") {
    indexed(
      "s",
      "TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableTypeWidening = true)",
      "manual")
    sql(
      "ALTER TABLE s RENAME COLUMN email TO was",
      "ALTER TABLE s ADD COLUMN email STRING",
      "ALTER TABLE s ALTER COLUMN user TYPE BIGINT")
    assert(access(same(s"SELECT * FROM s WHERE was = ${email(3)}")) == Seq("by_email fetch"))
    assert(access(same("SELECT id, was FROM s WHERE user = 21")) == Seq("by_user covering"))
    checkAnswers("s")
    sql(
      "ALTER TABLE s DROP COLUMN was",
      "CREATE TABLE s_clone SHALLOW CLONE s",
      "CREATE INDEX i ON s_clone (user)")
    assert(state("s", "by_email").getAs[String]("reason").contains("dropped"))
    assert(access(same("SELECT * FROM s_clone WHERE user = 21")) == Seq("i fetch"))
  }

  test("VACUUM erases deleted rows from every index, and RESTORE still finds them") {
    for ((name, clauses) <- Seq("e_copied" -> "", "e_marked" -> vectors)) withClue(name) {
      indexed(name, clauses, "manual")
      def holders = parts(name).count(part =>
        !spark.read.parquet(part.toString).where(s"email = ${email(3)}").isEmpty)
      sql(s"DELETE FROM $name WHERE id = 3")
      assert(holders == 2)
      withSettings(
        "spark.databricks.delta.retentionDurationCheck.enabled" -> false,
        "spark.sql.sources.parallelPartitionDiscovery.parallelism" -> 2)(
        sql(s"VACUUM $name RETAIN 0 HOURS"))
      assert(holders == 0 && coverage(name, "by_user") > 0.8)
      assert(checkAnswers(name) == byBoth)
    }
    sql("RESTORE e_marked TO VERSION AS OF 0")
    assert(same(s"SELECT id FROM e_marked WHERE email = ${email(3)}").rows == Seq("3"))
    checkAnswers("e_marked")
  }
}
