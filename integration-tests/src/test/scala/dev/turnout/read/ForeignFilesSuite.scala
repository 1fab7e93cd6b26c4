package dev.turnout.read

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._
import scala.util.Using

import org.apache.parquet.format.KeyValue
import org.apache.parquet.hadoop.ParquetFileReader
import org.apache.parquet.io.LocalInputFile
import org.apache.spark.SPARK_VERSION

import dev.turnout.files.FileWriter
import dev.turnout.support.{TestSpark, TurnoutSuite}

/** Parquet metadata as other programs write it. The distribution tests run those programs. */
class ForeignFilesSuite extends TurnoutSuite {
  private def parquetFiles(folder: Path): Seq[Path] =
    Using.resource(Files.walk(folder))(_.iterator.asScala.toSeq).filter { file =>
      file.toString.endsWith(".parquet") && !file.toString.contains("_delta_log")
    }

  /** One row group of five pages, with amounts of both signs. */
  private lazy val sparksFile: Path = {
    val folder = TestSpark.newDirectory().resolve("rows")
    sql("""SELECT int(id), CAST(id - 10 AS DECIMAL(24, 2)) AS amount,
      |  IF(id = 2, 'x', NULL) AS tag, int(NULL) AS unused FROM range(0, 100, 1, 1)""".stripMargin).write
      .option("parquet.page.size.row.check.min", 20)
      .option("parquet.page.row.count.limit", 20)
      .parquet(folder.toString)
    parquetFiles(folder).head
  }

  private def cloned(table: String)(write: Path => Unit): Unit = {
    val folder = TestSpark.newDirectory()
    write(folder.resolve("data.parquet"))
    sql(
      s"CREATE TABLE $table SHALLOW CLONE parquet.`$folder` TBLPROPERTIES (delta.enableDeletionVectors = true)"): Unit
  }

  /**
   * A table of one file. Spark's own keys stay in its footer, as they do when PyArrow copies it.
   */
  private def spoilt(table: String, writer: String)(spoil: OddFile => Any): Unit =
    cloned(table) { path =>
      val file = new OddFile(sparksFile)
      file.footer.setCreated_by(writer)
      spoil(file)
      file.save(path)
    }

  private def swapBounds(file: OddFile): Unit = for (chunk <- file.chunks("amount")) {
    val bounds = chunk.meta_data.statistics
    val (min, max) = (bounds.getMin_value, bounds.getMax_value)
    bounds.setMin_value(max).setMax_value(min)
  }

  /** A view of one row, whose values the optimizer cannot turn into filters. */
  private def keys(values: String): Unit = {
    val row = sql(s"SELECT $values")
    spark.createDataFrame(row.collectAsList(), row.schema).createOrReplaceTempView("keys")
  }

  test("wrong bounds of a row group hide no key of a join, a top-k or a MERGE") {
    spoilt("swapped", "Polars")(swapBounds)
    keys("CAST(5 AS DECIMAL(24, 2)) AS amount")
    for (query <- Seq(
        "SELECT id FROM swapped JOIN keys USING (amount)",
        "SELECT id FROM swapped WHERE amount IN (SELECT amount FROM keys)",
        "SELECT id FROM swapped WHERE amount = (SELECT amount FROM keys) * 1"
      )) {
      assert(same(query).rows == Seq("15"))
    }
    assert(same("SELECT id FROM swapped ORDER BY amount LIMIT 1").rows == Seq("0"))
    sql(
      """MERGE INTO swapped t USING keys s ON t.amount = s.amount WHEN MATCHED THEN UPDATE SET id = -1
        |WHEN NOT MATCHED THEN INSERT (id, amount) VALUES (-2, s.amount)""".stripMargin)
    assert(stock(run("SELECT count(*), min(id) FROM swapped")).rows == Seq("100 | -1"))
  }

  test("where wrong bounds hide a row from stock's filter, they hide it from Turnout's") {
    spoilt("hidden", "Polars")(swapBounds)
    keys("CAST(5 AS DECIMAL(24, 2)) AS amount")
    assert(same("SELECT id FROM hidden WHERE amount = 5").rows.isEmpty)
    assert(same("SELECT id FROM hidden WHERE amount = (SELECT amount FROM keys)").rows.isEmpty)
    sql("CREATE INDEX by_amount ON hidden (amount)")
    assert(run("SELECT id FROM hidden WITH (index = 'by_amount') WHERE amount = 5").rows.isEmpty)
    sql("DELETE FROM hidden WHERE id = 0")
    withSettings("spark.databricks.delta.deletionVectors.useMetadataRowIndex" -> false) {
      assert(same("SELECT id FROM hidden WHERE amount = 5").rows == Seq("15"))
    }
  }

  test("a wrong count of NULLs hides no key, in a footer or in a page index") {
    spoilt("nulls", "parquet-mr version 1.13.0-SNAPSHOT (build 0)") { file =>
      file.chunks("tag").foreach { chunk =>
        chunk.meta_data.statistics.setNull_count(100).unsetMin_value()
      }
      file.changeColumnIndex("id")(_.null_pages.replaceAll(_ => true))
    }
    keys("'x' AS tag, 7 AS id")
    assert(same("SELECT t.id FROM nulls t JOIN keys k ON t.tag <=> k.tag").rows == Seq("2"))
    assert(same("SELECT id FROM nulls WHERE left(tag, 1) <=> 'x'").rows == Seq("2"))
    assert(same("SELECT amount FROM nulls t JOIN keys k ON t.id <=> k.id").rows == Seq("-3.00"))
  }

