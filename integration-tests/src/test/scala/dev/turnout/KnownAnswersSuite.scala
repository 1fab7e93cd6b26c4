package dev.turnout

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._
import scala.util.Try

import org.apache.spark.SparkThrowable
import org.apache.spark.sql.SparkSession
import org.scalatest.funsuite.AnyFunSuite

import dev.turnout.catalyst.Script
import dev.turnout.support.{Ran, TestSpark}

/** Runs the scripts in `resources/cases`. See docs/testing.md for their `-->` lines. */
class KnownAnswersSuite extends AnyFunSuite {
  private val folder = sys.props
    .get("turnout.cases")
    .fold(TestSpark.root.resolve("integration-tests/src/test/resources/cases"))(Path.of(_))

  for (file <- folder.toFile.list().sorted if file.endsWith(".sql")) test(file) {
    val text = Files
      .readString(folder.resolve(file))
      .replace("$HERE", folder.toString)
      .replace("$TMP", TestSpark.newDirectory().toString)
    for (needed <- "(?m)^-- Needs Delta (\\S+),".r.findFirstMatchIn(text))
      assume(TestSpark.deltaIsAtLeast(needed.group(1)))
    val lines = text.linesIterator.toSeq
    val spark = TestSpark.base.newSession()
    spark.sparkContext.setLocalProperty("turnout.suite", suiteName)
    val checked = spark.withActive {
      for (statement <- Script.parse(text).asScala) yield {
        val marks = lines.take(statement.line - 1).reverse.takeWhile(_.startsWith("-->"))
        withClue(s"line ${statement.line}: ")(check(spark, statement.text, marks.map(_.drop(4))))
        marks.size
      }
    }
    assert(checked.sum == lines.count(_.startsWith("-->")))
  }

  private def check(spark: SparkSession, statement: String, marks: Seq[String]): Unit = {
    def values(kind: String) = marks.filter(_.startsWith(kind + " ")).map(_.drop(kind.length + 1))
    if (values("since").exists(org.apache.spark.SPARK_VERSION < _) || !values("since-delta").forall(
        TestSpark.deltaIsAtLeast))
      info(s"Left out on this Spark and Delta: $statement")
    else if (marks.contains("may-fail") || values("error").nonEmpty) {
      val failure = Try(spark.sql(statement).collect()).failed.toOption
      assert(failure.forall(_.isInstanceOf[SparkThrowable]), failure)
      for (pattern <- values("error"))
        assert(failure.exists(error => pattern.r.findFirstIn(error.getMessage).nonEmpty), failure)
    } else {
      val result = spark.sql(statement)
      if (marks.nonEmpty) {
        val columns = result.columns.indices.map("c" + _)
        val ran = new Ran(
          result.toDF(columns: _*).selectExpr(columns.map(c => s"CAST($c AS STRING)"): _*))
        assert(ran.rows == values("row").sorted, ran.plan)
        for (pattern <- values("plan"))
          assert(pattern.r.unanchored.matches(ran.plan.toString), ran.plan)
        values("read").foreach(most => assert(ran.rowsRead <= most.toLong, ran.plan))
      }
    }
  }
}
