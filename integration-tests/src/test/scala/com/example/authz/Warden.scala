package com.example.authz

import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.analysis.{ResolvedIdentifier, ResolvedTable}
import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.connector.catalog.Identifier
import org.apache.spark.sql.delta.commands._
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation

import io.delta.tables.execution.VacuumTableCommand

/**
 * A mock of an authorization extension, which decides as Apache Kyuubi's does. It lives outside
 * Turnout's packages, as a third party's would.
 *
 * Analysis puts row filters and masks over the scans that it knows, and hides a permanent view in a
 * leaf. The optimizer then checks each plan once, by its command's class or its scans' names.
 * Whatever it does not know passes. The policies are session settings:
 *
 * {{{
 * warden.deny.t = select, update, alter, vacuum, create, drop      (any of them)
 * warden.deny.t.c = select
 * warden.deny.path = a part of the path of a scan that has no name
 * warden.filter.t = a condition
 * warden.mask.t.c = an expression
 * }}}
 */
final class Warden extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    def rule(step: Policies => LogicalPlan => LogicalPlan)(session: SparkSession) =
      new Rule[LogicalPlan] {
        override def apply(plan: LogicalPlan): LogicalPlan = step(new Policies(session))(plan)
      }
    extensions.injectResolutionRule(rule(_.hideViews))
    extensions.injectResolutionRule(rule(_.filterRows))
    extensions.injectResolutionRule(rule(_.maskColumns))
    extensions.injectResolutionRule(rule(_.useMasks))
    extensions.injectPostHocResolutionRule(rule(_.forgetChecks))
    extensions.injectOptimizerRule(rule(_.dropMarkers))
    extensions.injectOptimizerRule(rule(_.checkOnce))
    extensions.injectOptimizerRule(rule(_.openViews))
  }
}

private final case class Filtered(child: LogicalPlan) extends UnaryNode {
  override def output: Seq[Attribute] = child.output
  override protected def withNewChildInternal(next: LogicalPlan): LogicalPlan = copy(next)
}

private final case class Masked(child: LogicalPlan, stored: Seq[ExprId]) extends UnaryNode {
  override def output: Seq[Attribute] = child.output
  override protected def withNewChildInternal(next: LogicalPlan): LogicalPlan = copy(next)
}

private final case class HiddenView(body: LogicalPlan, view: CatalogTable) extends LeafNode {
  override def output: Seq[Attribute] = body.output
}

private object Policies {
  val Checked: TreeNodeTag[Unit] = TreeNodeTag("warden.checked")
}

private final class Policies(spark: SparkSession) {
  import Policies.Checked

  private def policy(key: String) = spark.conf.getOption(s"warden.$key")

  private def expression(key: String) =
    policy(key).map(spark.sessionState.sqlParser.parseExpression)

  private def nameOf(plan: LogicalPlan): Option[String] = plan match {
    case scan: LogicalRelation => scan.catalogTable.map(_.identifier.table)
    case scan: DataSourceV2Relation => scan.identifier.map(_.name)
    case hidden: HiddenView => Some(hidden.view.identifier.table)
    case _ => None
  }

  /** What a known command needs, and its query. A write's target goes by its second alias. */
  private def needs(command: LogicalPlan): Option[(String, String, Seq[LogicalPlan])] = {
    def name(table: LogicalPlan): String = table match {
      case SubqueryAlias(_, SubqueryAlias(alias, _)) => alias.name
      case SubqueryAlias(alias, _) => alias.name
      case ResolvedTable(_, id: Identifier, _, _) => id.name
      case created: ResolvedIdentifier => created.identifier.name
      case scan => nameOf(scan).getOrElse("")
    }
    PartialFunction.condOpt(command) {
      case c: DeleteCommand => ("update", name(c.target), Nil)
      case c: UpdateCommand => ("update", name(c.target), Nil)
      case c: MergeIntoCommand => ("update", name(c.target), Seq(c.source))
      case c: DeleteFromTable => ("update", name(c.table), Nil)
      case c: UpdateTable => ("update", name(c.table), Nil)
      case c: MergeIntoTable => ("update", name(c.targetTable), Seq(c.sourceTable))
      case c: V2WriteCommand => ("update", name(c.table), Seq(c.query))
      case c: OptimizeTableCommand => ("alter", name(c.child), Nil)
      case c: AlterTableCommand => ("alter", name(c.table), Nil)
      case c: VacuumTableCommand => ("vacuum", name(c.child), Nil)
      case c: ShowTableProperties => ("select", name(c.table), Nil)
      case c: CreateTable => ("create", name(c.name), Nil)
      case c: CreateTableAsSelect => ("create", name(c.name), Seq(c.query))
      case c: DropTable => ("drop", name(c.child), Nil)
    }
  }

