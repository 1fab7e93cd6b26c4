package dev.turnout.advice

import java.io.OutputStream
import java.nio.charset.StandardCharsets.{UTF_16, UTF_8}
import java.nio.file.{Files, Path}
import java.util.concurrent.ConcurrentLinkedQueue
import java.util.concurrent.atomic.AtomicInteger
import java.util.zip.GZIPOutputStream

import scala.jdk.CollectionConverters._
import scala.util.Using

import org.apache.spark.SparkConf
import org.apache.spark.io.{LZ4CompressionCodec, ZStdCompressionCodec}
import org.apache.spark.scheduler._
import org.apache.spark.sql.TestAccess
import org.apache.spark.sql.connector.catalog.{
  Identifier,
  Table,
  TableCapability,
  TableCatalog,
  TableChange
}
import org.apache.spark.sql.functions.{col, lower}
import org.apache.spark.sql.types.{LongType, StructType}
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import dev.turnout.index.IndexedSuite
import dev.turnout.support.TestSpark

/** `turnout.advise` for jobs that are not running. */
class JobFilesSuite extends IndexedSuite {
  private lazy val tables: Unit = {
    layOut(
      "orders",
      """SELECT id, id % 9973 AS `part no`, md5(string(id)) AS email, map('k', string(-id)) AS attrs,
        |sha1(string(id)) AS pad FROM range(20000)""".stripMargin,
      "id",
      2500,
      "TBLPROPERTIES (delta.columnMapping.mode = 'name')"
    )
    sql(
      "CREATE TABLE picked USING delta PARTITIONED BY (part) AS SELECT id AS n, id AS part FROM range(0, 3, 1, 1)"): Unit
  }

  private def advice(path: Any): Map[String, Long] = scaled(20)(
    sql(s"CALL turnout.advise(table => 'orders', path => '$path')")
      .collect()
      .map(row => row.getAs[String]("keys") -> row.getAs[Long]("scans"))
      .toMap)

  private def folder(files: (String, Array[Byte])*): Path = {
    tables
    val root = TestSpark.newDirectory()
    for ((name, bytes) <- files) {
      Files.createDirectories(root.resolve(name).getParent)
      Files.write(root.resolve(name), bytes)
    }
    root
  }

  private def utf8(lines: String*) = lines.mkString("\r\n").getBytes(UTF_8)

  test("SQL files are planned as people save them, and no statement runs") {
    spark.udf.register("counted", () => JobFilesSuite.calls.incrementAndGet())
    spark.conf.set("spark.sql.catalog.evolving", classOf[JobFilesSuite.Evolving].getName)
    val root = folder(
      "a.sql" -> utf8(
        "\uFEFF-- it's a comment; with a semicolon",
        "DROP TABLE picked; DELETE FROM picked; INSERT INTO picked VALUES (7); SELEC oops;",
        "SET spark.turnout.enabled = false; CALL turnout.add_index('orders', 'ran', 'id');",
        "EXECUTE IMMEDIATE 'DROP TABLE picked'; BEGIN DROP TABLE picked; END;",
        "INSERT INTO IDENTIFIER('picked') VALUES (8); RESTORE picked TO VERSION AS OF 0;",
        "CREATE TABLE made USING delta AS SELECT * FROM orders WHERE email = 'a;b' AND counted() < id;",
        "SELECT counted() FROM VALUES (1); SELECT * FROM missing;",
        "SELECT * FROM picked WHERE part + counted() = 7; DELETE FROM picked WHERE part = counted();",
        "MERGE INTO picked t USING (SELECT * FROM picked WHERE part = counted()) s ON t.n = s.n",
        "WHEN NOT MATCHED THEN INSERT *;",
        "SELECT * FROM picked TIMESTAMP AS OF timestamp_seconds(counted());",
        "WITH w AS (SELECT * FROM picked TIMESTAMP AS OF (SELECT string(counted()))) TABLE w;",
        "MERGE WITH SCHEMA EVOLUTION INTO evolving.t USING picked ON id = part",
        "WHEN NOT MATCHED THEN INSERT (id, part) VALUES (1, picked.part);",
        "CREATE OR REPLACE TEMP VIEW recent (e, p) AS SELECT email, pad FROM orders;",
        "WITH one AS (SELECT * FROM recent WHERE e = 'c') INSERT INTO elsewhere SELECT * FROM one;",
        "USE default"
      ),
      "deep/[x]/B.SQL" -> "select * from ORDERS where `PART NO` in (1, 2)".getBytes(UTF_16),
      "deep/elsewhere.sql" -> utf8(
        "USE default; SELECT * FROM orders WHERE pad = '7';",
        s"USE $suiteName; UPDATE orders SET pad = '' WHERE email = 'c'"),
      "notebook.sql" -> utf8(
        "-- Databricks notebook source",
        "-- MAGIC %md SELECT * FROM orders WHERE pad = '7'",
        "-- COMMAND ----------",
        "SELECT * FROM orders WHERE attrs['k'] = '5'"
      ),
      "notebook.py" -> utf8(
        "# Databricks notebook source",
        "print(\"it's\")",
        "# COMMAND ----------",
        "# MAGIC %sql",
        "# MAGIC SELECT * FROM orders WHERE `part no` = 3"),
      "README.md" -> utf8("SELECT * FROM orders WHERE pad = '7'"),
      ".git/old.sql" -> utf8("SELECT * FROM orders WHERE pad = '7'"),
      "empty.sql" -> utf8(),
      "broken.sql.gz" -> utf8("no archive")
    )
    assert(advice(root) == Map("email" -> 3, "`part no`" -> 2, "attrs['k']" -> 1))
    assert(JobFilesSuite.calls.get == 0 && call("indexes", "orders").isEmpty)
    assert(
      sql("DESCRIBE HISTORY picked")
        .count() == 1 && spark.conf.get("spark.turnout.enabled", "true") == "true")
    assert(sql("SHOW TABLES").collect().map(_.getString(1)).toSet == Set("orders", "picked"))
    assert(advice(s"$root/deep/[x]").keySet == Set("`part no`"))
    assert(advice(s"$root/*.py").keySet == Set("`part no`"))
  }

