package dev.turnout.rules

import dev.turnout.differential.Dice
import dev.turnout.support.{Spans, TestSpark, TurnoutSuite}

class SortedGroupsSuite extends TurnoutSuite {
  private lazy val sorted = {
    sql(
      s"CREATE TABLE sorted USING delta AS SELECT *, nullif(trace_id, 't007') AS k FROM (${Spans.rows})",
      "CREATE INDEX by_k ON sorted (k, n) OPTIONS (include = '*')"
    )
    "sorted"
  }

  private def streams(query: String) = same(query).named("StreamAggregate").nonEmpty

  test("sorted rows are aggregated with no hash map") {
    val calls = Seq(
      "count(*), sum(ms), avg(n), max(chat_id), min(struct(ms, chat_id))",
      "sum(decimal(ms) / 3), count(n) FILTER (WHERE ms > 500), max_by(chat_id, id), bool_or(n = 1)"
    )
    for (generated <- Seq(true, false); keys <- Seq("k", "n, k"); call <- calls)
      withSettings(
        "spark.sql.codegen.wholeStage" -> generated,
        "spark.sql.codegen.fallback" -> false,
        "spark.sql.parquet.columnarReaderBatchSize" -> 7) {
        assert(streams(s"SELECT $keys, $call FROM $sorted GROUP BY $keys"), s"$keys: $call")
      }
    withAndWithoutAqe {
      assert(
        same(s"SELECT DISTINCT k FROM $sorted").lines("Reads") == Seq("Reads: a row for each k"))
      assert(streams(s"SELECT DISTINCT k FROM $sorted WHERE ms % 7 > 0"))
      assert(
        streams(
          s"SELECT sum(t) FROM (SELECT sum(ms) AS t FROM $sorted GROUP BY k HAVING max(n) > 2)"))
    }
  }

  test("so is a small scan with no keys, where Spark would generate no code") {
    for (generated <- Seq(true, false); more <- Seq("true", "ms % 7 = 9"))
      withSettings(
        "spark.sql.codegen.wholeStage" -> generated,
        "spark.sql.codegen.fallback" -> false) {
        assert(
          streams(s"SELECT count(*), max(chat_id) FROM $sorted WHERE k = 't011' AND $more"),
          more)
      }
    assert(!streams(s"SELECT count(*), max(ms) FROM $sorted WHERE k = 't011'"))
  }

  for (seed <- TestSpark.seed until TestSpark.seed + TestSpark.campaign)
    test(s"random aggregates with no keys, seed $seed") {
      val dice = new Dice(seed)
      def filtered(call: String) =
        call + dice.oneOf("", "", s" FILTER (WHERE ms > ${dice.below(1100)})")
      val count = if (TestSpark.isLong) 60 else 10
      val fired = (1 to count).count { _ =>
        val held = dice.oneOf(
          "max(chat_id)",
          "min(concat(chat_id, n))",
          "max(struct(n, chat_id))",
          "min(array(n, ms))",
          "max_by(chat_id, id)",
          "min(binary(string(ms)))")
        val others = Seq("count(*)", "count(n)", "sum(ms)", "avg(n)", "sum(decimal(ms) / 7)")
        val calls = (held +: dice.some(others, 3)).map(filtered).mkString(", ")
        val key = f"'t${dice.below(220)}%03d'"
        val rows = dice.oneOf(s"k = $key", s"k IN ($key, 't150')", "k IS NULL") +
          dice.oneOf("", " AND n IS NULL", s" AND ms % 9 > ${dice.below(9)}")
        val total = s"SELECT $calls FROM $sorted WHERE $rows"
        withSettings(
          "spark.sql.codegen.fallback" -> false,
          "spark.sql.adaptive.enabled" -> dice.chance(0.5),
          "spark.sql.parquet.columnarReaderBatchSize" -> dice.oneOf(1, 3, 4096)) {
          streams(
            dice.oneOf(
              total,
              s"$total HAVING count(*) > ${dice.below(10)}",
              s"$total UNION ALL $total",
              s"SELECT * FROM ($total), range(3)"))
        }
      }
      assert(fired > count / 3)
    }

  test("HAVING guards the results, and a decimal that overflows its buffer is NULL") {
    assert(streams(s"SELECT k, n, sum(ms) / sum(n) FROM $sorted GROUP BY k, n HAVING sum(n) <> 0"))
    withSettings("spark.sql.ansi.enabled" -> false) {
      val huge = "CAST(9e19 + ms AS DECIMAL(38, 18))"
      assert(streams(s"SELECT k, avg($huge), sum($huge) FROM $sorted GROUP BY k"))
    }
  }

  test("a limit does not bring out an unfinished group") {
    val ran = run(
      s"SELECT sum(ten) FROM (SELECT 10 DIV (count(*) - 1) AS ten FROM $sorted GROUP BY k LIMIT 5)")
    assert(ran.rows == Seq("5") && ran.named("StreamAggregate").nonEmpty)
  }

  test("unsorted keys, and aggregates that hold objects, keep Spark's operator") {
    assert(!streams(s"SELECT k, sum(ms) FROM $sorted GROUP BY k, chat_id"))
    assert(!streams(s"SELECT k, percentile(ms, 0.5) FROM $sorted GROUP BY k"))
    assert(!streams(s"SELECT sum(ms) FROM ${Spans.byTrace} GROUP BY trace_id"))
  }

  private def sortedRows(function: String, order: String, limit: Int) = same(
    s"""SELECT id FROM (SELECT id, $function() OVER (PARTITION BY trace_id ORDER BY $order) AS place
      |FROM ${Spans.byTrace}) WHERE place <= $limit""".stripMargin)
    .named("SiftGroups")
    .map(_.execute().count())

  test("only the first rows of each group are sorted") {
    assert(sortedRows("row_number", "ms DESC, id", 1) == Seq(200))
    assert(sortedRows("row_number", "n NULLS LAST, id", 3) == Seq(600))
    for (function <- Seq("rank", "dense_rank"))
      assert(sortedRows(function, "id % 2", 1) == Seq(1000))
    assert(sortedRows("rank", "n DESC", 3).head < 900)
  }

  test("tied rows keep their order") {
    assert(sortedRows("row_number", "id % 2", 2) == Seq(400))
    same(
      s"SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY trace_id ORDER BY id % 2) AS place FROM ${Spans.byTrace}) WHERE place <= 2")
  }

  test("a dense rank past the first, or a high limit, sorts every row") {
    assert(sortedRows("dense_rank", "n", 2).isEmpty && sortedRows("rank", "n", 100).isEmpty)
  }
}
