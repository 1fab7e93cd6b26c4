package dev.turnout.index

import java.nio.file.Files
import java.nio.file.attribute.FileTime
import java.util.zip.{GZIPInputStream, GZIPOutputStream}

import scala.jdk.CollectionConverters._
import scala.util.Using

import com.fasterxml.jackson.databind.node.ObjectNode
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

import dev.turnout.support.{Logs, Ran}

/** Keys, damage and edited manifests at the edges of an index's parts. */
class PartEdgesSuite extends IndexedSuite {
  private val vectors = "TBLPROPERTIES (delta.enableDeletionVectors = true)"

  private def spoil(name: String): Unit =
    for (folder <- runs(name))
      Logs.filesIn(folder, ".parquet").zipWithIndex.foreach { case (part, number) =>
        if (number % 3 != 1) Files.write(part, new Array[Byte](Files.size(part).toInt)): Unit
      }

  private def tasks(ran: Ran): Int =
    ran.operators.collect { case scan: BatchScanExec => scan.inputPartitions.size }.sum

  private def inEachPlace(body: => Any): Unit = for (scale <- Seq(1, 1000, 10000000))
    withClue(s"scale=$scale: ")(withSettings("spark.turnout.costGates.scale" -> scale)(body))

  test("a hot key that is not among the 16 most frequent is not left to one task") {
    layOut(
      "hot",
      "SELECT id, IF(id % 3 = 0, id + 100, id DIV 3 % 20) AS tenant FROM range(60000)",
      "id",
      30000)
    withSettings("spark.turnout.layout.fileBytes" -> "4k")(
      sql("CREATE INDEX i ON hot (tenant) OPTIONS (include = 'id')"))
    // At this scale one task may take 500 rows, and the key has 2,000 in several parts.
    val ran = withSettings(
      "spark.sql.files.maxPartitionBytes" -> "2k",
      "spark.sql.files.openCostInBytes" -> 1)(
      scaled(1000)(same("SELECT id FROM hot WHERE tenant = 7")))
    assert(access(ran) == Seq("i covering") && ran.files > 1, ran.plan)
    assert(tasks(ran) > 1, ran.plan)
  }

  test("a narrow covering index of a wide table is not broadcast where stock would not") {
    val columns = (1 to 40).map(n => s"md5(string(id + $n)) AS c$n").mkString(", ")
    layOut("wide", s"SELECT id * 37 % 4001 AS k, $columns FROM range(4000)", "c1", 2000)
    sql("CREATE INDEX i ON wide (k)")
    val query = "SELECT count(*) FROM wide JOIN range(100000) r ON k = r.id WHERE k >= 1"
    withSettings(
      "spark.sql.autoBroadcastJoinThreshold" -> 4000,
      "spark.sql.adaptive.enabled" -> false) {
      val ran = same(query)
      assert(access(ran).contains("i covering"), ran.plan)
      assert(twin.run(query).named("BroadcastHashJoin").isEmpty)
      assert(ran.named("BroadcastHashJoin").isEmpty, ran.plan)
    }
  }

  test("NULLs that span parts, in either key, in copied runs and rebuilt parts") {
    val queries = Seq[String => String](
      t => s"SELECT id, a, b FROM $t WHERE a IS NULL OR a = 7",
      t => s"SELECT id FROM $t WHERE a = 7 AND (b IS NULL OR b BETWEEN 100 AND 900)",
      t => s"SELECT a, count(*), sum(id) FROM $t GROUP BY a",
      t => s"SELECT a, b, id FROM $t ORDER BY a DESC NULLS FIRST, b, id LIMIT 1500"
    )
    for ((query, number) <- queries.zipWithIndex) {
      val name = s"nulls$number"
      layOut(
        name,
        """SELECT id, CASE WHEN id % 5 < 2 THEN NULL WHEN id % 5 < 4 THEN 7 ELSE id END AS a,
          |IF(id % 3 = 0, NULL, id * 37 % 1000) AS b FROM range(3000)""".stripMargin,
        "id",
        750,
        vectors
      )
      index(name, s"CREATE INDEX i ON $name (a, b) OPTIONS (include = 'id', upkeep = 'manual')")
      sql(s"DELETE FROM $name WHERE id % 7 = 0", s"VACUUM $name")
      sql(s"DELETE FROM $name WHERE id % 11 = 0")
      same(s"SELECT id FROM $name WHERE a = 7 AND b IS NULL")
      same(query(name))
      spoil(name)
      same(query(name))
    }
  }

