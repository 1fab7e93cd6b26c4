package dev.turnout.advice

import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.Literal

import dev.turnout.index.IndexedSuite

/** What `turnout.advise` proposes, under the costs that users get. */
class AdviceSuite extends IndexedSuite {

  /** Four rows to a `part`, and 400 to a `day`. Only `id` and `day` follow the files. */
  private lazy val sales = {
    layOut(
      "sales",
      """SELECT id, int(id / 400) AS day, id % 9973 AS part, id % 5 AS `a-b`,
        |md5(string(id)) AS note FROM range(40000)""".stripMargin,
      "id",
      5000
    )
    "sales"
  }

  private lazy val dimensions = sql(
    "CREATE TABLE chosen USING delta AS SELECT id AS part FROM range(0, 300, 3)",
    "CREATE TABLE parts USING delta AS SELECT id AS part, id % 499 AS brand FROM range(9973)",
    "CREATE TABLE days USING delta AS SELECT int(id) AS day, id DIV 2 AS week FROM range(100)"
  )

  private def costed[T](body: => T): T = scaled(10)(body)

  private def advice(query: String): Seq[Row] = {
    assert(dimensions != null)
    val rows = costed(sql(s"CALL turnout.advise(query => ${Literal(query).sql})").collect()).toSeq
    assert(rows.forall(row => row.getAs[Long]("bytes_saved") > row.getAs[Long]("estimated_bytes")))
    rows
  }

  private def keys(query: String): Seq[String] = advice(query).map(_.getAs[String]("keys"))

  /** Makes the one index that is proposed for a query, and returns how the query then uses it. */
  private def followed(query: String): Seq[String] = {
    val Seq(statement) = advice(query).map(_.getAs[String]("statement")): @unchecked
    sql(statement)
    try {
      assert(advice(query).isEmpty)
      access(costed(same(query)))
    } finally call("indexes", sales).foreach(row => sql(s"DROP INDEX ${row(0)} ON $sales"))
  }

  test("a lookup gets an index that it then uses, one for all its keys and spellings") {
    assert(followed(s"SELECT * FROM $sales WHERE note = md5('7') AND part = 7").size == 1)
    assert(
      keys(s"SELECT * FROM $sales WHERE part = 7 UNION ALL SELECT * FROM $sales WHERE 8 = PART") ==
        Seq("part"))
  }

  test(
    "nothing is proposed for a small table, a common value, a pruned scan or a table's own key") {
    layOut("small", "SELECT id, md5(string(id)) AS email FROM range(400)", "id", 400)
    sql("CREATE TABLE own USING delta CLUSTER BY (id) AS SELECT id FROM range(99)")
    for (query <- Seq(
        "SELECT * FROM small WHERE email = 'x'",
        s"SELECT * FROM $sales WHERE `a-b` = 1",
        s"SELECT * FROM $sales WHERE part IN (${(0 until 9000 by 9).mkString(", ")})",
        s"SELECT * FROM $sales WHERE part = 7 AND day = 3",
        s"SELECT * FROM $sales WHERE part IS NULL"
      )) assert(advice(query).isEmpty, query)
    assert(sql("CALL turnout.advise(query => 'SELECT * FROM own WHERE id = 7')").isEmpty)
  }

  test("a join gets a covering index only while its keys leave most of that unread") {
    def join(outer: String) = s"SELECT sum(`a-b`) FROM $outer JOIN $sales USING (part)"
    assert(followed(join("chosen")) == Seq("by_part covering"))
    // The dimension is large, but a sample shows that its filter leaves few keys.
    assert(keys(join("(SELECT * FROM parts WHERE brand = 7)")) == Seq("part"))
    for (many <- Seq("parts", "(SELECT * FROM parts WHERE brand > 7)", "range(550) AS r(part)"))
      assert(advice(join(many)).isEmpty, many)
  }

  test("a star join gets an index only if its dates leave much of the table") {
    val star = s"SELECT sum(`a-b`) FROM $sales JOIN chosen USING (part) JOIN days USING (day)"
    assert(advice(s"$star WHERE week = 3").isEmpty)
    assert(costed(same(s"$star WHERE week = 3")).rowsRead < 6000)
    assert(keys(s"$star WHERE week >= 3") == Seq("part"))
  }

  test("a grouping gets a sorted copy, which a filter on the table's own order then passes over") {
    def grouped(test: String) =
      s"SELECT count(*) FROM (SELECT note, max(part) AS m FROM $sales $test GROUP BY note) WHERE m = 7"
    assert(advice(grouped("WHERE day < 50")).isEmpty)
    assert(keys(grouped("")) == Seq("note"))
    sql(s"CREATE INDEX narrow ON $sales (part) OPTIONS (include = 'day')")
    try {
      def ranked(test: String) =
        costed(same(s"""SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY part ORDER BY day) AS r
          |FROM $sales $test)""".stripMargin))
      assert(access(ranked("")) == Seq("narrow covering"))
      assert(access(ranked("WHERE day < 25")).isEmpty)
    } finally sql(s"DROP INDEX narrow ON $sales"): Unit
  }

  test("an aggregate of few groups gets a summary, also below a join") {
    assert(followed(
      s"SELECT `a-b`, avg(part), approx_count_distinct(note, 0.1), max(try_divide(id, part)) FROM $sales GROUP BY 1") == Seq(
      "by_a_b summary"))
    val weekly = s"SELECT week, sum(part) FROM $sales JOIN days USING (day) GROUP BY 1"
    assert(followed(weekly) == Seq("by_day summary"))
    assert(advice(s"SELECT `a-b`, stddev(part) FROM $sales GROUP BY 1").isEmpty)
  }
}
