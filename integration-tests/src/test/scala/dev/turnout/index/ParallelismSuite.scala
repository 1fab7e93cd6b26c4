package dev.turnout.index

/** An index must not turn a scan that reads much into one task. */
class ParallelismSuite extends IndexedSuite {
  private lazy val tables = sql(
    """CREATE TABLE facts USING delta AS SELECT id, int(id % 5) AS country, int(id * 7 % 4000) AS city,
      |int(IF(id % 2 = 0, 0, id)) AS skewed, md5(string(id)) AS pad FROM range(0, 20000, 1, 8)""".stripMargin,
    "CREATE TABLE few USING delta AS SELECT int(id) AS k, string(id) AS name FROM range(0, 5, 1, 1)",
    "CREATE INDEX by_country ON facts (country) OPTIONS (upkeep = 'manual')",
    "CREATE INDEX by_city ON facts (city) OPTIONS (upkeep = 'manual')",
    "CREATE INDEX by_skewed ON facts (skewed) OPTIONS (upkeep = 'manual')"
  )

  private def isOneTask(key: String): Boolean = {
    assert(tables.isEmpty)
    val query = s"SELECT name, max(pad) FROM facts JOIN few ON k = $key GROUP BY name"
    val ran = same(query)
    val fired = reasons(query, "aligned.few_keys", "fired").nonEmpty
    assert(ran.named("BroadcastHashJoin").isEmpty == fired, ran.plan)
    fired
  }

  test("a few keys are joined in one task only if each has few rows") {
    assert(Seq("city", "country", "skewed").map(isOneTask) == Seq(true, false, false))
  }

  test("and only while the index covers most of the table") {
    withSettings("spark.sql.files.maxPartitionBytes" -> "100k") {
      assert(isOneTask("city"))
      sql("INSERT INTO facts SELECT * FROM facts")
      assert(!isOneTask("city"))
    }
  }
}
