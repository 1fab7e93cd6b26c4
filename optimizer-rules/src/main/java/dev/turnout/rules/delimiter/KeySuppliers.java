package dev.turnout.rules.delimiter;

import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Operator;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * Finds the inputs of a plan's joins that have every value of one of its columns, other than NULL.
 * In {@code nation JOIN supplier ON n_nationkey = s_nationkey}, the small {@code nation} supplies
 * {@code s_nationkey}.
 */
final class KeySuppliers {
  record Supplier(LogicalPlan plan, Attribute key) {}

  private final List<Supplier> found = new ArrayList<>();

  /** The columns already followed in each plan, since equalities reach one column by many ways. */
  private final IdentityHashMap<LogicalPlan, Set<ExprId>> seen = new IdentityHashMap<>();

  private KeySuppliers() {}

  /** Returns the suppliers of {@code key}, each before the suppliers that lie within it. */
  static List<Supplier> of(LogicalPlan plan, Expression key) {
    KeySuppliers suppliers = new KeySuppliers();
    suppliers.follow(plan, key);
    return suppliers.found;
  }

  private void follow(LogicalPlan plan, Expression key) {
    // Only a column is followed. Any other expression could make a value of the NULLs that an outer
    // join pads with.
    if (!(key instanceof Attribute column)) {
      return;
    }
    if (plan instanceof Join join) {
      enter(join, column);
      JoinKey.requiredBy(join).stream()
          .flatMap(equality -> Stream.of(equality, equality.mirrored()))
          .filter(equality -> equality.left().semanticEquals(column))
          .forEach(equality -> enter(join, equality.right()));
    } else if (plan instanceof Project || plan instanceof Filter || plan instanceof Aggregate) {
      follow(plan.children().head(), Operator.below(plan, column));
    }
  }

  private void enter(Join join, Expression key) {
    if (key instanceof Attribute column) {
      boolean inLeft = join.left().outputSet().contains(column);
      LogicalPlan side = inLeft ? join.left() : join.right();
      if (inLeft != join.right().outputSet().contains(column)
          && seen.computeIfAbsent(side, unused -> new HashSet<>()).add(column.exprId())) {
        found.add(new Supplier(side, column));
        follow(side, column);
      }
    }
  }
}
