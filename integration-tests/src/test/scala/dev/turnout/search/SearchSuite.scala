package dev.turnout.search

import java.nio.file.Files

import dev.turnout.index.IndexedSuite
import dev.turnout.support.{Ran, TestSpark}
import org.apache.spark.sql.catalyst.expressions.Literal

/**
 * Search indexes serve the predicates that people write, and stand aside where they cannot help.
 */
class SearchSuite extends IndexedSuite {
  private def lines(from: Int, until: Int) =
    s"""SELECT id, concat('Request ', md5(string(id)), IF(id % 400 = 7, ' Connection reset by peer', ' took '), id % 50, IF(id % 500 = 9, ' 東京都', '')) AS message,
      |array(concat('host-', id % 1000), 'prod') AS tags, array(int(id), 5) AS numbers, map('order', string(id), 'region', 'eu', concat('k', id % 800), NULL) AS attrs,
      |parse_json(concat('{"user":{"id":', id, '},"items":[{"sku":"S', id, '"}],"ok":', id % 900 > 0, '}')) AS v, id * 7 % 4000 AS other
      |FROM range($from, $until, 1, 1)""".stripMargin

  private lazy val logs = {
    layOut("logs", lines(0, 4000), "id", 500, "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    withSettings(
      "spark.turnout.layout.fileBytes" -> "40k",
      "spark.turnout.indexes.runBytes" -> "200k")(
      sql("CREATE INDEX words ON logs USING text (lower(message))"))
    for (column <- Seq("tags", "numbers", "attrs", "v", "other"))
      sql(s"CREATE INDEX by_$column ON logs ($column)")
    "logs"
  }
  private val id = "8f14e45fceea167a5a36dedd4bea2543"

  private def served(condition: String, rows: Int, indexes: String*): Ran =
    withClue(condition + ": ") {
      val ran = same(s"SELECT id FROM $logs WHERE $condition")
      assert(access(ran) == indexes.map(_ + " fetch").sorted && ran.rows.size == rows)
      assert(ran.rowsRead <= rows + 2)
      ran
    }

  test("text: every spelling of a search") {
    for (condition <- Seq(
        s"message LIKE '%$id%'",
        s"contains(upper(message), upper('${id.slice(10, 22)}'))",
        s"startswith(message, 'Request ${id.take(9)}')",
        s"message = 'Request $id Connection reset by peer7'",
        s"instr(message, '$id') > 0 AND locate('$id', message, 3) <> 0"
      )) served(condition, 1, "words")
    for (condition <- Seq(
        "message ILIKE '%NECTION RESET BY P%'",
        "message LIKE ALL ('%reset%', '%by_peer%')",
        "endswith(message, 'peer7')",
        "message RLIKE '(?i)connection (reset|refused) by peer\\\\d+$'"
      )) served(condition, 10, "words")
    served("message LIKE ANY ('%京都', '%set by%')", 18, "words")
    assert(served("message LIKE '%nowhere%'", 0, "words").files == 0)
  }

  test("arrays, maps and VARIANTs") {
    served("array_contains(tags, 'host-7') AND array_contains(tags, 'prod')", 4, "by_tags")
    served("arrays_overlap(array('host-7', 'host-8', NULL), tags)", 8, "by_tags")
    served("exists(tags, t -> t = 'host-7' OR t IN ('host-8', 'host-9'))", 12, "by_tags")
    served("array_contains(numbers, 77L)", 1, "by_numbers")
    served(
      "attrs['order'] = '7' OR try_element_at(attrs, 'order') IN ('8', '9') OR element_at(attrs, 'region') = '7'",
      3,
      "by_attrs")
    served("map_contains_key(attrs, 'k7')", 5, "by_attrs")
    served("variant_get(v, '$.user.id', 'bigint') IN (7, 8)", 2, "by_v")
    served("try_variant_get(v, '$.items[0].sku', 'string') = 'S7'", 1, "by_v")
    served("variant_get(v, '$.ok', 'boolean') = false", 5, "by_v")
    served(
      "variant_get(v, '$.user.id', 'variant')::string = '8' OR variant_get(v, '$.user.id', 'double') = 7",
      2,
      "by_v")
    // An object's term has no value, so every row is a candidate for its text.
    assert(same(
      s"SELECT id FROM $logs WHERE variant_get(v, '$$.user', 'variant')::string = '7' OR variant_get(v, '$$.user.id', 'double') = 7").rows == Seq(
      "7"))
    if (spark.version >= "4.1") served("v:user.id::int = 7", 1, "by_v")
  }

  test("searches combine with each other, with a sorted index and with the table's layout") {
    served(
      s"message LIKE '%$id%' OR array_contains(tags, 'host-9') OR other = 14",
      6,
      "words",
      "by_tags",
      "by_other")
    served("message LIKE '%reset%' AND id >= 3500", 1, "words")
    val either = same(s"SELECT id FROM $logs WHERE message LIKE '%$id%' OR id = 3000")
    assert(either.rows == Seq("3000", "7") && either.files == 2)
  }

  test("a needle that is too short, too common or negated takes the scan") {
    scaled(10000) {
      served(s"message LIKE '%$id%'", 1, "words")
      for (condition <- Seq(
          "message LIKE '%q%'",
          "message LIKE '% took %'",
          "message NOT LIKE '%reset%'",
          "array_contains(tags, 'prod')",
          "message COLLATE UTF8_LCASE = 'reset'"))
        assert(access(same(s"SELECT count(id) FROM $logs WHERE $condition")).isEmpty, condition)
    }
    val common = Literal(s"SELECT * FROM $logs WHERE message LIKE '%request%'").sql
    assert(
      scaled(10000)(run(s"CALL turnout.explain(query => $common)")).rows
        .exists(_.contains("too many rows")))
  }

