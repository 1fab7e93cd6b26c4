package dev.turnout.proxy

import dev.turnout.bench.CountingFileSystem
import dev.turnout.support.{Spans, TestSpark, TurnoutSuite}

class RoutingSuite extends TurnoutSuite {
  private def routeOf(where: String, table: String = Spans.proxy): (String, String) = {
    val ran = same(s"SELECT * FROM $table WHERE $where")
    (ran.route("target").mkString("+"), ran.route("reason").mkString("+"))
  }

  private def byClustering[T](body: => T): T =
    withSettings("spark.turnout.routing.model" -> " Clustering")(body)

  test("EXPLAIN shows the route") {
    val plan =
      sql(s"EXPLAIN SELECT * FROM ${Spans.proxy} WHERE trace_id = 't003'").head().getString(0)
    assert(plan.contains(
      "ProxyRoute: table=spans, target=by_trace, reason=lowest_cost, matched_columns=[trace_id], score=100, files=1/10, sync=external"))
  }

  test("the cost model reads least, for any mix of predicates") {
    assert(routeOf("chat_id IN ('c01', 'c02')") == ("by_chat", "lowest_cost"))
    assert(routeOf("NOT (trace_id < 't190' AND trace_id > 't005')") == ("by_trace", "lowest_cost"))
    assert(routeOf("trace_id = 't001' OR trace_id = 't199'") == ("by_trace", "lowest_cost"))
    assert(routeOf("trace_id > 't010' AND chat_id = 'c39'")._1 == "by_chat")
    assert(routeOf("true") == ("by_time", "fallback_no_predicate"))
    assert(routeOf("length(trace_id) = 4") == ("by_time", "fallback_unsupported_predicate"))
  }

  test("the clustering model gives each outcome its reason") {
    byClustering {
      assert(routeOf(
        "chat_id = 'c01' AND trace_id IN ('t003', 't004')") == ("by_chat", "best_cluster_key_match"))
      assert(routeOf(
        "chat_id > 'c01' AND trace_id IN ('t003', 't004')") == ("by_trace", "best_cluster_key_match"))
      assert(
        routeOf("ts > '2025-02-01' AND chat_id > 'c01'") == ("by_time", "tie_break_by_default"))
      assert(
        routeOf("trace_id = 't003' OR chat_id = 'c01'") == ("by_time", "fallback_or_predicate"))
      assert(routeOf("upper(trace_id) = 'T003'") == ("by_time", "fallback_unsupported_predicate"))
      assert(routeOf("true") == ("by_time", "fallback_no_predicate"))
    }
  }

  test("a badly kept table loses by cost, however it is declared") {
    layOut("neglected", Spans.rows, "ms", 200, "CLUSTER BY (trace_id)")
    layOut("undeclared", Spans.rows, "trace_id", 200)
    sql("CREATE TABLE kept USING proxy OPTIONS (targets = 'neglected, undeclared')")
    assert(routeOf("trace_id = 't100'", "kept")._1 == "undeclared")
    assert(byClustering(routeOf("trace_id = 't100'", "kept"))._1 == "neglected")
  }

  test("keys come from partitions, generated columns and ZORDER") {
    io.delta.tables.DeltaTable
      .create(spark)
      .tableName("by_day")
      .addColumn("k", "BIGINT")
      .addColumn("ts", "TIMESTAMP")
      .addColumn(
        io.delta.tables.DeltaTable
          .columnBuilder(spark, "day")
          .dataType("DATE")
          .generatedAlwaysAs("CAST(ts AS DATE)")
          .build())
      .partitionedBy("day")
      .property("delta.dataSkippingNumIndexedCols", "0")
      .execute()
    sql(
      "INSERT INTO by_day (k, ts) SELECT id, timestamp_seconds(1735689600 + id * 86400) FROM range(0, 10, 1, 1)",
      "CREATE TABLE zordered USING delta AS SELECT * FROM by_day",
      "OPTIMIZE zordered ZORDER BY (k)",
      "CREATE TABLE days USING proxy OPTIONS (targets = 'zordered, by_day')"
    )
    assert(
      sql("CALL turnout.layouts(table => 'days')").collect().map(_.getString(1)).toSeq == Seq(
        "k",
        "day, ts"))
    byClustering {
      assert(routeOf("k = 3", "days") == ("zordered", "best_cluster_key_match"))
      val ran = same("SELECT * FROM days WHERE ts >= '2025-01-09'")
      assert(ran.route("target") == Seq("by_day") && ran.files <= 4)
    }
    assert(same("SELECT * FROM by_day WHERE ts >= '2025-01-09'").files == 2)
  }

  test("a lookup makes no more file-system calls than stock's")(TestSpark.countingCalls {
    val location = sql(s"DESCRIBE DETAIL ${Spans.byTrace}").head().getAs[String]("location")
    val lookup =
      s"SELECT * FROM delta.`${location.replace("file:", "counted:")}` WHERE trace_id = 't003'"
    def calls = CountingFileSystem.callsIn(() => run(lookup): Unit).size
    assert(same(lookup).rowsRead == 10 && calls <= stock(calls))
  })

