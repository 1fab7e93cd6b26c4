package dev.turnout.writes

import scala.util.Random

import dev.turnout.notebooks.Scans
import dev.turnout.support.TestSpark

/** Writes whose source or subquery finds rows of the target itself. */
class IndexedWritesSuite extends TwinWritesSuite {
  private lazy val table = {
    val folder = fixture("people", "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql(
      "CALL turnout.add_index(table => 'people', name => 'by_upper', keys => 'upper(email)')",
      "DELETE FROM people WHERE k % 100 = 9",
      "INSERT INTO people VALUES (5000, upper(md5('7')), 0, NULL), (5001, NULL, 0, NULL)"
    )
    folder
  }

  private def rowsRead(steps: Steps): Seq[Long] = 
    steps.plans.filterNot(Scans.lines(_).isEmpty).map(Scans.rows)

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

  test("a source that joins the target reads only its keys' rows") {
    val merge = slowlyChanging(updates(Seq(10, 11, 109, 3500, 9000)))
    val steps = sameWrite(table, merge)
    assert(steps.lines.exists(_.startsWith("Delimiter: ")), steps.lines)
    assert(!steps.lines.exists(_.contains("3500")) && rowsRead(steps).max < 200, rowsRead(steps))
    val off = withSettings("spark.turnout.writes.enabled" -> false) {
      stepsOf(sql(merge.replace("<t>", name(copyOf(table)))))
    }
    assert(off.lines.isEmpty)
  }

  test("other sources that read the target give stock's result") {
    val random = new Random(TestSpark.seed)
    def keys = updates(Seq.fill(4)(random.nextInt(5100)).distinct :+ "NULL")
    val merges = Seq(
      "MERGE INTO <t> t USING (SELECT k + 1 AS k FROM <t> WHERE k < 20) s ON t.k = s.k WHEN MATCHED THEN DELETE",
      "MERGE INTO <t> t USING (SELECT k FROM <t> LIMIT 4002) s ON t.k = s.k WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k)",
      slowlyChanging(keys, "<t> VERSION AS OF 0")
    ) ++ Seq.fill(TestSpark.campaign - 1)(slowlyChanging(keys))
    (if (TestSpark.isLong) merges else merges.take(1)).foreach(sameWrite(table, _))
  }

  test("a subquery on an indexed expression decodes just the rows that it changes") {
    val listed = "(SELECT upper(md5(string(id * 7))) AS e FROM range(1, 4))"
    val keys = "upper(email) IN (upper(md5('7')), upper(md5('14')), upper(md5('21')))"
    val (own, other) = (table, copyOf(table))
    for ((verb, condition) <- Seq(
        "UPDATE <t> t SET v = v + 1" -> s"EXISTS (SELECT 1 FROM $listed WHERE e = upper(t.email))",
        "DELETE FROM <t>" -> s"upper(email) IN $listed")) {
      val steps = stepsOf(sql(s"${verb.replace("<t>", name(own))} WHERE $condition"))
      twin.run(s"${verb.replace("<t>", name(other))} WHERE $keys")
      assert(rowsOf(own) == rowsOf(other))
      // Both the SELECT and the step that finds the files search the index.
      assert(steps.lines.count(_.contains("name=by_upper")) >= 2, steps.lines)
      assert(steps.rows.nonEmpty && rowsRead(steps).max <= 12, rowsRead(steps))
    }
  }

  test("fields and elements are keys too, and one that fails on other rows fails nothing") {
    layOut(
      "odd",
      "SELECT id, IF(id = 350, 'x', string(id)) AS text, named_struct('a', id * 7 % 400) AS s, map('k', id * 3 % 400) AS m FROM range(400)",
      "id",
      100,
      "TBLPROPERTIES (delta.enableDeletionVectors = true)"
    )
    for ((keys, n) <- Seq("s.a", "m['k']", "int(text) * 3 % 400").zipWithIndex)
      sql(s"""CALL turnout.add_index(table => 'odd', name => 'i$n', keys => "$keys")""")
    for (key <- Seq("s.a", "m['k']")) {
      val steps = stepsOf(sql(s"DELETE FROM odd WHERE $key IN (SELECT id * 21 FROM range(1, 2))"))
      assert(steps.rows.nonEmpty && steps.rows.max == 1, key)
    }
    sql("DELETE FROM odd WHERE text IN (SELECT explode(array('x', '5', '399')))")
    assert(
      run("SELECT id FROM range(400) EXCEPT SELECT id FROM odd").rows ==
        Seq("3", "350", "399", "5", "7"))
  }
}
