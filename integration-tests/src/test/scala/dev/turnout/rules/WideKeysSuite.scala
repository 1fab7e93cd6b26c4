package dev.turnout.rules

import dev.turnout.support.{Spans, TurnoutSuite}

/** Joins whose outer rows give ranges of the inner key, or values of a function of it. */
class WideKeysSuite extends TurnoutSuite {
  private val windows =
    """(SELECT timestamp(lo) AS lo, timestamp(hi) AS hi, date(lo) AS day FROM VALUES
      |  ('2025-01-02', '2025-01-03'), ('2025-02-05', '2025-02-06'), ('2025-02-05', '2025-01-01'),
      |  (NULL, '2025-03-01') AS v(lo, hi)) w""".stripMargin

  private def joined(on: String, kind: String = "") =
    same(s"SELECT * FROM $windows $kind JOIN ${Spans.byTime} s ON $on")

  test("each outer row's bounds give a range") {
    for (on <- Seq(
        "ts BETWEEN lo AND hi",
        "lo < ts AND hi > ts",
        "ts >= day AND ts < day + 1",
        "to_date(ts) BETWEEN day AND day + 1"); kind <- Seq("", "LEFT", "ANTI"))
      assert(joined(on, kind).files == 2, s"$kind $on")
    assert(joined("ts < lo").files == 5)
    assert(
      joined("ts BETWEEN lo AND hi").lines("Delimiter").head.contains("outer=[from w.lo to w.hi]"))
  }

  test("keys pass through functions") {
    for (on <- Seq("to_date(ts) = day", "date_trunc('day', ts) <=> lo", "ts + INTERVAL 1 DAY = lo"))
      assert(joined(on).files == 2, on)
  }

  test("subqueries are pruned too") {
    for (on <- Seq("to_date(ts) = day", "ts BETWEEN lo AND hi");
      use <- Seq("EXISTS (SELECT 1", "(SELECT count(*)"))
      assert(same(s"SELECT *, $use FROM ${Spans.byTime} WHERE $on) FROM $windows").files == 2, on)
  }

  test("it declines where unmatched rows are kept, under OR, and for a function with no ranges") {
    assert(joined("ts BETWEEN lo AND hi", "RIGHT").files == 10)
    assert(joined("ts < lo OR ts > hi").files == 10)
    assert(joined("month(ts) = month(day)").files == 10)
  }

  test("a bound that fails for a row with no match fails nothing, and the other key still prunes") {
    val outer = "VALUES (1L, 2000000000000L), (-1L, 9223372036854775807L) w(id, hi)"
    val on = "s.id = w.id AND s.ts < timestamp_millis(w.hi)"
    assert(same(s"SELECT * FROM $outer JOIN ${Spans.byTime} s ON $on").files == 1)
  }

  test("more ranges than are kept apart still hold every match") {
    val many = "(SELECT id * 3 - 4000 AS lo FROM range(0, 1500, 1, 3)) w"
    assert(same(s"SELECT * FROM $many JOIN ${Spans.byTime} ON id BETWEEN lo AND lo + 1").files == 3)
  }
}
