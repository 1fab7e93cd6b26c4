package dev.turnout.differential

import scala.util.{Failure, Success, Try}

import dev.turnout.index.IndexedSuite
import dev.turnout.support.TestSpark

/**
 * Random summaries, and queries that nearly fit them, with changes to the table and the zone in
 * between.
 */
class RandomSummariesSuite extends IndexedSuite {
  private val zones =
    Seq("UTC", "Europe/Berlin", "Asia/Kolkata", "America/Sao_Paulo", "Australia/Lord_Howe")
  private val grains = Seq("minute", "hour", "day", "week", "month")
  private val measures =
    Seq("n", "d", "wide", "big", "n + k", "length(s)", "IF(k = 1, n, NULL)", "int(s)")

  /**
   * Times lie around a change of the clocks in each zone. A few sums overflow, and one string is no
   * number.
   */
  private def rows(dice: Dice, from: Int, until: Int, start: Long): String = {
    def below(limit: Int) = s"pmod(xxhash64(id, ${dice.below(9999)}), $limit)"
    def orNull(value: String) = s"IF(${below(9)} = 0, NULL, $value)"
    s"""SELECT id, int(id % 2) AS p, ${orNull(
        s"timestamp_seconds($start + id * 1800 + ${below(3)} * 7)")} AS ts,
      |${orNull(s"int(${below(3)})")} AS k, ${orNull(
        s"IF(id = 33, 'x', string(${below(3)}))")} AS s,
      |${orNull(s"int(${below(2000)} - 999)")} AS n, ${orNull(
        s"CAST(${below(99999)} / 100 AS DECIMAL(5, 2))")} AS d,
      |${orNull(s"CAST(${below(99999)} / 7 AS DECIMAL(30, 9))")} AS wide,
      |IF(id IN (7, 8), 9223372036854775000L, ${below(
        99)}) AS big FROM range($from, $until, 1, 1)""".stripMargin
  }

  private def aggregate(dice: Dice): String = {
    def measure = dice.pick(measures)
    val call = dice.oneOf(
      s"${dice.oneOf("sum", "sum", "try_sum")}($measure)",
      s"avg(${dice.oneOf("n", "d", "wide", "n + k")})",
      s"${dice.oneOf("count", "min", "max", "approx_count_distinct")}(${dice.oneOf(measure, "s", "ts")})",
      s"${dice.oneOf("count_if", "bool_and", "bool_or")}(n > ${dice.oneOf(0, 900)})",
      s"${dice.oneOf("max_by", "min_by")}($measure, id)"
    )
    if (dice.chance(0.2)) s"$call FILTER (WHERE ${dice.oneOf("n < 0", "s = '1'", "k > 0")})"
    else call
  }

  /** The same aggregate, once the two decimal columns have each other's names. */
  private def swapped(call: String): String =
    "\\b(d|wide)\\b".r.replaceAllIn(call, name => if (name.matched == "d") "wide" else "d")

  private def ofTime(dice: Dice): String = dice.oneOf(
    s"date_trunc('${dice.pick(grains.tail)}', ts)",
    s"${dice.oneOf("to_date", "to_date", "month", "weekofyear", "dayofweek", "hour")}(ts)",
    s"date_format(ts, '${dice.oneOf("yyyy-MM", "dd HH", "E")}')"
  )

  private def query(
      dice: Dice,
      table: String,
      keys: Seq[String],
      held: Seq[String],
      start: Long): String = {
    def key = dice.pick(keys.tail :+ "p")
    def time = s"timestamp_seconds(${start + dice.below(240) * 1800 + dice.oneOf(0, 0, 1, 7)})"
    def group =
      if (dice.chance(0.05)) "n % 2" else dice.oneOf(key, keys.head, s"$key IS NULL", ofTime(dice))
    def filter = dice.oneOf(
      s"ts ${dice.oneOf(">", ">=", "<", "<=")} $time",
      s"ts BETWEEN $time AND $time + INTERVAL 3 DAYS",
      s"(ts < $time OR ts IS NULL)",
      s"to_date(ts) >= to_date($time)",
      s"string($key) ${dice.oneOf("= '1'", "<> '1'", "IN ('0', NULL)", "IS NULL")}",
      s"id >= ${dice.below(100)}"
    )
    val isJoined = dice.chance(0.3)
    val join =
      s" ${dice.oneOf("", "LEFT", "RIGHT", "FULL")} JOIN VALUES ('0', 2, 0.5), ('1', 3, 1.5), ('1', NULL, 2.5), ('7', 5, NULL) v(name, w, share) ON string($key) = name"
    def weighed = s"${dice.oneOf("sum", "avg", "count", "max")}(${dice.oneOf("w", "share")})"
    def narrowed(call: String) =
      if (call.contains("FILTER") || dice.chance(0.9)) call else s"$call FILTER (WHERE $filter)"
    val calls = dice.some(held, 3).map(narrowed) ++ dice.some(
      Seq("count(*)", s"count(DISTINCT $key)", s"count($key)", if (isJoined) weighed else "sum(p)"),
      2) ++ Option.when(dice.chance(0.1))(aggregate(dice))
    val groups =
      Seq.fill(dice.below(3))(group).distinct ++ Option.when(isJoined && dice.chance(0.5))("w")
    val filters = Seq.fill(dice.below(3))(filter)
    s"SELECT ${(groups ++ calls).mkString(", ")} FROM $table${if (isJoined) join else ""}" +
      filters.mkString(if (filters.isEmpty) "" else " WHERE ", " AND ", "") +
      (if (groups.isEmpty) ""
       else groups.mkString(" GROUP BY ", ", ", dice.oneOf("", "", "", " WITH ROLLUP")))
  }

