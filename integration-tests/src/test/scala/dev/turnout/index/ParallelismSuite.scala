package dev.turnout.index

import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

/** On 16 task slots, a scan that reads much keeps as many tasks as stock gives it. */
class ParallelismSuite extends IndexedSuite {
  private lazy val tables = sql(
    """CREATE TABLE facts USING delta AS SELECT id, int(id % 5) AS country, int(id * 7 % 4000) AS city,
      |int(IF(id % 2 = 0, 0, id)) AS skewed, '{"a": 1}' AS json FROM range(0, 32000, 1, 16)""".stripMargin,
    "CREATE TABLE few USING delta AS SELECT int(id) AS k, string(id) AS name FROM range(0, 5, 1, 1)",
    "CREATE INDEX by_country ON facts (country) OPTIONS (upkeep = 'manual')",
    "CREATE INDEX by_city ON facts (city) OPTIONS (upkeep = 'manual')"
  )

  /** The table counts as one of 3.2 million rows. */
  private def onCluster[T](body: => T): T = {
    assert(tables.isEmpty)
    withSettings(
      "spark.sql.leafNodeDefaultParallelism" -> 16,
      "spark.sql.files.openCostInBytes" -> "40k",
      "spark.turnout.costGates.scale" -> 100)(body)
  }

  private def tasks(operators: Seq[SparkPlan]): Int = operators.collect {
    case scan: BatchScanExec => scan.inputRDD.getNumPartitions
    case scan: FileSourceScanExec => scan.inputRDD.getNumPartitions
  }.max

  private def isOneTask(key: String): Boolean = {
    val query = s"SELECT name, max(json) FROM facts JOIN few ON k = $key GROUP BY name"
    val ran = same(query)
    val fired = reasons(query, "aligned.few_keys", "fired").nonEmpty
    assert(ran.named("BroadcastHashJoin").isEmpty == fired, ran.plan)
    fired
  }

  test("whatever reads much keeps stock's tasks, with or without an index") {
    onCluster(
      withSettings("spark.turnout.layout.fileBytes" -> "4k")(sql(
        "CREATE INDEX by_skewed ON facts (skewed) OPTIONS (include = 'json', upkeep = 'manual')")))
    val parsed = "get_json_object(json, '$.a')"
    for (query <- Seq(
        s"SELECT $parsed FROM facts WHERE country = 1",
        s"SELECT max($parsed) FROM facts WHERE country = 1",
        s"SELECT country, max($parsed) FROM facts WHERE country IN (1, 2) GROUP BY country",
        s"SELECT max($parsed) FROM facts WHERE skewed = 0",
        s"SELECT max($parsed), max(id) FROM facts WHERE skewed = 0",
        s"SELECT max($parsed) FROM facts WHERE city < 2000",
        s"SELECT max($parsed) FROM facts WITH (index = 'by_city') WHERE city < 2000",
        s"SELECT name, max($parsed) FROM facts JOIN few ON k = country GROUP BY name",
        s"SELECT name, max($parsed) FROM facts JOIN few ON k = skewed GROUP BY name"
      )) withClue(query) {
      val (ran, stocks) = onCluster(gated((same(query), twin.run(query))))
      assert(tasks(stocks.operators) == 16 && tasks(ran.operators) >= 12, ran.plan)
    }
  }

  test("a lookup takes one task, on the driver") {
    val lookup = "SELECT * FROM facts WHERE city = 7 AND id < 4000"
    assert(
      onCluster(gated(tasks(same(lookup).operators))) == 1 && onCluster(
        gated(jobsIn(run(lookup)))) == 0)
  }

  test("a few keys are joined in one task only if each has few rows") {
    assert(onCluster(Seq("city", "country", "skewed").map(isOneTask)) == Seq(true, false, false))
  }

  test("and only while the index covers most of the table") {
    sql("INSERT INTO facts SELECT * FROM facts")
    assert(!onCluster(isOneTask("city")))
  }
}
