package dev.turnout.log

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.node.ObjectNode

import dev.turnout.support.{Logs, TestSpark, TurnoutSuite}

/** Statistics as other engines log them. The distribution tests run delta-rs itself. */
class OtherWritersSuite extends TurnoutSuite {
  private val spark3 = "Apache-Spark/3.0.1 Delta-Lake/0.7.0"

  private lazy val source: Path = {
    layOut(
      "source",
      """SELECT id, IF(id % 4 = 1, NULL, id * 10) AS value, (id + 1) * 100000000000000000000BD AS d,
        |  concat(repeat('x', 32), char(97 + id)) AS s, concat(repeat('x', 31), '\U0001F600', id) AS e,
        |  IF(id = 2, double('NaN'), id) AS f, 9007199254740993 + 2 * id AS big,
        |  timestamp_millis(id * 1000 + 999) AS ts FROM range(12)""".stripMargin,
      "id",
      4
    )
    folderOf("source")
  }

  private def set(stats: ObjectNode, section: String) = stats.withObject("/" + section)

  /** Each query has `%s` for the table, and must give the rows that it does on the source. */
  private def checkRows(table: Path, queries: String*): Unit = for (query <- queries)
    assert(
      run(query.replace("%s", s"delta.`$table`")).rows == stock(
        run(query.replace("%s", "source"))).rows,
      query)

  private val onNulls = Seq(
    "SELECT id FROM %s WHERE value > -5",
    "SELECT count(value) FROM %s WHERE id >= 0",
    "SELECT value FROM %s ORDER BY value DESC NULLS LAST LIMIT 4",
    "SELECT value FROM %s ORDER BY value LIMIT 3",
    "SELECT count(*) FROM (SELECT * FROM %s WHERE value > -5 LIMIT 4)",
    "SELECT value, count(*) FROM %s GROUP BY value",
    "SELECT id FROM %s t WHERE EXISTS (SELECT 1 FROM VALUES (NULL), (20) v(k) WHERE k <=> t.value)"
  )

  private def withoutNulls(engine: String) =
    Logs.writtenBy(engine, source)(set(_, "nullCount").put("value", 0))

  test("another writer's count of NULLs proves nothing") {
    checkRows(withoutNulls("delta-rs:py-1.5.0"), onNulls: _*)
  }

  test("nor does it once Spark has added to the table, checkpointed it or cloned it") {
    val table = withoutNulls("an engine of tomorrow")
    sql(
      s"ALTER TABLE delta.`$table` SET TBLPROPERTIES (delta.checkpointInterval = 1)",
      s"ALTER TABLE delta.`$table` SET TBLPROPERTIES (delta.enableRowTracking = true)"
    )
    checkRows(table, onNulls.take(2): _*)
  }

  test("where the log does not name the writer, the files must") {
    val foreign = withoutNulls(spark3)
    // The same length, so that only the footer's key changes.
    for (file <- Logs.filesIn(foreign, ".parquet"))
      Files.writeString(
        file,
        Files
          .readString(file, latin1)
          .replace("org.apache.spark.version", "org.apache.other.version"),
        latin1)
    sql(
      s"CREATE TABLE cloned SHALLOW CLONE delta.`$foreign`",
      "CREATE TABLE own SHALLOW CLONE source")
    checkRows(folderOf("cloned"), onNulls.take(2): _*)
    assert(same("SELECT count(value) FROM own WHERE id >= 0").files == 0)
  }

  private def latin1 = java.nio.charset.StandardCharsets.ISO_8859_1

  test("loose bounds and wrong row counts of an unknown writer are no answers") {
    val table = Logs.writtenBy("unknown", source) { stats =>
      set(stats, "minValues").put("id", stats.at("/minValues/id").asInt - 1)
      stats.put("numRecords", stats.at("/minValues/id").asInt + 1)
    }
    checkRows(
      table,
      "SELECT min(id), count(*) FROM %s WHERE id < 100",
      "SELECT id FROM %s ORDER BY id DESC LIMIT 6",
      "SELECT id FROM %s WHERE id + 1 = 2")
  }