  for (seed <- TestSpark.seed until TestSpark.seed + TestSpark.campaign) test(s"seed $seed") {
    val dice = new Dice(seed)
    val name = s"summarised_$seed"
    val home = dice.below(zones.size)
    val start = Seq(1767052800L, 1792713600L, 1767052800L, 1550188800L, 1775174400L)(home)
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", false)
    spark.conf.set("spark.sql.session.timeZone", zones(home))
    spark.conf.set("spark.sql.ansi.enabled", dice.chance(0.7))
    layOut(
      name,
      rows(dice, 0, 240, start),
      "id",
      60,
      dice.oneOf("", "PARTITIONED BY (p) ") +
        s"TBLPROPERTIES (delta.enableDeletionVectors = ${dice.chance(0.8)}, delta.columnMapping.mode = 'name')"
    )
    val summaries = for (number <- 0 until 2) yield {
      val keys = dice.oneOf(
        s"date_trunc('${dice.pick(grains)}', ts)",
        "date_trunc('hour', ts)",
        "to_date(ts)") +:
        (dice.some(Seq("k", "s"), 2) :+ "p")
      val held = Seq.fill(5)(aggregate(dice)).distinct
      sql(
        s"CREATE INDEX s$number ON $name USING summary (${keys.mkString(", ")}) INCLUDE (${held.mkString(", ")})")
      (keys, held)
    }
    def version = sql(s"DESCRIBE HISTORY $name LIMIT 1").head().getLong(0)
    var earliest = 0L
    def isSwapped = spark.table(name).columns.filter(Set("d", "wide")).head == "wide"
    def change(round: Int): Unit = {
      def some = s"id % ${dice.oneOf(19, 61)} = ${dice.below(19)}"
      val statements = dice.oneOf(
        Seq(s"INSERT INTO $name ${rows(dice, 240 + round, 260 + round, start)
            .replace("SELECT id", s"SELECT id + ${round * 1000} AS id")}"),
        Seq(s"DELETE FROM $name WHERE $some"),
        Seq(s"DELETE FROM $name WHERE $some"),
        Seq(s"UPDATE $name SET n = 5, k = 1 WHERE $some"),
        Seq(s"OPTIMIZE $name"),
        Seq(s"RESTORE $name VERSION AS OF $earliest"),
        Seq("d TO was_d", "wide TO d", "was_d TO wide").map(
          s"ALTER TABLE $name RENAME COLUMN " + _),
        Seq(s"VACUUM $name RETAIN 0 HOURS")
      )
      statements.foreach(if (dice.chance(0.6)) twin.run(_) else run(_))
      if (statements.head.startsWith("VACUUM") || statements.size > 1) earliest = version
      if (dice.chance(0.3)) call("maintain", name): Unit
    }
    val count = if (TestSpark.isLong) 120 else 20
    val served = for (i <- 0 until count) yield {
      if (i % 6 == 4) change(i)
      val (keys, declared) = dice.pick(summaries)
      val held = if (isSwapped) declared.map(swapped) else declared
      val text = query(
        dice,
        if (dice.chance(0.1)) s"$name VERSION AS OF $earliest" else name,
        keys,
        held,
        start)
      withSettings(
        "spark.sql.session.timeZone" -> (if (dice.chance(0.1)) dice.pick(zones) else zones(home)),
        "spark.turnout.costGates.enabled" -> dice.chance(0.1),
        "spark.turnout.costGates.scale" -> dice.oneOf(1, 1000, 1000000),
        "spark.turnout.driver.maxBytes" -> dice.oneOf("0", "8m")
      )(withClue(s"\n$text\n")(Try(twin.run(text)) match {
        case Success(expected) =>
          val ran = run(text)
          ran.mustEqual(expected)
          ran.lines("Summary").nonEmpty
        case Failure(_) => Try(run(text)).failed.map(_ => false).get
      }))
    }
    info(s"served ${served.count(identity)} of $count")
    assert(served.count(identity) > count * 0.3)
  }
}