  test("a path with nothing to plan gets a message that quotes no file") {
    val root = folder("typo.sql" -> utf8("", "SELECT secret FORM t WHERE"))
    def call(arguments: String) = s"CALL turnout.advise($arguments)"
    val message = intercept[Exception](advice(root)).getMessage
    assert(message.contains("typo.sql, line 2: PARSE_SYNTAX_ERROR") && !message.contains("secret"))
    refusedAs("NOT_FOUND", call(s"path => '$root/none'"), "Check the path")
    refusedAs("INVALID_ARGUMENT", call(s"path => '$root', query => 'SELECT 1'"), "not both")
    withSettings("spark.sql.runSQLOnFiles" -> false)(
      refusedAs("RESTRICTED", call(s"path => '$root'"), "runSQLOnFiles"))
  }

  /** Returns the lines that Spark's event log has for some work. */
  private def logged(body: => Any): Seq[String] = {
    val lines = new ConcurrentLinkedQueue[String]
    val listener = new SparkListener {
      override def onStageCompleted(event: SparkListenerStageCompleted): Unit = onOtherEvent(event)
      override def onOtherEvent(event: SparkListenerEvent): Unit =
        lines.add(TestAccess.asLogged(event)): Unit
    }
    TestAccess.drainEvents(spark)
    spark.sparkContext.addSparkListener(listener)
    try {
      body
      TestAccess.drainEvents(spark)
    } finally spark.sparkContext.removeSparkListener(listener)
    // Other suites run at the same time.
    TestAccess.asLogged(SparkListenerLogStart("4")) +: lines.asScala.toSeq.filter(line =>
      !line.contains("sparkPlanInfo") || line.contains(suiteName.toLowerCase))
  }

  test("event logs tell of DataFrames' lookups and joins, with Turnout or without") {
    tables
    def job(): Unit = {
      val orders = spark.table("orders")
      orders.where(lower(col("EMAIL")) === "a (b) AND c" && col("id") >= 0).collect()
      spark.read
        .format("delta")
        .load(folderOf("orders").toString)
        .where("attrs['k'] IN ('1', '2')")
        .collect()
      orders.join(spark.table("picked"), col("`part no`") === col("part")).collect()
      // The first reads one file, and the second lists too many values.
      orders.where("pad = '7' AND id < 9").collect()
      orders.where(col("pad").isin((1 to 3000).map(_.toString): _*)).collect(): Unit
    }
    val expected = Map("lower(email)" -> 1L, "attrs['k']" -> 1L, "`part no`" -> 1L)
    val plain = logged(stock(job()))
    def written(lines: Seq[String], wrap: OutputStream => OutputStream = identity) = {
      val bytes = new java.io.ByteArrayOutputStream
      Using.resource(wrap(bytes))(_.write(lines.map(_ + "\n").mkString.getBytes(UTF_8)))
      bytes.toByteArray
    }
    assert(advice(folder("app-1" -> written(logged(scaled(20)(job()))))) == expected)

    // The files of a rolling log cut executions in two, and do not sort by their names.
    val rolled = plain.grouped(plain.size / 11).zipWithIndex.map { case (lines, file) =>
      s"eventlog_v2_app-2/events_${file + 1}_app-2.zstd" ->
        written(lines, new ZStdCompressionCodec(new SparkConf).compressedOutputStream)
    }
    val root = folder(
      rolled.toSeq ++ Seq(
        "eventlog_v2_app-2/appstatus_app-2" -> utf8(),
        "app-3.lz4" -> written(
          plain,
          new LZ4CompressionCodec(new SparkConf).compressedOutputStream),
        "app-4.gz" -> written(plain, new GZIPOutputStream(_)),
        "app-5.inprogress" -> written(plain :+ plain(1).take(90))
      ): _*)
    assert(advice(root) == expected.map { case (key, _) => key -> 4L })
  }
}

object JobFilesSuite {
  private val calls = new AtomicInteger

  private object EvolvingTable extends Table {
    override def name: String = "t"
    override def schema: StructType = new StructType().add("id", LongType)
    override def capabilities: java.util.Set[TableCapability] =
      TableCapability.values.filter(_.name.matches("BATCH_READ|AUTOMATIC_SCHEMA.*")).toSet.asJava
  }

  /** Has a table that Spark alters while it analyses a MERGE, as other formats' catalogs do. */
  class Evolving extends TableCatalog {
    override def name: String = "evolving"
    override def initialize(name: String, options: CaseInsensitiveStringMap): Unit = ()
    override def listTables(namespace: Array[String]): Array[Identifier] = Array.empty
    override def loadTable(table: Identifier): Table = EvolvingTable
    override def dropTable(table: Identifier): Boolean = false
    override def renameTable(from: Identifier, to: Identifier): Unit = ()
    override def alterTable(table: Identifier, changes: TableChange*): Table = {
      calls.incrementAndGet()
      EvolvingTable
    }
  }
}
