package dev.turnout.support

import scala.jdk.CollectionConverters._
import scala.jdk.OptionConverters._

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.Literal
import org.scalatest.Assertions.{assert, withClue}

import dev.turnout.rules.plan.{Plans, Rewritten, TurnoutRelation}
import dev.turnout.scan.exec.TurnoutScan

/** What `turnout.explain` says of a statement. */
final class Explained(spark: SparkSession, statement: String) {
  import Explained.Line

  val lines: Seq[Line] = spark
    .sql(s"CALL turnout.explain(query => ${Literal(statement).sql})")
    .collect()
    .toSeq
    .map(row =>
      Line(
        row.getString(0),
        row.getString(1),
        row.getString(2),
        row.getString(3),
        row.getString(6)))

  private def scansOf(table: String) = lines.filter(own => own.step == "scan" && own.table == table)

  /** The outcome for each target of a table that the statement scans once. */
  def outcomes(table: String): Map[String, String] =
    scansOf(table).map(line => line.target -> line.outcome).toMap

  /** Checks the lines against the scans of the same query, which has run. */
  def mustDescribe(ran: Ran): Unit = withClue(lines.mkString("\n", "\n", "\n")) {
    val scans = Plans
      .nodes(Rewritten.toRun(ran.optimized))
      .asScala
      .toSeq
      .flatMap(TurnoutRelation.scanOf(_).toScala)
    assert(lines.filter(_.outcome == "chosen").map(_.table).toSet == scans.map(tableOf).toSet)
    scans.foreach(mustForesee)
    for (line <- lines if line.outcome == "fired"; sign <- Explained.signs.get(line.step)) {
      val shown = scans.filter(tableOf(_) == line.table).flatMap(_.explain.asScala)
      assert(shown.exists(_.startsWith(sign)), line)
    }
  }

  private def tableOf(scan: TurnoutScan) = scan.plan.request.layouts.name

  /** A scan takes the chosen path, or with run-time keys one that was not passed over. */
  private def mustForesee(scan: TurnoutScan): Unit = {
    val hasKeys = !scan.plan.request.runtimeFilters.isEmpty
    val targets = scansOf(tableOf(scan))
      .filter(line => line.outcome == "chosen" || (hasKeys && line.outcome == "candidate"))
      .map(_.target)
    val read = scan.explain.asScala.collect { case s"Index: name=$name,$_" => name }.toSet
    val path = scan.finalRoute.path
    val taken = path.through(path.indexes.asScala.filter(view => read(view.index.name)).asJava)
    if (hasKeys && taken.usesIndex)
      assert(read.subsetOf(targets.flatMap(_.replaceAll(".*index ", "").split(", ")).toSet)): Unit
    else assert(targets.contains(taken.name)): Unit
  }
}

object Explained {
  final case class Line(
      step: String,
      table: String,
      outcome: String,
      target: String,
      reason: String)

  /** How a line of EXPLAIN begins for a scan on which a rule has fired. */
  private val signs = Map(
    "adopt" -> "",
    "ranges.split_or" -> "",
    "ranges.drop_filter" -> "",
    "ranges.first_rows" -> "Reads:",
    "delimiter" -> "Delimiter:",
    "delimiter.scalar" -> "Delimiter:",
    "aligned" -> "Aligned:",
    "aligned.few_keys" -> "Aligned:"
  )
}
