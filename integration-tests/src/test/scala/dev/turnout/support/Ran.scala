package dev.turnout.support

import dev.turnout.domain.KeyType
import org.scalatest.Assertions.assert
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.expressions.SortOrder
import scala.jdk.CollectionConverters._

import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

import dev.turnout.notebooks.Scans

/** A query that has run: its rows, and what it did to get them. */
final class Ran(frame: DataFrame) {
  private val collected = frame.collect().toSeq
  val ordered: Seq[String] = collected.map(Ran.text)
  val rows: Seq[String] = ordered.sorted
  val plan: SparkPlan = frame.queryExecution.executedPlan

  val optimized: LogicalPlan = frame.queryExecution.optimizedPlan

  val schema: StructType = frame.schema

  /** The values by which the query orders its rows, as far as it returns them. */
  def sortKeys: Seq[String] = {
    val output = frame.queryExecution.analyzed.output
    // Equal floats or collated strings can differ, so their order is not one sequence of values.
    val places = Ran
      .orderOf(frame.queryExecution.analyzed)
      .map(key => output.indexWhere(_.semanticEquals(key.child)))
      .takeWhile(place => place >= 0 && KeyType.of(output(place).dataType).isReliable)
    collected.map(row => places.map(place => Ran.text(row.get(place))).mkString(" | "))
  }

  /** Checks the rows, their order, and the names, types and nullability of the columns. */
  def mustEqual(stock: Ran): Unit = {
    def columns(ran: Ran) = ran.schema.map(field => (field.name, field.dataType, field.nullable))
    assert(rows == stock.rows, plan)
    assert(sortKeys == stock.sortKeys, plan)
    assert(columns(this) == columns(stock))
    assert(
      plan.schema.map(_.dataType.catalogString) == stock.plan.schema.map(_.dataType.catalogString))
    for ((column, place) <- plan.output.zipWithIndex if !column.nullable)
      assert(!collected.exists(_.isNullAt(place)), column)
  }

  def operators: Seq[SparkPlan] = Scans.operators(plan).asScala.toSeq
  def named(name: String): Seq[SparkPlan] = operators.filter(_.nodeName == name)
  def shuffles: Int = operators.count(_.isInstanceOf[ShuffleExchangeExec])
  def lines: Seq[String] = Scans.lines(plan).asScala.toSeq
  def lines(prefix: String): Seq[String] = lines.filter(_.startsWith(prefix + ":"))
  def adopted: Boolean = lines.nonEmpty
  def files: Long = Scans.files(plan)
  def rowsRead: Long = Scans.rows(plan)
  def shuffleBytes: Long = Scans.shuffleBytes(plan)

  /** A field of each ProxyRoute line. */
  def route(field: String): Seq[String] =
    lines("ProxyRoute").flatMap(s"\\b$field=([^,]*)".r.findFirstMatchIn(_)).map(_.group(1))
}

object Ran {
  private def orderOf(plan: LogicalPlan): Seq[SortOrder] = plan match {
    case sort: Sort if sort.global => sort.order
    case named: WithCTE => orderOf(named.plan)
    case _: GlobalLimit | _: LocalLimit | _: Offset | _: Project => orderOf(plan.children.head)
    case _ => Nil
  }

  private def text(value: Any): String = value match {
    case null => "NULL"
    case row: Row => row.toSeq.map(text).mkString(" | ")
    case bytes: Array[Byte] => bytes.mkString("[", ",", "]")
    case other => other.toString
  }
}
