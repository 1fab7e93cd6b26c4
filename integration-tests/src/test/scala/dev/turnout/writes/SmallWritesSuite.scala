package dev.turnout.writes

import java.nio.file.Path

import io.delta.tables.DeltaTable
import org.apache.spark.sql.functions

import dev.turnout.config.Feature
import dev.turnout.support.{CatalogTables, Logs}

/** Writes that find their own rows make the commits that Delta's commands would. */
class SmallWritesSuite extends TwinWritesSuite {
  private val withVectors = "delta.enableDeletionVectors = true"
  private lazy val vectors = fixture("vectors", s"TBLPROPERTIES ($withVectors)")

  private def source(keys: Any*) =
    s"(SELECT bigint(k) AS k, -1 AS v FROM VALUES ${keys.map(k => s"($k)").mkString(", ")} AS v(k)) s"

  private def upsert(keys: Any*) =
    s"""MERGE INTO <t> t USING ${source(keys: _*)} ON t.k = s.k WHEN MATCHED AND t.k % 2 = 1 THEN DELETE
      |WHEN MATCHED AND t.k > 10 THEN UPDATE SET v = t.v + s.v WHEN NOT MATCHED THEN INSERT (k, v) VALUES (s.k, s.v)""".stripMargin

  /** Each of the last three meets a file that an earlier one has changed. */
  private val statements = Seq(
    "DELETE FROM <t> WHERE k IN (5, 720) OR k BETWEEN 1000 AND 1499",
    "UPDATE <t> SET v = v + 1, email = NULL WHERE k = 6 OR k = 3000",
    upsert(2, 722, 723, 3000, 3998, 5000, null)
  )

  private def notSmall(table: Path, statement: String): Unit =
    assert(!sameCommit(table, statement)._2, statement): Unit

  test("deletion vectors") {
    small(vectors, statements: _*)
  }

  test("a table with no feature, and a column that is named like Spark's") {
    layOut(
      "plain",
      s"SELECT *, named_struct('file_path', email, 'row_index', 0L) AS _metadata FROM ${name(vectors)}",
      "k",
      500)
    small(folderOf("plain"), statements: _*)
  }

  test("copy-on-write, of files that have vectors, with a change feed") {
    val table = fixture("copying", vectorsAndFeed)
    sql(
      "DELETE FROM copying WHERE k % 500 = 7",
      "ALTER TABLE copying SET TBLPROPERTIES (delta.enableDeletionVectors = false)")
    small(table, statements: _*)
  }

  test("partitions, column mapping, a change feed and another time zone") {
    sql(s"""CREATE TABLE mapped USING delta PARTITIONED BY (`a b`) TBLPROPERTIES ($withVectors,
      |delta.columnMapping.mode = 'name', delta.randomizeFilePrefixes = true)
      |AS SELECT IF(k < 2000, 'x/%', NULL) AS `a b`, *, int(NULL) AS nothing, named_struct('f', k / 3) AS s
      |FROM ${name(vectors)}""".stripMargin)
    sql("ALTER TABLE mapped SET TBLPROPERTIES (delta.enableChangeDataFeed = true)")
    // Outside UTC, Delta checks the files of a checksum against its state after each commit.
    withSettings(
      "spark.sql.session.timeZone" -> "America/St_Johns",
      "spark.databricks.delta.allFilesInCrc.enabled" -> false)(
      small(folderOf("mapped"), statements: _*))
  }

  test("row ids, clustering, checkpoints and the other table features") {
    def column(name: String, kind: String) = DeltaTable.columnBuilder(spark, name).dataType(kind)
    DeltaTable
      .create(spark)
      .tableName("featured")
      .addColumn("k", "BIGINT")
      .addColumn("email", "STRING")
      .addColumn("v", "SMALLINT", false)
      .addColumn("local", "TIMESTAMP_NTZ")
      .addColumn(column("twice", "BIGINT").generatedAlwaysAs("k * 2").build())
      .clusterBy("k")
      .execute()
    withSettings("spark.sql.files.maxRecordsPerFile" -> 500) {
      sql(
        s"""ALTER TABLE featured SET TBLPROPERTIES ($withVectors, delta.enableRowTracking = true,
          |delta.checkpointPolicy = 'v2', delta.enableInCommitTimestamps = true, delta.enableTypeWidening = true,
          |'delta.feature.allowColumnDefaults' = 'supported', 'delta.feature.vacuumProtocolCheck' = 'supported')""".stripMargin,
        s"INSERT INTO featured (k, email, v) SELECT k, email, v FROM ${name(vectors)}",
        "OPTIMIZE featured",
        "ALTER TABLE featured ALTER COLUMN v TYPE INT",
        "ALTER TABLE featured ALTER COLUMN email SET DEFAULT 'none'",
        "ALTER TABLE featured ADD CONSTRAINT low CHECK (v < 100)"
      )
    }
    org.apache.spark.sql.delta.DeltaLog
      .forTable(spark, folderOf("featured").toString)
      .createCheckpointAtVersion(versions(folderOf("featured")) - 1L)
    val table = small(folderOf("featured"), statements: _*)
    small(table, "UPDATE <t> SET v = 100 WHERE k = 8")
  }

