package dev.turnout.scan;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.predicate.ScanFilter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What a scan may read: each target at one version. A plain Delta table has one target.
 *
 * @param sync a proxy's {@code sync} option; null for a plain table
 * @param forced whether the default target is the only choice
 * @param passedOver for each follower that cannot serve, why not
 */
public record Source(
    String name,
    List<Target> targets,
    Target defaultTarget,
    @Nullable String sync,
    boolean forced,
    Map<String, String> passedOver) {

  public static Source plain(String name, DeltaSnapshot table) {
    Target target = new Target(name, table);
    return new Source(name, List.of(target), target, null, true, Map.of());
  }

  public boolean isProxy() {
    return sync != null;
  }

  public StructType schema() {
    return defaultTarget.table().schema();
  }

  public Source forcedTo(Target target) {
    return new Source(name, targets, target, sync, true, passedOver);
  }

  /** The targets among which routing may choose. */
  public List<Target> choices() {
    return forced ? List.of(defaultTarget) : targets;
  }

  /** Some predicates on its rows, as ranges of its columns and of its layouts' computed keys. */
  public ScanFilter filterOf(List<Expression> predicates) {
    Map<Expression, Column> derived = new HashMap<>();
    if (isProxy() && !predicates.isEmpty()) {
      targets.stream()
          .flatMap(target -> DerivedKey.of(target.table().definition()).stream())
          .forEach(key -> derived.put(key.expression().canonicalized(), key.column()));
    }
    return ScanFilter.of(predicates, schema(), derived);
  }

  /** How to mend one of its tables if a file of it is lost, where that is a follower. */
  @Nullable String repairOf(DeltaSnapshot table) {
    return targets.stream()
        .filter(target -> target.table().equals(table) && target.repair() != null)
        .map(Target::repair)
        .findAny()
        .orElse(null);
  }
}
