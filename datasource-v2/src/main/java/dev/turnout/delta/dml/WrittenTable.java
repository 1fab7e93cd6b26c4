package dev.turnout.delta.dml;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.errors.UserError;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/** What a write's target is made of: any views, any padding of CHAR columns, and the relation. */
public final class WrittenTable {
  private final List<Project> views = new ArrayList<>();
  private final List<Project> padding = new ArrayList<>();
  private final LogicalRelation relation;

  public WrittenTable(LogicalPlan target) {
    LogicalPlan node = target;
    for (; node.children().nonEmpty(); node = node.children().head()) {
      if (node instanceof Project project) {
        (pads(project) ? padding : views).add(project);
      }
    }
    relation = (LogicalRelation) node;
  }

  private static boolean pads(Project project) {
    return project.child() instanceof LogicalRelation
        && Exprs.findAll(project.expressions(), StaticInvoke.class).stream()
            .anyMatch(call -> call.functionName().equals("readSidePadding"));
  }

  public LogicalRelation relation() {
    return relation;
  }

  /** The table as a query by its name sees it. */
  LogicalPlan table() {
    return padding.isEmpty() ? relation : padding.get(0);
  }

  /** An expression over the target, restated over {@link #table}. */
  Expression overTable(Expression expression) {
    return through(views, expression);
  }

  /** An expression over the target or over {@link #table}, restated over the relation. */
  public Expression overRelation(Expression expression) {
    return through(padding, overTable(expression));
  }

  /**
   * Inlines projections into an expression. It drops casts that change nothing, since a view casts
   * each column to the type that it had when the view was made.
   */
  private static Expression through(List<Project> projections, Expression expression) {
    Expression below = expression;
    for (Project projection : projections) {
      below =
          Exprs.inlined(
              below,
              Scalas.map(
                  projection.projectList(),
                  column ->
                      Exprs.unaliased((Expression) column) instanceof Cast cast
                              && cast.dataType().equals(cast.child().dataType())
                          ? Exprs.standIn(cast.child(), column)
                          : column));
    }
    return below;
  }

  /** Refuses a target whose columns a later scan might not find again. */
  void checkIsStable() {
    if (relation.output().size() != relation.relation().schema().size()
        || !views.stream()
            .flatMap(view -> Scalas.list(view.expressions()).stream())
            .allMatch(ExprTraits::isRepeatable)) {
      throw UserError.UNSUPPORTED.of(
          "A DELETE or UPDATE with a subquery cannot read _metadata, or go through a view that reads the clock or calls a UDF. Use a MERGE on the table.");
    }
  }
}