  test("each mention takes its own target option") {
    val ran = run(s"""SELECT id FROM ${Spans.proxy} WITH (target = 'by_chat') WHERE id = 1 UNION ALL
      |SELECT id FROM ${Spans.proxy} WHERE id = 2 UNION ALL
      |SELECT id FROM ${Spans.proxy} WITH (TARGET = ' BY_TRACE') WHERE id = 3""".stripMargin)
    assert(ran.route("target") == Seq("by_chat", "by_time", "by_trace"))
    assert(ran.route("reason") == Seq("forced", "tie_break_by_default", "forced"))
    refused(
      s"SELECT * FROM ${Spans.proxy} WITH (target = 'by_user')",
      "by_user",
      "by_time, by_trace, by_chat")
    refused(s"SELECT * FROM ${Spans.proxy} WITH (traget = 'by_chat')", "traget")
    sql(
      s"CREATE TEMPORARY VIEW passing USING proxy OPTIONS (targets = '${Spans.byTime}, ${Spans.byChat}')")
    assert(
      run(s"SELECT * FROM passing WITH (target = '${Spans.byChat}')").route("target") == Seq(
        Spans.byChat))
  }

  test("with Turnout off, a proxy reads its default") {
    assert(
      stock(run(s"SELECT * FROM ${Spans.proxy} WHERE trace_id = 't003'")).route("target") == Seq(
        "by_time"))
  }

  test("a warm index plans without a job, also after a commit") {
    layOut("growing", Spans.rows, "trace_id", 500)
    sql("CREATE TABLE warm USING proxy OPTIONS (targets = 'growing')")
    def plan() = sql("EXPLAIN SELECT * FROM warm WHERE trace_id >= 't199'").head().getString(0)
    assert(plan().contains("files=1/4"))
    assert(jobsIn(plan()) == 0)
    sql("INSERT INTO growing VALUES (0, 'z', 'c', NULL, 0, 0)")
    assert(jobsIn(assert(plan().contains("files=2/5"))) == 0)
    sql("DELETE FROM growing WHERE trace_id = 'z'")
    assert(jobsIn(assert(plan().contains("files=1/4"))) == 0)
  }

  test("past the index's memory limit, Delta lists the files") {
    withSettings("spark.turnout.index.maxBytes" -> 0) {
      val ran = same(s"SELECT * FROM ${Spans.proxy} WHERE trace_id = 't003'")
      assert(ran.route("target") == Seq("by_trace") && ran.files == 1)
      assert(!same(s"SELECT * FROM ${Spans.byTrace} WHERE trace_id = 't003'").adopted)
    }
  }

  test("a filtered proxy is small enough to broadcast") {
    withSettings(
      "spark.sql.autoBroadcastJoinThreshold" -> 10000,
      "spark.sql.adaptive.enabled" -> false) {
      val join = s"SELECT * FROM ${Spans.proxy} a JOIN range(100000) r ON a.id = r.id"
      assert(run(join + " WHERE trace_id = 't003'").named("BroadcastHashJoin").nonEmpty)
      assert(run(join).named("BroadcastHashJoin").isEmpty)
    }
  }

  test("the metrics tell the route and what was skipped") {
    val metrics = run(s"SELECT * FROM ${Spans.proxy} WHERE chat_id = 'c01'").operators.last.metrics
    assert(
      Seq("routedTo:by_chat", "routedTo:by_time", "filesRead", "filesSkipped").map(
        metrics(_).value) == Seq(1, 0, 1, 9))
  }

  test("turnout.explain lists the candidates without running the query") {
    val query = s"SELECT raise_error('ran') FROM ${Spans.proxy} WHERE chat_id = \\'c01\\'"
      .replace("('ran')", "(\\'ran\\')")
    val scans = sql(s"CALL turnout.explain(query => '$query')")
      .where("step = 'scan'")
      .select("target", "outcome", "files")
    assert(scans.collect().map(_.mkString(" ")).contains("by_chat chosen 1") && scans.count() == 3)
    refused(s"CALL turnout.explain(query => 'DROP TABLE ${Spans.proxy}')", "takes a query")
    refused("CALL turnout.explain(query => 'EXECUTE IMMEDIATE \"DROP TABLE t\"')", "takes a query")
    refused("CALL turnout.explian()", "explian", "explain")
  }

  test("turnout.verify finds a difference that counts miss") {
    val rows =
      "SELECT * FROM VALUES (1, NULL, array(1, NULL), parse_json('[1]')), (2, 2, NULL, NULL) AS t(a, b, c, d)"
    sql(
      s"CREATE TABLE original USING delta AS $rows",
      s"CREATE TABLE altered USING delta AS ${rows.replace("array(1, NULL)", "array(NULL, 1)")}",
      "CREATE TABLE checked USING proxy OPTIONS (targets = 'original, altered')"
    )
    assert(
      run("CALL turnout.verify(table => 'checked')").rows == Seq(
        "altered | 0 | 2 | false",
        "original | 0 | 2 | true"))
    assert(
      run("CALL turnout.verify(table => 'checked', predicate => 'a = 2')").rows.forall(
        _.endsWith("1 | true")))
    refused("CALL turnout.verify(table => 'original')", "not a proxy")
  }
}