  test("the latest lines with a word stop at the newest files") {
    val ran = same(
      s"SELECT id, other, tags FROM $logs WHERE message LIKE '% took %' ORDER BY id DESC LIMIT 3")
    assert(access(ran) == Seq("words fetch") && ran.rowsRead < 100)
    assert(same(
      s"SELECT id FROM $logs WHERE message LIKE '%reset%' ORDER BY id DESC LIMIT 9").rows.size == 9)
  }

  test(
    "DELETE and UPDATE are narrowed, upkeep covers what they write, and a lost part costs no row") {
    layOut(
      "changing",
      lines(0, 400),
      "id",
      100,
      "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql(
      "CREATE INDEX words ON changing USING text (message)",
      "CREATE INDEX by_tags ON changing (tags)")
    // The files without a match are unreadable, so a write that opened them would fail.
    val others = sql("SELECT DISTINCT _metadata.file_path FROM changing WHERE id >= 100")
      .collect()
      .map(row => java.nio.file.Path.of(new java.net.URI(row.getString(0))))
    val contents = others.map(Files.readAllBytes)
    others.zip(contents).foreach { case (file, bytes) =>
      Files.write(file, new Array[Byte](bytes.length))
    }
    sql(
      "DELETE FROM changing WHERE array_contains(tags, 'host-8')",
      "UPDATE changing SET message = 'moved away' WHERE message LIKE '%reset%'")
    others.zip(contents).foreach { case (file, bytes) => Files.write(file, bytes) }
    withSettings("spark.sql.files.maxRecordsPerFile" -> 10)(
      sql(s"INSERT INTO changing ${lines(400, 500)}"))
    val query =
      "SELECT id FROM changing WHERE message RLIKE 'reset|moved' OR array_contains(tags, 'host-8')"
    assert(coverage("changing", "words") == 1 && same(query).rows == Seq("407", "7"))
    parts("changing").foreach(Files.write(_, Array[Byte](1)))
    assert(same(query).rows == Seq("407", "7"))
    call("maintain", "changing")
    assert(same(query).rowsRead <= 4)
  }

  test("a row past a limit matches every search") {
    val size = if (TestSpark.isLong) 100 << 20 else 2 << 20
    sql(
      s"""CREATE TABLE huge USING delta AS SELECT id, concat(IF(id = 1, repeat('ab ', $size DIV 3), ''), 'w', id) AS message,
        |sequence(id, IF(id = 2, 1000000, id)) AS numbers, parse_json(IF(id = 3, concat(repeat('{"a":', 999), '{"n":3}', repeat('}', 999)), concat('{"n":', id, '}'))) AS v
        |FROM range(0, 20, 1, 1)""".stripMargin,
      "CREATE INDEX words ON huge USING text (message)",
      "CREATE INDEX by_numbers ON huge (numbers)",
      "CREATE INDEX by_v ON huge (v)"
    )
    for ((condition, rows, read) <- Seq(
        ("message LIKE '%ab w1'", Seq("1"), 1),
        ("array_contains(numbers, 7)", Seq("2", "7"), 2),
        (s"variant_get(v, '$$${".a" * 999}.n', 'int') = 3", Seq("3"), 1))) {
      val ran = same(s"SELECT id FROM huge WHERE $condition")
      assert(ran.rows == rows && ran.rowsRead == read)
    }
    assert(parts("huge").map(Files.size).sum < 20000)
  }

  test(
    "advise proposes an index for each kind of search, but none for few members or a short needle") {
    layOut("advised", s"SELECT *, array(id % 2) AS few FROM (${lines(0, 4000)})", "id", 500)
    def advice(condition: String) = scaled(1000)(
      sql(
        s"CALL turnout.advise(query => ${Literal(s"SELECT id FROM advised WHERE $condition").sql})")
        .collect()
        .toSeq)
    for ((condition, key, kind) <- Seq(
        (s"message ILIKE '%$id%' OR message RLIKE 'nowhere|nobody'", "message", "text"),
        ("array_contains(numbers, 77)", "numbers", "members"),
        ("attrs['order'] = '7' OR map_contains_key(attrs, 'none')", "attrs", "members"),
        (
          "variant_get(v, '$.user.id', 'int') = 7 OR variant_get(v, '$.no', 'int') = 7",
          "v",
          "members")
      )) {
      val proposals = advice(condition)
      assert(
        proposals.map(row => row.getAs[String]("keys") -> row.getAs[String]("kind")) == Seq(
          key -> kind),
        condition)
      sql(proposals.head.getAs[String]("statement"))
      assert(
        advice(condition).isEmpty && access(
          scaled(1000)(same(s"SELECT id FROM advised WHERE $condition"))).nonEmpty,
        condition)
    }
    assert(advice("array_contains(few, 1)").isEmpty && advice("string(other) LIKE '%7%'").isEmpty)
  }

  test("an index that could serve no search is refused") {
    sql(
      "CREATE TABLE odd (n INT, s STRING, tags ARRAY<STRING>, items ARRAY<STRUCT<a: INT>>) USING delta")
    refusedAs("INVALID_ARGUMENT", "CREATE INDEX i ON odd USING text (n)", "a string")
    refusedAs("INVALID_ARGUMENT", "CREATE INDEX i ON odd USING text (s, s)", "one key")
    refusedAs("INVALID_ARGUMENT", "CREATE INDEX i ON odd (tags, n)", "one key")
    refusedAs("INVALID_ARGUMENT", "CREATE INDEX i ON odd (items)", "sort")
    refusedAs("INVALID_OPTION", "CREATE INDEX i ON odd (tags) INCLUDE (n)", "INCLUDE")
  }
}
