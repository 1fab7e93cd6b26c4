package dev.turnout.rules.writes;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Nodes;
import dev.turnout.delta.dml.RowChange;
import dev.turnout.errors.UserError;
import dev.turnout.rules.plan.Planning;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.PlanHelper;
import org.apache.spark.sql.types.DataTypes;
import scala.collection.immutable.Seq;

/**
 * Takes a DELETE or UPDATE with subqueries out of Delta's hands, which would refuse it. {@link
 * ChosenRows} says how it then runs.
 *
 * <pre>{@code
 * DeltaDelete k IN (q)   ==>   Claimed k IN (q)   ==>   Statement
 *   t                            t
 * }</pre>
 */
public final class SubqueryWrites {
  /**
   * The statement during analysis. Delta's rule ignores this node, while Spark's last rules of
   * analysis still see into it.
   */
  public static final class Claimed extends Nodes.Logical {
    private final RowChange change;

    public Claimed(
        LogicalPlan target, Expression condition, Seq<Expression> columns, Seq<Expression> values) {
      super(target, condition, columns, values);
      change = new RowChange(target, condition, Scalas.list(columns), Scalas.list(values));
    }

    @Override
    public Seq<Attribute> output() {
      return Scalas.seqOf();
    }

    /**
     * Returns the change, or throws if an aggregate or the like is outside a subquery. Spark's own
     * check comes too late to see into a {@link Statement}.
     */
    private RowChange checked() {
      Seq<Expression> misplaced = PlanHelper.specialExpressionsInUnsupportedOperator(this);
      if (misplaced.nonEmpty()) {
        throw UserError.UNSUPPORTED.of(
            "A DELETE or UPDATE works on one row at a time, which %s does not. Put it in a subquery.",
            misplaced.head().sql());
      }
      return change;
    }
  }

  /**
   * The analysed statement. It is a leaf, like Delta's own commands, so that the optimizer leaves
   * the subqueries alone.
   */
  public static final class Statement extends Nodes.Command {
    final RowChange change;
    private final Attribute count;

    public Statement(RowChange change, Attribute count) {
      super(change, count);
      this.change = change;
      this.count = count;
    }

    @Override
    public Seq<Attribute> output() {
      return Scalas.seqOf(count);
    }

    @Override
    public AttributeSet producedAttributes() {
      return outputSet();
    }

    @Override
    public String simpleString(int maxFields) {
      return (change.columns().isEmpty() ? "Delete " : "Update ") + change.condition();
    }
  }

  private SubqueryWrites() {}

  public static LogicalPlan claim(LogicalPlan plan, Planning planning) {
    return plan.resolveOperatorsUp(
        Scalas.total(
            node ->
                RowChange.isStatement(node) && NarrowWrites.isOn(planning) ? claim(node) : node));
  }

  private static LogicalPlan claim(LogicalPlan statement) {
    LogicalPlan free = SqlFunctions.release(statement);
    RowChange change = RowChange.unchecked(free).orElse(null);
    if (change == null) {
      return SqlFunctions.hold(free);
    }
    return isRefused(change)
        ? SqlFunctions.hold(
            new Claimed(
                change.target(),
                change.condition(),
                Scalas.seq(change.columns()),
                Scalas.seq(change.values())))
        : free;
  }

  /**
   * Whether Delta would refuse the statement's subqueries. Delta accepts only an uncorrelated
   * scalar subquery in SET.
   */
  private static boolean isRefused(RowChange change) {
    return SubqueryExpression.hasSubquery(change.condition())
        || Exprs.findAll(Scalas.seq(change.values()), SubqueryExpression.class).stream()
            .anyMatch(subquery -> subquery.isCorrelated() || !(subquery instanceof ScalarSubquery));
  }

  public static LogicalPlan seal(LogicalPlan plan, Planning planning) {
    return plan.resolveOperatorsUp(
        Scalas.total(
            node ->
                node instanceof Claimed claimed
                    ? new Statement(
                        ((Claimed) SqlFunctions.release(claimed)).checked(),
                        Exprs.attribute(
                            "num_affected_rows", DataTypes.LongType, NamedExpression.newExprId()))
                    : node));
  }
}
