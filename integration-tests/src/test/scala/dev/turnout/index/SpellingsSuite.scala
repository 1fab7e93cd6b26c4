package dev.turnout.index

import dev.turnout.differential.Dice
import dev.turnout.support.TestSpark

/** An index on an expression serves each way to write it, and no other expression. */
class SpellingsSuite extends IndexedSuite {

  /** Each key, and the other expressions that have its value. */
  private val spellings = Seq(
    "attrs['k']" -> Seq("attrs.k", "element_at(attrs, 'k')", "try_element_at(ATTRS, 'k')"),
    "element_at(tags, 2)" -> Seq("tags[1]", "get(tags, 1)", "try_element_at(tags, 2)"),
    "variant_get(v, '$.a.n', 'bigint')" -> (Seq(
      "try_variant_get(v, '$[\"a\"].n', 'bigint')",
      "cast(variant_get(variant_get(v, '$.a'), '$.n') AS bigint)") ++
      Seq("v:a.n::bigint").filter(_ => org.apache.spark.SPARK_VERSION >= "4.1")),
    "try_variant_get(s.v, '$[1]', 'string')" -> Seq("variant_get(s.v, '$[1]', 'string')"),
    "lower(S.B)" -> Seq("lcase(s.b)"),
    "items[0].y" -> Seq("element_at(items, 1).y"),
    "try_cast(code AS int)" -> Seq("int(code)"),
    "code || '-' || s.a" -> Seq("concat(code, '-', s.a)")
  )

  private val predicates = Seq(
    "code LIKE '%77'" -> Seq("endswith(code, '77')", "endswith(code, '77') = true"),
    "s.a > id" -> Seq("id < s.a", "id < s.a AND id > 0"))

  /** Expressions that look like a key, and have other values. */
  private val others = Seq(
    "attrs['K']",
    "tags[0]",
    "element_at(tags, -2)",
    "variant_get(v, '$.a.n', 'string')",
    "variant_get(v, '$[\"a.n\"]', 'bigint')",
    "try_variant_get(v, '$[1]', 'string')",
    "lower(s.c)",
    "items[0].x"
  )

  private lazy val t: String = {
    layOut(
      "t",
      """SELECT id, string(n) AS code, map('k', IF(id % 9 = 0, NULL, n), 'K', n + 1) AS attrs,
        |array(n, n + 1, n + 2, n + 3) AS tags, array(named_struct('x', n + 1, 'y', n)) AS items,
        |parse_json(format_string('{"a": {"n": %s}, "a.n": %d}',
        |  elt(int(id % 4) + 1, n, n || '.5', '"' || n || '"', 'null'), n + 1)) AS v,
        |named_struct('a', n % 20, 'c', 'C' || n, 'b', 'B' || n, 'v', parse_json('[0, ' || n || ']')) AS s
        |FROM (SELECT id, id * 37 % 300 AS n FROM range(0, 600, 1, 1))""".stripMargin,
      "id",
      300
    )
    for (((key, _), number) <- (spellings ++ predicates).zipWithIndex)
      sql(s"CREATE INDEX i$number ON t ($key)")
    "t"
  }

  private val dice = new Dice(TestSpark.seed)

  /** Some values of each expression, as SQL. */
  private lazy val values: Map[String, Seq[String]] = {
    val all = spellings.map(_._1) ++ others
    val row = stock(
      spark.table(t).selectExpr(all.map(e => s"array_sort(collect_set($e))"): _*).head())
    all.indices.map { at =>
      all(at) -> dice.some(row.getSeq[Any](at).toSeq, 2).map {
        case text: String => s"'$text'"
        case number => number.toString
      }
    }.toMap
  }

  /** Checks that an index finds just the rows of each filter. One query holds them all. */
  private def checkServed(index: String, columns: => String, filters: String*): Unit = {
    val branches = filters.zipWithIndex.map { case (filter, number) =>
      s"SELECT $number, hash($columns) FROM $t WHERE $filter"
    }
    val ran = same(branches.mkString(" UNION ALL "))
    assert(access(ran) == filters.map(_ => s"$index fetch") && ran.rows.nonEmpty, filters)
    assert(ran.rowsRead == ran.rows.size, filters): Unit
  }

