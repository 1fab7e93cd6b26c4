package dev.turnout.writes

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{FullOuter, Inner, LeftOuter, RightOuter}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.delta.files.TahoeBatchFileIndex
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}

/** MERGE under a Delta that plans its steps otherwise, but to the same effect. */
class AlteredStepsSuite extends TwinWritesSuite {
  spark.conf.set("spark.turnout.smallWrites.enabled", false)

  private lazy val copying = fixture("copying")
  private lazy val vectors = fixture("vectors", vectorsAndFeed)

  private val update =
    "MERGE INTO <t> t USING (SELECT explode(array(720L, 3999L)) AS k) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = -1"

  private def readsTarget(plan: LogicalPlan) = plan.collectLeaves() match {
    case Seq(leaf: LogicalRelation) =>
      leaf.relation.asInstanceOf[HadoopFsRelation].location.isInstanceOf[TahoeBatchFileIndex]
    case _ => false
  }

  /** Changes each join with the target, just before Turnout sees the plan. */
  private def altering[T](change: PartialFunction[Join, LogicalPlan])(body: => T): T = {
    val before = spark.experimental.extraOptimizations
    var altered = 0
    val rule = new Rule[LogicalPlan] {
      override def apply(plan: LogicalPlan): LogicalPlan =
        if (plan.exists(_.getTagValue(done).nonEmpty)) plan
        else
          plan.transformUp {
            case join: Join if readsTarget(join.right) && change.isDefinedAt(join) =>
              altered += 1
              val result = change(join)
              result.setTagValue(done, ())
              result
          }
    }
    spark.experimental.extraOptimizations = rule +: before
    val result =
      try body
      finally spark.experimental.extraOptimizations = before
    assert(altered > 0)
    result
  }

  private val done = TreeNodeTag[Unit]("altered")

  test("a rewrite that also names each row's file keeps all rows of its files") {
    val table = copying
    val steps = altering {
      case join if join.joinType == RightOuter =>
        val named =
          Project(join.right.output :+ Alias(InputFileName(), "_file_name_")(), join.right)
        Project(join.output, join.copy(right = named))
    }(sameWrite(table, update))
    assert(steps.files == Seq(2))
  }

  test("a step is left alone if other rows pass its join, or meet another operator first") {
    val table = vectors
    val changes = Seq[PartialFunction[Join, LogicalPlan]](
      { case join => join.copy(right = Repartition(1, shuffle = false, join.right)) },
      {
        case join if Seq(Inner, LeftOuter).contains(join.joinType) =>
          Filter(join.condition.get, join.copy(joinType = FullOuter))
      },
      { case join =>
        val EqualTo(left, right) = join.condition.get: @unchecked
        join.copy(condition = Some(And(LessThanOrEqual(left, right), LessThanOrEqual(right, left))))
      }
    )
    val (own, other) = (copyOf(table), copyOf(table))
    assert(onBoth(own, other, update).files == Seq(2, 2, 2))
    for (change <- changes) assert(altering(change)(onBoth(own, other, update)).files.isEmpty)
  }
}
