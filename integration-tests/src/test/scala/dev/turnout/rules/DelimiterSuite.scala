package dev.turnout.rules

import dev.turnout.rules.plan.Rewritten
import java.util.concurrent.atomic.AtomicInteger

import org.apache.spark.sql.catalyst.expressions.{Literal, ScalarSubquery}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, Generate, LocalRelation, LogicalPlan}
import org.apache.spark.sql.catalyst.rules.Rule

import dev.turnout.support.{Spans, TurnoutSuite}

class DelimiterSuite extends TurnoutSuite {
  private def on(template: String, spans: String = Spans.byTrace) =
    template.replace("<a>", Spans.alerts).replace("<s>", spans)

  private val exists =
    "SELECT * FROM <a> a WHERE EXISTS (SELECT 1 FROM <s> s WHERE s.trace_id = a.trace_id)"
  private val required =
    "SELECT a.n, (SELECT sum(s.ms) FROM <s> s WHERE s.trace_id = a.trace_id AND abs(s.ms) > a.n * 300) FROM <a> a"

  /** The alerts name two traces that exist, in different files. */
  private val pruned = Seq(
    exists,
    exists.replace("EXISTS", "NOT EXISTS"),
    exists.replace("WHERE EXISTS", "WHERE n = 3 OR EXISTS"),
    "SELECT n, trace_id IN (SELECT trace_id FROM <s>) FROM <a>",
    "SELECT * FROM <a> WHERE trace_id IN (SELECT trace_id FROM <s> WHERE ms > 500)",
    "SELECT * FROM <a> WHERE n < 4 AND trace_id NOT IN (SELECT trace_id FROM <s>)",
    "SELECT * FROM <a> a WHERE n NOT IN (SELECT n FROM <s> s WHERE s.trace_id = a.trace_id)",
    "SELECT n, (SELECT count(*) FROM <s> s WHERE s.trace_id = a.trace_id) FROM <a> a",
    "SELECT * FROM <a> a, LATERAL (SELECT id FROM <s> s WHERE s.trace_id = a.trace_id ORDER BY id LIMIT 2)",
    "SELECT s.id FROM <s> s JOIN <a> a ON s.trace_id = a.trace_id AND s.n = a.n",
    "SELECT s.id FROM <s> s RIGHT JOIN <a> a ON s.trace_id <=> a.trace_id",
    "SELECT id FROM <s> WHERE trace_id IN (SELECT trace_id FROM <a>)",
    "SELECT * FROM <a> JOIN (SELECT trace_id, rank() OVER (PARTITION BY trace_id ORDER BY id) FROM <s>) USING (trace_id)",
    required
  )

  for ((template, i) <- pruned.zipWithIndex) test(s"prunes to two files: $template") {
    // Each query takes two of the eight combinations, and together they take all.
    for (mode <- Seq(i % 8, 7 - i % 8))
      withSettings(
        "spark.sql.adaptive.enabled" -> (mode % 2 == 0),
        "spark.sql.autoBroadcastJoinThreshold" -> (if (mode / 2 % 2 == 0) -1 else 1 << 20)) {
        val ran = same(on(template, if (mode < 4) Spans.byTrace else Spans.proxy))
        assert(ran.lines.exists(_.contains("files=2/10")), ran.plan)
      }
  }

  test("EXPLAIN shows the correlation") {
    assert(
      sql("EXPLAIN " + on(exists))
        .head()
        .getString(0)
        .contains(
          "Delimiter: mode=best_effort, outer=[a.trace_id], inner=[s.trace_id], nulls=never_match"))
  }

  test("keys reach each arm of a union, and across a join") {
    val union = same(
      on("SELECT * FROM <a> JOIN (SELECT trace_id, id FROM <s> UNION ALL SELECT trace_id, ms FROM <s>) USING (trace_id)"))
    assert(union.lines.count(_.contains("files=2/10")) == 2)
    val joined = same(
      on("SELECT count(*) FROM <a> a LEFT JOIN (SELECT x.trace_id FROM <s> x JOIN <s> y ON x.trace_id = y.trace_id) j ON j.trace_id = a.trace_id"))
    assert(joined.lines.count(_.contains("files=2/10")) == 2)
  }

  test("a proxy chooses its target for each subquery once the keys are known") {
    val ran = same(
      on(
        exists.replace(
          "<a> a",
          "VALUES ('t003', 'c01') a(trace_id, chat_id)") + " AND EXISTS (SELECT 1 FROM <s> s WHERE s.chat_id = a.chat_id)",
        Spans.proxy))
    assert(ran.route("target").toSet == Set("by_trace", "by_chat"))
  }

