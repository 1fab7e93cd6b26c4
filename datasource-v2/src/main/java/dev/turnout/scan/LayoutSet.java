package dev.turnout.scan;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.predicate.ScanFilter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * All the ways in which one statement may read one table. A proxy is only a name for such a set.
 *
 * @param sync a proxy's {@code sync} option; null for a plain table
 * @param forced whether the default path is the only choice
 * @param passedOver for each layout that cannot serve, why not
 * @param index the index that the scan option of that name forces
 */
public record LayoutSet(
    String name,
    List<AccessPath> paths,
    AccessPath byDefault,
    @Nullable String sync,
    boolean forced,
    Map<String, String> passedOver,
    @Nullable String index) {
  public static LayoutSet plain(String name, DeltaSnapshot table) {
    Target target = new Target(name, table, null);
    return new LayoutSet(name, List.of(target), target, null, false, Map.of(), null);
  }

  public boolean isProxy() {
    return sync != null;
  }

  /** Returns the table of the default path. */
  public DeltaSnapshot table() {
    return byDefault.target().table();
  }

  public StructType schema() {
    return table().schema();
  }

  public LayoutSet forcedTo(AccessPath path) {
    return new LayoutSet(name, paths, path, sync, true, passedOver, null);
  }

  /** Returns the set with more paths. {@code only} names the index that must be used, if any. */
  public LayoutSet plus(List<AccessPath> more, @Nullable String only) {
    return new LayoutSet(
        name,
        Stream.concat(paths.stream(), more.stream()).toList(),
        byDefault,
        sync,
        forced,
        passedOver,
        only);
  }

  /** Returns the set with only the paths that read one target's own files. */
  public LayoutSet within(Target target) {
    return new LayoutSet(
        name,
        paths.stream()
            .filter(path -> path.target().equals(target) && (path.isOneTable() || !path.isLayout()))
            .toList(),
        target,
        sync,
        forced,
        passedOver,
        index);
  }

  /** The paths among which routing may choose. */
  public List<AccessPath> choices() {
    return forced ? List.of(byDefault) : paths;
  }

  /** Translates predicates into ranges of the table's columns and of its layouts' computed keys. */
  public ScanFilter filterOf(List<Expression> predicates) {
    return ScanFilter.withKeys(
        predicates, schema(), predicates.isEmpty() ? Map.of() : derivedKeys(), table().conf());
  }

  /** The rows in which an expression over the table's columns may have one of some values. */
  public Constraint rowsWith(Expression key, Domain values) {
    return ScanFilter.rowsWith(key, values, schema(), derivedKeys()).may();
  }

  /** Returns the computed key of a layout or an index that equals an expression, or empty. */
  public Optional<Column> derivedAs(Expression expression) {
    return derivedKeys()
        .getOrDefault(ScanFilter.asKey(ScanFilter.anonymous(expression, schema())), List.of())
        .stream()
        .findFirst();
  }

  /** Keys that were spelt differently have columns of their own, so a form may have several. */
  private Map<Expression, List<Column>> derivedKeys() {
    return paths.stream()
        .flatMap(path -> path.derivedKeys(isProxy()))
        .distinct()
        .collect(
            Collectors.groupingBy(
                key -> ScanFilter.asKey(key.expression()),
                Collectors.mapping(DerivedKey::column, Collectors.toList())));
  }
}
