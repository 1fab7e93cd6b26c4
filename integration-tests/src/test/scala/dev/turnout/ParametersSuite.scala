package dev.turnout

import scala.util.Try

import org.apache.spark.SparkThrowable
import org.apache.spark.sql.{DataFrame, SparkSession}

import dev.turnout.support.{Ran, TestSpark, TurnoutSuite}

/** Some Deltas' parsers drop the arguments of `spark.sql`. Turnout's must add no such fault. */
class ParametersSuite extends TurnoutSuite {
  private val cure = "spark.sql.legacy.parameterSubstitution.constantsOnly"

  private lazy val table = {
    val name = s"delta.`${TestSpark.newDirectory()}`"
    sql(s"CREATE TABLE $name USING delta AS SELECT id FROM range(0, 40, 1, 4)")
    name
  }

  private val calls = Seq[SparkSession => DataFrame](
    _.sql(s"SELECT * FROM $table WHERE id = :id", Map("id" -> 7)),
    _.sql(s"SELECT * FROM $table WHERE id BETWEEN ? AND ?", Array(7, 7)),
    _.sql(s"EXECUTE IMMEDIATE 'SELECT * FROM $table WHERE id = ?' USING 7")
  )

  private def outcomes(session: SparkSession): Seq[String] = session.withActive(calls.map(call =>
    Try(new Ran(call(session)).rows.mkString).recover { case error: SparkThrowable =>
      error.getCondition
    }.get))

  test("arguments work exactly where they do on stock") {
    assert(table.nonEmpty)
    val expected = outcomes(TestSpark.newStockSession())
    info(s"On stock Spark ${spark.version} with Delta ${io.delta.VERSION}: $expected")
    assert(outcomes(spark) == expected)
  }

  test("under Spark's legacy setting they work everywhere, and prune as literals do") {
    withSettings(cure -> true) {
      assert(outcomes(spark) == Seq("7", "7", "7"))
      assert(new Ran(calls.head(spark)).files == 1)
    }
  }
}