  test("identity columns, schema evolution and a table that its catalog manages") {
    DeltaTable
      .create(spark)
      .tableName("numbered")
      .addColumn("k", "BIGINT")
      .addColumn("v", "INT")
      .addColumn(
        DeltaTable
          .columnBuilder(spark, "id")
          .dataType("BIGINT")
          .generatedAlwaysAsIdentity()
          .build())
      .property("delta.enableDeletionVectors", "true")
      .execute()
    sql("INSERT INTO numbered (k, v) SELECT id, 0 FROM range(0, 30, 1, 1)")
    val one = "(SELECT id AS k, -1 AS v, 1 AS added FROM range(29, 31, 1, 1)) s"
    small(
      folderOf("numbered"),
      s"MERGE INTO <t> t USING $one ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k)")
    small(
      vectors,
      s"MERGE WITH SCHEMA EVOLUTION INTO <t> t USING $one ON t.k = s.k WHEN MATCHED THEN UPDATE SET *")

    val rows = for ((table, on) <- Seq("managed" -> run _, "managed_twin" -> twin.run _)) yield {
      sql(
        s"CREATE TABLE $table USING delta TBLPROPERTIES (delta.enableInCommitTimestamps = true) AS FROM ${name(vectors)}")
      CatalogTables.manage(spark, folderOf(table))
      sql(s"ALTER TABLE $table SET TBLPROPERTIES ($withVectors)")
      val steps = stepsOf(statements.foreach(statement => on(statement.replace("<t>", table))))
      assert(
        steps.plans.count(_.treeString.contains("_turnout_origin")) == (if (table == "managed") 3
                                                                        else 0))
      (twin.run(s"FROM $table").rows, new LastCommit(folderOf(table)).facts(false)("metrics"))
    }
    assert(rows.head == rows.last)
  }

  test("a MERGE that only inserts, only updates, or changes nothing") {
    val on = s"MERGE INTO <t> t USING ${source(7, 720, 720 + 1, 5000)} ON t.k = s.k"
    small(
      vectors,
      s"MERGE INTO <t> t USING ${source(7, 7, 5000, 5001)} ON t.k = s.k WHEN NOT MATCHED AND s.k <> 5001 THEN INSERT (k) VALUES (s.k)",
      s"$on WHEN MATCHED AND t.k > 720 THEN UPDATE SET v = NULL",
      s"$on WHEN MATCHED AND t.v = 99 THEN DELETE",
      upsert(7).replace("AS v(k)", "AS v(k) WHERE k < 0")
    )
  }

  test("an application's version is recorded, and its write is not made twice") {
    def as(version: Int)(body: => Path) = withSettings(
      "spark.databricks.delta.write.txnAppId" -> "app",
      "spark.databricks.delta.write.txnVersion" -> version)(body)
    val once = as(1)(
      small(
        vectors,
        "DELETE FROM <t> WHERE k = -1",
        "UPDATE <t> SET v = 1 WHERE k = -1",
        statements.last))
    assert(versions(once) == versions(vectors) + 1)
    assert(versions(as(2)(small(once, statements.last, statements.head))) == versions(once) + 1)
  }

  test("a DELETE takes no job, nor does the lookup that follows it") {
    val table = copyOf(vectors)
    sql(s"CREATE INDEX by_email ON ${name(table)} (email)")
    for (key <- Seq(77, 78, 2000)) {
      val where = s"FROM ${name(table)} WHERE email = md5('$key')"
      assert(jobsIn(assert(run(s"DELETE $where").rows == Seq("1"))) == 0)
      assert(jobsIn(assert(run(s"SELECT * $where").rows.isEmpty)) == 0)
    }
    // One job finds the rows, and one writes them.
    val merge = upsert(720, 5000).replace("<t>", name(table))
    assert(jobsIn(assert(stepsOf(sql(merge)).rows.sum <= 50)) <= 4)
  }

  test("a cached table sees each write, and a cached source may be written") {
    val table = name(copyOf(vectors))
    val source = spark.createDataFrame(Seq((7L, -1), (5000L, -1))).toDF("k", "v").cache()
    source.createOrReplaceTempView("cached")
    sql(s"CACHE TABLE $table")
    val writes = Seq(
      s"DELETE FROM $table WHERE k = 5" -> "3999 | 0",
      s"UPDATE $table SET v = -1 WHERE k = 6" -> "3999 | 1",
      s"MERGE INTO $table t USING cached s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT (k, v) VALUES (s.k, s.v)" -> "4000 | 3"
    )
    try
      for ((write, rows) <- writes) {
        sql(write)
        assert(run(s"SELECT count(*), count_if(v = -1) FROM $table").rows == Seq(rows))
      }
    finally {
      source.unpersist()
      sql(s"UNCACHE TABLE $table"): Unit
    }
  }

