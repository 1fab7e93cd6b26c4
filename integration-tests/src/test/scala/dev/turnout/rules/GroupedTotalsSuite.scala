package dev.turnout.rules

import dev.turnout.support.{Spans, TurnoutSuite}

class GroupedTotalsSuite extends TurnoutSuite {
  private def grouped(keys: String, calls: String = "count(*)", where: String = "true") =
    s"SELECT $keys, $calls FROM ${Spans.byTime} WHERE $where GROUP BY ALL"

  test("only the files that straddle groups are opened, however the groups are spelled") {
    for (keys <- Seq(
        "date_trunc('month', ts)",
        "year(ts), month(ts)",
        "date_format(ts, 'yyyy-MM')",
        "concat('in ', trunc(ts, 'MM'))"))
      assert(same(grouped(keys, "count(*), count(n) + 1, min(ms), max(id)")).files == 2, keys)
    assert(same(grouped("month(ts)", where = "id >= 150")).files == 3)
    withSettings("spark.sql.session.timeZone" -> "America/St_Johns") {
      assert(same(grouped("year(ts), quarter(ts)")).files == 1)
    }
  }

  test("the bounds of times rule out all but each group's last file") {
    assert(same(grouped("month(ts)", "max(ts)")).files == 5)
  }

  test("partitions are counted with no job, and one whose rows are deleted makes no group") {
    sql(
      s"CREATE TABLE parts USING delta PARTITIONED BY (n) TBLPROPERTIES (delta.enableDeletionVectors = true) AS ${Spans.rows}",
      "DELETE FROM parts WHERE n = 1 AND id >= 0 OR id = 2"
    )
    val query = "SELECT n % 3, count(*) FROM parts GROUP BY 1"
    assert(same(query).files == 0 && jobsIn(run(query)) == 0)
    assert(same("SELECT DISTINCT n FROM parts").rows == Seq("0", "2", "3", "4", "NULL"))
    assert(same("SELECT n, n, min(id) FROM parts GROUP BY n HAVING count(*) > 1").files == 1)
    assert(same("SELECT n, count(*) FROM parts WHERE n > 9 GROUP BY n").rows.isEmpty)
  }

  test("a constant that equals a constant key stays one") {
    for (where <- Seq("true", "id > 150"))
      same(grouped("'all'", "round(count(*)), bround(max(id) / 7)", where))
  }

  test("users' code over the totals runs in a task") {
    spark.udf.register("in_task", (_: Long) => org.apache.spark.TaskContext.get() != null)
    val ran = run(s"SELECT in_task(count(*)) FROM ${Spans.byTime}")
    assert(ran.rows == Seq("true") && ran.files == 0)
  }

  test("it declines for other aggregates, for keys that go round, and for little gain") {
    for (query <- Seq(grouped("year(ts)", "sum(ms)"), grouped("hour(ts)"), grouped("id % 200")))
      assert(same(query).files == 10, query)
    val rarely = grouped("year(ts)", where = "id BETWEEN 150 AND 450")
    assert(gated(reasons(rarely, "ranges.statistics", "declined")).contains("several groups"))
  }

  test("a key that fails on a file's bounds fails only if it does on stock") {
    assert(same(grouped("10 DIV (year(ts) - 2024)")).files == 0)
    same(grouped("year(ts)", "1 DIV (count(*) - 2000)") + " HAVING count(*) < 2000")
    refused(grouped("10 DIV (year(ts) - 2025)"), "DIVIDE_BY_ZERO")
  }
}
