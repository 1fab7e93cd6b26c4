package dev.turnout.rules

import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFMax
import org.apache.spark.sql.{Encoder, Encoders, functions}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.expressions.Aggregator
import org.apache.spark.sql.hive.HiveUDFExpressionBuilder

import dev.turnout.support.{Ran, Spans, TurnoutSuite}

class AlignedSuite extends TurnoutSuite {
  private def aggregates(ran: Ran) = ran.operators.filter(_.nodeName.endsWith("Aggregate"))

  /**
   * Clustered by OPTIMIZE, with NULL keys and a hot one, and then appended to without statistics.
   */
  private lazy val real: String = {
    sql("""CREATE TABLE real USING delta CLUSTER BY (k) AS
      |SELECT CASE WHEN id % 50 = 0 THEN NULL WHEN id % 3 = 0 THEN 500 ELSE id * 31 % 1000 END AS k, id AS v FROM range(20000)""".stripMargin)
    withSettings("spark.databricks.delta.optimize.maxFileSize" -> 15000)(sql("OPTIMIZE real"))
    withSettings("spark.databricks.delta.stats.collect" -> false)(
      sql("INSERT INTO real VALUES (1, -1), (999, -2), (NULL, -3)"))
    "real"
  }

  private def manySlices[T](body: => T): T =
    withSettings("spark.sql.files.maxPartitionBytes" -> 20000)(body)

  test("GROUP BY and DISTINCT on the key take no shuffle and one pass") {
    spark.udf.register("own_sum", functions.udaf(AlignedSuite.OwnSum))
    val queries = Seq(
      "sum(v), avg(v)",
      "sort_array(collect_list(v))",
      "percentile(v, 0.5)",
      "own_sum(v)",
      "max(string(v)) FILTER (WHERE v > 9)")
      .map(calls =>
        s"SELECT k, $calls FROM $real GROUP BY k") :+ s"SELECT DISTINCT k, v % 2 FROM $real"
    manySlices(withAndWithoutAqe {
      for (query <- queries) {
        val ran = same(query)
        assert(ran.shuffles == 0 && aggregates(ran).size == 1, ran.plan)
      }
    })
    assert(
      sql(s"EXPLAIN SELECT sum(v) FROM $real GROUP BY k")
        .head()
        .getString(0)
        .contains("Aligned: keys=[k], slices=2"))
  }

  test("distinct counts take no shuffle, but ROLLUP does") {
    for (calls <- Seq(
        "count(DISTINCT v % 7), sum(v)",
        "count(DISTINCT v % 7), count(DISTINCT v % 5)")) {
      val ran = same(s"SELECT k, $calls FROM $real GROUP BY k")
      assert(ran.shuffles == 0 && aggregates(ran).size == 2, ran.plan)
    }
    assert(same(s"SELECT k, sum(v) FROM $real GROUP BY ROLLUP (k)").shuffles == 1)
  }

  test("Hive's functions and statistical moments keep their merge, with no shuffle") {
    spark.sessionState.functionRegistry.createOrReplaceTempFunction(
      "hive_max",
      HiveUDFExpressionBuilder.makeExpression("hive_max", classOf[GenericUDAFMax], _),
      "hive")
    for (call <- Seq("hive_max(v)", "var_pop(1e200 + v), covar_pop(1e200 + v, 1e200)")) {
      val ran = same(s"SELECT k, $call FROM $real WHERE v BETWEEN 0 AND 2 GROUP BY k")
      assert(ran.shuffles == 0 && aggregates(ran).size == 2, ran.plan)
    }
  }

  test("a user's function is not run for a group that has no rows") {
    spark.udf.register("own_sum", functions.udaf(AlignedSuite.OwnSum))
    def summed(trace: String) = gated(
      same(s"SELECT own_sum(id) FROM ${Spans.byTrace} WHERE trace_id = '$trace' GROUP BY trace_id"))
    assert(summed("t0035").rows.isEmpty && summed("t003").shuffles == 0)
  }

  test("one pass still spills") {
    withSettings("spark.sql.TungstenAggregate.testFallbackStartsAt" -> "2, 300") {
      assert(same(s"SELECT k, sum(v), count(DISTINCT v % 3) FROM $real GROUP BY k").shuffles == 0)
    }
  }

