package dev.turnout.index

import java.nio.file.Path

import org.apache.commons.io.FileUtils
import org.apache.spark.SPARK_VERSION

import dev.turnout.support.{Logs, TestSpark}

/** Opens indexes as they were first stored. Later releases add fixtures, and change none. */
class StoredIndexSuite extends IndexedSuite {
  private def copyOf(fixture: String): Path = {
    val copy = TestSpark.newDirectory()
    FileUtils.copyDirectory(
      TestSpark.root.resolve(s"integration-tests/fixtures/$fixture").toFile,
      copy.toFile)
    copy
  }

  test("format 3: both places, partitions and erased rows are understood") {
    val old = s"delta.`${copyOf("format-3")}`"
    val covering = same(s"SELECT id, p FROM $old WHERE user = 1")
    assert(covering.rows == Seq("1 | 1", "4 | 0") && access(covering) == Seq("by_user covering"))
    val fetch = same(s"SELECT id FROM $old WHERE lower(email) = 'u4'")
    assert(fetch.rows == Seq("4") && access(fetch) == Seq("by_email fetch"))
    assert(same(s"SELECT id FROM $old VERSION AS OF 0 WHERE user = 1").rows == Seq("1", "4", "7"))
    assert(call("maintain", old).map(_.getString(2)) == Seq("nothing", "nothing"))
  }

  test("format 2: the next write moves the runs") {
    val copy = copyOf("format-2")
    sql(s"INSERT INTO delta.`$copy` VALUES (10, 1, 'U10')")
    assert(Logs.filesIn(copy.resolve("_turnout"), ".parquet").isEmpty)
    assert(access(same(s"SELECT id FROM delta.`$copy` WHERE user = 1")) == Seq("by_user covering"))
  }

  test("format 2: definitions, runs and erased rows are understood") {
    val copy = copyOf("format-2")
    val old = s"delta.`$copy`"
    for ((query, index, rows) <- Seq(
        (s"SELECT id FROM $old WHERE lower(email) = 'u4'", "by_email fetch", Seq("4")),
        (s"SELECT id FROM $old WHERE user = 1", "by_user covering", Seq("1", "4")),
        (
          s"SELECT id FROM $old VERSION AS OF 0 WHERE user = 1",
          "by_user covering",
          Seq("1", "4", "7"))
      )) {
      val ran = same(query)
      assert(ran.rows == rows && access(ran) == Seq(index), query)
    }
    assert(call("maintain", old).map(_.getString(2)) == Seq("moved", "moved"))
    assert(Logs.filesIn(copy.resolve("_turnout"), ".parquet").isEmpty)
    assert(access(same(s"SELECT id FROM $old WHERE user = 1")) == Seq("by_user covering"))
  }

  test("format 3: the terms of a text, an array, a map and a VARIANT are understood") {
    assume(SPARK_VERSION >= "4.1", "the Parquet of 4.0 cannot open a file that marks a VARIANT")
    val old = s"delta.`${copyOf("format-3-search")}`"
    // Row 7 has a VARIANT past the limit of depth, so every search of that column decodes it.
    for ((condition, index, ids, decoded) <- Seq(
        ("message ILIKE '%NECTION RESET BY P%'", "words", Seq(1, 5), 2),
        ("message LIKE '%Café%' OR message LIKE '%東京%'", "words", Seq(2, 3), 2),
        ("message RLIKE 'zzzend| 8f14e45f '", "words", Seq(4, 6), 2),
        ("arrays_overlap(tags, array('host-1', repeat('t', 70)))", "by_tags", Seq(1, 4, 5), 3),
        ("attrs['order'] = 3 OR map_contains_key(attrs, 'k2')", "by_attrs", Seq(2, 3), 2),
        ("try_variant_get(v, '$.user.id', 'int') = 2", "by_v", Seq(2), 2),
        ("try_variant_get(v, '$.items[0]', 'string') IN ('S3', 'S7')", "by_v", Seq(3, 7), 2),
        ("try_variant_get(v, '$.ok', 'boolean') = false", "by_v", Seq(0), 2)
      )) withClue(condition + ": ") {
      val ran = same(s"SELECT id FROM $old WHERE $condition")
      assert(ran.rows == ids.map(_.toString) && access(ran) == Seq(s"$index fetch"))
      assert(ran.rowsRead == decoded)
    }
    assert(call("maintain", old).map(_.getString(2)) == Seq.fill(4)("nothing"))
  }

  test("format 3: a summary's totals are understood, and another Spark's sketches are rebuilt") {
    val old = s"delta.`${copyOf("format-3-summary")}`"
    def isServed(totals: String) = {
      val ran = same(s"SELECT to_date(ts), service, p, $totals FROM $old GROUP BY ALL")
      access(ran) == Seq("totals summary") && ran.lines("DeltaScan").isEmpty
    }
    assert(
      isServed(
        "count(*), avg(ms), sum(fee), sum(price), min(ms), max_by(ms, id), count_if(ms > 50)"))
    val sketches =
      "approx_count_distinct(ms), hll_sketch_estimate(hll_sketch_agg(ms)), approx_percentile(ms, 1)"
    val isSameSpark = SPARK_VERSION.startsWith("4.1.")
    assert(isServed(sketches) == isSameSpark)
    assert(call("maintain", old).forall(_.getString(2) == "nothing") == isSameSpark)
    assert(isServed(sketches))
  }
}
