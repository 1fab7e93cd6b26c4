package dev.turnout.index

import java.nio.file.Files

import scala.util.Random

import org.apache.commons.io.FileUtils
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

import dev.turnout.support.{Ran, TestSpark}

/** Reading an index in order: pages, extremes and distinct keys. */
class PagesSuite extends IndexedSuite {

  /** User 1 has half of the rows. Two rows share each `ts`, and one in 101 has none. */
  private def feed(from: Int, until: Int): String =
    s"""SELECT id, IF(id % 89 = 6, NULL, int(IF(id % 2 = 0, 1, id % 41 + 2))) AS user,
      |IF(id % 101 = 7, NULL, timestamp_seconds(id * 7 % 6000 DIV 4)) AS ts, int(id DIV 2 % 3) AS kind,
      |concat('N', md5(string(id))) AS note, IF(id % 13 = 0, NULL, id % 3 = 0) AS seen,
      |int(id DIV 3000) AS p FROM range($from, $until, 1, 1)""".stripMargin

  /** The last two tests change the table, and harm its index. */
  private lazy val t = {
    layOut(
      "t",
      feed(0, 6000),
      "p, id",
      1500,
      "PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true)")
    withSettings("spark.turnout.indexes.runBytes" -> "170k")(
      sql("CREATE INDEX history ON t (user, ts) OPTIONS (include = 'id, kind', upkeep = 'manual')"))
    "t"
  }

  private val at = "timestamp_seconds(700)"

  /** Runs pages through the table's files and through the index alone, in turn or both. */
  private def eachWay(pages: String*): Seq[Ran] =
    for {
      (page, number) <- pages.zipWithIndex
      ((columns, how), way) <- Seq("*" -> "fetch", "id, user, ts" -> "covering").zipWithIndex
      if TestSpark.isLong || number % 2 == way
    } yield {
      val ran = same(s"SELECT $columns FROM $t WHERE $page")
      assert(access(ran) == Seq(s"history $how") && ran.rows.nonEmpty, ran.plan)
      ran
    }

  test("a page decodes its own rows and their ties, however many the user has") {
    for (ran <- eachWay(
        "user = 1 ORDER BY ts DESC, id DESC LIMIT 10",
        "user = 9 ORDER BY user, ts NULLS LAST, id LIMIT 10",
        "user IS NULL ORDER BY ts, id LIMIT 10",
        "user IN (1, 5, 9) ORDER BY ts DESC, id LIMIT 4 OFFSET 6",
        s"user = 1 AND (ts < $at OR (ts = $at AND id < 3000)) ORDER BY ts DESC, id DESC LIMIT 10",
        s"user = 1 AND (ts, id) < ($at, 3000L) ORDER BY ts DESC, id DESC LIMIT 10",
        s"user = 1 AND (ts, id) > ($at AS ts, 3000 AS id) ORDER BY ts, id LIMIT 10",
        "user = 1 AND kind = 2 ORDER BY ts DESC, id LIMIT 10",
        "user > 0 ORDER BY user DESC, ts DESC, id LIMIT 10"
      )) assert(ran.rowsRead <= 14, ran.plan)
    val unheld =
      same(s"SELECT * FROM $t WHERE user = 1 AND note LIKE '%a' ORDER BY ts DESC, id LIMIT 10")
    assert(unheld.rows.size == 10 && unheld.rowsRead <= 14)
    assert(jobsIn(run(s"SELECT * FROM $t WHERE user = 1 ORDER BY ts DESC, id DESC LIMIT 10")) == 0)
  }

  test("the costs that users get choose the page, and give up on a filter that few rows pass") {
    val page = s"SELECT * FROM $t WHERE user = 1 %s ORDER BY ts DESC, id LIMIT 5"
    assert(scaled(2000)(same(page.format(""))).rowsRead <= 8)
    val rare = scaled(2000)(same(page.format("AND note LIKE '%abc'")))
    assert(rare.adopted && access(rare).isEmpty, rare.plan)
  }

  test("what is not in the index's order, or cannot be tested twice, reads all the user's rows") {
    spark.udf.register("odd", (id: Long) => id % 4 == 0)
    // The fetch counts these rows by their key alone, and then decodes the other columns.
    assert(access(same(s"SELECT * FROM $t WHERE user = 1 ORDER BY id DESC LIMIT 5")).nonEmpty)
    for (rest <- Seq(
        "user = 1 ORDER BY unix_seconds(ts) % 9, id",
        "user = 1 AND odd(id) ORDER BY ts, id"))
      assert(run(s"SELECT * FROM $t WHERE $rest LIMIT 5").rowsRead > 2000, rest)
    refused(
      s"SELECT * FROM $t WHERE user = 1 AND 1 / kind > 0 ORDER BY ts DESC LIMIT 9",
      "DIVIDE_BY_ZERO")
  }

