package dev.turnout.writes

import java.io.File
import java.nio.file.{Files, Path}

import scala.collection.mutable
import scala.sys.process.Process

import org.apache.spark.sql.delta.DeltaLog

import dev.turnout.differential.Dice
import dev.turnout.support.{FailingFileSystem, TestSpark}

/** Small writes one after another, and writes that never end. */
class ManyWritesSuite extends TwinWritesSuite {
  private def create(table: String, clauses: String = ""): Unit = sql(
    s"""CREATE TABLE $table USING delta $clauses TBLPROPERTIES (delta.enableDeletionVectors = true)
      |AS SELECT id AS k, 0L AS v, id % 2 AS p FROM range(0, 200, 1, 2)""".stripMargin): Unit

  private def upsert(table: String, keys: Seq[Long], value: Long) =
    s"""MERGE INTO $table t USING (SELECT k, ${value}L AS v, k % 2 AS p FROM VALUES ${keys
        .map(k => s"(${k}L)")
        .mkString(", ")} AS v(k)) s
      |ON t.k = s.k WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""".stripMargin

  /** The rows that delta-rs reads, where CI has installed it. */
  private def readByDeltaRs(table: Path): Option[Seq[String]] =
    sys.env.get("PYSPARK_PYTHON").map { python =>
      val script = """import sys, deltalake, pyarrow
        |query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(sys.argv[1]))
        |for row in pyarrow.table(query.execute("SELECT k, v FROM t").read_all()).to_pylist(): print(row["k"], "|", row["v"])""".stripMargin
      Process(Seq(python, "-c", script, table.toString)).lazyLines.toList.sorted
    }

  test("random writes leave the rows of a model, and checksums that verify") {
    create("model", "PARTITIONED BY (p)")
    sql("CREATE INDEX by_value ON model (v)")
    val dice = new Dice(TestSpark.seed)
    val model = mutable.Map.from((0L until 200L).map(_ -> 0L))
    for (step <- 1L to (if (TestSpark.isLong) 1000L else 24L)) {
      val (from, value) = (dice.below(250).toLong, dice.below(step.toInt).toLong)
      val range = model.keys.filter(k => k >= from && k < from + 5).toSeq
      val (statement, changed) = dice.below(5) match {
        case 0 =>
          model --= range
          (s"DELETE FROM model WHERE k BETWEEN $from AND $from + 4", range.size)
        case 1 =>
          val keys = model.filter { case (k, v) => v == value && k % 3 == 0 }.keys.toSeq
          model --= keys
          (s"DELETE FROM model WHERE v = $value AND k % 3 = 0", keys.size)
        case 2 =>
          range.foreach(model(_) = step)
          (s"UPDATE model SET v = $step WHERE k >= $from AND k < $from + 5", range.size)
        case _ =>
          val keys = Seq.fill(1 + dice.below(6))(dice.below(250).toLong).distinct
          keys.foreach(model(_) = step)
          (upsert("model", keys, step), keys.size)
      }
      assert(sql(statement).head().getLong(0) == changed, statement)
    }
    val expected = model.map { case (k, v) => s"$k | $v" }.toSeq.sorted
    assert(run("SELECT k, v FROM model WHERE v >= 0").rows == expected)
    // A copy has none of this process's state. Delta has also verified each checkpoint's checksum.
    val table = copyOf(folderOf("model"))
    val latest = DeltaLog.forTable(spark, table.toString).update()
    assert(latest.checksumOpt.nonEmpty && latest.validateChecksum())
    assert(latest.checkpointProvider.version == latest.version / 10 * 10 && latest.version > 10)
    assert(twin.run(s"SELECT k, v FROM ${name(table)}").rows == expected)
    assert(readByDeltaRs(table).forall(_ == expected))
  }

  test("a failure at any step leaves the table as it was, or fully changed") {
    create("failing")
    val statements = Seq(
      "DELETE FROM <t> WHERE k IN (5, 150)",
      upsert("<t>", Seq(5, 150, 300), 1),
      "UPDATE <t> SET v = 1 WHERE k IN (5, 150)")
    for (statement <- if (TestSpark.isLong) statements else statements.take(1)) {
      val states = mutable.Buffer[Seq[String]]()
      var died = true
      while (died) {
        val table = copyOf(folderOf("failing"))
        died = FailingFileSystem.dyingAt(states.size)(
          sql(statement.replace("<t>", s"delta.`failing://$table`")))
        states += run(s"SELECT * FROM ${name(table)} WHERE k >= 0").rows
      }
      assert(states.size > 4 && states.head == rowsOf(folderOf("failing")), statement)
      assert(states.distinct.size == 2 && states.dropWhile(_ == states.head).distinct.size == 1)
    }
  }

  if (TestSpark.isLong) test("a process that is killed leaves whole statements") {
    create("killed")
    val table = copyOf(folderOf("killed"))
    val script = Files.writeString(
      TestSpark.newDirectory().resolve("writes.sql"),
      (1 to 500).map(step => upsert(name(table), Seq(5, 150, 300), step.toLong)).mkString(";\n"))
    val dice = new Dice(TestSpark.seed)
    for (_ <- 1 to 3) {
      val before = versions(table)
      val writer = new ProcessBuilder(
        s"${System.getProperty("java.home")}/bin/java",
        s"@${TestSpark.root}/bin/spark-jvm.options",
        "-cp",
        System.getProperty("java.class.path"),
        "dev.turnout.notebooks.Main",
        script.toString
      )
        .redirectErrorStream(true)
        .redirectOutput(new File(s"$script.log"))
        .start()
      try {
        while (writer.isAlive && !Files.exists(
            table.resolve(f"_delta_log/${before + 1}%020d.json"))) Thread.sleep(50)
        Thread.sleep(dice.below(1000).toLong)
      } finally writer.destroyForcibly().waitFor(): Unit
      assert(versions(table) > before + 1)
      assert(
        twin
          .run(s"SELECT count(*), count_if(v > 0), count(DISTINCT v) FROM ${name(table)}")
          .rows == Seq("201 | 3 | 2"))
    }
  }
}
