package dev.turnout.rules.ranges;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Settings;
import dev.turnout.domain.Constraint;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/**
 * Reads each arm of an OR from the layout that suits it.
 *
 * <pre>{@code
 * Filter t = 1 OR c = 2   ==>   Union
 *   proxy                         Filter t = 1                            (by t)
 *                                 Filter NOT (t = 1 <=> true) AND c = 2   (by c)
 * }</pre>
 *
 * Sound because a row passes the OR if some arm is TRUE, and is returned by the first such arm
 * alone. {@code <=>} keeps a row for which an earlier arm is NULL.
 */
public final class SplitDisjunctions {
  private static final String NAME = "ranges.split_or";

  private SplitDisjunctions() {}

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    if (planning.get(Settings.ROUTING_MODEL) != Settings.RoutingModel.COST) {
      return plan;
    }
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof Filter filter
                    && filter.child() instanceof TurnoutRelation scan
                    && scan.request().choices().stream().filter(AccessPath::isLayout).count() > 1
                    && !scan.request().filter().tooLarge()
                    && ScanFilter.isRowLocal(filter.condition())
                ? split(planning, filter, scan).orElse(node)
                : node);
  }

  private static Optional<LogicalPlan> split(
      Planning planning, Filter filter, TurnoutRelation scan) {
    List<Expression> conjuncts = Exprs.conjuncts(filter.condition());
    for (int position = 0; position < conjuncts.size(); position++) {
      List<Expression> arms = arms(conjuncts.get(position), scan);
      if (arms.size() < 2 || arms.size() > planning.costs().maxArms()) {
        continue;
      }
      List<List<Expression>> filters = new ArrayList<>();
      List<Expression> earlierArmsFail = new ArrayList<>();
      for (Expression arm : arms) {
        List<Expression> own = new ArrayList<>(conjuncts.subList(0, position));
        own.addAll(earlierArmsFail);
        own.addAll(Exprs.conjuncts(arm));
        own.addAll(conjuncts.subList(position + 1, conjuncts.size()));
        filters.add(own);
        earlierArmsFail.add(new Not(new EqualNullSafe(arm, Literal.TrueLiteral())));
      }
      long cost = filters.stream().mapToLong(own -> route(own, scan).candidate().cost()).sum();
      if (planning.costs().armsPay(cost, scan.route().candidate().cost())) {
        planning.fired(
            NAME, scan.name(), "reads " + arms.size() + " arms, each from its own layout");
        return Optional.of(union(filters, scan));
      }
      planning.declined(NAME, scan.name(), "one layout reads about as little as the arms would");
    }
    return Optional.empty();
  }

  /** Returns a conjunct's disjuncts, with those that the same path serves best joined again. */
  private static List<Expression> arms(Expression conjunct, TurnoutRelation scan) {
    List<Expression> disjuncts = Exprs.disjuncts(conjunct);
    // Ranges of one column are all best served by that column's layout.
    if (disjuncts.size() < 2
        || isOnOneColumn(conjunct, scan)
        || disjuncts.size() > scan.request().costs().maxDisjuncts()) {
      return List.of();
    }
    // A disjunct may guard a later one against an error, unless none can raise any.
    boolean anyOrder = ExprTraits.cannotFail(conjunct);
    List<AccessPath> targets = new ArrayList<>();
    List<Expression> arms = new ArrayList<>();
    for (Expression disjunct : disjuncts) {
      AccessPath target = route(Exprs.conjuncts(disjunct), scan).path();
      int arm = targets.lastIndexOf(target);
      if (arm >= 0 && (anyOrder || arm == arms.size() - 1)) {
        arms.set(arm, new Or(arms.get(arm), disjunct));
      } else {
        targets.add(target);
        arms.add(disjunct);
      }
    }
    return arms;
  }

  private static boolean isOnOneColumn(Expression conjunct, TurnoutRelation scan) {
    return scan.request()
        .filter()
        .find(conjunct, scan.request().layouts().schema())
        .filter(known -> known.bracket().may().withoutSearches() instanceof Constraint.Within)
        .isPresent();
  }

  private static Route route(List<Expression> conjuncts, TurnoutRelation scan) {
    return scan.with(ScanPlan.of(filtered(conjuncts, scan))).route();
  }

  private static ScanRequest filtered(List<Expression> conjuncts, TurnoutRelation scan) {
    return scan.request().withFilter(scan.request().layouts().filterOf(conjuncts));
  }

  /**
   * Returns the union of the arms. The first keeps the scan's attributes, which a union outputs.
   */
  private static LogicalPlan union(List<List<Expression>> filters, TurnoutRelation scan) {
    List<LogicalPlan> arms = new ArrayList<>();
    for (List<Expression> conjuncts : filters) {
      Map<ExprId, AttributeReference> columns = new LinkedHashMap<>();
      scan.columns().forEach(c -> columns.put(c.exprId(), arms.isEmpty() ? c : c.newInstance()));
      Expression condition =
          Exprs.replace(
              Exprs.and(conjuncts),
              e -> e instanceof AttributeReference a ? columns.getOrDefault(a.exprId(), a) : e);
      arms.add(
          new Filter(
              condition, scan.with(ScanPlan.of(filtered(conjuncts, scan)), columns.values())));
    }
    return new Union(Scalas.seq(arms), false, false);
  }
}