  test("rows are dropped before the shuffle") {
    withoutBroadcast(assert(run(on(exists)).shuffleBytes * 2 < stock(run(on(exists))).shuffleBytes))
  }

  test("as the keys grow: exact, then ranges with a Bloom filter, then nothing") {
    val query = on("SELECT s.ms FROM range(0, 60, 3, 2) r JOIN <s> s ON s.id = r.id", Spans.byTime)
    assert(same(query).rowsRead == 20)
    assert(withSettings("spark.turnout.delimiter.maxExactKeys" -> 4)(same(query)).files == 1)
    assert(
      withSettings(
        "spark.turnout.delimiter.maxExactKeys" -> 4,
        "spark.turnout.delimiter.maxKeys" -> 8)(same(query)).files == 10)
  }

  test("NOT IN with a NULL outer key reads everything") {
    assert(
      same(on("SELECT * FROM <a> WHERE trace_id NOT IN (SELECT trace_id FROM <s>)")).lines
        .exists(_.contains("files=10/10")))
  }

  test("no expression sees a made-up row or a part of a group") {
    layOut("tens", "SELECT int(id % 10) AS k, id FROM range(0, 300000, 1, 1)", "id", 300000)
    val queries = Seq(
      "SELECT * FROM range(1, 3) a JOIN (SELECT l.id, 100 / count(t.k) FROM range(9) l LEFT JOIN tens t ON l.id = t.k GROUP BY l.id) g USING (id)",
      "SELECT * FROM range(9) a LEFT JOIN (SELECT k, 1 / (count(*) DIV 30000) FROM tens GROUP BY k) g ON a.id = g.k",
      "SELECT * FROM range(2) a LEFT JOIN (SELECT k, 1 / (count(*) - 1) FROM (SELECT k FROM tens UNION ALL SELECT int(id) FROM range(10)) GROUP BY k) g ON a.id = g.k"
    )
    withSettings("spark.turnout.aligned.enabled" -> false)(queries.foreach(query =>
      assert(same(query).rows.nonEmpty)))
  }

  test("a capture that waits for another takes no thread of Spark's subquery pool") {
    val chain =
      "SELECT y.id FROM <a> a LEFT JOIN <s> x USING (trace_id) LEFT JOIN <s> y ON y.chat_id = x.chat_id"
    val ran = withoutBroadcast(same(on(chain)))
    assert(ran.named("InPlace").nonEmpty && ran.lines("Delimiter").exists(_.contains("chat_id")))
    assert(same(on(exists)).named("InPlace").isEmpty)
  }

  test("no copy reads the partitions that a later join prunes") {
    sql(
      "CREATE TABLE days USING delta PARTITIONED BY (day) AS SELECT id, id % 2 AS day, if(id % 2 = 0, '1', 'x') AS text FROM range(20)",
      "CREATE TABLE flags USING delta AS SELECT id AS day, id + 1 AS flag FROM range(2)"
    )
    val query = on(
      """SELECT /*+ BROADCAST(f) */ count(*)
        |FROM (SELECT DISTINCT day, id FROM days WHERE int(text) > 0) d
        |JOIN <s> s ON s.id = d.id JOIN flags f ON f.day = d.day AND f.flag = 1""".stripMargin,
      Spans.byTime
    )
    assert(same(query).rows == Seq("10"))
    assert(reasons(query, "delimiter", "declined").contains("lose its partition pruning"))
  }

  test("a second match is still an error") {
    refused(
      on("SELECT (SELECT id FROM <s> s WHERE s.trace_id = a.trace_id) FROM <a> a"),
      "SCALAR_SUBQUERY_TOO_MANY_ROWS")
  }

  test("an outer side that may not repeat is evaluated once") {
    spark.udf.register("next_id", (_: Long) => DelimiterSuite.calls.incrementAndGet() * 100L)
    withAndWithoutAqe {
      DelimiterSuite.calls.set(0)
      val ran = run(
        on(
          "SELECT s.id FROM (SELECT next_id(id) AS k FROM range(0, 3, 1, 1)) o LEFT JOIN <s> s ON s.id = o.k",
          Spans.byTime))
      assert(ran.rows == Seq("100", "200", "300") && ran.files == 2)
    }
  }