  test(
    "a filter on the grouping key becomes a seek, a filter on the rest and one local aggregate") {
    val ran = gated(same(
      s"SELECT trace_id, sum(ms) FROM ${Spans.byTrace} WHERE trace_id = 't003' AND ms < 900 GROUP BY trace_id"))
    assert(
      ran.shuffles == 0 && ran.files == 1 && aggregates(ran).map(
        _.asInstanceOf[BaseAggregateExec].groupingExpressions) == Seq(Nil))
    assert(!ran.named("Filter").exists(_.references.exists(_.name == "trace_id")))
    for (query <- Seq(
        "SELECT trace_id, 1 / count(*) FROM <t> WHERE trace_id = 't0035' GROUP BY trace_id",
        "SELECT count(*), sum(ms) FROM <t> WHERE trace_id = 'zzz'",
        "SELECT trace_id, n, sum(ms) FROM <t> WHERE trace_id = 't003' GROUP BY trace_id, n",
        "SELECT trace_id, sum(ms) FROM <t> WHERE trace_id IN ('t003', 't150') GROUP BY trace_id"
      ))
      assert(gated(same(query.replace("<t>", Spans.byTrace))).shuffles == 0, query)
  }

  test("a window and an aggregate share one slicing") {
    manySlices(withAndWithoutAqe {
      val ran = same(
        s"SELECT k, max(r) FROM (SELECT k, rank() OVER (PARTITION BY k ORDER BY v) AS r FROM $real) WHERE r < 9 GROUP BY k")
      assert(ran.shuffles == 0 && ran.lines("Aligned").size == 1)
    })
  }

  test("a slice is sorted by the prefix of its key, and then each run of ties") {
    val keys =
      Seq("NULL", "''", "'\\u0000'", "'é'", "'one long prefix' || id % 50", "hex(id % 900)")
    layOut(
      "words",
      s"SELECT elt(int(id % 6) + 1, ${keys.mkString(", ")}) AS k, id * 7919 % 30011 AS v, repeat('x', 500) AS pad FROM range(30000)",
      "k",
      3000)
    def ranked(table: String, more: String = "") =
      s"SELECT k, v, rank() OVER (PARTITION BY k ORDER BY v DESC)$more FROM $table"
    def sortsTies(query: String) = same(query).named("SortTies").size
    withoutBroadcast(withAndWithoutAqe {
      assert(sortsTies(ranked("words")) == 1 && sortsTies(ranked(real)) == 1)
      assert(sortsTies("SELECT count(*) FROM words a FULL JOIN words b USING (k, v)") == 2)
      assert(
        sortsTies(s"SELECT count(*) FROM $real a FULL JOIN $real b USING (k) WHERE a.v < 0") == 0)
    })
    assert(sortsTies(ranked("words", ", pad")) == 1, "runs too long to hold")

    layOut(
      "numbered",
      "SELECT 'customer-' || (1000000 + id) AS k, id AS v, -id AS n FROM range(200000)",
      "k",
      20000)
    val shared = gated(run(s"SELECT max(r) FROM (${ranked("numbered", " AS r")})"))
    assert(shared.lines("Aligned").nonEmpty && shared.named("SortTies").isEmpty)
  }

  test("joins on the key shuffle neither side, and a third side is shuffled to meet them") {
    layOut("other", "SELECT id DIV 2 AS k, id AS w FROM range(-20, 2400)", "k", 500)
    withSettings("spark.turnout.delimiter.enabled" -> false)(
      withoutBroadcast(manySlices(withAndWithoutAqe {
        for (kind <- Seq("INNER", "FULL", "LEFT ANTI"))
          assert(same(s"SELECT * FROM $real r $kind JOIN other o ON r.k = o.k").shuffles == 0, kind)
        assert(same(
          s"SELECT r.k, count(*) FROM $real r JOIN other o ON r.k = o.k JOIN other p ON p.k = o.k GROUP BY r.k").shuffles == 0)
        assert(same(
          s"SELECT * FROM $real r JOIN other o ON r.k = o.k JOIN range(900) g ON g.id = r.k").shuffles == 1)
      })))
  }

