package dev.turnout.rules.writes;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.SQLFunctionExpression;
import org.apache.spark.sql.catalyst.analysis.UnresolvedFunction;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Assignment;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;

/**
 * Lets a DELETE or UPDATE with subqueries call SQL functions. Spark refuses one in any resolved
 * operator but a few of a query's, so the statement is held unresolved until it is sealed. {@link
 * ChosenRows} then puts each call in a query, where Spark expands it.
 */
final class SqlFunctions {
  /** An expression that never resolves, though its child resolves as usual. */
  public static final class Held extends Nodes.Scalar {
    private static final long serialVersionUID = 1L;

    public Held(Expression child) {
      super(child);
    }

    @Override
    public boolean resolved() {
      return false;
    }

    @Override
    public DataType dataType() {
      return children().head().dataType();
    }

    @Override
    public Object eval(InternalRow row) {
      throw new IllegalStateException("A held expression outlived analysis");
    }

    @Override
    public String sql() {
      return children().head().sql();
    }
  }

  private SqlFunctions() {}

  /** Holds a statement that has a subquery, and that calls or may yet call a SQL function. */
  static LogicalPlan hold(LogicalPlan statement) {
    boolean calls =
        statement
            .expressions()
            .exists(tree -> isCalledIn(tree) || Exprs.contains(tree, UnresolvedFunction.class));
    return calls ? statement.mapExpressions(SqlFunctions::hold) : statement;
  }

  private static Expression hold(Expression tree) {
    return tree instanceof Assignment
        ? tree.mapChildren(SqlFunctions::hold)
        : SubqueryExpression.hasSubquery(tree) ? new Held(tree) : tree;
  }

  static LogicalPlan release(LogicalPlan statement) {
    return statement.mapExpressions(
        tree -> Exprs.replace(tree, node -> node instanceof Held ? node.children().head() : node));
  }

  static boolean isCalledIn(Expression tree) {
    return Exprs.contains(tree, SQLFunctionExpression.class);
  }

  /**
   * Whether no SQL function called in a tree is nondeterministic. The function is asked, since a
   * call that is not expanded yet claims to be as deterministic as its arguments.
   */
  static boolean areDeterministicIn(Expression tree) {
    return Exprs.findAll(Scalas.seqOf(tree), SQLFunctionExpression.class).stream()
        .noneMatch(call -> call.function().deterministic().contains(false));
  }
}
