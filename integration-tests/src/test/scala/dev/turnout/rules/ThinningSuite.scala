package dev.turnout.rules

import dev.turnout.differential.Dice
import dev.turnout.support.{TestSpark, TurnoutSuite}

/** Keys that skip no file, and keys from a part of the outer side. All with the cost gates on. */
class ThinningSuite extends TurnoutSuite {
  private lazy val tables = {
    sql(
      "CREATE TABLE parts USING delta AS SELECT id AS part, id % 50 AS colour FROM range(1000)",
      "CREATE TABLE colours USING delta AS SELECT nullif(id, 3) AS colour, id % 7 AS shade FROM range(45)",
      "CREATE TABLE sales USING delta AS SELECT id, pmod(xxhash64(id), 1100) AS part FROM range(250000)",
      "CREATE TABLE stocked USING delta AS SELECT id, pmod(xxhash64(id, 1), 50000) AS part FROM range(250000)"
    )
  }

  private def ran(query: String) = {
    tables
    gated(same(query))
  }

  private def shuffled(query: String) = withoutBroadcast(ran(query))

  test("a filtered side's keys drop rows before their shuffle") {
    val query = "SELECT sum(id) FROM parts JOIN sales USING (part) WHERE colour = 7"
    assert(shuffled(query).shuffleBytes * 10 < withoutBroadcast(stock(run(query))).shuffleBytes)
  }

  test("and before a grouping, or a broadcast") {
    val grouped =
      "SELECT /*+ BROADCAST(p) */ n FROM parts p JOIN (SELECT part, count(*) AS n FROM sales GROUP BY part) USING (part) WHERE colour = 7"
    val broadcast = "SELECT /*+ BROADCAST(s) */ sum(id) FROM parts JOIN stocked s USING (part)"
    for (query <- Seq(grouped, broadcast)) assert(ran(query).lines("Delimiter").size == 1, query)
  }

  test("not with every key, a costly outer side, or rows that only stream past a broadcast") {
    val declined = Seq(
      shuffled("SELECT sum(id) FROM parts JOIN sales USING (part)"),
      shuffled("SELECT count(*) FROM sales a JOIN stocked b USING (part) WHERE a.id % 99 = 0"),
      ran(
        "SELECT /*+ BROADCAST(p) */ sum(id) FROM parts p JOIN sales USING (part) WHERE colour = 7")
    )
    assert(declined.forall(_.lines("Delimiter").isEmpty))
  }

  private def chained(kind: String, key: String, equals: String = "=") =
    shuffled(s"""SELECT count(*), sum(t.id) FROM (SELECT * FROM parts WHERE colour = 7) p
      |$kind JOIN sales s ON p.part = s.part JOIN stocked t ON t.part $equals $key""".stripMargin)
      .lines("Delimiter")
      .count(_.contains("inner=[t.part]"))

  test("a part of a costly outer side gives its keys") {
    assert(chained("", "s.part") == 1 && chained("LEFT", "p.part") == 1)
  }

  private def relayed(lower: String, upper: String, filter: String) =
    s"""SELECT count(*), sum(n) FROM (SELECT colour, count(s.part) AS n FROM parts p $lower JOIN
      |(SELECT part, id FROM sales) s ON p.part = s.part GROUP BY colour, p.part) a
      |$upper JOIN (SELECT * FROM colours WHERE $filter) c ON a.colour = c.colour""".stripMargin

  test("a filter is carried over two joins, by way of a small table") {
    val query = relayed("", "", "shade = 2")
    assert(shuffled(query).shuffleBytes * 4 < withoutBroadcast(stock(run(query))).shuffleBytes)
    for (query <- Seq(relayed("", "", "true"), relayed("", "LEFT", "shade = 2")))
      assert(shuffled(query).lines("Delimiter").isEmpty, query)
  }

  test("and any two joins give stock's rows") {
    val dice = new Dice(TestSpark.seed)
    val kinds = Seq("", "LEFT", "RIGHT", "FULL")
    for (_ <- 1 to 5 * TestSpark.campaign)
      withSettings("spark.turnout.delimiter.maxExactKeys" -> dice.pick(Seq(2, 1000))) {
        shuffled(
          relayed(
            dice.pick(kinds),
            dice.pick(kinds ++ Seq("SEMI", "ANTI")),
            s"shade = ${dice.pick(0 to 7)}"))
      }
  }

  test("each part is weighed once, however many equalities lead to it") {
    tables
    val joins = (2 to 40).map(n =>
      s"JOIN parts t$n ON t$n.part = t${n - 1}.part AND t$n.part = t${1 max n - 2}.part")
    val query = s"EXPLAIN SELECT count(*) FROM parts t1 ${joins.mkString(" ")}"
    withSettings("spark.sql.constraintPropagation.enabled" -> false)(
      assert(gated(sql(query)).head().getString(0).contains("Join")))
  }

  test("but not if the side may have a key that the part lacks") {
    assert(chained("RIGHT", "s.part") == 0)
    assert(chained("RIGHT", "coalesce(p.part, 3)") == 0)
    assert(chained("RIGHT", "p.part", "<=>") == 0)
  }
}
