package dev.turnout.differential

import scala.util.Try

import dev.turnout.index.IndexedSuite
import dev.turnout.support.TestSpark

/** Random searches of a table with every kind of search index, with writes in between. */
class RandomSearchesSuite extends IndexedSuite {
  private val words = Seq(
    "error",
    "Error42",
    "timeout",
    "time",
    "out",
    "Straße",
    "STRASSE",
    "東京",
    "京都",
    "a-b",
    "100%",
    "x_y",
    "é",
    "",
    "z" * 70 + "end")
  private val scalars =
    Seq("7", "7.5", "\"7\"", "8", "true", "null", "\"out\"", "[7]", "{}", "1e1", "10")

  private def rows(dice: Dice, from: Int, until: Int): String = {
    def oneOf(values: Seq[String]) =
      s"array(${values.mkString(", ")})[pmod(xxhash64(id, ${dice.below(9999)}), ${values.size})]"
    def word = oneOf(words.map("'" + _ + "'") :+ "NULL")
    def scalar = oneOf(scalars.map("'" + _ + "'"))
    def orNull(value: String) = s"IF(pmod(xxhash64(id, ${dice.below(9999)}), 9) = 0, NULL, $value)"
    s"""SELECT id, int(id % 3) AS p, ${orNull(
        s"concat_ws(${oneOf(Seq("' '", "''", "'.'"))}, $word, $word, $word)")} AS s,
      |${orNull(s"slice(array($word, $word), 1, int(id % 3))")} AS tags, ${orNull(
        s"map('a', $word, ${oneOf(Seq("'b'", "'c'"))}, $word)")} AS m,
      |${orNull(
        s"""parse_json(concat('{"a":', $scalar, ',"b":[', $scalar, ']}'))""")} AS v FROM range($from, $until, 1, 1)""".stripMargin
  }

  private def predicate(dice: Dice, depth: Int): String = {
    def word = dice.pick(words)
    def part = word.drop(dice.below(2)).dropRight(dice.below(2))
    def text = dice.oneOf("s", "s", "lower(s)", "upper(s)")
    def path = s"try_variant_get(v, '${dice.oneOf("$.a", "$.b[0]", "$.a[0]")}'"
    if (depth > 0 && dice.chance(0.5))
      s"(${predicate(dice, depth - 1)} ${dice.oneOf("AND", "OR", "OR", "AND NOT")} ${predicate(dice, depth - 1)})"
    else
      dice.oneOf(
        s"$text ${dice.oneOf("LIKE", "ILIKE")} '${dice
            .oneOf("%", "")}$part${dice.oneOf("%", "_", " ", "")}$part%'",
        s"$text LIKE ${dice.oneOf("ANY", "ALL")} ('%$part%', '%$word')",
        s"${dice.oneOf("contains", "startswith", "endswith")}($text, '$part')",
        s"$text RLIKE '${dice.oneOf("", "(?i)", "^")}($word|$part).?$word${dice.oneOf("", "$", "?")}'",
        s"instr($text, '$word') ${dice.oneOf("> 0", "= 1", "< 2")}",
        s"array_contains(tags, '$word')",
        s"arrays_overlap(tags, array('$word', '$word'))",
        s"exists(tags, t -> t = '$word' OR t ${dice.oneOf("IS NULL", s"IN ('$word', NULL)")})",
        s"m['${dice.oneOf("a", "b")}'] ${dice.oneOf("=", "<=>", ">")} '$word'",
        s"map_contains_key(m, '${dice.oneOf("b", "c")}')",
        s"$path, '${dice.oneOf("int", "double", "decimal(5,1)")}') IN (7, ${dice.oneOf("1", "10", "7.5")})",
        s"$path, 'string') = '${dice.oneOf("7", "out", "true", "[7]", "10.0")}'",
        s"id < ${dice.below(200)}"
      )
  }

  for (seed <- TestSpark.seed until TestSpark.seed + TestSpark.campaign) test(s"seed $seed") {
    val dice = new Dice(seed)
    val name = s"searched_$seed"
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", false)
    layOut(
      name,
      rows(dice, 0, 200),
      "id",
      40,
      dice.oneOf("", "PARTITIONED BY (p) ") + s"TBLPROPERTIES (delta.enableDeletionVectors = ${dice
          .chance(0.8)}, delta.columnMapping.mode = '${dice.oneOf("none", "name")}')"
    )
    sql(s"CREATE INDEX words ON $name USING text (s)" +: Seq("tags", "m", "v").map(key =>
      s"CREATE INDEX by_$key ON $name ($key)"): _*)
    val count = if (TestSpark.isLong) 150 else 24
    val served = for (i <- 0 until count) yield {
      if (i % 9 == 7) {
        val chosen = s"WHERE id % 2 = ${dice.below(2)} AND ${predicate(dice, 0)}"
        val write = dice.oneOf(
          s"DELETE FROM $name",
          s"UPDATE $name SET s = concat(s, ' out'), tags = array('time')")
        val expected = twin.run(s"SELECT count(*) FROM $name $chosen").rows
        assert(run(s"$write $chosen").rows == expected, s"$write $chosen")
        sql(
          dice.oneOf(
            s"CALL turnout.maintain(table => '$name')",
            s"VACUUM $name RETAIN 0 HOURS",
            s"INSERT INTO $name ${rows(dice, 200 * i, 200 * i + 40)}"))
      }
      val query =
        s"SELECT id, p, tags FROM $name WHERE ${predicate(dice, 2)}${dice.oneOf("", "", " ORDER BY id DESC LIMIT 3")}"
      withSettings(
        "spark.turnout.costGates.enabled" -> dice.chance(0.2),
        "spark.turnout.costGates.scale" -> dice.oneOf(1, 1000, 1000000),
        "spark.turnout.driver.maxBytes" -> dice.oneOf("0", "8m")
      )(Try(twin.run(query)).isSuccess && access(same(query)).nonEmpty)
    }
    assert(served.count(identity) > count * 0.4)
  }
}
