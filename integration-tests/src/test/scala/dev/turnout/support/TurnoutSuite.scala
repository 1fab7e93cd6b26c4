package dev.turnout.support

import org.apache.spark.sql.catalyst.expressions.Literal
import java.nio.file.Path
import java.util.concurrent.atomic.AtomicInteger

import org.apache.hadoop.fs.{Path => HadoopPath}
import org.apache.spark.SparkThrowable
import org.apache.spark.scheduler.{SparkListener, SparkListenerJobStart}
import org.apache.spark.sql.{DataFrame, TestAccess}
import org.apache.spark.sql.classic.SparkSession
import org.scalatest.Outcome
import org.scalatest.funsuite.AnyFunSuite

/** Gives a suite its own session and database, and ways to compare Turnout with stock Spark. */
abstract class TurnoutSuite extends AnyFunSuite {

  /** The session whose extensions and catalog this suite's own has. */
  protected def parent: SparkSession = TestSpark.base

  protected lazy val spark: SparkSession = {
    val session = parent.newSession()
    session.withActive {
      session.sql(s"CREATE DATABASE $suiteName")
      session.sql(s"USE $suiteName")
    }
    session
  }

  protected lazy val twin = new StockTwin(spark)

  override def withFixture(test: NoArgTest): Outcome = {
    spark.sparkContext.setLocalProperty("turnout.suite", suiteName)
    spark.withActive(super.withFixture(test))
  }

  protected def sql(statements: String*): DataFrame = statements.map(spark.sql).last

  protected def run(query: String): Ran = new Ran(spark.sql(query))

  protected def withSettings[T](settings: (String, Any)*)(body: => T): T = {
    val before = settings.map { case (key, _) => key -> spark.conf.getAll.get(key) }
    settings.foreach { case (key, value) => spark.conf.set(key, value.toString) }
    try body
    finally
      before.foreach { case (key, old) => old.fold(spark.conf.unset(key))(spark.conf.set(key, _)) }
  }

  protected def stock[T](body: => T): T = withSettings("spark.turnout.enabled" -> false)(body)

  protected def gated[T](body: => T): T =
    withSettings("spark.turnout.costGates.enabled" -> true)(body)

  /** With the costs that users get, as if every table were so many times larger. */
  protected def scaled[T](times: Int)(body: => T): T =
    gated(withSettings("spark.turnout.costGates.scale" -> times)(body))

  protected def withoutBroadcast[T](body: => T): T =
    withSettings("spark.sql.autoBroadcastJoinThreshold" -> -1)(body)

  protected def withAndWithoutAqe(body: => Any): Unit = for (adaptive <- Seq(true, false))
    withClue(s"adaptive=$adaptive: ")(withSettings("spark.sql.adaptive.enabled" -> adaptive)(body))

  /** Runs a query, and checks its answer against that of a session that has no Turnout. */
  protected def same(query: String): Ran = {
    val ran = run(query)
    withClue(s"\n$query\n")(ran.mustEqual(twin.run(query)))
    ran
  }

  /** Checks that a statement fails with a message that has all the fragments. */
  protected def refused(statement: String, fragments: String*): Unit =
    withClue(statement + ": ")(failsWith(fragments: _*)(run(statement)))

  protected def failsWith(fragments: String*)(body: => Any): Unit = {
    val message = intercept[Exception](body).getMessage
    fragments.foreach(fragment => assert(message.contains(fragment), message))
  }

  /** Checks that a statement fails with one of Turnout's error classes. */
  protected def refusedAs(condition: String, statement: String, fragments: String*): Unit = {
    val error = intercept[Exception with SparkThrowable](run(statement))
    assert(error.getCondition == s"TURNOUT_$condition" && error.getSqlState.length == 5, error)
    failsWith(fragments: _*)(throw error)
  }

  protected def folderOf(table: String): Path =
    Path.of(new HadoopPath(sql(s"DESCRIBE DETAIL $table").head().getAs[String]("location")).toUri)

  /** The reasons that turnout.explain gives for a rule's outcome. */
  protected def reasons(query: String, rule: String, outcome: String): String = spark
    .sql(s"CALL turnout.explain(query => ${Literal(query).sql})")
    .where(s"step = '$rule' AND outcome = '$outcome'")
    .collect()
    .map(_.getAs[String]("reason"))
    .mkString("; ")

  protected def jobsIn(body: => Any): Int = {
    val jobs = new AtomicInteger
    val listener = new SparkListener {
      override def onJobStart(start: SparkListenerJobStart): Unit =
        if (start.properties.getProperty("turnout.suite") == suiteName) jobs.incrementAndGet(): Unit
    }
    TestAccess.drainEvents(spark)
    spark.sparkContext.addSparkListener(listener)
    try {
      body
      TestAccess.drainEvents(spark)
      jobs.get
    } finally spark.sparkContext.removeSparkListener(listener)
  }

  /** Writes a table in one commit, in the given order and with so many rows to a file. */
  protected def layOut(
      table: String,
      query: String,
      order: String,
      fileRows: Int,
      clauses: String = ""): Unit =
    withSettings("spark.sql.files.maxRecordsPerFile" -> fileRows) {
      sql(
        s"CREATE TABLE $table USING delta $clauses AS SELECT /*+ COALESCE(1) */ * FROM ($query) SORT BY $order"): Unit
    }
}
