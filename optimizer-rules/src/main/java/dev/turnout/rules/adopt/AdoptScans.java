package dev.turnout.rules.adopt;

import dev.turnout.delta.DeltaRelations;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.KeyType;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.rules.plan.Decisions;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.ScanSpec;
import dev.turnout.scan.Source;
import dev.turnout.scan.TurnoutScan;
import dev.turnout.support.Exprs;
import dev.turnout.support.Scalas;
import dev.turnout.support.Settings;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;

/**
 * Puts Turnout's scan under every parked table and proxy, and tells it its final filter.
 *
 * <pre>{@code
 * Filter k = 5             ==>   Filter k = 5
 *   Relation (parked)              TurnoutRelation (k in {5})
 * }</pre>
 *
 * Sound because the filter stays, and the scan skips only rows that cannot pass it.
 */
public final class AdoptScans {
  private AdoptScans() {}

  public static boolean isAdoptable(LogicalPlan node) {
    return DeltaRelations.parkedIndex(node).isPresent()
        || (node instanceof DataSourceV2ScanRelation
            && TurnoutRelation.scanOf(node).filter(scan -> !scan.spec().settled()).isPresent());
  }

  public static LogicalPlan apply(LogicalPlan plan) {
    return Plans.topDown(
        plan,
        node -> {
          if (node instanceof Filter filter && isAdoptable(filter.child())) {
            return new Filter(
                filter.condition(), adopt(filter.child(), Exprs.conjuncts(filter.condition())));
          }
          return isAdoptable(node) ? adopt(node, List.of()) : node;
        });
  }

  private static LogicalPlan adopt(LogicalPlan leaf, List<Expression> conjuncts) {
    if (leaf instanceof DataSourceV2ScanRelation proxy) {
      ScanSpec spec = ((TurnoutScan) proxy.scan()).spec();
      return TurnoutRelation.of(
          proxy.relation(),
          spec.withFilter(spec.source().filterOf(conjuncts)),
          Scalas.list(proxy.output()));
    }
    LogicalRelation parked = (LogicalRelation) leaf;
    DeltaSnapshot table = DeltaRelations.parkedIndex(parked).orElseThrow().table();
    Source source = Source.plain(DeltaRelations.nameOf(parked), table);
    ScanFilter filter = ScanFilter.of(conjuncts, table.schema());
    Optional<String> reason = reasonToLeave(table, filter, conjuncts);
    if (reason.isPresent()) {
      Decisions.declined(ParkDeltaScans.NAME, source.name(), reason.get());
      return DeltaRelations.unpark(parked);
    }
    return TurnoutRelation.of(
        new DataSourceV2Relation(
            new AdoptedTable(source, parked),
            parked.output(),
            Option.empty(),
            Option.empty(),
            CaseInsensitiveStringMap.empty(),
            Option.empty()),
        ScanSpec.of(source, parked.schema(), filter),
        Scalas.list(parked.output()));
  }

  private static Optional<String> reasonToLeave(
      DeltaSnapshot table, ScanFilter filter, List<Expression> conjuncts) {
    if (filter.tooLarge()) {
      return Optional.of("its predicate is too large to analyse");
    }
    if (filter
        .may()
        .leaves()
        .anyMatch(
            leaf -> leaf.domain().restrictsValues() && table.wasWidenedFromFloat(leaf.column()))) {
      return Optional.of("it is filtered on a column that was widened from FLOAT");
    }
    for (Expression conjunct : conjuncts) {
      if (conjunct instanceof DynamicPruningSubquery pruning) {
        if (!(pruning.pruningKey() instanceof Attribute key
            && KeyType.of(key.dataType()).isReliable())) {
          return Optional.of("Spark prunes its partitions by an expression");
        }
      } else if (!Settings.DELIMITER.get() && Exprs.contains(conjunct, ScalarSubquery.class)) {
        return Optional.of("Spark skips by the value of a subquery");
      }
    }
    return Optional.empty();
  }
}