  test("a lost run's files serve an enforced filter, partitions, join keys and the first rows") {
    val queries = Seq[String => String](
      t => s"SELECT id FROM $t WHERE user IN (${(1 to 399 by 7).mkString(", ")})",
      t => s"SELECT id, p FROM $t WHERE user > 10 AND p = 1",
      t => s"SELECT id FROM $t WHERE user > 10 AND p IN (SELECT int(id) FROM range(1))",
      t => s"SELECT e.id FROM $t e JOIN range(0, 400, 9) r ON e.user = int(r.id)",
      t => s"SELECT user, id FROM $t ORDER BY user, id LIMIT 1500",
      t => s"SELECT min(user), count(user), count(*) FROM $t WHERE user > 10"
    )
    for ((query, number) <- queries.zipWithIndex) {
      val name = s"lost$number"
      layOut(name, events(0, 2000), "p, id", 500, s"PARTITIONED BY (p) $vectors")
      index(name, s"CREATE INDEX i ON $name (user) OPTIONS (include = 'id, p', upkeep = 'manual')")
      sql(s"DELETE FROM $name WHERE id % 10 = 3")
      call("indexes", name)
      Logs.filesIn(runs(name).max, ".parquet").foreach(Files.delete)
      same(query(name))
    }
  }

  test("positions in files of many row groups and splits, under deletion vectors") {
    withSettings("parquet.block.size" -> 8192, "parquet.page.row.count.limit" -> 50)(
      layOut("groups", events(0, 4000), "id", 2000, vectors))
    index("groups", "CREATE INDEX u ON groups (user)", "CREATE INDEX s ON groups (s.a)")
    sql("DELETE FROM groups WHERE id % 3 = 0 OR id BETWEEN 500 AND 900")
    withSettings(
      "spark.sql.files.maxPartitionBytes" -> "16k",
      "spark.turnout.driver.maxBytes" -> 0) {
      inEachPlace {
        same("SELECT *, _metadata.row_index FROM groups WHERE user IN (14, 399) OR user IS NULL")
        same("SELECT * FROM groups WHERE user < 60 AND s.a < 150")
        same("SELECT * FROM groups WHERE (user < 60 AND s.a > 900) OR (s.a < 9 AND id > 2100)")
        same("SELECT count(*) FROM groups WHERE user = 14 OR s.a = 31")
      }
    }
  }

  test("filters and rebuilt parts at the ends of a type, and after widening") {
    layOut(
      "ends",
      """SELECT id, int(CASE id % 100 WHEN 0 THEN 2147483647 WHEN 1 THEN -2147483648
        |ELSE id * 37 % 2003 END) AS k,
        |CASE id % 100 WHEN 2 THEN 9223372036854775807L WHEN 3 THEN -9223372036854775807L - 1
        |ELSE id * 41 % 2003 END AS l,
        |CASE id % 100 WHEN 4 THEN '' WHEN 5 THEN char(0) ELSE string(id * 43 % 2003) END AS v
        |FROM range(2000)""".stripMargin,
      "id",
      500,
      "TBLPROPERTIES (delta.enableTypeWidening = true)"
    )
    index(
      "ends",
      "CREATE INDEX k ON ends (k, l) OPTIONS (include = 'id', upkeep = 'manual')",
      "CREATE INDEX l ON ends (l) OPTIONS (upkeep = 'manual')",
      "CREATE INDEX v ON ends (v) OPTIONS (upkeep = 'manual')"
    )
    sql("ALTER TABLE ends ALTER COLUMN k TYPE BIGINT")
    for (columns <- Seq("id", "*");
      filter <- Seq(
        "k IN (2147483647, -2147483648, 37, 2147483648L)",
        "k = 2147483647 AND l >= 2000",
        "k = 37 OR k IS NULL",
        "l IN (9223372036854775807L, 287)",
        "l = -9223372036854775807L - 1",
        "v IN ('', char(0), '43')",
        "v = ''"
      ))
      same(s"SELECT $columns FROM ends WHERE $filter")
    spoil("ends")
    same("SELECT id, k, l FROM ends WHERE k > -3000000000L")
  }

