package dev.turnout.index

import java.nio.file.Files

import org.apache.commons.io.FileUtils

import dev.turnout.support.TestSpark

/** The upkeep of several indexes at once. */
class SharedPassSuite extends IndexedSuite {
  private val lookups = Map(
    "by_email" -> s"email = ${email(1003)}",
    "by_lower" -> s"lower(email) = lower(${email(1004)})",
    "by_user" -> "user IS NULL",
    "by_a" -> "s.a = 31",
    "by_k" -> "attrs['k'] = md5('-1005')",
    "by_id" -> "id * 1.5D = 1509"
  )

  private val definitions = Map(
    "by_email" -> "(email)",
    "by_lower" -> "(lower(email))",
    "by_user" -> "(user, p) INCLUDE (*)",
    "by_a" -> "(s.a) OPTIONS (erasure = 'turnout')",
    "by_k" -> "(attrs['k'])",
    "by_id" -> "(id * 1.5D)"
  )

  private def indexed(name: String, indexes: Iterable[String], clauses: String = ""): Unit = {
    layOut(name, events(0, 100), "id", 100, clauses)
    indexes.foreach(index => sql(s"CREATE INDEX $index ON $name ${definitions(index)}"))
  }

  private def inEightFiles[T](write: => T): T =
    withSettings("spark.sql.files.maxRecordsPerFile" -> 50)(write)

  private def coverages(name: String): Map[String, Double] =
    call("indexes", name).map(row => row.getString(0) -> row.getAs[Double]("coverage")).toMap

  private def checkServed(name: String, indexes: Iterable[String]): Unit = {
    val ran = same(
      indexes
        .map(index => s"SELECT * FROM $name WITH (index = '$index') WHERE ${lookups(index)}")
        .mkString(" UNION ALL "))
    assert(ran.rows.size >= indexes.size && ran.rowsRead == ran.rows.size)
    assert(access(ran).map(_.takeWhile(_ != ' ')) == indexes.toSeq.sorted): Unit
  }

  test("one job covers a write's files for every index, in runs of several parts") {
    indexed("t", lookups.keys, "PARTITIONED BY (p)")
    twin.run(s"INSERT INTO t BY NAME ${events(500, 510)}")
    inEightFiles(withSettings("spark.turnout.indexes.enabled" -> false) {
      sql(s"INSERT INTO t BY NAME ${events(1000, 1400)}")
    })
    assert(coverages("t").values.forall(_ < 1))
    val jobs = withSettings("spark.turnout.layout.fileBytes" -> "4k")(jobsIn(call("maintain", "t")))
    assert(jobs == 1 && coverages("t").values.forall(_ == 1))
    assert(parts("t").groupBy(_.getParent).values.exists(_.size > 2))
    checkServed("t", lookups.keys)
  }

  test("a key that throws leaves files uncovered for its own index alone") {
    indexed("k", Seq("by_email", "by_k"))
    sql("CREATE INDEX bad ON k (100 DIV (id - 1070))")
    inEightFiles(sql(s"INSERT INTO k ${events(1000, 1400)}"))
    val (bad, rest) = coverages("k").partition(_._1 == "bad")
    assert(bad("bad") > 0.5 && bad("bad") < 1 && rest.values.forall(_ == 1))
    checkServed("k", Seq("by_email", "by_k"))
  }

  test("an index whose column is spoilt, or whose folder takes no writes, fails alone") {
    val folder = TestSpark.newDirectory()
    val name = s"delta.`$folder`"
    indexed(name, Seq("by_a", "by_email", "by_id", "by_user"))
    inEightFiles(twin.run(s"INSERT INTO $name ${events(1000, 1400)}"))
    val spoilt = spark
      .table(name)
      .inputFiles
      .map(uri => java.nio.file.Path.of(new java.net.URI(uri)))
      .maxBy(Files.getLastModifiedTime(_))
    // The first column's first page follows the four bytes that open a Parquet file.
    val modified = Files.getLastModifiedTime(spoilt)
    Files.write(spoilt, Files.readAllBytes(spoilt).patch(4, Array.fill[Byte](16)(-1), 16))
    Files.setLastModifiedTime(spoilt, modified)
    Files.deleteIfExists(spoilt.resolveSibling(s".${spoilt.getFileName}.crc"))
    intercept[Exception](call("maintain", name))
    assert(coverages(name).filter(_._2 < 1).keySet == Set("by_id", "by_user"))

    sql(s"DELETE FROM $name WHERE true")
    FileUtils.deleteDirectory(folder.resolve("_delta_index_turnout").toFile)
    Files.createFile(folder.resolve("_delta_index_turnout"))
    inEightFiles(sql(s"INSERT INTO $name ${events(1000, 1400)}"))
    assert(coverages(name).filter(_._2 > 0) == Map("by_a" -> 1.0))
    checkServed(name, Seq("by_a"))
  }
}
