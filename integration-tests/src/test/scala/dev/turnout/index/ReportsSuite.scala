package dev.turnout.index

import dev.turnout.support.{Explained, Ran}

/** What `turnout.explain`, the scan's metrics and SHOW INDEXES say of indexes. */
class ReportsSuite extends IndexedSuite {
  private lazy val t = {
    table("t")
    sql("CREATE INDEX by_email ON t (email)", "CREATE INDEX by_user ON t (user) INCLUDE (id)")
    sql("CREATE TABLE few USING delta AS SELECT email FROM t WHERE id IN (7, 2007)")
    "t"
  }

  private def explained(query: String): (Explained, Ran) = {
    val (said, ran) = (new Explained(spark, query), same(query))
    said.mustDescribe(ran)
    (said, ran)
  }

  private def lookup = s"SELECT * FROM $t WHERE email = ${email(7)}"

  test("explain names the indexes that are read, and gives each other its own reason") {
    assert(
      explained(lookup)._1.outcomes(t) == Map(
        "t" -> "candidate",
        "t by index by_email" -> "chosen",
        "t by index by_user" -> "passed over"))
    val (either, _) = explained(s"$lookup OR user = 14")
    assert(either.outcomes(t).keySet == Set("t", "t by index by_email, by_user"))
  }

  test(
    "explain passes over no index that run-time keys then use, and says when they are too many") {
    for (query <- Seq(
        s"SELECT * FROM $t JOIN few USING (email)",
        s"SELECT * FROM $t WHERE email = (SELECT max(email) FROM few)")) {
      val (said, ran) = scaled(1000)(explained(query))
      assert(access(ran) == Seq("by_email fetch"))
      assert(said.outcomes(t)("t by index by_email") == "candidate")
      assert(said.outcomes(t)("t by index by_user") == "passed over")
    }
    val (said, ran) =
      scaled(10)(explained(s"SELECT t.* FROM $t JOIN range(1500) r ON user = r.id WHERE t.id > 9"))
    val reason = said.lines.find(_.target == "t by index by_user").get.reason
    assert(access(ran).isEmpty && reason.contains("a join's keys would constrain it"), said.lines)
  }

  test("explain shows a DELETE or UPDATE with the scan that it gets") {
    def scansNothing(statement: String, why: String) = {
      // A small write scans any table, whatever its condition.
      val said = withSettings("spark.turnout.smallWrites.enabled" -> false)(
        new Explained(spark, statement).lines)
      val Seq(line) = said.filter(_.step != "writes.small"): @unchecked
      assert(line.step == "writes" && line.outcome == "declined" && line.reason.contains(why))
    }
    // A write needs the rows' places, so it fetches where a SELECT would read the index alone.
    val delete = s"DELETE FROM $t WHERE user = 14"
    val chosen = new Explained(spark, delete).lines.filter(_.outcome == "chosen")
    assert(chosen.map(_.target.replaceAll(".* by ", "")) == Seq("index by_user"))
    assert(chosen.head.reason.contains("access=fetch"))
    gated(scansNothing(delete, "small"))
    withSettings("spark.turnout.writes.enabled" -> false)(scansNothing(delete, "writes.enabled"))
    scansNothing(s"UPDATE $t SET p = 0 WHERE hash(id) = 14", "no range")
    scansNothing(s"DELETE FROM $t", "no range")
  }

  private def metrics(query: String): Map[String, Long] = run(query).operators
    .filter(_.nodeName.startsWith("BatchScan"))
    .flatMap(_.metrics.map { case (name, metric) => name -> metric.value })
    .toMap

  test("the scan's metrics name its index, and count what storage gave wherever it is searched") {
    val whole = metrics(s"SELECT * FROM $t WHERE id >= 0")
    assert((whole("tableBytes").toDouble / whole("bytesRead") - 1).abs < 0.2, whole)
    val narrow = metrics(s"SELECT sum(p) FROM $t WHERE p > 0")
    assert(narrow("tableBytes") < narrow("bytesRead") / 10 && narrow("searchBytes") == 0)

    val scanned = withSettings("spark.turnout.indexes.enabled" -> false)(metrics(lookup))
    assert(scanned("rowsTested") >= 500 && scanned("rowsRead") == 1)
    val fetched = metrics(lookup)
    assert(fetched("index:by_email") == 1 && fetched("index:by_user") == 0)
    assert(fetched("searchBytes") > 0 && fetched("tableBytes") > 0 && fetched("rowsTested") == 0)
    val covered = metrics(s"SELECT id FROM $t WHERE user = 14")
    assert(covered("index:by_user") == 1 && covered("indexBytes") > 0 && covered("tableBytes") == 0)

    val forced = s"SELECT * FROM $t WITH (index = 'by_user') WHERE user < 9"
    val inJob = withSettings("spark.turnout.costGates.scale" -> 2000)(metrics(forced))
    val inTasks = withSettings("spark.turnout.costGates.scale" -> 1000000)(metrics(forced))
    assert(inJob("searchBytes") > 0 && inJob("indexBytes") == 0)
    assert(inTasks("searchBytes") == 0 && inTasks("indexBytes") > 0)
  }

  test("SHOW INDEXES counts the scans that ran, the rows that they were spared, and upkeep") {
    table("u")
    sql(
      "CREATE INDEX a ON u (email)",
      "CREATE INDEX b ON u (user) INCLUDE (id) OPTIONS (upkeep = 'manual')")
    def usage = sql("SHOW INDEXES ON u; -- a note")
      .select("name", "scans_served", "rows_spared", "upkeep_ms")
      .collect()
      .map(row => (row.getString(0), (row.getLong(1), row.getLong(2), row.getLong(3) > 0)))
      .toMap
    // Half of the files are ruled out by their statistics, which is not the index's doing.
    val query = s"SELECT * FROM u WHERE email = ${email(7)} AND id < 2000"
    sql(s"EXPLAIN $query").collect()
    assert(new Explained(spark, query).lines.nonEmpty && usage.values.toSet == Set((0L, 0L, false)))
    Seq(query, query, "SELECT id FROM u WHERE user = 14").foreach(run)
    withSettings("spark.sql.files.maxRecordsPerFile" -> 10)(
      sql(s"INSERT INTO u ${events(4000, 4100)}"))
    assert(usage("a") == ((2L, 2 * 1999L, true)))
    val (scans, spared, wasKept) = usage("b")
    assert(scans == 1 && spared > 3900 && spared < 4000 && !wasKept)
    call("maintain", "u")
    assert(usage("b")._3)
  }
}
