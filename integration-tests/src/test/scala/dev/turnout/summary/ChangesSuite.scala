package dev.turnout.summary

import java.nio.file.Files

/**
 * A summary gives the table's present totals, whatever has happened to the table or to the summary.
 */
class ChangesSuite extends SummarisedSuite {
  test("files that it lacks are read, and deleted rows are subtracted from exact totals") {
    callsTable("changed", "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql(
      "CREATE INDEX s ON changed USING summary (service, id DIV 60) INCLUDE (avg(ms), sum(fee), sum(price), max(ms))")
    val sums =
      "SELECT service, id DIV 60, count(*), avg(ms), sum(fee), sum(price) FROM changed GROUP BY ALL"
    twin.run("DELETE FROM changed WHERE id % 900 = 27 OR id < 60")
    assert(answeredWholly(sums, "s").lines("Summary").exists(_.contains("subtracts_from=4")))
    declined("SELECT service, max(ms) FROM changed GROUP BY 1", "has current totals of none")
    twin.run(s"INSERT INTO changed ${calls(3600, 3700)}")
    assert(answered(sums, "s").files == 2)
    answeredWholly(sums.replace("changed", "changed VERSION AS OF 0"), "s")
    call("maintain", "changed")
    answeredWholly("SELECT service, max(ms) FROM changed GROUP BY 1", "s")
    // The summary now lacks rows that the first version has.
    answered(sums.replace("changed", "changed VERSION AS OF 0"))
    withSettings("spark.sql.files.maxRecordsPerFile" -> 10)(
      sql(s"INSERT INTO changed ${calls(3700, 3800)}"))
    answeredWholly(sums, "s")
  }

  test("partition columns are keys, and a lost part costs only time") {
    callsTable("parted", "PARTITIONED BY (code)")
    sql("CREATE INDEX s ON parted USING summary (service) INCLUDE (sum(ms))")
    val query = "SELECT code, service, sum(ms) FROM parted WHERE code < 5 GROUP BY ALL"
    assert(answeredWholly(query, "s").rowsRead <= 16)
    sql("INSERT INTO parted " + calls(0, 10))
    parts("parted").foreach(Files.write(_, Array[Byte](1, 2, 3)))
    same(query)
    call("maintain", "parted")
    answeredWholly(query, "s")
  }

  test("a lost part is made again without the totals that the query does not read") {
    layOut(
      "widened",
      "SELECT id, int(id % 2) AS k, CAST(9e19 AS DECIMAL(20, 0)) AS d FROM range(20)",
      "id",
      20,
      "TBLPROPERTIES (delta.enableTypeWidening = true)")
    sql(
      "CREATE INDEX s ON widened USING summary (k) INCLUDE (sum(d), max(id)) OPTIONS (upkeep = 'manual')",
      "ALTER TABLE widened ALTER COLUMN d TYPE DECIMAL(38, 18)"
    )
    parts("widened").foreach(Files.delete)
    answered("SELECT k, max(id) FROM widened GROUP BY 1", "s")
  }

  test("more groups than fit in memory are totalled through a sort") {
    layOut("many", "SELECT id, int(id * 7 % 900) AS k FROM range(2700)", "id", 2700)
    sql("CREATE INDEX s ON many USING summary (k) INCLUDE (approx_percentile(id, 0.5), sum(id))")
    assert(
      answeredWholly(
        "SELECT k, approx_percentile(id, 0.5), sum(id) FROM many GROUP BY k",
        "s").rowsRead == 900)
  }

  test("wide sketches are costed by their decoded size, and decoded a few at a time") {
    layOut("wide", "SELECT id, int(id % 700) AS k FROM range(70000)", "id", 70000)
    sql("CREATE INDEX s ON wide USING summary (k) INCLUDE (approx_count_distinct(id, 0.005))")
    val query = "SELECT approx_count_distinct(id, 0.005) FROM wide"
    assert(gated(reasons(query, "summary", "declined")).contains("would not cost clearly less"))
    val scan = sql(query).queryExecution.sparkPlan.collectLeaves().head
    assert(scan.executeColumnar().map(_.numRows).collect().toSeq == Seq(315, 315, 70))
  }

  test("a summary that would be nearly as large as its table is refused, as is a bad definition") {
    callsTable("refusing")
    def create(text: String) = s"CREATE INDEX s ON refusing USING summary $text"
    scaled(1000)(refused(create("(id)"), "3600 rows make 3600 groups"))
    for ((text, fragment) <- Seq(
        "(double(ms))" -> "no float",
        "(service) INCLUDE (ms)" -> "List aggregates such as sum(x)",
        "(service) INCLUDE (stddev(ms))" -> "stddev",
        "(service) INCLUDE (count(DISTINCT ms))" -> "DISTINCT",
        "(service) INCLUDE (approx_count_distinct(ms, 0.00001))" -> "relative error",
        "(service) INCLUDE (sum(rand()))" -> "rand",
        "(service) INCLUDE (sum(nothing))" -> "nothing"
      )) refused(create(text), fragment)
    assert(call("indexes", "refusing").isEmpty && parts("refusing").isEmpty)
  }
}