  test("keys that repeat are not paired, and a user's function keeps every core") {
    spark.udf.register("own", functions.udf((id: Long) => id))
    val table = copyOf(vectors)
    val steps = stepsOf(sql(
      s"MERGE INTO ${name(table)} t USING (SELECT int(id DIV 999 * 7) AS v, id FROM range(2000)) s ON t.v = s.v WHEN NOT MATCHED THEN INSERT (k) VALUES (own(id))"))
    val search = steps.plans.filter(_.treeString.contains("_turnout_origin"))
    assert(search.size == 1 && search.head.treeString.contains("LeftSemi"))
    assert(!steps.plans.exists(_.treeString.contains("Coalesce")) && rowsOf(table).size == 5001)
  }

  test("a source is evaluated once, whether or not it turns out small") {
    val calls = spark.sparkContext.longAccumulator
    spark.udf.register(
      "drawn",
      functions.udf { (id: Long) => calls.add(1); id }.asNondeterministic())
    for (rows <- Seq(3, 50001)) {
      val table = copyOf(vectors)
      calls.reset()
      assert(isSmall(table)(sql(s"""MERGE INTO ${name(
          table)} t USING (SELECT drawn(k) AS k FROM (SELECT explode(sequence(1L, $rows)) AS k)) s
        |ON t.k = s.k WHEN MATCHED THEN DELETE""".stripMargin)) == (rows == 3))
      assert(calls.value == rows && rowsOf(table).size == 4000 - rows.min(3999))
    }
  }

  test("few rows that are long are evaluated once, and not held") {
    val calls = spark.sparkContext.longAccumulator
    spark.udf.register(
      "counted",
      functions.udf { (id: Long) => calls.add(1); id }.asNondeterministic())
    spark
      .createDataFrame((0 until 12).map(id => (id, "x" * (1 << 20))))
      .toDF("id", "text")
      .createOrReplaceTempView("texts")
    for (key <- Seq("id", "counted(id)")) {
      val table = copyOf(vectors)
      assert(!isSmall(table)(sql(
        s"MERGE INTO ${name(table)} t USING (SELECT $key AS k, text FROM texts) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = length(text)")))
    }
    assert(calls.value == 12)
  }

  test("rows that are too large to hold are read again") {
    sql(
      s"CREATE TABLE long USING delta $vectorsAndFeed AS SELECT id AS k, 0 AS v, repeat(md5(string(id)), 1 << 16) AS text FROM range(0, 7, 1, 1)")
    val merge =
      "MERGE INTO long t USING (FROM range(6)) s ON t.k = s.id WHEN MATCHED THEN UPDATE SET v = 1"
    assert(stepsOf(sql(merge)).files == Seq(1, 1))
    assert(
      run("SELECT sum(v), count_if(text = repeat(md5(string(k)), 1 << 16)) FROM long").rows == Seq(
        "6 | 7"))
  }

  test("repeated matches, errors and files without statistics are left to Delta") {
    notSmall(vectors, upsert(720, 720))
    notSmall(
      vectors,
      s"MERGE INTO <t> t USING ${source(7, 7)} ON t.k = s.k WHEN MATCHED THEN DELETE")
    notSmall(vectors, "DELETE FROM <t> WHERE k = 7 AND 1 / v > 0")
    val bare = Logs.edited(vectors) { case ("add", add) => add.remove("stats") }
    notSmall(bare, "DELETE FROM <t> WHERE k = 7")
  }

  test("explain says whether a write is small") {
    assert(Feature.SMALL_WRITES.isOn && versions(vectors) > 0)
    def why(outcome: String, statement: String) =
      reasons(statement.replace("<t>", "vectors"), "writes.small", outcome)
    assert(gated(why("fired", statements.head)).contains("finds the rows"))
    assert(gated(why("fired", statements.last)).contains("at most 50000 rows"))
    assert(why("declined", "DELETE FROM <t>").contains("whole partitions"))
    assert(
      why("declined", s"${statements.last} WHEN NOT MATCHED BY SOURCE AND t.k < 0 THEN DELETE")
        .contains("BY SOURCE"))
    scaled(1024) {
      val everyFile = "DELETE FROM <t> WHERE v = 3"
      assert(why("declined", everyFile).contains("too many files"))
      notSmall(vectors, everyFile)
    }
    withSettings("spark.turnout.smallWrites.enabled" -> false) {
      assert(why("declined", statements.head).contains("smallWrites.enabled is false"))
      val table = copyOf(vectors)
      assert(!isSmall(table)(sql(statements.head.replace("<t>", name(table)))))
    }
    sql("CREATE TABLE documents (k INT, body VARIANT) USING delta")
    assert(why("declined", "DELETE FROM documents WHERE k = 1").contains("variantType"))
  }
}