  test("it declines, and says why") {
    val declined = Seq(
      "SELECT * FROM <a> a FULL JOIN <s> s USING (trace_id)" -> "full join",
      "SELECT * FROM <a> a LEFT JOIN <s> s ON s.ms <> a.n" -> "no equality",
      "SELECT * FROM <a> a LEFT JOIN <s> s ON upper(s.trace_id) = a.trace_id" -> "not a column",
      "SELECT * FROM <a> a LEFT JOIN (SELECT * FROM <s> ORDER BY id LIMIT 300) s USING (trace_id)" -> "Limit",
      "SELECT * FROM <a> a LEFT JOIN (SELECT max(trace_id) AS trace_id FROM <s> GROUP BY n) s USING (trace_id)" -> "groups by",
      "SELECT * FROM (SELECT id FROM range(100000) LIMIT 99999) r LEFT SEMI JOIN (SELECT * FROM <s>) s ON s.id = -r.id" -> "too large to hold"
    )
    for ((template, reason) <- declined)
      assert(reasons(on(template), "delimiter", "declined").contains(reason), template)
    assert(
      withSettings("spark.turnout.delimiter.enabled" -> false)(same(on(exists)))
        .lines("Delimiter")
        .isEmpty)
  }

  test("the gate wants a large inner side that can prune, and a cheap outer one") {
    layOut(
      "large",
      "SELECT id, xxhash64(id) AS scattered, md5(string(id)) AS pad FROM range(200000)",
      "id",
      20000)
    def verdict(query: String) = gated(reasons(query, "delimiter", "declined"))
    assert(gated(same("SELECT pad FROM range(5) r JOIN large l ON l.id = r.id")).files == 1)
    assert(
      verdict("SELECT pad FROM range(5) r JOIN large l ON l.scattered = r.id").contains(
        "no layout can prune"))
    assert(
      verdict("SELECT 1 FROM large r JOIN large l ON l.id = r.scattered").contains("too expensive"))
    assert(
      verdict("SELECT 1 FROM range(50000) r JOIN large l ON l.id = r.id").contains("too many rows"))
    assert(verdict(on(exists)).contains("small"))
    val costly = "JOIN (SELECT scattered FROM large WHERE id < 9) c ON l.id = c.scattered"
    def prunedByIt(from: String) =
      gated(run(s"SELECT 1 FROM $from $costly")).lines("Delimiter").exists(_.contains("scattered]"))
    assert(prunedByIt("large l") && !prunedByIt("range(900) r JOIN large l ON l.id = r.id"))
  }

  test("the required mode replaces decorrelation's DISTINCT, if the outer rows are proved few") {
    val ran = same(on(required))
    assert(ran.lines("Delimiter").exists(_.contains("mode=required")))
    def distincts(plan: String) = "functions=\\[\\]".r.findAllIn(plan).size
    assert(
      distincts(ran.plan.toString) == 0 && distincts(stock(run(on(required))).plan.toString) > 0)
    val unbounded = withSettings("spark.turnout.delimiter.maxExactKeys" -> 4)(same(on(required)))
    assert(
      unbounded
        .lines("Delimiter")
        .nonEmpty && unbounded.lines("Delimiter").forall(_.contains("mode=best_effort")))
  }

  test(
    "a query fails if a later rule loses a required filter, and not if it loses an optional one") {
    val before = spark.experimental.extraOptimizations
    assert(run(on(exists)).adopted)
    spark.experimental.extraOptimizations :+= new Rule[LogicalPlan] {
      override def apply(plan: LogicalPlan): LogicalPlan = Rewritten.toRun(plan).transform {
        case filter: Filter =>
          filter.transformExpressions { case _: ScalarSubquery => Literal(true) }
        case held: Generate =>
          LocalRelation.fromExternalRows(
            held.output,
            Seq(org.apache.spark.sql.Row.fromSeq(held.output.map(_ => null))))
      }
    }
    try {
      assert(same(on(exists)).files == 11)
      withSettings("spark.sql.adaptive.enabled" -> false)(
        refused(on(required), "lost a required filter"))
    } finally spark.experimental.extraOptimizations = before
  }

  test("an uncorrelated scalar subquery prunes and routes") {
    withAndWithoutAqe {
      val ran = same(
        on(
          "SELECT id FROM <s> WHERE trace_id = (SELECT max(trace_id) FROM <a> WHERE n % 2 = 0)",
          Spans.proxy))
      assert(ran.route("target") == Seq("by_trace") && ran.route("files") == Seq("1/10"))
    }
    refused(
      on("SELECT id FROM <s> WHERE trace_id = (SELECT trace_id FROM <a>)"),
      "SCALAR_SUBQUERY_TOO_MANY_ROWS")
  }
}

object DelimiterSuite {
  private val calls = new AtomicInteger
}
