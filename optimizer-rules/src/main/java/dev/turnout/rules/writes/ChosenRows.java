package dev.turnout.rules.writes;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.dml.Merge;
import dev.turnout.delta.dml.RowChange;
import dev.turnout.domain.KeyType;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.sync.RowHash;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.analysis.SQLFunctionExpression;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InSubquery;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.SparkSession;
import scala.Option;

/**
 * Restates a DELETE or UPDATE that has subqueries as a MERGE with the rows that it chooses.
 *
 * <pre>{@code
 * UPDATE t SET v = (q1 of k)     MERGE INTO t USING (
 * WHERE d > 5             ==>      SELECT k, first((q1 of k)) AS v FROM t
 *   AND k NOT IN (q2)              WHERE d > 5 AND k NOT IN (q2) GROUP BY k) s
 *                                ON t.d > 5 AND t.k <=> s.k WHEN MATCHED THEN UPDATE SET v = s.v
 * }</pre>
 *
 * Sound because the source is the SELECT that defines the statement, evaluated once and before any
 * change. The subqueries see a row only through the columns that they read, so rows that agree on
 * these, bit for bit, fare alike, and each matches one source row or none. ON also compares the
 * {@link IndexedKeys} that follow from those columns, so that an index can find the rows again.
 */
final class ChosenRows {
  private final List<Alias> hoisted = new ArrayList<>();
  private final List<Alias> results = new ArrayList<>();

  private ChosenRows() {}

  static Merge asMerge(RowChange change, SparkSession spark) {
    if (!isDecidedByRow(change.condition())) {
      throw UserError.UNSUPPORTED.of(
          "The condition %s is random outside its uncorrelated subqueries. Choose the rows in one of those.",
          change.condition().sql());
    }
    Authorization.checkMayRun(spark, change.withoutSubqueries());
    return new ChosenRows().merge(change, spark);
  }

  private Merge merge(RowChange change, SparkSession spark) {
    List<Expression> values = change.values().stream().map(this::hoist).toList();
    List<Expression> on = new ArrayList<>();
    List<Expression> once = new ArrayList<>();
    for (Expression conjunct : Exprs.conjuncts(change.condition())) {
      // A conjunct may rely on those before it to keep it from failing.
      boolean mayRepeat =
          ExprTraits.isRepeatable(conjunct)
              && !SqlFunctions.isCalledIn(conjunct)
              && (once.isEmpty() || ExprTraits.cannotFail(conjunct));
      (mayRepeat ? on : once).add(conjunct);
    }
    once.addAll(hoisted);

    List<NamedExpression> computed = new ArrayList<>(hoisted);
    List<Expression> groups = new ArrayList<>();
    AttributeSet read = AttributeSet.apply(Scalas.seq(once));
    List<Expression> keys = keys(change.target(), read);
    keys.addAll(IndexedKeys.of(change.target(), read));
    for (Expression key : keys) {
      Alias inRow = Exprs.alias(key, "chosen_key_" + groups.size());
      Alias inSource = Exprs.alias(inRow.toAttribute(), inRow.name());
      computed.add(inRow);
      groups.add(inRow.toAttribute());
      results.add(inSource);
      on.add(new EqualNullSafe(key, inSource.toAttribute()));
    }
    if (groups.isEmpty()) {
      // Without a group, an aggregate returns a row even if none was chosen.
      groups.add(Literal.TrueLiteral());
      results.add(Exprs.alias(Literal.TrueLiteral(), "chosen"));
    }
    LogicalPlan source =
        new Aggregate(
            Scalas.seq(groups),
            Scalas.seq(results),
            new Project(
                Scalas.seq(computed), new Filter(change.condition(), change.uncachedTarget(spark))),
            Option.empty());
    return change.asMerge(spark, source, Exprs.and(on), values);
  }

  /**
   * Returns the keys that match a target row to its source row. SQL holds 0.0 equal to -0.0, and
   * cannot compare maps, so such columns are matched by their digest.
   */
  private static List<Expression> keys(LogicalPlan target, AttributeSet read) {
    List<Expression> keys = new ArrayList<>();
    List<Expression> others = new ArrayList<>();
    for (Attribute column : Plans.output(target)) {
      if (read.contains(column)) {
        (KeyType.of(column.dataType()).isReliable() ? keys : others).add(column);
      }
    }
    if (!others.isEmpty()) {
      keys.add(new RowHash(CreateStruct.apply(Scalas.seq(others))));
    }
    return keys;
  }

  /**
   * Moves a value's subqueries and SQL functions into the source. A random expression stays in the
   * clause, and is drawn for each row.
   */
  private Expression hoist(Expression value) {
    if (!SubqueryExpression.hasSubquery(value) && !SqlFunctions.isCalledIn(value)) {
      return value;
    }
    if (!isDecidedByRow(value)) {
      if (value instanceof SubqueryExpression || value instanceof InSubquery) {
        throw UserError.UNSUPPORTED.of(
            "The subquery in %s is both correlated and random. Use a MERGE.", value.sql());
      }
      if (value instanceof SQLFunctionExpression call) {
        throw UserError.UNSUPPORTED.of(
            "The call of the SQL function %s is random. Use a MERGE, and call it in the source.",
            call.name());
      }
      return value.mapChildren(this::hoist);
    }
    Alias inRow = Exprs.alias(value, "chosen_value_" + hoisted.size());
    Alias inSource =
        Exprs.alias(new First(inRow.toAttribute(), false).toAggregateExpression(), inRow.name());
    hoisted.add(inRow);
    results.add(inSource);
    return inSource.toAttribute();
  }

  /**
   * Whether equal rows give an expression equal values. An uncorrelated subquery may be random,
   * since it is evaluated once.
   */
  private static boolean isDecidedByRow(Expression expression) {
    return SqlFunctions.areDeterministicIn(expression)
        && Exprs.replace(
                expression,
                node ->
                    node instanceof SubqueryExpression subquery && !subquery.isCorrelated()
                        ? subquery.withNewPlan(Exprs.relation(Plans.output(subquery.plan())))
                        : node)
            .deterministic();
  }
}
