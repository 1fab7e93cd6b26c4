package dev.turnout.differential

import scala.util.Try

import dev.turnout.support.{Explained, TestSpark, TurnoutSuite}

/** Random tables, queries and settings: Turnout's rows must be stock Spark's, as explained. */
class DifferentialSuite extends TurnoutSuite {
  private val zones =
    Seq("UTC", "America/St_Johns", "America/Sao_Paulo", "Pacific/Apia", "America/New_York")

  private def settings(dice: Dice): Seq[(String, Any)] = Seq(
    "spark.sql.session.timeZone" -> dice.pick(zones),
    "spark.sql.ansi.enabled" -> dice.chance(0.7),
    "spark.sql.adaptive.enabled" -> dice.chance(0.6),
    "spark.sql.autoBroadcastJoinThreshold" -> dice.oneOf(-1, -1, 1 << 20),
    "spark.sql.codegen.wholeStage" -> dice.chance(0.8),
    "spark.sql.files.maxPartitionBytes" -> dice.oneOf(12000, 1 << 27),
    "spark.sql.parquet.columnarReaderBatchSize" -> dice.oneOf(8, 4096),
    "spark.sql.requireAllClusterKeysForCoPartition" -> dice.chance(0.7),
    "spark.sql.sources.v2.bucketing.enabled" -> dice.chance(0.5),
    "spark.sql.sources.v2.bucketing.shuffle.enabled" -> dice.chance(0.5),
    "spark.sql.sources.v2.bucketing.pushPartValues.enabled" -> dice.chance(0.5),
    "spark.sql.sources.v2.bucketing.partiallyClusteredDistribution.enabled" -> dice.chance(0.5),
    "spark.turnout.costGates.scale" -> dice.oneOf(1, 1000, 1000000),
    "spark.turnout.driver.maxBytes" -> dice.oneOf("0", "8m"),
    "spark.turnout.routing.model" -> dice.oneOf("cost", "cost", "clustering"),
    "spark.turnout.delimiter.maxExactKeys" -> dice.oneOf(2, 50000, 50000)
  )

  for (seed <- TestSpark.seed until TestSpark.seed + TestSpark.campaign) {
    lazy val tables = withSettings("spark.sql.session.timeZone" -> new Dice(seed).pick(zones)) {
      new RandomTables(spark, new Dice(seed), s"r$seed")
    }

    def compare(family: String, short: Int, sign: String, query: RandomQueries => String): Unit =
      test(s"$family, seed $seed") {
        val count = if (TestSpark.isLong) 3 * short else short
        val fired = for (i <- 0 until count) yield {
          val dice = new Dice(seed * 1000 + i + family.hashCode)
          val text = query(
            new RandomQueries(
              dice,
              tables.layouts ++ Seq(tables.proxy, tables.proxy, tables.managed, tables.managed)))
          if (i % 14 == 13) tables.stir(dice)
          val chosen = settings(dice)
          withSettings(chosen: _*) {
            // A skipped row cannot raise an error, so a query that fails on stock proves nothing.
            Try(twin.run(text)).toOption
              .map { expected =>
                val clue = s"\n$text\n${chosen.mkString("\n")}\n"
                val Seq(actual, _) = Seq(false, true).map { gates =>
                  withSettings("spark.turnout.costGates.enabled" -> gates) {
                    val ran = Try(run(text)).fold(failure => fail(clue, failure), identity)
                    withClue(s"$clue gates=$gates\n") {
                      ran.mustEqual(expected)
                      new Explained(spark, text).mustDescribe(ran)
                    }
                    ran
                  }
                }: @unchecked
                actual.lines(sign).nonEmpty
              }
          }
        }
        info(
          s"${fired.flatten.size} of $count queries ran, and a rule fired in ${fired.flatten.count(identity)}")
        assert(fired.flatten.size > count * 0.7 && fired.flatten.count(identity) > count * 0.4)
      }

    compare("ranges", 40, "Ranges", _.range())
    compare("subqueries and joins", 18, "Delimiter", _.subquery())
    compare("aggregates, windows and unions", 18, "Aligned", _.grouping())
  }
}
