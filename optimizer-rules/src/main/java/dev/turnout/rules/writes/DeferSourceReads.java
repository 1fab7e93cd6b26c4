package dev.turnout.rules.writes;

import com.google.common.collect.Sets;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Resolution;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * Offers the rules for queries the scans that a MERGE's source makes of its target, as the source
 * of a slowly changing dimension does.
 *
 * <pre>{@code
 * Join u.id = t.id                   ==>   Join u.id = t.id
 *   updates u                                updates u
 *   Relation t (listed by Delta)             Relation t (deferred)
 * }</pre>
 *
 * Sound because the scan reads the transaction's own snapshot under the same filters. Delta has
 * recorded those filters and their files as read, so conflicts are as in stock.
 */
final class DeferSourceReads {
  private DeferSourceReads() {}

  static LogicalPlan apply(LogicalPlan plan) {
    // Under a limit Delta lists only enough files, and no row may come from another.
    Set<LogicalPlan> limited = Sets.newIdentityHashSet();
    Plans.all(plan, LocalLimit.class).stream()
        .map(Plans::leaves)
        .filter(leaves -> leaves.size() == 1)
        .forEach(limited::addAll);
    Map<DeltaSnapshot, Resolution> resolved = new HashMap<>();
    return Plans.bottomUp(
        plan,
        node ->
            DeltaRelations.recordedRead(node)
                .filter(table -> !limited.contains(node))
                .map(
                    table ->
                        resolved.computeIfAbsent(
                            table, own -> new Resolution(NarrowWrites.layoutsOf(own), null)))
                .<LogicalPlan>map(table -> table.deferring((LogicalRelation) node, List.of()))
                .orElse(node));
  }
}
