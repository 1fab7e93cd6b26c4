package dev.turnout.writes

import dev.turnout.support.TestSpark
import io.delta.tables.DeltaTable
import org.apache.spark.sql.{DataFrame, functions}
import org.apache.spark.sql.streaming.Trigger

/** Which files and rows MERGE, UPDATE and DELETE read in Delta's own steps. */
class NarrowingSuite extends TwinWritesSuite {
  spark.conf.set("spark.turnout.smallWrites.enabled", false)

  private lazy val copying = fixture("copying")
  private lazy val vectors = {
    val table = fixture("vectors", vectorsAndFeed)
    sql("CREATE INDEX by_email ON vectors (email) OPTIONS (upkeep = 'manual')")
    table
  }

  private def source(keys: Any*) =
    s"(SELECT bigint(k) AS k, md5(string(k)) AS email, -1 AS v, timestamp'2030-01-01' AS ts FROM VALUES ${keys
        .map(k => s"($k)")
        .mkString(", ")} AS v(k)) s"
  private val upsert = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"

  test("an upsert seeks pages in each step, but copy-on-write copies whole files") {
    val merge = s"MERGE INTO <t> t USING ${source(720, 3999, 5000, null)} ON t.k = s.k $upsert"
    val steps = sameWrite(vectors, merge)
    assert(steps.files == Seq(2, 2, 2) && steps.rows.forall(_ <= 100), steps.rows)
    assert(sameWrite(copying, merge).files == Seq(2))
  }

  test("an index finds scattered rows, for MERGE, UPDATE and DELETE") {
    val (own, other) = (copyOf(vectors), copyOf(vectors))
    val steps = onBoth(
      own,
      other,
      s"MERGE INTO <t> t USING ${source(3, 1003, 3003)} ON t.email = s.email $upsert")
    assert(steps.rows == Seq(3, 3, 3))
    // The three new rows are in files that the index does not cover.
    assert(
      onBoth(own, other, "UPDATE <t> SET v = 9 WHERE email = md5('77')").rows
        .map(_ <= 4) == Seq(true, true))
    assert(
      onBoth(own, other, "DELETE FROM <t> WHERE email IN (md5('77'), md5('2000'))").rows.map(
        _ <= 5) == Seq(true))
  }

  test("functions give ranges, of a condition and of a key") {
    assert(
      sameWrite(copying, "DELETE FROM <t> WHERE date_trunc('day', ts) = '2025-01-09'").files == Seq(
        1))
    val days = "(SELECT date'2025-01-09' AS day) s"
    assert(sameWrite(
      copying,
      s"MERGE INTO <t> t USING $days ON to_date(t.ts) = s.day WHEN MATCHED THEN UPDATE SET v = 0").files == Seq(
      1))
  }

  test("several keys, of which one matches NULL") {
    val keys = "(SELECT * FROM VALUES (NULL, 0), (2100, 0), (2101, 0) AS v(k, v)) s"
    assert(
      sameWrite(
        copying,
        s"MERGE INTO <t> t USING $keys ON t.k <=> s.k AND t.v = s.v WHEN MATCHED THEN DELETE").files == Seq(
        2))
  }

  test("NOT MATCHED BY SOURCE reads the files that hold a key or may pass its condition") {
    val merge =
      s"MERGE INTO <t> t USING ${source(720, 3990)} ON t.k = s.k $upsert WHEN NOT MATCHED BY SOURCE"
    assert(sameWrite(vectors, s"$merge AND t.k > 3980 THEN DELETE").files == Seq(2, 2, 2))
    assert(sameWrite(copying, s"$merge AND t.k > 3980 THEN DELETE").files == Seq(2))
    assert(
      reasons(s"$merge THEN DELETE".replace("<t>", "copying"), "writes", "declined")
        .contains("any row"))
  }

  test("the source is counted even if no file can match") {
    withoutBroadcast {
      val steps =
        sameWrite(copying, s"MERGE INTO <t> t USING ${source(5000, 5001)} ON t.k = s.k $upsert")
      assert(steps.plans.exists(_.treeString.contains("files=0/8")))
    }
  }

  test("an insert-only MERGE evaluates an unstable source once") {
    val calls = spark.sparkContext.longAccumulator
    spark.udf.register(
      "drawn",
      functions.udf { (id: Long) => calls.add(1); id }.asNondeterministic())
    val table = copyOf(copying)
    val steps = stepsOf(sql(
      s"MERGE INTO ${name(table)} t USING (SELECT drawn(id) AS k FROM range(3998, 4002)) s ON t.k = s.k WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k)"))
    assert(steps.files == Seq(1) && calls.value == 4 && rowsOf(table).size == 4002)
    assert(lastCommit(table).at("/operationMetrics/numSourceRows").asInt == 4)
  }

  test("errors, schema evolution and row tracking are Delta's") {
    sameWrite(copying, s"MERGE INTO <t> t USING ${source(7, 7)} ON t.k = s.k $upsert")
    val tracked = fixture(
      "tracked",
      "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableRowTracking = true)")
    val (own, other) = (copyOf(tracked), copyOf(tracked))
    val steps = onBoth(
      own,
      other,
      s"MERGE WITH SCHEMA EVOLUTION INTO <t> t USING (SELECT *, 1 AS added FROM ${source(7)}) s ON t.k = s.k $upsert")
    assert(steps.files == Seq(1, 1))
    assert(
      Seq(own, other)
        .map(t => run(s"SELECT k, _metadata.row_id FROM ${name(t)}").rows)
        .distinct
        .size == 1)
  }

  test("what cannot give keys is left to Delta, and explain says why") {
    def declined(on: String) =
      reasons(s"MERGE INTO copying t USING ${source(7)} ON $on $upsert", "writes", "declined")
    assert(
      sameWrite(
        copying,
        s"MERGE INTO <t> t USING ${source(7)} ON t.k = s.k OR t.k = 3000 WHEN MATCHED THEN DELETE").files.isEmpty)
    assert(declined("t.k = s.k OR t.v = s.v").contains("no equality"))
    assert(declined("double(t.k) = s.k").contains("no equality"))
    assert(
      reasons(
        "MERGE INTO copying t USING copying s ON t.k = s.k WHEN NOT MATCHED THEN INSERT (email) VALUES (input_file_name())",
        "writes",
        "declined").contains("which file"))
    assert(gated(declined("t.k = s.k")).contains("small"))
    assert(
      withSettings("spark.databricks.delta.merge.materializeSource" -> "none")(
        declined("t.k = s.k")).contains("holding"))
    withSettings("spark.turnout.writes.enabled" -> false) {
      assert(declined("t.k = s.k").contains("writes.enabled"))
      assert(stepsOf(sql(s"DELETE FROM ${name(copyOf(copying))} WHERE k = 5")).files.isEmpty)
      refused("DELETE FROM copying WHERE k IN (SELECT 5)", "DELTA_UNSUPPORTED_SUBQUERY")
    }
  }

  test("explain runs nothing") {
    val before = versions(vectors)
    assert(
      reasons(s"MERGE INTO vectors t USING ${source(7)} ON t.k = s.k $upsert", "writes", "fired")
        .contains("t.k"))
    assert(
      reasons("DELETE FROM vectors WHERE email = md5('7')", "scan", "chosen").contains("by_email"))
    assert(
      reasons(
        "WITH w AS (SELECT 5L) UPDATE vectors SET v = 1 WHERE k IN (FROM w)",
        "writes",
        "fired").contains("subqueries"))
    assert(versions(vectors) == before)
  }

  test("DeltaTable, mergeInto and foreachBatch are narrowed too") {
    val table = copyOf(copying)
    def rows(keys: Int*) = sql(s"SELECT * FROM ${source(keys: _*)}").as("s")
    def merge(changes: DataFrame) = DeltaTable
      .forPath(changes.sparkSession, table.toString)
      .as("t")
      .merge(changes.as("s"), "t.k = s.k")
      .whenMatched()
      .updateAll()
      .whenNotMatched()
      .insertAll()
      .execute()
    assert(stepsOf(merge(rows(10))).files == Seq(1))
    assert(
      stepsOf(
        rows(1010)
          .mergeInto(name(table), functions.expr(s"`$table`.k = s.k"))
          .whenMatched()
          .delete()
          .merge()).files == Seq(1))
    assert(
      stepsOf(DeltaTable.forPath(spark, table.toString).delete("k IN (SELECT 2010)")).files == Seq(
        1))
    val queue = TestSpark.newDirectory().resolve("queue").toString
    rows(3010, 6000).write.parquet(queue)
    val steps = stepsOf(
      spark.readStream
        .schema(rows(0).schema)
        .parquet(queue)
        .writeStream
        .trigger(Trigger.AvailableNow())
        .foreachBatch((batch: DataFrame, _: Long) => merge(batch): Unit)
        .start()
        .awaitTermination())
    assert(steps.files == Seq(1))
    assert(run(s"SELECT count(*), count_if(v = -1) FROM ${name(table)}").rows == Seq("3999 | 3"))
  }

  test("no collected key is in the history or a plan") {
    sql("CREATE TABLE erased USING delta AS SELECT md5('1234') AS email, 1234L AS k")
    val secret = run("SELECT email FROM erased").rows.head
    for (statement <- Seq(
        "MERGE INTO <t> t USING erased s ON t.email = s.email WHEN MATCHED THEN DELETE",
        "DELETE FROM <t> WHERE email IN (SELECT email FROM erased)")) {
      val table = copyOf(vectors)
      val steps = stepsOf(sql(statement.replace("<t>", name(table))))
      assert(steps.rows.size == 3 && steps.rows.forall(_ <= 2))
      // The scan's lines are also what it logs.
      val said = steps.plans.map(_.treeString) ++ steps.lines :+ lastCommit(table).toString
      assert(said.forall(!_.contains(secret.take(8))))
    }
  }
}
