package dev.turnout.summary

import dev.turnout.support.Explained

/** The aggregates, groups, filters and joins that a summary answers, and those that it does not. */
class AnswersSuite extends SummarisedSuite {
  private lazy val t = {
    callsTable("t")
    sql(
      """CREATE INDEX hourly ON t USING summary (date_trunc('hour', ts), service, code)
        |INCLUDE (avg(ms), min(ms), max(ms), sum(fee), sum(price), count_if(ms > 900), bool_and(ok), bool_or(ok),
        |  max_by(user, id), min_by(user, id), sum(ms * 2) FILTER (WHERE ok), approx_count_distinct(user),
        |  hll_sketch_agg(user), approx_percentile(ms, 0.5))""".stripMargin,
      "CREATE INDEX daily ON t USING summary (to_date(ts), service) INCLUDE (sum(ms))",
      "CREATE TABLE teams USING delta AS SELECT * FROM VALUES ('s0', 'a', 2), ('s1', 'a', 3), ('s1', 'b', NULL), ('s9', 'c', 5) v(service, team, size)"
    )
    "t"
  }

  test("each aggregate is merged from entries, with and without rows of the table") {
    val all =
      """count(*), count(ms), sum(ms), avg(ms), min(ms), max(ms), sum(fee), avg(fee), sum(price), avg(price),
        |count_if(ms > 900), bool_and(ok), any(ok), max_by(user, id), min_by(user, id), max(id),
        |sum(ms * 2) FILTER (WHERE ok), sum(CASE WHEN ok THEN ms * 2 END), approx_count_distinct(user),
        |hll_sketch_estimate(hll_sketch_agg(user)), approx_percentile(ms, array(0, 1))""".stripMargin
    assert(
      answeredWholly(s"SELECT service, $all FROM $t GROUP BY service", "hourly").rowsRead < 900)
    answered(s"SELECT $all FROM $t WHERE ts > '2026-03-26 09:20'", "hourly")
    answeredWholly(s"SELECT $all FROM $t WHERE service = 's00'", "hourly")
  }

  test("groups are subsets and functions of the keys, and keys are aggregated") {
    for (query <- Seq(
        "SELECT date_trunc('week', ts), year(ts), hour(ts), upper(service), max(ms) FROM t GROUP BY ALL",
        "SELECT date_format(ts, 'yyyy-MM-dd HH'), dayofweek(ts), avg(ms) FROM t GROUP BY ALL",
        "SELECT service, code, grouping_id(), count(*), avg(ms) FROM t GROUP BY CUBE (service, code)",
        "SELECT DISTINCT code, service FROM t",
        "SELECT code, count(ts), sum(IF(ts >= '2026-03-27 09:00', ms, 0)), max(ms) FILTER (WHERE ts < '2026-03-27') FROM t GROUP BY 1",
        "SELECT code, count(DISTINCT service), sum(ms) FROM t GROUP BY code HAVING max(ms) > 5",
        "SELECT count(DISTINCT service), count(DISTINCT code) FROM t",
        "SELECT sum(code), avg(code), count(service), max(service), sum(IF(code = 1, ms, 0)), count_if(code = 0) FROM t",
        "SELECT sum(ms) FILTER (WHERE code = 1), min(ms) FILTER (WHERE service IS NULL) FROM t"
      )) answeredWholly(query.replace("FROM t", s"FROM $t"), "hourly")
  }

  test("the cheapest summary answers, a hint chooses another, and explain says so") {
    val query = s"SELECT month(ts), sum(ms) FROM $t WHERE service LIKE '%1' GROUP BY 1"
    val ran = answeredWholly(query, "daily")
    assert(
      ran.rowsRead <= 32 && reasons(query, "summary", "declined").contains(
        "hourly would cost more than daily"))
    new Explained(spark, query).mustDescribe(ran)
    assert(state(t, "daily").getAs[Long]("scans_served") > 0)
    answeredWholly(query.replace(s"FROM $t", s"FROM $t WITH (index = 'Hourly')"), "hourly")
  }

  test("a range takes whole buckets from the summary, and its edges from the table") {
    for (range <- Seq(
        "ts >= '2026-03-26 09:20' AND ts < '2026-03-30 17:04'",
        "ts BETWEEN '2026-03-26 09:00' AND '2026-03-30 17:00'",
        "ts > '2026-03-26 09:00' AND code = 1")) {
      val ran =
        answered(s"SELECT to_date(ts), max(ms), count(*) FROM $t WHERE $range GROUP BY 1", "hourly")
      assert(ran.files <= 3, ran.plan)
    }
    // The statistics of three files settle this filter.
    answered(s"SELECT code, max(ms) FROM $t WHERE id > 5 GROUP BY 1", "hourly")
  }