  test("a rewritten file is not Spark's, though it has Spark's keys and Parquet's name") {
    cloned("rewritten") { path =>
      val file = new OddFile(sparksFile)
      file.footer.addToKey_value_metadata(new KeyValue("original.created.by").setValue("Polars"))
      swapBounds(file)
      file.save(path)
    }
    keys("CAST(5 AS DECIMAL(24, 2)) AS amount")
    assert(same("SELECT id FROM rewritten JOIN keys USING (amount)").rows == Seq("15"))
  }

  test("rows are sought by an offset index only if its writer is known and its footer agrees") {
    val arrow = "parquet-cpp-arrow version 24.0.0"
    keys("30 AS id")
    def rowsRead(table: String, writer: String)(spoil: OddFile => Any) = {
      spoilt(table, writer) { file =>
        // Stock would read by the offset index too, if it had a column index to filter by.
        file.chunks("id").foreach(_.unsetColumn_index_offset())
        spoil(file)
      }
      val ran = same(s"SELECT t.* FROM $table t JOIN keys USING (id)")
      assert(ran.rows == Seq("30 | 20.00 | NULL | NULL"))
      ran.rowsRead
    }
    assert(rowsRead("sound", arrow)(_ => ()) == 1)
    assert(rowsRead("stranger", "a writer of tomorrow")(_ => ()) == 100)
    assert(
      rowsRead("pageless", arrow)(_.changeOffsetIndex("unused")(_.page_locations.clear())) == 100)
    assert(rowsRead("gap", arrow)(_.changeOffsetIndex("amount")(_.page_locations.remove(1))) == 100)
    assert(rowsRead("unordered", arrow) {
      _.changeOffsetIndex("amount")(_.page_locations.get(2).setFirst_row_index(20))
    } == 100)
    keys("CAST(5.5 AS DECIMAL(24, 2)) AS amount")
    val miss = same("SELECT t.* FROM stranger t JOIN keys USING (amount)")
    assert(miss.files == 1 && miss.rowsRead == 0)
  }

  test("lists that cross pages are read whole, by a lookup, an index and an UPDATE") {
    cloned("lists")(OddFile.writeListsThatCrossPages)
    assert(same("SELECT id, xs[0], xs[3] FROM lists WHERE id = 8").rows == Seq("8 | 80 | 83"))
    same("SELECT * FROM lists ORDER BY id DESC LIMIT 4")
    sql("CREATE INDEX by_id ON lists (id)")
    assert(
      run("SELECT id, xs[0] FROM lists WITH (index = 'by_id') WHERE id IN (7, 38)").rows ==
        Seq("38 | 380", "7 | 70"))
    sql("UPDATE lists SET id = -1 WHERE id = 98")
    assert(stock(run("SELECT xs[0], size(xs) FROM lists WHERE id < 0")).rows == Seq("980 | 4"))
  }

  test("tables, indexes and layouts that Spark writes are recognised") {
    sql(
      "CREATE TABLE own USING delta AS SELECT id, -id AS k FROM range(0, 9, 1, 1)",
      "CREATE INDEX by_k ON own (k)",
      "CREATE TABLE own_proxy USING proxy OPTIONS (targets = 'own', sync = 'immediate')",
      "CALL turnout.add_layout(table => 'own_proxy', name => 'own_k', sorted_by => 'k')"
    )
    val files = Seq("own", "own_k").map(folderOf).flatMap(parquetFiles)
    assert(files.size >= 3)
    for (file <- files) Using.resource(ParquetFileReader.open(new LocalInputFile(file))) { reader =>
      assert(FileWriter.of(reader.getFileMetaData) == FileWriter.SPARK, file)
    }
  }

  test("an index's file with VOID columns is read whole, since Spark cannot skip their values") {
    assume(SPARK_VERSION >= "4.1", "earlier releases cannot write VOID")
    sql("""CREATE TABLE voids USING delta AS
      |SELECT id, NULL AS v, named_struct('n', -id, 'v', NULL) AS s FROM range(0, 3, 1, 1)""".stripMargin)
    assume(
      scala.util.Try(twin.run("SELECT v FROM voids")).isSuccess,
      "an earlier Delta cannot read VOID")
    sql("CREATE INDEX by_id ON voids (id) OPTIONS (include = '*')")
    for ((column, value) <- Seq("v" -> "NULL", "s" -> "-1 | NULL"))
      assert(
        run(s"SELECT $column FROM voids WITH (index = 'by_id') WHERE id = 1").rows == Seq(value))
  }

  test("Spark's files without statistics lose no key") {
    withSettings("parquet.column.statistics.enabled" -> false) {
      sql("CREATE TABLE bare USING delta AS SELECT id, -id AS k FROM range(0, 50, 1, 1)")
    }
    keys("7L AS id")
    assert(same("SELECT k FROM bare t JOIN keys s ON t.id <=> s.id").rows == Seq("-7"))
  }
}
