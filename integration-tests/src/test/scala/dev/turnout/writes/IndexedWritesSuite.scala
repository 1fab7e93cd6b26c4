package dev.turnout.writes

import scala.util.Random

import dev.turnout.notebooks.Scans
import dev.turnout.support.TestSpark

/** Writes whose source or subquery finds rows of the target itself. */
class IndexedWritesSuite extends TwinWritesSuite {

  /** The DELETEs and UPDATEs leave deleted rows and uncovered files for the MERGEs. */
  private lazy val table = {
    withSettings("parquet.page.row.count.limit" -> 25, "parquet.page.size.row.check.min" -> 5) {
      layOut(
        "people",
        """SELECT IF(id = 0, NULL, id) AS k, md5(string(id)) AS email, int(id % 7) AS v,
          |IF(id = 350, 'x', string(id)) AS text, named_struct('a', id * 7 % 1000) AS s,
          |map('k', id * 3 % 1000) AS m FROM range(0, 1000, 1, 1)""".stripMargin,
        "k",
        250,
        "TBLPROPERTIES (delta.enableDeletionVectors = true)"
      )
    }
    sql("CREATE INDEX by_upper ON people (upper(email))")
    folderOf("people")
  }

  private def rowsRead(steps: Steps): Seq[Long] =
    steps.plans.filterNot(Scans.lines(_).isEmpty).map(Scans.rows)

  /** Runs a DELETE or UPDATE, and checks that it leaves the rows that a stock query gave before. */
  private def change(statement: String, rest: String): Steps = {
    val expected = twin.run(rest.replace("<t>", name(table))).rows
    val steps = stepsOf(sql(statement.replace("<t>", name(table))))
    assert(twin.run(s"SELECT k, v FROM ${name(table)}").rows == expected, statement)
    assert(!lastCommit(table).get("operationParameters").toString.toLowerCase.contains("tryeval"))
    steps
  }

  private def delete(condition: String): Steps =
    change(
      s"DELETE FROM <t> WHERE $condition",
      s"SELECT k, v FROM <t> WHERE ($condition) IS NOT TRUE")

  /** Closes the rows whose `v` changes, and adds their successors. */
  private def slowlyChanging(updates: String, target: String = "<t>") =
    s"""MERGE INTO <t> t USING (
      |  SELECT k AS key, * FROM $updates UNION ALL
      |  SELECT NULL, u.* FROM $updates u JOIN $target c ON u.k = c.k WHERE c.v >= 0 AND c.v <> u.v
      |) s ON t.k = s.key
      |WHEN MATCHED AND t.v <> s.v THEN UPDATE SET v = -1
      |WHEN NOT MATCHED THEN INSERT (k, v) VALUES (s.k, s.v)""".stripMargin

  private def updates(keys: Seq[Any]) =
    s"(SELECT * FROM VALUES ${keys.map(key => s"(bigint($key), 3)").mkString(", ")} AS u(k, v))"

  test("a subquery on an indexed expression decodes just the rows that it changes") {
    val listed = "(SELECT upper(md5(string(id * 7))) AS e FROM range(1, 4))"
    def update = change(
      s"UPDATE <t> t SET v = v + 1 WHERE EXISTS (SELECT 1 FROM $listed WHERE e = upper(t.email))",
      "SELECT k, IF(k IN (7, 14, 21), v + 1, v) FROM <t>")
    val updated = Option.when(TestSpark.isLong)(update)
    for (steps <- delete(s"upper(email) IN $listed") +: updated.toSeq) {
      // Both the SELECT and the step that finds the files search the index.
      assert(steps.lines.count(_.contains("name=by_upper")) >= 2, steps.lines)
      assert(steps.rows.nonEmpty && rowsRead(steps).max <= 12, rowsRead(steps))
    }
  }

  test("fields and elements are keys too") {
    for ((key, n) <- Seq("s.a", "m['k']").zipWithIndex if n == 0 || TestSpark.isLong) {
      sql(s"CREATE INDEX i$n ON ${name(table)} ($key)")
      val steps = delete(s"$key IN (SELECT id * 21 FROM range(${n + 1}, ${n + 2}))")
      assert(steps.rows.nonEmpty && steps.rows.max == 1, key)
    }
  }

  test("a key that fails on some rows fails nothing, even if it computes a part twice") {
    sql(s"CREATE INDEX odd ON ${name(table)} (int(text) * 3 % 400, bigint(text) * bigint(text))")
    val steps = change(
      "UPDATE <t> SET v = 8 WHERE text IN (SELECT explode(array('x', '5', '999')))",
      "SELECT k, IF(k IN (350, 5, 999), 8, v) FROM <t>")
    assert(steps.lines.exists(_.contains("a write may change")), steps.lines)
  }

  test("a source that joins the target reads only its keys' rows") {
    val merge = slowlyChanging(updates(Seq(3, 5, 7, 11, 876, 9000)))
      .replace(") s ON", "UNION ALL SELECT k + 1, k, v FROM <t> WHERE k BETWEEN 600 AND 602) s ON")
    val steps = sameWrite(table, merge)
    assert(steps.lines.exists(_.startsWith("Delimiter: ")), steps.lines)
    assert(!steps.lines.exists(_.contains("9000")) && rowsRead(steps).max < 200, rowsRead(steps))
    if (TestSpark.isLong) withSettings("spark.turnout.writes.enabled" -> false) {
      assert(stepsOf(sql(merge.replace("<t>", name(copyOf(table))))).lines.isEmpty)
    }
  }

  if (TestSpark.isLong) test("other sources that read the target give stock's result") {
    val random = new Random(TestSpark.seed)
    def keys = updates(Seq.fill(4)(random.nextInt(1100)).distinct :+ "NULL")
    val merges = Seq(
      "MERGE INTO <t> t USING (SELECT k FROM <t> LIMIT 1002) s ON t.k = s.k WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k)",
      slowlyChanging(keys, "<t> VERSION AS OF 0")
    ) ++ Seq.fill(TestSpark.campaign - 1)(slowlyChanging(keys))
    merges.foreach(sameWrite(table, _))
  }
}