  /** A plan's root is never wrapped, nor is a known command's target. */
  private def wrapScans(plan: LogicalPlan, marker: Class[_])(
      wrap: (LogicalPlan, String) => LogicalPlan): LogicalPlan = plan.mapChildren {
    case child if marker.isInstance(child) || needs(plan).exists(!_._3.contains(child)) => child
    case child => nameOf(child).fold(wrapScans(child, marker)(wrap))(wrap(child, _))
  }

  def hideViews(plan: LogicalPlan): LogicalPlan = plan.mapChildren {
    case view: View if view.resolved && !view.isTempView => HiddenView(view, view.desc)
    case other => hideViews(other)
  }

  def filterRows(plan: LogicalPlan): LogicalPlan = wrapScans(plan, classOf[Filtered]) {
    (scan, table) => expression(s"filter.$table").fold(scan)(Filter(_, Filtered(scan)))
  }

  def maskColumns(plan: LogicalPlan): LogicalPlan = wrapScans(plan, classOf[Masked]) {
    (scan, table) =>
      val shown = scan.output.map { column =>
        expression(s"mask.$table.${column.name}")
          .fold[NamedExpression](column)(Alias(_, column.name)())
      }
      if (shown == scan.output) scan else Masked(Project(shown, scan), scan.output.map(_.exprId))
  }

  /** The operators above a mask were resolved before it was there. */
  def useMasks(plan: LogicalPlan): LogicalPlan = plan match {
    case _: Masked => plan
    case _ =>
      val node = plan.mapChildren(useMasks)
      val masks = node.children
        .flatMap(_.collect { case mask: Masked if mask.resolved => mask.stored.zip(mask.output) })
        .flatten
        .filter { case (stored, shown) => stored != shown.exprId }
        .toMap
      node.transformExpressionsUp { case column: AttributeReference =>
        masks.getOrElse(column.exprId, column)
      }
  }

  def forgetChecks(plan: LogicalPlan): LogicalPlan = {
    plan.foreach(_.unsetTagValue(Checked))
    plan
  }

  def dropMarkers(plan: LogicalPlan): LogicalPlan = plan.transformUpWithSubqueries {
    case Filtered(child) => child
    case Masked(child, _) => child
  }

  def checkOnce(plan: LogicalPlan): LogicalPlan = {
    if (plan.getTagValue(Checked).isEmpty) {
      val queries = if (plan.isInstanceOf[Command]) needs(plan).toSeq.flatMap {
        case (right, table, reads) =>
          check(right, table)
          reads
      }
      else Seq(plan)
      queries.foreach(query => checkReads(query, query.outputSet))
      plan.setTagValue(Checked, ())
    }
    plan
  }

  private def checkReads(plan: LogicalPlan, wanted: AttributeSet): Unit =
    if (plan.getTagValue(Checked).isEmpty) (nameOf(plan), plan) match {
      case (Some(table), _) =>
        check("select", table)
        plan.output
          .filter(wanted.contains)
          .foreach(column => check("select", s"$table.${column.name}"))
      case (_, scan: LogicalRelation) =>
        for (part <- policy("deny.path");
          path <- Some(scan.relation)
            .collect { case files: HadoopFsRelation => files.location.rootPaths }
            .toSeq
            .flatten
          if path.toString.contains(part) && !path.toString.contains("_delta_log"))
          throw new SecurityException(s"Permission denied: read on $path")
      case _ => plan.children.foreach(checkReads(_, wanted ++ plan.references))
    }

  private def check(right: String, resource: String): Unit =
    if (policy(s"deny.$resource").exists(_.contains(right)))
      throw new SecurityException(s"Permission denied: $right on $resource")

  /** The grant on a view is enough for what it reads. */
  def openViews(plan: LogicalPlan): LogicalPlan =
    if (!plan.exists(_.isInstanceOf[HiddenView])) plan
    else {
      def checked(tree: LogicalPlan) = {
        tree.foreach(_.setTagValue(Checked, ()))
        tree
      }
      checked(spark.sessionState.optimizer.execute(checked(plan.transformUp {
        case HiddenView(body, _) => body
      })))
    }
}
