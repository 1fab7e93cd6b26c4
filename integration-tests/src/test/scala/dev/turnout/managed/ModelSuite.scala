package dev.turnout.managed

import java.nio.file.{Files, Path}

import scala.util.Try

import dev.turnout.differential.Dice
import dev.turnout.support.TestSpark
import org.apache.spark.sql.delta.DeltaLog

/** Random statements on a managed proxy and on a plain table: every route must give its rows. */
class ModelSuite extends ManagedSuite {
  for (seed <- TestSpark.seed until TestSpark.seed + TestSpark.campaign)
    test(s"seed $seed") {
      withSettings(
        "spark.databricks.delta.retentionDurationCheck.enabled" -> false,
        "spark.sql.sources.parallelPartitionDiscovery.parallelism" -> 2) {
        val model = new Model(s"m$seed", new Dice(seed))
        val served = (1 to (if (TestSpark.isLong) 30 else 8)).count(_ => model.step())
        model.repair()
        info(s"the follower served after $served steps; repairs: ${model.syncs}")
        assert(served > 0)
      }
    }

  private final class Model(proxy: String, dice: Dice) {
    private val (primary, follower, plain) = (s"${proxy}_main", s"${proxy}_by_c", s"${proxy}_plain")
    private val clauses = dice.oneOf("", "PARTITIONED BY (v) ") +
      s"TBLPROPERTIES (delta.enableDeletionVectors = ${dice.chance(0.5)}, delta.columnMapping.mode = 'name')"
    private var history = Vector.empty[String]
    private var serves = true

    managed(proxy, dice.oneOf("immediate", "deferred"), clauses)
    layOut(plain, rows(0, 400), "k", 100, clauses)

    /** Returns whether the follower can serve afterwards. */
    def step(): Boolean = {
      if (!serves && dice.chance(0.6)) repair()
      val action = dice.below(20)
      if (action < 12) onBoth(change(), dice.oneOf(proxy, proxy, primary))
      else if (action < 15)
        inSmallFiles(
          attempt(s"CALL turnout.${dice.oneOf("sync", "sync", "recluster")}(table => '$proxy')"))
      else upset()
      serves = withClue(history.mkString("", "\n", "\n"))(checkRoutes(proxy, plain)) > 1
      serves
    }

    private def change(): String = {
      val n = dice.below(200)
      val some = dice.oneOf(
        s"k = $n",
        s"c = 'c${n % 30}'",
        s"v = ${n % 9}",
        s"k BETWEEN $n AND ${n + 30}",
        "c IS NULL")
      dice.oneOf(
        s"INSERT INTO <t> (k, c, v) ${rows(n, n + 6)}",
        s"INSERT INTO <t> (k, c, v) ${rows(n, n + 1)}",
        s"DELETE FROM <t> WHERE $some",
        s"UPDATE <t> SET ${dice
            .oneOf("c = concat(c, 'x')", "v = 1", "k = k + 0", "k = 7, c = '', v = 2")} WHERE $some",
        s"MERGE INTO <t> t USING (SELECT DISTINCT k + 3 AS k FROM (${rows(2 * n, 2 * n + 8)})) s ON t.k = s.k WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (k, v) VALUES (s.k, 0)",
        s"ALTER TABLE <t> ADD COLUMN n${history.size} INT",
        dice.oneOf(
          s"INSERT OVERWRITE <t> (k, c, v) ${rows(n, n + 200)}",
          s"DELETE FROM <t> WHERE $some")
      )
    }

    private def upset(): Unit = dice.below(7) match {
      case 0 => attempt(s"OPTIMIZE ${dice.oneOf(primary, follower)}")
      case 1 =>
        attempt(
          dice.oneOf(s"INSERT INTO $follower (k) VALUES (1)", s"DELETE FROM $follower WHERE v = 1"))
      case 2 => attempt(s"VACUUM ${dice.oneOf(primary, follower)} RETAIN 0 HOURS")
      case 3 => onBoth(s"REPLACE TABLE <t> USING delta $clauses AS ${rows(0, 300)}", primary)
      case 4 =>
        val table = dice.oneOf(primary, follower)
        attempt(
          s"RESTORE $table VERSION AS OF ${Try(log(table).update().version - 1 - dice.below(2)).getOrElse(0L)}")
        attempt(s"REPLACE TABLE $plain USING delta $clauses AS SELECT * FROM $primary")
      case 5 => expireLog(dice.oneOf(primary, follower))
      case _ => attempt(s"DROP TABLE $follower")
    }

    private def log(table: String) =
      DeltaLog.forTable(spark, spark.sessionState.sqlParser.parseTableIdentifier(table))

    private def expireLog(table: String): Unit = if (spark.catalog.tableExists(table)) {
      history :+= s"-- the log of $table expires"
      val snapshot = log(table).update()
      log(table).checkpoint(snapshot, None)
      for (version <- 0L until snapshot.version)
        Files.deleteIfExists(Path.of(log(table).logPath.toUri).resolve(f"$version%020d.json"))
    }

    private def onBoth(statement: String, table: String): Unit = {
      history :+= statement.replace("<t>", table)
      withClue(history.mkString("", "\n", "\n"))(
        sql(history.last, statement.replace("<t>", plain))): Unit
    }

    /** For statements that may be refused. */
    private def attempt(statement: String): Unit =
      history :+= statement + Try(run(statement)).fold(" -- " + _.getMessage.take(150), _ => "")

    def repair(): Unit = withClue(history.mkString("", "\n", "\n")) {
      history :+= "-- repair"
      // An expired log can take with it the proof that the follower is Turnout's.
      val rebuilt = Try(inSmallFiles(sync(proxy, "rebuild => true", "discard_commits => true")))
      if (rebuilt.isSuccess) history :+= "-- " + rebuilt.get
      else {
        val unproven = history.exists(_.endsWith("expires")) && rebuilt.failed.get.getMessage
          .contains("NOT_OWNED")
        assert(unproven || !spark.catalog.tableExists(follower), rebuilt)
        sql(s"DROP TABLE IF EXISTS $follower")
        call("remove_layout", proxy, s"name => '$follower'")
        inSmallFiles(call("add_layout", proxy, s"name => '$follower'", "sorted_by => 'c, k'"))
      }
      checkCurrent(proxy)
    }

    def syncs: Map[String, Int] =
      history.filter(_.matches("-- \\w+ed")).groupMapReduce(_.drop(3))(_ => 1)(_ + _)
  }
}
