package dev.turnout.rules.adopt;

import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Resolution;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.Target;
import dev.turnout.scan.index.IndexPaths;
import dev.turnout.support.Cancellation;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * Plans a query with the followers as its session last saw them, so that only the followers that it
 * will read are opened. If one of those has changed, the query is planned again with all followers
 * opened.
 */
public final class RecalledFollowers {
  private RecalledFollowers() {}

  /** Applies {@code rules} to a plan whose tables are deferred. */
  public static LogicalPlan confirming(LogicalPlan plan, UnaryOperator<LogicalPlan> rules) {
    try {
      LogicalPlan result = rules.apply(plan);
      if (Plans.all(result, TurnoutRelation.class).stream()
          .flatMap(RecalledFollowers::reads)
          .distinct()
          .allMatch(read -> read.getKey().targets().isLatest(read.getValue()))) {
        return result;
      }
    } catch (Exception perhapsDropped) {
      Cancellation.passOn(perhapsDropped);
      // A follower may have been dropped. Any other failure recurs in the second attempt below.
    }
    Map<Resolution, Resolution> reopened = new HashMap<>();
    return rules.apply(
        Plans.bottomUp(
            plan,
            node ->
                Resolution.of(node)
                    .<LogicalPlan>map(
                        old ->
                            reopened
                                .computeIfAbsent(old, RecalledFollowers::reopen)
                                .deferring((LogicalRelation) node, List.of()))
                    .orElse(node)));
  }

  private static Stream<Map.Entry<ProxyTable, Target>> reads(TurnoutRelation scan) {
    LayoutSet layouts = scan.request().layouts();
    return recalling(scan.resolution()).stream()
        .flatMap(
            proxy ->
                (scan.plan().mayReroute() ? layouts.choices() : List.of(scan.route().path()))
                    .stream()
                        .filter(
                            path ->
                                !(path.tailOf().isPresent()
                                    || path.target().equals(layouts.byDefault())))
                        .map(path -> Map.entry(proxy, path.target())));
  }

  private static Resolution reopen(Resolution old) {
    return recalling(old)
        .map(
            proxy ->
                new Resolution(
                    IndexPaths.addTo(
                        proxy.targets().around(old.layouts().byDefault().target(), false),
                        old.layouts().index(),
                        old.layouts().paths().stream()
                            .anyMatch(path -> path.usesIndex() && path.isLayout())),
                    old.proxy()))
        .orElse(old);
  }

  private static Optional<ProxyTable> recalling(Resolution table) {
    return Optional.ofNullable(table.proxy())
        .map(relation -> (ProxyTable) relation.table())
        .filter(proxy -> proxy.isManaged() && !table.layouts().forced());
  }
}
