package dev.turnout.rules

import dev.turnout.support.{Spans, TurnoutSuite}

/** Filters that statistics cannot decide, and that the reader tests before it decodes the rest. */
class ProbingSuite extends TurnoutSuite {
  private lazy val deleted = {
    layOut("holes", Spans.rows, "id", 200, "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql("DELETE FROM holes WHERE id % 200 > 20 AND id > 1500 OR ms = 0")
    "holes"
  }

  test("only the rows that pass a filter are decoded in full") {
    for (where <- Seq(
        "ms % 100 = 7",
        "ms > 979",
        "ms * n = 4 OR ms < 3",
        "chat_id LIKE '%39'",
        "n = 1 AND ms < 20 OR n IS NULL AND ms > 980")) {
      val ran = same(s"SELECT * FROM ${Spans.byTime} WHERE $where")
      assert(ran.rowsRead == ran.rows.size && ran.rows.nonEmpty, where)
    }
  }

  test("a filter is not tested twice if it reads most columns, or calls users' code") {
    assert(same(s"SELECT ms FROM ${Spans.byTime} WHERE ms > 979 AND ms % 2 = 0").rowsRead == 2000)
    val calls = spark.sparkContext.longAccumulator
    spark.udf.register("counted", (ms: Int) => { calls.add(1); ms % 100 == 7 })
    assert(run(s"SELECT * FROM ${Spans.proxy} WHERE counted(ms)").rows.size == 20)
    assert(calls.sum == 2000)
  }

  test("a lambda sees the NULL items of an array") {
    layOut(
      "lists",
      "SELECT id, array(1, IF(id = 7, NULL, 2)) AS a, sha2(string(id), 512) AS pad, id AS b FROM range(1000)",
      "id",
      500)
    val ran = same("SELECT * FROM lists WHERE exists(a, x -> x IS NULL)")
    assert(ran.rows.size == 1 && ran.rowsRead == 1)
    assert(
      same("SELECT * FROM lists WHERE exists(a, x -> x = 0) OR b = 9 ORDER BY id LIMIT 1").rows.head
        .startsWith("9 |"))
  }

  test("a deleted row raises no error, and a live one does") {
    assert(same(s"SELECT * FROM $deleted WHERE 1000 DIV ms = 500").rows.nonEmpty)
    refused(s"SELECT * FROM ${Spans.byTime} WHERE 1000 DIV ms = 500", "DIVIDE_BY_ZERO")
  }

  private def latest(table: String, where: String, order: String = "ts DESC") =
    same(s"SELECT * FROM $table WHERE $where ORDER BY $order, id LIMIT 10")

  test("the first rows under a filter are read in key order, until no file can beat them") {
    for (order <- Seq("ts DESC", "ts", "id DESC NULLS FIRST")) {
      val ran = latest(Spans.byTime, "n = 1", order)
      assert(ran.files == 1 && ran.rowsRead < 100, order)
    }
    assert(latest(Spans.byTime, "ms % 100 = 0").files == 5)
    assert(latest(Spans.byTime, "ms % 100 = 100").files == 10)
    withSettings("spark.turnout.driver.maxBytes" -> 0) {
      assert(latest(Spans.byTime, "n = 1").files == 2)
    }
  }

  test("deleted rows, NULLs and ties do not cut the reading short") {
    assert(latest(deleted, "n = 1").files == 3)
    latest(deleted, "1000 DIV ms > 1")
    for (order <- Seq("n", "n DESC", "n NULLS LAST", "chat_id DESC"))
      latest(Spans.byTime, "ms % 3 = 0", order)
  }

  test("rows that users' code may yet drop are not counted") {
    spark.udf.register("early", (id: Long) => id < 300)
    val ran = run(s"SELECT id FROM ${Spans.byTime} WHERE early(id) ORDER BY ts DESC LIMIT 2")
    assert(ran.ordered == Seq("299", "298") && ran.files == 10)
  }
}
