package dev.turnout.index

import scala.collection.mutable
import scala.concurrent.{Await, Future}
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration.DurationInt

import io.delta.exceptions.DeltaConcurrentModificationException

import dev.turnout.differential.Dice
import dev.turnout.support.{Explained, TestSpark}

/**
 * A random life of two indexes and a summary, against a model of their table. In each round a write
 * races with OPTIMIZE, `maintain` or VACUUM, and both must commit.
 */
class LifeSuite extends IndexedSuite {
  private def rows(ids: Range) =
    s"SELECT id, int(id * 7 % 40) AS k, concat('v', id) AS v FROM range(${ids.start}, ${ids.end}, 1, 1)"

  /** Delta refuses the loser of a conflict, which then runs again. */
  private def commit(statement: String, withTurnout: Boolean, attempts: Int = 4): Unit =
    try (if (withTurnout) run(statement) else twin.run(statement)): Unit
    catch {
      case _: DeltaConcurrentModificationException if attempts > 1 =>
        commit(statement, withTurnout, attempts - 1)
    }

  for (seed <- TestSpark.seed until TestSpark.seed + TestSpark.campaign) test(s"seed $seed") {
    val dice = new Dice(seed)
    val name = s"t$seed"
    val keys = mutable.Map.from((0 until 200).map(id => id -> id * 7 % 40))
    val deleted = mutable.Set[Int]()
    def operations =
      sql(s"DESCRIBE HISTORY $name").select("operation").collect().map(_.getString(0)).toSeq

    def write(kind: Int, round: Int): String = {
      val some = dice.some(keys.keys.toSeq.sorted, 4)
      kind match {
        case 0 =>
          val ids = 1000 * (round + 1) until 1000 * (round + 1) + 240
          ids.foreach(id => keys(id) = id * 7 % 40)
          s"INSERT INTO $name ${rows(ids)}"
        case 1 =>
          keys --= some
          deleted ++= some
          s"DELETE FROM $name WHERE v IN (${some.map(id => s"'v$id'").mkString(", ")})"
        case _ =>
          some.foreach(keys(_) = 21)
          s"UPDATE $name SET k = 21 WHERE id IN (${some.mkString(", ")})"
      }
    }

    /** Returns whether all three served. Unless it `isQuiet`, a chore may be changing them. */
    def check(isQuiet: Boolean = true): Boolean = {
      val ids = (dice.some(keys.keys.toSeq.sorted, 3) ++ deleted).distinct
      val lookup =
        s"SELECT id, k FROM $name WHERE v IN (${ids.map(id => s"'v$id'").mkString(", ")})"
      val fetched = run(lookup)
      if (isQuiet) new Explained(spark, lookup).mustDescribe(fetched)
      val covered = run(s"SELECT id FROM $name WHERE k = 21")
      assert(fetched.rows == ids.filter(keys.contains).map(id => s"$id | ${keys(id)}").sorted)
      assert(covered.rows == keys.collect { case (id, 21) => id.toString }.toSeq.sorted)
      val totalled = run(s"SELECT k DIV 10, sum(id) FROM $name GROUP BY 1")
      val sums = keys.toSeq.groupMapReduce(_._2 / 10)(_._1)(_ + _)
      assert(totalled.rows == sums.map { case (k, sum) => s"$k | $sum" }.toSeq.sorted)
      Seq(fetched, covered, totalled)
        .flatMap(access) == Seq("by_v fetch", "by_k covering", "totals summary")
    }

    withSettings(
      "spark.sql.files.maxRecordsPerFile" -> 30,
      "spark.turnout.indexes.runBytes" -> "8k",
      "spark.databricks.delta.optimize.maxFileSize" -> 4000,
      "spark.databricks.delta.retentionDurationCheck.enabled" -> false
    ) {
      sql(
        s"CREATE TABLE $name USING delta TBLPROPERTIES (delta.enableDeletionVectors = ${seed % 2 == 1}) AS ${rows(
            0 until 200)}",
        s"CREATE INDEX by_v ON $name (v)",
        s"CREATE INDEX by_k ON $name (k) OPTIONS (include = 'id')",
        s"CREATE INDEX totals ON $name USING summary (k DIV 10) INCLUDE (sum(id))"
      )
      val chores =
        Seq(s"OPTIMIZE $name", s"CALL turnout.maintain(table => '$name')", s"VACUUM $name")
      val rounds = if (TestSpark.isLong) 18 else 6
      val shift = dice.below(3)
      val served = for (round <- 0 until rounds) yield withClue(s"round $round: ") {
        val statement = write((round + round / 3 + shift) % 3, round)
        val withTurnout = dice.chance(0.7)
        val chore = Future(spark.withActive(commit(chores(round % 3), withTurnout = true)))
        commit(statement, withTurnout)
        check(isQuiet = false)
        Await.result(chore, 5.minutes)
        check()
      }
      val done = operations
      assert(
        done.count(Set("WRITE", "DELETE", "UPDATE")) == rounds && done.contains("OPTIMIZE"),
        done)
      assert(
        done.count(_ == "VACUUM END") == rounds / 3 && served.count(identity) >= rounds / 2,
        served)

      sql(s"CALL turnout.maintain(table => '$name')", s"VACUUM $name RETAIN 0 HOURS")
      assert(check() && coverage(name, "by_v") == 1 && coverage(name, "by_k") == 1)
      val stored = spark.read.schema("id BIGINT, v STRING").parquet(parts(name).map(_.toString): _*)
      assert(stored.where(s"nvl(id, int(substr(v, 2))) IN (${deleted.mkString(", ")})").isEmpty)
    }
  }
}
