package dev.turnout.catalyst;

import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.optimizer.BooleanSimplification$;
import org.apache.spark.sql.catalyst.optimizer.CombineConcats$;
import org.apache.spark.sql.catalyst.optimizer.ConstantFolding$;
import org.apache.spark.sql.catalyst.optimizer.LikeSimplification$;
import org.apache.spark.sql.catalyst.optimizer.NullPropagation$;
import org.apache.spark.sql.catalyst.optimizer.OptimizeIn$;
import org.apache.spark.sql.catalyst.optimizer.PushFoldableIntoBranches$;
import org.apache.spark.sql.catalyst.optimizer.ReorderAssociativeOperator$;
import org.apache.spark.sql.catalyst.optimizer.SimplifyBinaryComparison$;
import org.apache.spark.sql.catalyst.optimizer.SimplifyCaseConversionExpressions$;
import org.apache.spark.sql.catalyst.optimizer.SimplifyCasts$;
import org.apache.spark.sql.catalyst.optimizer.SimplifyConditionals$;
import org.apache.spark.sql.catalyst.optimizer.SimplifyExtractValueOps$;
import org.apache.spark.sql.catalyst.optimizer.UnwrapCastInBinaryComparison$;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.rules.Rule;

/** The optimizer's rules that rewrite an expression wherever a query has it. */
public final class ExpressionRules {
  private static final int MAX_PASSES = 20;

  private ExpressionRules() {}

  /**
   * Returns a {@link Exprs#simplified} expression after the rules that keep its value. For example,
   * {@code a || b || c} becomes one call, and {@code a LIKE '%x'} becomes {@code endswith}.
   */
  public static Expression rewritten(Expression expression) {
    // A rule may move an overflow, and where errors become NULL that changes the value.
    if (expression.exists(node -> node instanceof TryEval || ExprTraits.isTryArithmetic(node))) {
      return expression;
    }
    return after(
        List.of(
            NullPropagation$.MODULE$,
            OptimizeIn$.MODULE$,
            ConstantFolding$.MODULE$,
            ReorderAssociativeOperator$.MODULE$,
            LikeSimplification$.MODULE$,
            BooleanSimplification$.MODULE$,
            SimplifyConditionals$.MODULE$,
            PushFoldableIntoBranches$.MODULE$,
            SimplifyBinaryComparison$.MODULE$,
            SimplifyCasts$.MODULE$,
            UnwrapCastInBinaryComparison$.MODULE$,
            SimplifyExtractValueOps$.MODULE$,
            CombineConcats$.MODULE$),
        expression);
  }

  /**
   * Returns an expression after the rule that drops the inner of two changes of case. That can
   * change its value: {@code lower(upper('ß'))} is 'ss'.
   */
  public static Expression withOneCaseChange(Expression expression) {
    return after(List.of(SimplifyCaseConversionExpressions$.MODULE$), expression);
  }

  private static Expression after(List<Rule<LogicalPlan>> rules, Expression expression) {
    LogicalPlan plan =
        new Project(
            Scalas.seqOf(Exprs.alias(expression, "value")),
            Exprs.relation(Scalas.list(expression.references().toSeq())));
    for (int pass = 0; pass < MAX_PASSES; pass++) {
      LogicalPlan before = plan;
      for (Rule<LogicalPlan> rule : rules) {
        plan = rule.apply(plan);
      }
      if (plan.fastEquals(before)) {
        break;
      }
    }
    return Exprs.unaliased(plan.expressions().head());
  }
}
