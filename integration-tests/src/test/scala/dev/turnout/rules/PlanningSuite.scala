package dev.turnout.rules

import dev.turnout.rules.plan.Rewritten
import scala.jdk.CollectionConverters._

import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation

import dev.turnout.domain.{Column, Domain, KeyType}
import dev.turnout.rules.plan.{Needs, Planning, TurnoutRelation, Workload}
import dev.turnout.scan.{Goal, ScanPlan, Slicing}
import dev.turnout.scan.exec.TurnoutScan
import dev.turnout.support.{Ran, Spans, TurnoutSuite}

/** What the pipeline promises every rule. */
class PlanningSuite extends TurnoutSuite {
  test("a rule that throws leaves the plan and says so, unless a setting makes it fail") {
    val decisions = new java.util.HashSet[Planning.Decision]
    val planning =
      new Planning(
        spark.asInstanceOf[org.apache.spark.sql.classic.SparkSession],
        decisions,
        new Needs(new Workload))
    val plan = OneRowRelation()
    def broken() = planning.guarded("broken", plan, _ => throw new IllegalStateException("bug"))
    assert(withSettings("spark.turnout.failOnRuleError" -> false)(broken()) eq plan)
    assert(
      decisions.asScala.map(_.reason) == Set("it failed: java.lang.IllegalStateException: bug"))
    intercept[IllegalStateException](broken())
  }

  test("a scan plan refuses promises that it could not keep") {
    val leaf =
      Rewritten
        .toRun(
          sql(
            s"SELECT id FROM ${Spans.byTrace} WHERE trace_id > 't1'").queryExecution.optimizedPlan)
        .collectLeaves()
        .head
    val scan = TurnoutRelation.scanOf(leaf).get
    val request = scan.plan.request
    def column(name: String) =
      new Column(java.util.List.of(name), KeyType.of(request.layouts.schema.apply(name).dataType))
    val slices = Slicing.of(column("id"), java.util.List.of())
    assert(new TurnoutScan(ScanPlan.of(request).sliced(slices, scan.route)).isWorthKeeping)
    intercept[IllegalArgumentException](ScanPlan.of(request).sliced(slices, null))
    intercept[IllegalArgumentException](
      ScanPlan.of(request.withGoal(new Goal.AnyRows(1))).sliced(slices, scan.route))
    intercept[IllegalArgumentException](
      ScanPlan.of(request).enforcing(java.util.Map.of(column("ms"), Domain.NULL), scan.route))
  }

  test("a plan that is optimised again reads the same rows") {
    val recursive =
      s"""WITH RECURSIVE r(id) AS (SELECT id FROM ${Spans.proxy} WHERE trace_id = 't003'
        |UNION ALL SELECT s.id FROM r JOIN ${Spans.byTime} s ON s.id = r.id + 700 WHERE s.ms > 5) SELECT * FROM r""".stripMargin
    assume(
      org.apache.spark.SPARK_VERSION >= "4.1" || scala.util.Try(twin.run(recursive)).isSuccess,
      "Stock Spark 4.0 fails on it.")
    val ran: Ran = same(recursive)
    assert(ran.rows.size > 10)
  }
}
