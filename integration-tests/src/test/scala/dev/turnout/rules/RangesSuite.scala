package dev.turnout.rules

import org.apache.spark.sql.functions.col

import dev.turnout.support.{Ran, Spans, TurnoutSuite}

class RangesSuite extends TurnoutSuite {
  private def onTime(where: String) = same(s"SELECT * FROM ${Spans.byTime} WHERE $where")

  test("predicates are compacted into minimal ranges") {
    val ranges = Seq(
      "id IN (1, 2, 3, 1999) OR id BETWEEN 4 AND 9" -> "id in {[1, 9], 1999}",
      "NOT (id < 100 OR id > 120) AND id <> 110" -> "id in {[100, 109], [111, 120]}",
      "trace_id >= 'a3' AND trace_id < 'a7'" -> "trace_id in {['a3', 'a7')}",
      "NOT (n <=> 2) AND (n < 3 OR n IS NULL)" -> "n in {NULL, (-inf, 1]}"
    )
    for ((where, expected) <- ranges)
      assert(onTime(where).lines("Ranges") == Seq("Ranges: " + expected))
  }

  test("a contradiction reads nothing") {
    assert(onTime("id < 5 AND id > 9").files == 0)
    assert(onTime("date_trunc('day', ts) = TIMESTAMP '2025-01-03 01:00'").files == 0)
  }

  test("functions of a key become ranges on it") {
    Seq(
      "date_trunc('day', ts) = TIMESTAMP '2025-01-03'",
      "date_format(ts, 'yyyy-MM-dd') = '2025-01-03'",
      "to_date(ts) IN (DATE '2025-01-03', DATE '2025-01-04')",
      "trunc(ts, 'WEEK') = DATE '2024-12-30'",
      "year(ts - INTERVAL 3 DAYS) = 2024",
      "unix_timestamp(ts) < 1735789600",
      "id + 5 = 10"
    ).foreach(where => assert(onTime(where).files == 1, where))
    for (where <- Seq(
        "left(trace_id, 3) = 't01'",
        "trace_id LIKE 't01%'",
        "trace_id LIKE 't01_'",
        "startswith(trace_id, 't01')"))
      assert(same(s"SELECT * FROM ${Spans.byTrace} WHERE $where").files == 1, where)
  }

  test("a long list of doubles proves no match for the integers that are cast to meet it") {
    val doubles = (1 to 12).map(n => s"${n}e0").mkString(", ")
    assert(onTime(s"id NOT IN ($doubles)").rows.size == 1988)
    assert(onTime(s"id IN ($doubles)").files == 1)
    assert(
      same(s"SELECT count(*) FROM ${Spans.byTime} WHERE id NOT IN ($doubles)").rows == Seq("1988"))
  }

  test("an hour that began in a skipped time is truncated to a later one") {
    // Montevideo's clocks went from 00:00 to 01:30, so 01:45 is truncated to 02:30.
    layOut(
      "skipped",
      "SELECT timestamp_seconds(127278000 + id * 600) AS ts FROM range(-6, 18)",
      "ts",
      3)
    withSettings("spark.sql.session.timeZone" -> "America/Montevideo") {
      def hours(test: String) =
        same(s"SELECT * FROM skipped WHERE date_trunc('hour', ts) $test").rows.size
      assert(hours("= '1974-01-13 02:30'") == 3 && hours("= '1974-01-13 02:00'") == 6)
      assert(hours("< '1974-01-13 02:15'") == 12)
    }
  }

  test("functions that do not keep order prune nothing") {
    for (where <- Seq(
        "month(ts) = 1",
        "date_format(ts, 'dd-MM') = '03-01'",
        "substr(trace_id, 2) = '003'"))
      assert(onTime(where).files == 10, where)
  }

