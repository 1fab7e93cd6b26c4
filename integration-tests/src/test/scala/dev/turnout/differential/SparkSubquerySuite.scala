package dev.turnout.differential

import java.net.JarURLConnection

import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.util.Try

import dev.turnout.catalyst.Script
import dev.turnout.support.{TestSpark, TurnoutSuite}
import org.apache.spark.sql.catalyst.plans.logical.{Limit, Offset}

/** Spark's own subquery tests, over Delta tables of several files: Turnout on against off. */
class SparkSubquerySuite extends TurnoutSuite {
  private val folder = "sql-tests/inputs/subquery/"
  private val sample = Set(
    "exists-subquery/exists-basic.sql",
    "in-subquery/not-in-unit-tests-multi-column.sql",
    "scalar-subquery/scalar-subquery-count-bug.sql")
  private val View = """(?is)create\s+(?:or\s+replace\s+)?(?:temp\w*\s+)?view\s+(\w+).*""".r

  private val jar =
    getClass.getResource("/" + folder).openConnection().asInstanceOf[JarURLConnection].getJarFile
  private val files = jar.entries.asScala
    .filter(entry => entry.getName.startsWith(folder) && entry.getName.endsWith(".sql"))
    .toSeq
  private val counts = mutable.Map.empty[String, Int].withDefaultValue(0)
  private val stored = mutable.Map.empty[(String, Seq[String]), String]

  /** Puts a Delta table with two rows to a file behind a view. */
  private def store(view: String): Unit = {
    val table = stored.getOrElseUpdate(
      (spark.table(view).schema.json, run(s"SELECT * FROM $view").rows), {
        val name = s"stored${stored.size}"
        layOut(
          name,
          s"SELECT * FROM $view",
          s"`${spark.table(view).columns.head}`",
          2,
          "TBLPROPERTIES (delta.columnMapping.mode = 'name')")
        name
      }
    )
    sql(s"CREATE OR REPLACE TEMPORARY VIEW $view AS SELECT * FROM $table"): Unit
  }

  private def compare(query: String): Unit = Try(stock(run(query))).fold(
    _ => counts("fail on stock") += 1,
    expected => {
      val ran = run(query)
      // Which rows a LIMIT or OFFSET takes among ties is not defined.
      val arbitrary =
        sql(query).queryExecution.analyzed.collectWithSubqueries { case Limit(_, _) | _: Offset =>
        }.nonEmpty
      if (arbitrary && ran.rows != expected.rows) {
        counts("differ under a LIMIT") += 1
        info(s"differs under a LIMIT: $query")
      } else assert(ran.rows == expected.rows, query)
      counts("ran") += 1
      if (ran.adopted) counts("fired a rule") += 1
    }
  )

  for (file <- files if TestSpark.isLong || sample(file.getName.stripPrefix(folder)))
    test(file.getName.stripPrefix(folder)) {
      val settings = spark.conf.getAll
      Script
        .parse(new String(jar.getInputStream(file).readAllBytes()))
        .asScala
        .map(_.text)
        .foreach {
          case statement @ View(name) =>
            Try(
              sql(
                statement.replaceFirst("(?is)^create.*?view", "CREATE OR REPLACE TEMPORARY VIEW")))
              .foreach(_ => store(name))
          case query if query.matches("""(?is)[\s(]*(select|with|values|from)\b.*""") =>
            compare(query)
          case other => Try(sql(other))
        }
      (spark.conf.getAll.keySet -- settings.keySet).foreach(spark.conf.unset)
      spark.sessionState.catalog.clearTempTables()
    }

  test("rules fired in a good share of them") {
    info(counts.map { case (what, count) => s"$count $what" }.mkString(", "))
    assert(counts("fired a rule") > counts("ran") / 2)
  }
}
