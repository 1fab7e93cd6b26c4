package dev.turnout.rules.ranges;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.predicate.Conjunct;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.ScanRequest;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Drops each conjunct that the scan has made needless.
 *
 * <pre>{@code
 * Filter day = 3 AND k = 'a' AND ms < 9   ==>   Filter ms < 9
 *   TurnoutRelation                               TurnoutRelation (these files; rows with k = 'a')
 * }</pre>
 *
 * Sound because either every row of every chosen file passes the conjunct, and the route is fixed
 * to those files, or the conjunct is exactly a set of ranges and the reader drops all other rows.
 */
public final class DropNeedlessFilters {
  private static final String NAME = "ranges.drop_filter";

  private DropNeedlessFilters() {}

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    return Plans.bottomUp(
        plan,
        node ->
            node instanceof Filter filter
                    && filter.child() instanceof TurnoutRelation scan
                    && !scan.plan().mayReroute()
                ? drop(planning, filter, scan)
                : node);
  }

  private static LogicalPlan drop(Planning planning, Filter filter, TurnoutRelation scan) {
    ScanRequest request = scan.request();
    Map<Column, Domain> enforced = new LinkedHashMap<>();
    Candidate chosen = scan.route().candidate();
    List<Expression> conjuncts = Exprs.conjuncts(filter.condition());
    Map<Column, Domain> domains = request.filter().may().domains();
    List<Expression> kept = new ArrayList<>();
    for (Expression conjunct : conjuncts) {
      Conjunct known = request.filter().find(conjunct, request.layouts().schema()).orElse(null);
      if (known == null) {
        kept.add(conjunct);
      } else if (!chosen.allPass(known)) {
        if (known.bracket().isExact() && known.bracket().must() instanceof Constraint.Within test) {
          Domain domain = domains.getOrDefault(test.column(), test.domain());
          if (suitsReader(known, test.column(), domain, chosen)) {
            enforced.put(test.column(), domain);
            continue;
          }
        }
        kept.add(conjunct);
      }
    }
    if (kept.size() == conjuncts.size()) {
      return filter;
    }
    planning.fired(
        NAME,
        scan.name(),
        "dropped %s of %s conjuncts".formatted(conjuncts.size() - kept.size(), conjuncts.size()));
    return Plans.filter(kept, scan.with(scan.plan().enforcing(enforced, scan.route())));
  }

  /**
   * Whether the reader should test the conjunct in Spark's place. The reader seeks listed keys row
   * by row anyway, and tests a range faster than Spark computes a function.
   */
  private static boolean suitsReader(
      Conjunct conjunct, Column column, Domain domain, Candidate chosen) {
    return column.type().isReliable()
        && !chosen.isPartitionedBy(column)
        && domain.restrictsValues()
        && (RowFilter.namesKeys(domain) || conjunct.column() == null);
  }
}
