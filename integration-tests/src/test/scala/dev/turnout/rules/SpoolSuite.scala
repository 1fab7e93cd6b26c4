package dev.turnout.rules

import java.nio.file.Files
import java.sql.DriverManager

import scala.util.{Random, Using}

import dev.turnout.support.{Spans, TestSpark, TurnoutSuite}
import org.apache.spark.sql.{Row, TestAccess}
import org.apache.spark.sql.functions.count
import org.apache.spark.sql.types.StructType
import org.apache.spark.util.LongAccumulator

/** Joins whose outer side is evaluated once, since its size is known only when it has run. */
class SpoolSuite extends TurnoutSuite {
  private lazy val join = s"SELECT k.*, s.ms FROM ids k JOIN ${Spans.byTime} s ON s.id = k.id"

  /** Makes the view `ids` over an RDD, and returns the count of the rows that the RDD gave. */
  private def ids(values: Seq[Any], tasks: Int = 2, pad: Int = 1): LongAccumulator = {
    val evaluated = spark.sparkContext.longAccumulator
    val rows = spark.sparkContext.parallelize(values, tasks).map { id =>
      evaluated.add(1)
      Row(id, "x" * pad)
    }
    spark
      .createDataFrame(rows, StructType.fromDDL("id BIGINT, note STRING"))
      .createOrReplaceTempView("ids")
    evaluated
  }

  /** With the gates on, and tables that are too large to broadcast. */
  private def large[T](body: => T): T =
    scaled(10000)(withSettings("spark.sql.autoBroadcastJoinThreshold" -> 1000)(body))

  test("a small RDD is evaluated once, and its keys prune") {
    large(withAndWithoutAqe {
      val evaluated = ids(Seq(7L, 7L, null, 1500L))
      val ran = run(join)
      assert(evaluated.value == 4 && ran.files == 2 && ran.rowsRead == 2)
      ran.mustEqual(twin.run(join))
    })
  }

  test("adaptive execution broadcasts what was held, and shuffles nothing") {
    ids(Seq(7L, 1500L))
    large {
      assert(run(join).shuffles == 0 && jobsIn(run(join)) == 2)
      val twice = same(s"$join JOIN ${Spans.byTime} t ON t.id = s.id + 1")
      assert(twice.files == 4, twice.plan)
    }
  }

  test("too many rows, bytes or tasks are still evaluated once, and prune nothing") {
    def check(evaluated: LongAccumulator, rows: Int) = {
      val ran = run(s"SELECT count(*), sum(ms), max(length(note)) FROM ($join)")
      assert(evaluated.value == rows && ran.files == 10)
      ran.mustEqual(twin.run(s"SELECT count(*), sum(ms), max(length(note)) FROM ($join)"))
    }
    large {
      withSettings("spark.turnout.delimiter.maxExactKeys" -> 20)(
        withAndWithoutAqe(check(ids(1L to 21L), 21)))
      check(ids(1L to 3L, pad = 4 << 20), 3)
      check(ids(1L to 3L, tasks = 40), 3)
    }
    TestAccess.drainEvents(spark)
    assert(!spark.sparkContext.getPersistentRDDs.values.exists(_.name == "Turnout spool"))
  }

  test("a small CSV file and a JDBC table prune") {
    val folder = TestSpark.newDirectory()
    val url = s"jdbc:derby:memory:${folder.getFileName}"
    Using.resource(DriverManager.getConnection(url + ";create=true")) { database =>
      database.createStatement().execute("CREATE TABLE ids (id BIGINT)")
      database.createStatement().execute("INSERT INTO ids VALUES 7, 1500")
    }
    val file = Files.writeString(folder.resolve("ids.csv"), "id\r\n7\r\n1500\r\n")
    for (source <- Seq(
        spark.read.format("jdbc").option("url", url).option("dbtable", "ids").load(),
        spark.read.schema("id INT").option("header", true).csv(file.toString))) {
      source.createOrReplaceTempView("ids")
      assert(large(same(join)).lines.exists(_.contains("files=2/10")))
    }
  }

  test("the few groups that an aggregate keeps prune the next scan") {
    val totals = s"SELECT id DIV 700 * 700 AS id, sum(id) AS total FROM ${Spans.byTrace} GROUP BY 1"
    for (top <- Seq(
        s"$totals ORDER BY total DESC LIMIT 2",
        s"$totals HAVING total > 300000",
        s"SELECT * FROM (SELECT *, rank() OVER (ORDER BY total DESC) AS r FROM ($totals)) WHERE r <= 2"
      )) {
      val ran =
        large(same(s"SELECT total, s.trace_id FROM ($top) JOIN ${Spans.byTime} s USING (id)"))
      assert(ran.rows.size == 2 && ran.lines.exists(_.contains("files=2/10")), ran.plan)
    }
  }

  test("it declines where a large outer side is likely, or would cost nothing") {
    ids(Seq(7L))
    def spools(query: String) =
      sql(query).queryExecution.sparkPlan.exists(_.nodeName.startsWith("SpoolScan"))
    assert(large(spools(join)) && !scaled(10000)(spools(join)))
    assert(!large(spools(
      s"SELECT 1 FROM (SELECT id, max(ms) FROM ${Spans.byTrace} GROUP BY id) JOIN ${Spans.byTime} USING (id)")))
    assert(!large(spools(join.replace("SELECT", "SELECT /*+ BROADCAST(s) */"))))
    val many = "SELECT id % 2000 AS id, id AS ms FROM range(1000000000000)"
    val having = s"SELECT id FROM ($many) GROUP BY id HAVING sum(ms) > 0"
    assert(!large(spools(s"SELECT ms FROM ($having) JOIN ${Spans.byTime} USING (id)")))
    spark.table("ids").observe("seen", count("*")).createOrReplaceTempView("ids")
    assert(!large(spools(join)))
  }

  test("random joins give stock's rows, on either side of the bound") {
    val random = new Random(TestSpark.seed)
    def pick[T](among: T*) = among(random.nextInt(among.size))
    val spans = Spans.byTime
    for (_ <- 1 to 5 * TestSpark.campaign) {
      ids(Seq.fill(pick(0, 3, 8))(pick[Any](null, 5L, random.nextLong(2100))), pick(1, 3))
      val on =
        pick("s.id = k.id", "s.id <=> k.id", "s.n <=> k.id", "s.id BETWEEN k.id AND k.id + 2")
      val query = pick(
        s"SELECT * FROM ids k ${pick("", "LEFT", "SEMI", "ANTI")} JOIN $spans s ON $on",
        s"SELECT s.id FROM $spans s ${pick("", "RIGHT", "SEMI")} JOIN ids k ON $on",
        s"SELECT id FROM ids WHERE id ${pick("", "NOT")} IN (SELECT ${pick("id", "n")} FROM $spans)",
        s"SELECT (SELECT count(*) FROM $spans s WHERE s.id = k.id) FROM ids k"
      )
      withSettings(
        "spark.turnout.delimiter.maxExactKeys" -> 5,
        "spark.sql.adaptive.enabled" -> pick(true, true, false),
        "spark.sql.autoBroadcastJoinThreshold" -> pick(-1, 1000, 1 << 20)
      )(same(query))
    }
  }
}