  test("coverage follows commits in several chunks, compaction, RESTORE and time travel") {
    layOut("many", "SELECT id, id * 37 % 101 AS k, id % 7 AS x FROM range(2122)", "id", 2, vectors)
    sql("CREATE INDEX i ON many (k) OPTIONS (include = 'id', upkeep = 'manual')")
    def check(from: String): Unit = for (columns <- Seq("id", "*"))
      same(s"SELECT $columns FROM $from WHERE k IN (0, 37, 74)")
    check("many")
    for (statement <- Seq(
        "DELETE FROM many WHERE id IN (0, 1, 101, 2121)",
        "VACUUM many",
        "INSERT INTO many VALUES (5000, 37, 0)",
        "DELETE FROM many WHERE id BETWEEN 200 AND 899",
        "RESTORE TABLE many TO VERSION AS OF 0"
      )) withClue(statement + ": ") {
      sql(statement)
      check("many")
    }
    check("many VERSION AS OF 1")
  }

  test("a manifest with absurd counts costs no row, and fails no query") {
    def statistics(run: ObjectNode): ObjectNode = run.get("statistics").asInstanceOf[ObjectNode]
    def eachPart(run: ObjectNode, field: String, value: Long): Unit =
      run.get("parts").elements.asScala.foreach(_.asInstanceOf[ObjectNode].put(field, value))
    val edits = Seq[ObjectNode => Unit](
      run =>
        statistics(run).put("maxOtherRows", 0L).put("distinct", 0L).putObject("frequent"): Unit,
      run => statistics(run).put("maxOtherRows", 1L << 40).put("distinct", 1L << 40): Unit,
      run => statistics(run).putArray("quantiles").addArray(): Unit,
      run => eachPart(run, "rows", Long.MaxValue),
      run => eachPart(run, "rows", 1L << 40),
      run => eachPart(run, "bytes", Long.MaxValue),
      run => eachPart(run, "filterBlocks", 65536L)
    )
    for ((edit, number) <- edits.zipWithIndex) withClue(s"edit $number: ") {
      val name = s"edited$number"
      layOut(name, events(0, 2000), "id", 500)
      index(name, s"CREATE INDEX i ON $name (user) OPTIONS (include = 'id', upkeep = 'manual')")
      for (file <- Logs.filesIn(folderOf(name), ".run")) {
        val manifest =
          Using.resource(new GZIPInputStream(Files.newInputStream(file)))(in =>
            Logs.json.readTree(in))
        val before = Files.getLastModifiedTime(file).toMillis
        edit(manifest.asInstanceOf[ObjectNode])
        Using.resource(new GZIPOutputStream(Files.newOutputStream(file))) { out =>
          out.write(Logs.json.writeValueAsBytes(manifest))
        }
        Files.setLastModifiedTime(file, FileTime.fromMillis(before + 2000))
        Files.deleteIfExists(file.resolveSibling(s".${file.getFileName}.crc"))
      }
      call("indexes", name)
      for (query <- Seq(
          s"SELECT user, count(*) FROM $name GROUP BY user",
          s"SELECT a.id, b.email FROM $name a JOIN $name b ON a.id = b.user WHERE a.user = 14",
          s"SELECT user, id FROM $name ORDER BY user DESC, id LIMIT 7",
          s"SELECT id FROM $name WHERE user BETWEEN 14 AND 200",
          s"SELECT * FROM $name WHERE user = 14"
        )) {
        gated(same(query))
        same(query)
      }
    }
  }

  test("the driver reads a lookup's several splits in turn") {
    withSettings("parquet.block.size" -> 8192)(
      layOut("turns", events(0, 4000), "id", 2000, vectors))
    sql("DELETE FROM turns WHERE id = 6")
    val keys = "id IN (5, 6, 1500, 2001, 3999)"
    withSettings(
      "spark.sql.files.maxPartitionBytes" -> "64k",
      "spark.sql.files.openCostInBytes" -> 1)(scaled(1000) {
      same(s"SELECT * FROM turns WHERE $keys")
      same(s"SELECT id FROM turns WHERE $keys ORDER BY id DESC LIMIT 2 OFFSET 1")
      same(s"SELECT count(*), max(email) FROM turns WHERE $keys")
      assert(run(s"SELECT id FROM turns WHERE $keys LIMIT 3").rows.distinct.size == 3)
    })
  }
}