  test("saturated, rounded and cut bounds lose no row") {
    val table = Logs.writtenBy("unknown", source) { stats =>
      for (section <- Seq("minValues", "maxValues").map(set(stats, _))) {
        section.put("d", Long.MaxValue).put("s", "x" * 8)
        section.put("big", section.get("big").asDouble.toLong)
        section.put("ts", section.get("ts").asText.replace(".999", ".000"))
      }
      set(stats, "maxValues").put("f", stats.at("/maxValues/id").asDouble)
    }
    val keyed = Seq("d", "s", "big", "ts").flatMap(column =>
      Seq(
        s"SELECT id FROM %s WHERE $column IN (SELECT $column FROM source WHERE id IN (3, 4))",
        s"SELECT id FROM %s ORDER BY $column DESC LIMIT 1",
        s"SELECT $column, count(*) FROM %s GROUP BY $column"
      ))
    checkRows(table, keyed :+ "SELECT id FROM %s WHERE d < 250000000000000000000": _*)
    checkRows(
      table,
      "SELECT id FROM %s WHERE id < 99 AND f NOT IN (0, 1, 3) AND f NOT BETWEEN 0 AND 3")
  }

  test("a maximum may be a bare prefix, or cut inside a surrogate pair, whoever wrote it") {
    val table = Logs.writtenBy(spark3, source)(
      set(_, "maxValues").put("s", "x" * 32).put("e", "x" * 31 + "?\ufffd"))
    checkRows(
      table,
      "SELECT id FROM %s WHERE s < concat(repeat('x', 32), 'c')",
      "SELECT id FROM %s WHERE e IN (SELECT e FROM source WHERE id = 7)")
  }

  test("another writer's files are still skipped, and Spark's own still answer") {
    val table = s"delta.`${withoutNulls("unknown")}`"
    assert(same(s"SELECT s FROM $table WHERE id + 1 IN (2, 3)").files == 1)
    assert(same(s"SELECT s FROM $table WHERE id IS NULL").files == 0)
    assert(same(s"SELECT count(id) FROM $table WHERE id >= 4").files == 2)
    assert(same("SELECT count(value) FROM source WHERE id >= 4").files == 0)
  }

  test("a new file under an old one's path and size is read by its own footer") {
    val Seq(table, other) = Seq(1, 5).map { first =>
      val folder = TestSpark.newDirectory()
      withSettings(
        "spark.sql.parquet.compression.codec" -> "none",
        "parquet.page.write-checksum.enabled" -> false)(
        sql(s"CREATE TABLE delta.`$folder` USING delta AS FROM range($first, ${first + 3}, 1, 1)"))
      folder
    }: @unchecked
    val Seq(old, next) = Seq(table, other).map(Logs.filesIn(_, ".parquet").head): @unchecked
    assert(Files.size(old) == Files.size(next))
    def lookUp(id: Int) = same(s"SELECT id FROM delta.`$table` WHERE id = $id").rows
    assert(lookUp(2) == Seq("2"))
    sql(s"DELETE FROM delta.`$table`")
    Files.delete(old.resolveSibling(s".${old.getFileName}.crc"))
    Files.write(old, Files.readAllBytes(next))
    val add = Files.readAllLines(Logs.filesIn(other, ".json").head).asScala.last
    Files.writeString(
      table.resolve(f"_delta_log/${2}%020d.json"),
      add.replace(next.getFileName.toString, old.getFileName.toString))
    assert(lookUp(6) == Seq("6"))
  }

  test("commitInfo may hold any JSON") {
    val table = Logs.edited(source) { case ("commitInfo", info) =>
      info.withObject("/operationMetrics").putObject("filesAdded").put("avg", 1.0)
    }
    sql(s"CREATE TABLE free USING proxy OPTIONS (targets = 'delta.`$table`', sync = 'deferred')")
    assert(run("SELECT id FROM free WHERE id = 1").rows == Seq("1"))
    Files.writeString(
      table.resolve(f"_delta_log/${1}%020d.json"),
      """{"unheardOf":{}}""" + "\n\n" + """{"commitInfo":{"operationMetrics":{"a":{}},"by":[]}}""")
    assert(run("SELECT id FROM free WHERE id = 1").rows == Seq("1"))
  }
}