  test("maps, arrays, variants, pruned structs, casts and rewritten calls") {
    for (((key, rest), number) <- spellings.zipWithIndex)
      checkServed(
        s"i$number",
        dice.oneOf("id", "s.c", "to_json(v), to_json(s), items"),
        (key +: rest).map(spelling => s"$spelling IN (${values(key).mkString(", ")})"): _*)
  }

  test("a variant's extractions, pushed into the scan or not") {
    for (pushed <- Seq(true, false); number <- Seq(2, 3); (key, rest) = spellings(number))
      withSettings("spark.sql.variant.pushVariantIntoScan" -> pushed)(
        checkServed(s"i$number", "id", s"${rest.last} = ${values(key).head}"))
  }

  test("a Boolean key serves its test, and NULL stays apart from FALSE") {
    for (((key, rest), number) <- predicates.zipWithIndex)
      checkServed(s"i${spellings.size + number}", "id", key +: rest: _*)
    layOut(
      "b",
      "SELECT id, IF(id % 50 = 0, NULL, IF(id % 50 = 1, 'y', 'x')) AS s FROM range(200)",
      "id",
      100)
    sql("CREATE INDEX i ON b (contains(s, 'x'))")
    for (filter <- Seq("NOT contains(s, 'x')", "contains(s, 'x') IS NULL")) {
      val ran = same(s"SELECT id FROM b WHERE $filter")
      assert(ran.rows.size == 4 && ran.rowsRead == 4, filter)
    }
    assert(same("SELECT id FROM b WHERE contains(s, 'x') IS NOT TRUE").rows.size == 8)
  }

  test("an expression with other values is not taken for a key") {
    val branches = others.zipWithIndex.map { case (other, number) =>
      s"SELECT $number, id FROM $t WHERE $other = ${values(other).headOption.getOrElse("'1'")}"
    }
    assert(access(same(branches.mkString(" UNION ALL "))).isEmpty)
  }

  test("a file in which the key throws is read for the spelling that does not") {
    layOut("e", "SELECT id, IF(id = 3, 'x', string(id % 50)) AS n FROM range(100)", "id", 50)
    sql("CREATE INDEX i ON e (cast(n AS int))")
    val ran = same("SELECT id FROM e WHERE try_cast(n AS int) IS NULL OR try_cast(n AS int) = 7")
    assert(ran.rows == Seq("3", "57", "7") && ran.lines("Index").exists(_.endsWith("covered=1/2")))
  }

  test("two indexes that spell one key differently both serve, and are pointed out") {
    sql(s"CREATE INDEX second ON $t (try_element_at(attrs, 'k'))")
    try {
      for (index <- Seq("i0", "second")) {
        val query = s"SELECT id FROM t WITH (index = '$index') WHERE attrs.k = 74"
        assert(access(same(query)) == Seq(s"$index fetch"))
      }
      assert(state(t, "second").getAs[String]("reason") == "it has the same keys as i0")
    } finally sql("DROP INDEX second ON t"): Unit
  }

  test("an AND serves where a query keeps it whole, and a later key is never in the way") {
    sql(
      s"CREATE INDEX both ON $t (s.a = 7 AND id < 99)",
      "CREATE INDEX later ON t (code, lower(upper(s.b)))")
    try {
      checkServed("both", "id", "(s.a = 7 AND id < 99) IS TRUE")
      checkServed("later", "id", "code = '7'")
    } finally sql("DROP INDEX both ON t", "DROP INDEX later ON t"): Unit
  }

  test("a leading key that no query keeps whole is refused") {
    for ((key, cause) <- Seq(
        "lower(upper(code))" -> "lower(code)",
        "IF(true, code, 'x')" -> "rewrites it to code"))
      refusedAs("INVALID_ARGUMENT", s"CREATE INDEX x ON $t ($key)", cause)
  }
}
