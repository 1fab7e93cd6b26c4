package dev.turnout.search

import dev.turnout.index.IndexedSuite

/** Search indexes serve columns that Spark pads or prunes, and cost other predicates nothing. */
class SearchedColumnsSuite extends IndexedSuite {
  private lazy val notes = {
    sql(
      "CREATE TABLE notes (id BIGINT, code CHAR(12), name VARCHAR(12), meta STRUCT<n: BIGINT, tags: ARRAY<STRING>, v: VARIANT>) USING delta",
      """INSERT INTO notes SELECT id, concat('ab w', id), concat('w', id),
        |named_struct('n', id, 'tags', array(concat('t', id)), 'v', parse_json(concat('{"a":', id, '}'))) FROM range(0, 50, 1, 1)""".stripMargin,
      "CREATE INDEX by_code ON notes USING text (code)",
      "CREATE INDEX by_name ON notes USING text (name)",
      "CREATE INDEX by_tags ON notes (meta.tags)",
      "CREATE INDEX by_v ON notes (meta.v)"
    )
    "notes"
  }

  private def served(condition: String, index: String): Unit = {
    val ran = same(s"SELECT id FROM $notes WHERE $condition")
    assert(ran.rows == Seq("17") && access(ran) == Seq(s"$index fetch"), condition): Unit
  }

  test("a CHAR is searched through its padding") {
    for (condition <- Seq("code LIKE '%w17%'", "code ILIKE '%W17 %'", "code = 'ab w17'"))
      served(condition, "by_code")
  }

  test("an array or a VARIANT in a struct") {
    served("array_contains(meta.tags, 't17')", "by_tags")
    for (pushed <- Seq(true, false))
      withSettings("spark.sql.variant.pushVariantIntoScan" -> pushed)(
        served("variant_get(meta.v, '$.a', 'int') = 17", "by_v"))
  }

  test("a key may take a VARIANT's path with a colon") {
    if (spark.version >= "4.1") {
      sql(s"CREATE INDEX by_path ON $notes USING text (META.v:a::string)")
      served("meta.v:a::string LIKE '17%'", "by_path")
    }
  }

  test("the reader still tests an equality in Spark's place") {
    val ran = same(s"SELECT id FROM $notes WHERE name = 'w17'")
    assert(ran.rows == Seq("17") && ran.named("Filter").isEmpty)
  }
}
