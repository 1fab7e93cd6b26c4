package dev.turnout.rules

import java.util.concurrent.{Callable, Executors}

import scala.jdk.CollectionConverters._

import dev.turnout.support.{Spans, TurnoutSuite}

class DriverSuite extends TurnoutSuite {
  private def lookup = s"SELECT * FROM ${Spans.proxy} WHERE trace_id = 't003'"

  /** The first run loads the file lists. */
  private def jobsOf(query: String) = {
    same(query)
    jobsIn(run(query))
  }

  test("small queries take no job") {
    val few = s"FROM ${Spans.byTrace} s WHERE s.trace_id = a.trace_id"
    withAndWithoutAqe {
      for (query <- Seq(
          lookup,
          s"$lookup AND id < 0",
          s"$lookup LIMIT 50",
          s"SELECT chat_id, sum(ms), rank() OVER (ORDER BY chat_id) FROM ($lookup) GROUP BY 1",
          s"SELECT * FROM ${Spans.byTime} WHERE n = 1 ORDER BY ts DESC LIMIT 3",
          s"SELECT sum(ms) FROM ${Spans.byTime} WHERE to_date(ts) = '2025-01-09'",
          s"SELECT * FROM ${Spans.alerts} a WHERE EXISTS (SELECT 1 $few)"
        )) assert(jobsOf(query) == 0, query)
    }
    assert(jobsIn(assert(sql(lookup).take(3).length == 3)) == 0)
  }

  test("the metrics are those of a job") {
    def metrics = same(lookup).operators
      .flatMap(_.metrics.collect {
        case (name, metric) if metric.metricType != "timing" => name -> metric.value
      })
    assert(metrics == withSettings("spark.turnout.driver.maxBytes" -> 0)(metrics))
    assert(metrics.contains("rowsRead" -> 10L))
  }

  test("a large scan, a large result and users' code take a job") {
    for (limit <- Seq("0", "1k"))
      withSettings("spark.turnout.driver.maxBytes" -> limit)(assert(jobsOf(lookup) == 1, limit))
    assert(jobsOf(s"SELECT repeat(trace_id, 300000) FROM ($lookup)") == 1)
    spark.udf.register("here", () => Thread.currentThread.getName)
    assert(run(s"SELECT here() FROM ($lookup)").rows.forall(_.startsWith("Executor")))
  }

  /** Under 1 MB as stored, and 18 MB decoded. */
  private lazy val documents = {
    layOut(
      "documents",
      "SELECT id, id AS n, concat(id, repeat('x', 16384)) AS body FROM range(1100)",
      "id",
      2000)
    "documents"
  }

  test("a scan that is small only while it is compressed takes a job") {
    def longest(ids: String) = s"SELECT max(length(body)) FROM $documents WHERE id + 1 $ids"
    assert(jobsOf(longest("> 0")) == 0)
    withSettings("spark.turnout.driver.maxBytes" -> "2m") {
      assert(same(longest("> 0")).named("OnDriver").nonEmpty && jobsOf(longest("> 0")) == 1)
      assert(jobsOf(longest("= 5")) == 0)
    }
  }

  test("many rows that may be documents are not held on the driver") {
    def isHeld(columns: String) = same(s"""SELECT $columns FROM $documents d
      |WHERE (SELECT count(*) FROM ${Spans.byTrace} s WHERE s.id = d.id AND s.ms > d.n) > 0""".stripMargin)
      .lines("Delimiter")
      .exists(_.contains("mode=required"))
    assert(isHeld("id") && !isHeld("id, right(body, 1)"))
  }

  test("a frame that has run on the driver can still run as a job") {
    val frame = sql(s"SELECT id, rank() OVER (ORDER BY ms) FROM ($lookup)")
    assert(frame.collect().length == 10 && frame.toLocalIterator().asScala.size == 10)
  }

  test("an error is reported as a job's is") {
    refused(s"SELECT 1 DIV (id - id) FROM ($lookup)", "DIVIDE_BY_ZERO")
  }

  test("a cancelled job group runs nothing") {
    same(lookup)
    spark.sparkContext.setJobGroup(suiteName, "")
    try {
      spark.sparkContext.cancelJobGroupAndFutureJobs(suiteName)
      failsWith("cancelled")(spark.range(1).rdd.count())
      refused(lookup, "cancelled")
    } finally spark.sparkContext.clearJobGroup()
  }

  test("more threads than may run at once collect one frame, and none takes a job") {
    val frame = sql(s"SELECT date_format(ts, 'yyyy-MM-dd HH'), upper(chat_id) FROM ($lookup)")
    val threads = Executors.newFixedThreadPool(40)
    val collect: Callable[Seq[String]] = () => frame.collect().map(_.toString).toSeq
    def answers = threads.invokeAll(Seq.fill(40)(collect).asJava).asScala.map(_.get)
    same(lookup)
    try assert(jobsIn(assert(answers.distinct.size == 1)) == 0)
    finally threads.shutdown()
  }
}