  test("a few outer keys are sought and joined in one task") {
    val exists =
      s"SELECT count(*) FROM ${Spans.alerts} a WHERE EXISTS (SELECT 1 FROM ${Spans.proxy} s WHERE s.trace_id = a.trace_id)"
    withAndWithoutAqe(assert(same(exists).shuffles == 0 && jobsIn(run(exists)) == 0))
    assert(
      reasons(
        exists.replace(Spans.alerts, s"(SELECT * FROM ${Spans.byChat} WHERE chat_id = 'c01')"),
        "aligned.few_keys",
        "fired").isEmpty)
    assert(
      reasons(
        s"SELECT v FROM range(2) r JOIN $real ON k = r.id",
        "aligned.few_keys",
        "fired").isEmpty,
      "it has a hot key")
  }

  test("partitions are slices too") {
    layOut("parted", Spans.rows, "id", 200, "PARTITIONED BY (n)")
    val ran = same("SELECT n, collect_set(ms % 1), count(*) FROM parted GROUP BY n")
    assert(ran.shuffles == 0 && ran.rowsRead == 2000)
  }

  test("a proxy routes by the grouping, unless a filter prunes another layout better") {
    val grouped = same(s"SELECT chat_id, sum(ms) FROM ${Spans.proxy} GROUP BY chat_id")
    assert(
      grouped.route("target") == Seq("by_chat") && grouped.route("reason") == Seq(
        "aligned_with_keys"))
    val filtered =
      gated(same(s"SELECT chat_id, sum(ms) FROM ${Spans.proxy} WHERE id < 100 GROUP BY chat_id"))
    assert(filtered.route("target") == Seq("by_time"))
  }

  test("other queries keep their shuffle and their parallelism") {
    assert(same(s"SELECT ms, count(*) FROM ${Spans.byTrace} GROUP BY ms").shuffles == 1)
    assert(same(s"SELECT upper(trace_id), count(*) FROM ${Spans.byTrace} GROUP BY 1").shuffles == 1)
    assert(sql(s"SELECT * FROM ${Spans.byTrace} WHERE trace_id > 't010'").rdd.getNumPartitions == 2)
    val off = withSettings("spark.turnout.aligned.enabled" -> false)(
      same(s"SELECT k FROM $real GROUP BY k"))
    assert(off.shuffles == 1)
  }

  test("the gate says why it declines") {
    val rows =
      "SELECT id, id DIV 10 AS k, int(id % 3) AS third, IF(id < 280000, 0, id) AS hot, md5(string(id)) AS pad FROM range(300000)"
    layOut("large", rows, "id", 30000)
    layOut("mixed", rows, "pad", 30000, "CLUSTER BY (k)")
    layOut("thirds", rows, "id", 100000, "PARTITIONED BY (third)")
    def verdict(table: String, key: String) =
      gated(reasons(s"SELECT $key, sum(id) FROM $table GROUP BY $key", "aligned", "declined"))
    assert(gated(run("SELECT k, max(id) FROM large GROUP BY k")).shuffles == 0)
    assert(verdict(Spans.byTrace, "trace_id").contains("tiny"))
    assert(
      gated(reasons("SELECT k, max(id) FROM large GROUP BY k ORDER BY 2", "aligned", "declined"))
        .contains("twice"))
    assert(gated(run("SELECT k, max(id) FROM large GROUP BY k ORDER BY 2 LIMIT 5")).shuffles == 0)
    assert(verdict("mixed", "k").contains("read twice"))
    assert(verdict("thirds", "third").contains("few groups"))
    assert(verdict("large", "hot").nonEmpty)
    assert(
      withSettings(
        "spark.sql.leafNodeDefaultParallelism" -> 200,
        "spark.sql.files.openCostInBytes" -> 1000)(verdict("large", "k"))
        .contains("too few slices"))
  }
}

object AlignedSuite {

  /** It fails on no rows. */
  private object OwnSum extends Aggregator[Long, java.lang.Long, Long] {
    override def zero: java.lang.Long = null
    override def reduce(sum: java.lang.Long, value: Long): java.lang.Long = merge(sum, value)
    override def merge(left: java.lang.Long, right: java.lang.Long): java.lang.Long =
      if (left == null) right else if (right == null) left else left + right
    override def finish(sum: java.lang.Long): Long = sum.longValue()
    override def bufferEncoder: Encoder[java.lang.Long] = Encoders.LONG
    override def outputEncoder: Encoder[Long] = Encoders.scalaLong
  }
}
