package dev.turnout.rules;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.CallMethodViaReflection;
import org.apache.spark.sql.catalyst.expressions.CreateStruct$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Generator;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.objects.InvokeLike;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * Stands for a call of users' code in a plan that is only optimized. The optimizer evaluates calls
 * over listed rows and over partition values, and this one then gives NULL.
 */
public final class UncalledFunction extends Nodes.Scalar {
  private static final long serialVersionUID = 1L;
  private final DataType type;

  public UncalledFunction(Expression arguments, DataType type) {
    super(arguments, type);
    this.type = type;
  }

  /** Replaces each call of users' code in an analysed plan. */
  static LogicalPlan throughout(LogicalPlan plan) {
    return plan.transformAllExpressionsWithSubqueries(
        Scalas.<Expression>total(
            node ->
                callsUsersCode(node)
                    ? new UncalledFunction(
                        CreateStruct$.MODULE$.apply(node.children()), node.dataType())
                    : node));
  }

  /** The optimizer evaluates no aggregate and no generator, so those stay. */
  private static boolean callsUsersCode(Expression node) {
    return !(node instanceof AggregateFunction || node instanceof Generator)
        && (node instanceof UserDefinedExpression
            || node instanceof CallMethodViaReflection
            || (node instanceof InvokeLike && !ExprTraits.isSparksOwn(node)));
  }

  @Override
  public DataType dataType() {
    return type;
  }

  @Override
  public boolean nullable() {
    return true;
  }

  @Override
  public @Nullable Object eval(InternalRow row) {
    return null;
  }
}