  test("min, max and DISTINCT read the index alone") {
    for (query <- Seq(
        s"SELECT min(ts), max(ts) FROM $t WHERE user = 1",
        s"SELECT user, max(ts) FROM $t WHERE user = 1 AND kind = 1 GROUP BY user",
        s"SELECT max(user) FROM $t WHERE user < 20"
      )) {
      val ran = same(query)
      assert(access(ran) == Seq("history covering") && ran.rowsRead <= 2, query)
    }
    for (query <- Seq(
        s"SELECT DISTINCT user FROM $t",
        s"SELECT count(DISTINCT user) FROM $t",
        s"SELECT user, min(ts), max(ts) FROM $t GROUP BY user")) {
      val ran = scaled(2000)(same(query))
      val returned = ran.operators.collect { case scan: BatchScanExec =>
        scan.metrics("numOutputRows").value
      }
      assert(access(ran) == Seq("history covering") && returned.exists(_ < 600), ran.plan)
    }
    for (query <- Seq(
        s"SELECT user, count(ts) FROM $t GROUP BY user",
        s"SELECT DISTINCT ts FROM $t",
        s"SELECT max(ts) FILTER (WHERE id < 9) FROM $t WHERE user = 1"))
      assert(run(query).lines("Reads").isEmpty, query)
    val joined = same(
      s"SELECT * FROM (SELECT DISTINCT user FROM $t) JOIN VALUES (5), (9) v(user) USING (user)")
    assert(joined.lines("Delimiter").nonEmpty && joined.rows.size == 2)
  }

  test("runs of format 2 are read in order too") {
    val copy = TestSpark.newDirectory()
    FileUtils.copyDirectory(
      TestSpark.root.resolve("integration-tests/fixtures/format-2").toFile,
      copy.toFile)
    val ran = same(s"SELECT id FROM delta.`$copy` ORDER BY lower(email) DESC LIMIT 4")
    assert(access(ran) == Seq("by_email fetch") && ran.rowsRead == 4)
  }

  test("a BOOLEAN key is read from the index alone, and an expression's extremes are fetched") {
    sql(s"CREATE INDEX by_seen ON $t (seen, lower(note))")
    val distinct = same(s"SELECT DISTINCT seen FROM $t")
    assert(access(distinct) == Seq("by_seen covering") && distinct.rows.size == 3)
    assert(same(s"SELECT min(lower(note)), max(lower(note)) FROM $t WHERE seen").rowsRead == 2)
  }

  test("random pages equal stock's, with deleted rows, uncovered files, ties and NULLs") {
    withSettings("spark.turnout.layout.fileBytes" -> "16k")(
      sql(s"CREATE INDEX by_kind ON $t (kind, user, ts, id) OPTIONS (upkeep = 'manual')"))
    sql(
      s"DELETE FROM $t WHERE id % 7 = 3 OR (user = 1 AND ts > timestamp_seconds(1400))",
      s"INSERT INTO $t ${feed(6000, 6040)}")

    val random = new Random(TestSpark.seed)
    def any[T](choices: T*): T = choices(random.nextInt(choices.size))
    def time = any(s"timestamp_seconds(${random.nextInt(1500)})", at, at, "timestamp(NULL)")
    def id = random.nextInt(6000)
    def keyset = {
      val (x, y, op) = (time, s"${id}L", any("<", ">"))
      any(
        s"(ts $op $x OR ts = $x AND id $op $y)",
        s"(ts, id) $op${any("", "=")} ($x, $y)",
        s"NOT (($x, $y) $op (ts, id))",
        s"(kind, id) $op (1L AS kind, $id AS id)",
        s"(user, ts, id) $op (${any("1", "9")}, $x, $y)",
        s"ts $op $x"
      )
    }
    val narrowed = for (_ <- 1 to 10 * TestSpark.campaign) yield {
      val filter = Seq(
        any("user = 1", "user = 1", "user IN (1, 4, 9)", "(user IS NULL OR user = 7)", "true"),
        any("true", keyset),
        any("true", "true", "kind = 1", "p = 1", "note > 'N8'", "id % 5 = 0", "ts IS NULL")
      ).mkString(" AND ")
      val way = any("ASC", "DESC")
      def order(key: String) =
        s"$key ${any(way, way, way, "ASC", "DESC")} ${any("", "", "NULLS FIRST", "NULLS LAST")}"
      val keys = any(Seq("ts"), Seq("ts"), Seq("user", "ts"), Seq("kind", "user", "ts")) :+ "id"
      def page = s"SELECT ${any("*", "id, user, ts")} FROM $t WHERE $filter " +
        s"ORDER BY ${keys.map(order).mkString(", ")} LIMIT ${any(1, 7, 60, 1500)} OFFSET ${any(0, 0, 20)}"
      val query = any(
        page,
        page,
        page,
        s"SELECT ${any("min(ts)", "max(ts)", "min(user), max(user)")} FROM $t WHERE $filter",
        any(
          s"SELECT DISTINCT ${any("user", "user, kind")} FROM $t WHERE ${any("true", filter)}",
          s"SELECT user, min(ts), max(ts) FROM $t WHERE ${any("true", "user < 9", filter)} GROUP BY user"
        )
      )
      val ran = if (random.nextInt(4) == 0) scaled(2000)(same(query)) else same(query)
      access(ran).nonEmpty && ran.rowsRead < 150
    }
    assert(narrowed.count(identity) > narrowed.size / 8)
  }

  test("a lost part costs speed and no row") {
    val page = s"SELECT %s FROM $t WHERE user = 1 ORDER BY ts DESC, id LIMIT 10"
    assert(access(run(page.format("id"))) == Seq("history covering"))
    runs(t).foreach(run => parts(t).find(_.startsWith(run)).foreach(Files.delete))
    Seq("id", "*").foreach(columns => same(page.format(columns)))
  }
}
