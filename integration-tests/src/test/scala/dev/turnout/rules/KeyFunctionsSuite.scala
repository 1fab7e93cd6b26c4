package dev.turnout.rules

import java.util.Collections

import scala.util.{Random, Try}

import dev.turnout.domain.{Constraint, Key, KeyType}
import dev.turnout.predicate.ScanFilter
import dev.turnout.support.{TestSpark, TurnoutSuite}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.Project
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** For each function of a key: its ranges hold every matching value, and cover only such. */
class KeyFunctionsSuite extends TurnoutSuite {
  private val onTimes = Seq(
    "year(k)",
    "to_date(k)",
    "string(k)",
    "trunc(k, 'month')",
    "unix_timestamp(k)",
    "to_unix_timestamp(k)",
    "date_format(k, 'yyyy-MM-dd')",
    "date_format(k, 'yyyyMMddHHmm')",
    "add_months(k, 1)",
    "k + INTERVAL 1 DAY",
    "k - INTERVAL 90 MINUTES",
    "k + INTERVAL 1 MONTH",
    "k + make_interval(0, 1, 0, 2)"
  ) ++ Seq("year", "week", "day", "hour", "second").map(unit => s"date_trunc('$unit', k)")
  private val onNumbers = Seq("k + 3", "3 + k", "k - 100", "double(k)", "CAST(k AS DECIMAL(30, 2))")

  private val functions: Seq[(DataType, Seq[String])] = Seq(
    TimestampType -> (onTimes ++ Seq(
      "unix_seconds(k)",
      "unix_millis(k)",
      "unix_micros(k)",
      "bigint(k)",
      "CAST(k AS TIMESTAMP_NTZ)")),
    TimestampNTZType -> (onTimes :+ "timestamp(k)"),
    DateType -> (onTimes ++ Seq("date_add(k, 3)", "date_sub(k, 3)", "unix_date(k)")),
    IntegerType -> (onNumbers :+ "date_from_unix_date(k)"),
    LongType -> (onNumbers ++ Seq(
      "timestamp_seconds(k)",
      "timestamp_millis(k)",
      "timestamp_micros(k)")),
    StringType -> Seq("left(k, 2)", "substring(k, 1, 1)", "substr(k, 0, 3)")
  )

  /** In seconds: clock changes in each zone, a month's end, and the epoch. */
  private val zones = Seq(
    "UTC" -> 1706659200L,
    "America/St_Johns" -> 1257042660L,
    "America/Sao_Paulo" -> 1541300400L,
    "Pacific/Apia" -> 1325239200L,
    "America/Montevideo" -> 127278000L,
    "Europe/Paris" -> 0L
  )

  private def values(dataType: DataType, around: Long, random: Random): Seq[Any] = {
    def near(reach: Long) = random.between(-reach, reach)
    dataType match {
      case _: StringType =>
        Seq.fill(80)(
          UTF8String.fromString(
            Seq
              .fill(random.nextInt(5))(Seq("a", "b", "é", "\uDBFF\uDFFF")(random.nextInt(4)))
              .mkString))
      case DateType =>
        Seq.fill(60)((around / 86400 + near(40)).toInt) ++ Seq(
          Int.MinValue,
          -800000,
          3000000,
          Int.MaxValue)
      case IntegerType =>
        Seq.fill(60)(near(120).toInt) ++ Seq(Int.MinValue, Int.MaxValue - 2, Int.MaxValue)
      case LongType =>
        Seq.fill(60)(near(120)) ++ Seq(Long.MinValue, (1L << 53) + 1, 1L << 53, Long.MaxValue)
      case _ =>
        Seq(2L, 7200L, 86400L * 3).flatMap(reach =>
          Seq.fill(30)((around + near(reach)) * 1000000 - random.nextInt(2))) ++ Seq(
          Long.MinValue,
          -70000000000000000L,
          260000000000000000L,
          Long.MaxValue)
    }
  }

  private def holds(rows: Constraint, key: Key): Boolean =
    rows != Constraint.FALSE && rows.domains().values().stream().allMatch(_.contains(key))

  for ((dataType, calls) <- functions) test(s"functions of ${dataType.sql}") {
    val schema = new StructType().add("k", dataType)
    val random = new Random(TestSpark.seed)
    for (call <- calls; (zone, around) <- zones)
      withSettings(
        "spark.sql.session.timeZone" -> zone,
        "spark.sql.ansi.enabled" -> random.nextBoolean(),
        "spark.sql.optimizer.excludedRules" -> Seq(
          "ConvertToLocalRelation",
          "PropagateEmptyRelation")
          .map("org.apache.spark.sql.catalyst.optimizer." + _)
          .mkString(",")
      ) {
        val plan = spark
          .createDataFrame(Collections.emptyList[org.apache.spark.sql.Row](), schema)
          .selectExpr(s"$call AS f")
          .queryExecution
          .optimizedPlan
          .asInstanceOf[Project]
        val function = plan.projectList.head.asInstanceOf[Alias].child
        val bound = BindReferences.bindReference(function, plan.child.output)
        val results = values(dataType, around, random).flatMap(value =>
          Try(value -> bound.eval(InternalRow(value))).toOption)
        for (literal <- random
            .shuffle(results.take(60))
            .take(4)
            .map(result => Literal(result._2, function.dataType));
          compare <- Seq[(Expression, Expression) => Expression](
            EqualTo,
            LessThan,
            GreaterThanOrEqual,
            (a, b) => Not(LessThanOrEqual(a, b)))) {
          val bracket = ScanFilter
            .of(java.util.List.of(compare(function, literal)), schema, spark.sessionState.conf)
            .conjuncts
            .get(0)
            .bracket
          withClue(s"$call in $zone, ${compare(function, literal)}: ") {
            assert(bracket.may != Constraint.TRUE || dataType == StringType)
            for ((value, result) <- results) {
              val passes = compare(Literal(result, function.dataType), literal).eval() == true
              val key = KeyType.of(dataType).encode(value)
              assert(if (passes) holds(bracket.may, key) else !holds(bracket.must, key), value)
            }
          }
        }
      }
  }
}