  test("below a join each entry weighs as many rows as it stands for") {
    val totals =
      "team, count(*), sum(ms), avg(ms), sum(size), avg(size), count(size), min(size), count(DISTINCT size)"
    for (join <- Seq("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"))
      answered(s"SELECT $totals FROM $t $join teams USING (service) GROUP BY team", "daily")
    for (test <- Seq("IN", "NOT IN"))
      answered(
        s"SELECT sum(ms) FROM $t WHERE service $test (SELECT service FROM teams WHERE size < 3)",
        "daily")
    answered(
      s"SELECT team, sum(ms) FROM teams JOIN $t USING (service) WHERE ts > '2026-03-27 01:00' GROUP BY ROLLUP (team)",
      "daily")
  }

  test("explain names the aggregate, the key or the filter that a summary lacks") {
    for ((query, reason) <- Seq(
        "SELECT service, sum(user) FROM t GROUP BY 1" -> "hourly lacks the aggregate sum(user)",
        "SELECT service, stddev(ms) FROM t GROUP BY 1" -> "lacks the aggregate stddev",
        "SELECT approx_count_distinct(user, 0.1) FROM t" -> "lacks the aggregate approx_count_distinct(user, 0.1)",
        "SELECT sum(try_divide(ms, code)) FROM t" -> "lacks the aggregate sum(try_divide(",
        "SELECT sum(ms) FILTER (WHERE ts >= '2026-03-27 09:20') FROM t" -> "lacks the aggregate",
        "SELECT sum(ms) FROM t WHERE ms IS NOT NULL" -> "lacks a key for the filter",
        "SELECT count(DISTINCT user) FROM t" -> "lacks the keys for count(DISTINCT user)",
        "SELECT minute(ts), sum(ms) FROM t GROUP BY 1" -> "lacks a key that gives minute(ts)",
        "SELECT sum(ms) FROM t WHERE user > 7" -> "lacks a key for the filter (user > 7",
        "SELECT sum(ms * size) FROM t JOIN teams USING (service)" -> "lacks the aggregate",
        "SELECT sum(ms) FROM t JOIN teams ON ms = size" -> "lacks a key"
      )) declined(query.replace("FROM t", s"FROM $t"), reason)
    answered(s"SELECT sum(ms) FROM (SELECT * FROM $t ORDER BY id LIMIT 7)")
    answered(s"SELECT sum(ms) FROM $t TABLESAMPLE (50 PERCENT) REPEATABLE (1) HAVING false")
    withSettings("spark.sql.session.timeZone" -> "Asia/Kolkata")(
      answered(s"SELECT to_date(ts), sum(ms) FROM $t GROUP BY 1"))
  }

  test("a small summary runs no job, and a large one is merged on the executors") {
    val query =
      s"SELECT service, avg(ms) FROM $t WHERE ts > '2026-03-27 01:00' GROUP BY ROLLUP (service) ORDER BY 1, 2"
    for (small <- Seq(query, s"SELECT approx_count_distinct(user) FROM $t")) {
      assert(same(small).lines("Summary").nonEmpty)
      assert(
        jobsIn(run(small)) == 0 && sql(small).queryExecution.sparkPlan.toJSON.contains("Coalesce"))
    }
    val large = scaled(1000000)(answered(query, "daily"))
    assert(large.shuffles > 0)
  }

  test(
    "a key is not computed in an entry whose rows the FILTER drops, and a cast keeps its error") {
    layOut(
      "guarded",
      """SELECT id, int(id DIV 3) AS code, IF(id < 3, 'x', '2') AS tag, id >= 3 AS ok, string(id) AS digits,
        |CAST(id AS DECIMAL(5, 1)) AS fee, parse_json(concat('{"m":', id, '}')) AS v FROM range(9)""".stripMargin,
      "id",
      9,
      "TBLPROPERTIES (delta.columnMapping.mode = 'name')"
    )
    val held = Seq(
      "count_if(ok)",
      "sum(id) FILTER (WHERE ok)",
      "sum(CAST(digits AS INT) + try_cast(tag AS INT))",
      "sum(CASE WHEN ok THEN fee END)",
      "sum(CASE id WHEN 1 THEN code WHEN 4 THEN 7 END)",
      "sum(try_add(id, code))",
      "sum(id + code)",
      "max(variant_get(v, '$.m', 'int'))"
    ).mkString(", ")
    sql(s"CREATE INDEX s ON guarded USING summary (code, tag) INCLUDE ($held)")
    val query =
      s"""SELECT count(*) FILTER (WHERE ok AND 100 / code > 1), sum(id) FILTER (WHERE ok AND int(tag) > 1),
        |count(100 / code) FILTER (WHERE ok), sum(IF(int(tag) > 1, id, 0)) FILTER (WHERE ok), $held FROM guarded""".stripMargin
    answeredWholly(query, "s")
    twin.run("INSERT INTO guarded SELECT * FROM guarded")
    answered(query, "s")
    refused(
      "SELECT sum(CAST(tag AS INT) + try_cast(digits AS INT)) FROM guarded",
      "CAST_INVALID_INPUT")
  }
}
