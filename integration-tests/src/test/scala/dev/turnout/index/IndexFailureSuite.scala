package dev.turnout.index

import org.apache.commons.io.FileUtils
import scala.util.Try
import java.nio.file.Path

import dev.turnout.support.{FailingFileSystem, Logs, TestSpark}

/** Storage that fails in the middle of a statement, or that takes no writes at all. */
class IndexFailureSuite extends IndexedSuite {
  private val folder: Path = TestSpark.newDirectory()
  private val name = s"delta.`failing:$folder`"
  private val create = s"CREATE INDEX IF NOT EXISTS i ON $name (user) OPTIONS (include = 'id')"
  private val drop = s"DROP INDEX IF EXISTS i ON $name"
  private val lookups = Seq("id", "*").map(columns => s"SELECT $columns FROM $name WHERE user = 21")

  private lazy val expected: Seq[Seq[String]] = {
    layOut(s"delta.`$folder`", events(0, 1000), "id", 500)
    lookups.map(twin.run(_).rows)
  }

  /** Fails a statement at each of its steps, and checks that running it again finishes it. */
  private def atEachStep(prepare: => Any, statement: String)(check: => Any): Unit = {
    assert(expected.forall(_.nonEmpty))
    val steps = Iterator.from(0).indexWhere { step =>
      prepare
      val died = FailingFileSystem.dyingAt(step)(sql(statement))
      withClue(s"step $step: ") {
        assert(lookups.map(run(_).rows) == expected)
        sql(statement)
        check
      }
      !died
    }
    assert(steps >= 6 && sql(s"DESCRIBE HISTORY $name").count() == 1): Unit
  }

  private def isServed = lookups.map(run).flatMap(access) == Seq("i covering", "i fetch")

  test("a build") {
    atEachStep(sql(drop), create)(assert(isServed))
  }

  test("upkeep") {
    def inTwoRuns = withSettings("spark.turnout.indexes.runBytes" -> 1)(sql(drop, create))
    atEachStep(inTwoRuns, s"CALL turnout.maintain(table => '$name')")(assert(isServed))
  }

  test("a drop") {
    atEachStep(sql(create), drop)(
      // A definition that a failed build was drafting is given time to be finished.
      assert(
        Logs
          .filesIn(folder, "")
          .filter(_.getParent.toString.contains("_turnout"))
          .forall(_.toString.matches(".*\\.(draft|building)"))))
  }

  test("an interrupt at any read ends the query, and is not remembered as damage") {
    assert(expected.nonEmpty)
    sql(create)
    for (columns <- Seq("id", "*")) {
      val reads = Iterator.from(0).indexWhere { read =>
        // Nothing about a copy has been cached.
        val copy = TestSpark.newDirectory()
        FileUtils.copyDirectory(folder.toFile, copy.toFile)
        def lookup = run(s"SELECT $columns FROM delta.`failing:$copy` WHERE user = 21")
        var failed = false
        val interrupted = withSettings("spark.turnout.failOnRuleError" -> false)(
          FailingFileSystem.interruptedAt(read) { failed = Try(lookup).isFailure })
        assert(failed == interrupted && access(lookup).size == 1, s"$columns, read $read")
        !interrupted
      }
      assert(reads >= 4)
    }
  }

  test("a read-only folder: queries use the index, and nothing tries to write") {
    assert(expected.nonEmpty)
    sql(create)
    assert(!FailingFileSystem.dyingAt(0)(assert(isServed && coverage(name, "i") == 1)))
  }
}