  test("ranges skip pages, and a lookup single rows") {
    withSettings(
      "parquet.page.row.count.limit" -> 100,
      "spark.sql.parquet.outputTimestampType" -> "TIMESTAMP_MICROS") {
      layOut("paged", Spans.rows, "id", 2000)
    }
    assert(same("SELECT id FROM paged WHERE id < 50 OR id > 1950").rowsRead == 200)
    assert(same(
      "SELECT ts FROM paged WHERE date_trunc('day', ts) = TIMESTAMP '2025-01-02'").rowsRead == 100)
    assert(same("SELECT * FROM paged WHERE trace_id = 't003'").rowsRead == 10)
  }

  test("the filter goes where every file is covered, and stays where one is not") {
    assert(onTime("id >= 200 AND id < 600").named("Filter").isEmpty)
    assert(onTime("id >= 200 AND id < 601").named("Filter").size == 1)
    assert(onTime("n >= 0").named("Filter").size == 1)
  }

  test("counts and extremes open only the edge files") {
    val ran = same(
      s"SELECT count(*), count(n) + 1, min(id), max(ms) FROM ${Spans.byTime} WHERE id BETWEEN 150 AND 1750")
    assert(ran.files == 2)
    assert(same(s"SELECT max(ts) FROM ${Spans.byTime}").files == 1)
    assert(same(s"SELECT min(trace_id) FROM ${Spans.proxy}").route("target") == Seq("by_trace"))
    assert(
      same(s"SELECT count(*), max(id) FROM ${Spans.byTime} WHERE id < 0").rows == Seq("0 | NULL"))
    for (other <- Seq("sum(id)", "count(DISTINCT n)", "count(*) FILTER (WHERE n = 1)"))
      assert(
        same(s"SELECT count(*), $other FROM ${Spans.byTime} WHERE id >= 200").files == 9,
        other)
  }

  test("ORDER BY with LIMIT reads the files that can hold the answer, in the layout for it") {
    assert(same(s"SELECT * FROM ${Spans.byTime} ORDER BY ts DESC LIMIT 10").files == 1)
    assert(same(
      s"SELECT id FROM ${Spans.byTime} WHERE id > 150 ORDER BY ts LIMIT 100 OFFSET 200").files == 3)
    val routed = same(s"SELECT id FROM ${Spans.proxy} ORDER BY chat_id DESC, id LIMIT 10")
    assert(routed.route("target") == Seq("by_chat") && routed.files == 1)

    assert(
      reasons(
        s"SELECT * FROM ${Spans.byTime} ORDER BY -id LIMIT 1",
        "ranges.first_rows",
        "declined").contains("not a column"))
  }

  test("each arm of an OR reads its own layout, and no row comes twice") {
    val ran = same(
      s"SELECT * FROM ${Spans.proxy} WHERE trace_id = 't037' OR chat_id = 'c00' OR trace_id = 't038'")
    assert(
      ran.route("target") == Seq("by_trace", "by_chat") && ran.files == 2 && ran.rows.size == 60)
    assert(same(
      s"SELECT * FROM ${Spans.proxy} WHERE (trace_id = 't000' AND n = 1) OR chat_id = 'c00'").rows.size == 50)
    assert(
      same(s"SELECT * FROM ${Spans.proxy} WHERE trace_id > 't010' OR chat_id = 'c00'")
        .route("target")
        .size == 1)
  }

  test("a list of 100,000 values is analysed, and a predicate past the limit is left to Delta") {
    def listed = new Ran(
      spark
        .table(Spans.byTime)
        .where(col("id").isInCollection((1900L +: (1L to 99999L).map(-_ * 2)) :+ 5L)))
    val ran = listed
    assert(ran.files == 2 && ran.rows.size == 2)
    withSettings("spark.turnout.ranges.maxValues" -> 3) {
      assert(
        reasons(s"SELECT * FROM ${Spans.byTime} WHERE id IN (1, 3, 5, 7)", "adopt", "declined")
          .contains("too large"))
    }
  }
}
