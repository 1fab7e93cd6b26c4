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
 * All the ways in which one statement may read one table. A proxy is only a name for such a set.
 *
 * @param sync a proxy's {@code sync} option; null for a plain table
 * @param forced whether the default path is the only choice
 * @param passedOver for each layout that cannot serve, why not
 */
public record LayoutSet(
    String name,
    List<AccessPath> paths,
    AccessPath byDefault,
    @Nullable String sync,
    boolean forced,
    Map<String, String> passedOver) {
  public static LayoutSet plain(String name, DeltaSnapshot table) {
    Target target = new Target(name, table, null);
    return new LayoutSet(name, List.of(target), target, null, false, Map.of());
  }

  public boolean isProxy() {
    return sync != null;
  }

  /** That of the default path. */
  public DeltaSnapshot table() {
    return byDefault.target().table();
  }

  public StructType schema() {
    return table().schema();
  }

  public LayoutSet forcedTo(AccessPath path) {
    return new LayoutSet(name, paths, path, sync, true, passedOver);
  }

  /** The paths among which routing may choose. */
  public List<AccessPath> choices() {
    return forced ? List.of(byDefault) : paths;
  }

  /** Some predicates on its rows, as ranges of its columns and of its layouts' computed keys. */
  public ScanFilter filterOf(List<Expression> predicates) {
    Map<Expression, Column> derived = new HashMap<>();
    if (isProxy() && !predicates.isEmpty()) {
      paths.stream()
          .flatMap(path -> DerivedKey.of(path.target().table()).stream())
          .forEach(key -> derived.put(key.expression().canonicalized(), key.column()));
    }
    return ScanFilter.of(predicates, schema(), derived, table().conf());
  }
}
