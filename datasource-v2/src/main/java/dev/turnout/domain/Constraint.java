package dev.turnout.domain;

import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A set of rows, described by ANDs and ORs of column domains and terms. Build it with the
 * factories.
 */
@SuppressWarnings("ClassInitializationDeadlock") // Only the factories here make the records.
public sealed interface Constraint {
  Constraint TRUE = new AllOf(List.of());
  Constraint FALSE = new AnyOf(List.of());

  /** The rows whose column lies in a domain. */
  record Within(Column column, Domain domain) implements Constraint {}

  /**
   * The rows that have a term of some pattern in a search index. Two of these on one column are
   * never merged, since a row has many terms.
   */
  record Holds(Column column, TermPattern pattern) implements Constraint {}

  /** The rows that are in every part. */
  record AllOf(List<Constraint> parts) implements Constraint {}

  /** The rows that are in some part. */
  record AnyOf(List<Constraint> parts) implements Constraint {}

  static Constraint within(Column column, Domain domain) {
    if (domain.isEmpty()) {
      return FALSE;
    }
    return domain.equals(Domain.ALL) ? TRUE : new Within(column, domain);
  }

  static Constraint and(List<Constraint> operands) {
    List<Constraint> parts =
        mergeByColumn(
            operands.stream()
                .flatMap(c -> c instanceof AllOf all ? all.parts.stream() : Stream.of(c)),
            domains -> Domain.union(Lists.transform(domains, Domain::complement)).complement());
    if (parts.contains(FALSE)) {
      return FALSE;
    }
    return parts.size() == 1 ? parts.get(0) : new AllOf(parts);
  }

  static Constraint or(List<Constraint> operands) {
    List<Constraint> parts =
        mergeByColumn(
            operands.stream()
                .flatMap(c -> c instanceof AnyOf any ? any.parts.stream() : Stream.of(c)),
            Domain::union);
    if (parts.contains(TRUE)) {
      return TRUE;
    }
    return parts.size() == 1 ? parts.get(0) : new AnyOf(parts);
  }

  private static List<Constraint> mergeByColumn(
      Stream<Constraint> operands, Function<List<Domain>, Domain> merge) {
    Map<Column, List<Domain>> byColumn = new LinkedHashMap<>();
    List<Constraint> parts = new ArrayList<>();
    Set<Constraint> searches = new HashSet<>();
    for (Constraint operand : operands.toList()) {
      if (operand instanceof Within within) {
        byColumn.computeIfAbsent(within.column, column -> new ArrayList<>()).add(within.domain);
      } else if (!(operand instanceof Holds) || searches.add(operand)) {
        parts.add(operand);
      }
    }
    byColumn.forEach((column, domains) -> parts.add(within(column, merge.apply(domains))));
    return List.copyOf(parts);
  }

  /** For each column that is constrained in every row, the values that it can take. */
  default Map<Column, Domain> domains() {
    Map<Column, Domain> domains = new LinkedHashMap<>();
    if (this instanceof Within within) {
      domains.put(within.column, within.domain);
    } else if (this instanceof AllOf all) {
      all.parts.forEach(
          part -> part.domains().forEach((c, d) -> domains.merge(c, d, Domain::intersect)));
    } else if (this instanceof AnyOf any && !any.parts.isEmpty()) {
      List<Map<Column, Domain>> arms = any.parts.stream().map(Constraint::domains).toList();
      for (Column column : arms.get(0).keySet()) {
        domains.put(
            column,
            Domain.union(arms.stream().map(a -> a.getOrDefault(column, Domain.ALL)).toList()));
      }
      domains.values().removeIf(Domain.ALL::equals);
    }
    return domains;
  }

  /** Every domain of a column, however deep. */
  default Stream<Within> leaves() {
    return nodes().filter(Within.class::isInstance).map(Within.class::cast);
  }

  /** Every pattern of terms, however deep. */
  default Stream<Holds> searches() {
    return nodes().filter(Holds.class::isInstance).map(Holds.class::cast);
  }

  private Stream<Constraint> nodes() {
    return this instanceof AllOf all
        ? all.parts.stream().flatMap(Constraint::nodes)
        : this instanceof AnyOf any
            ? any.parts.stream().flatMap(Constraint::nodes)
            : Stream.of(this);
  }

  /** Returns the patterns that every row matches in a column's terms. */
  default List<TermPattern> patternsOn(Column column) {
    return (this instanceof AllOf all ? all.parts : List.of(this))
        .stream()
            .flatMap(
                part ->
                    part instanceof Holds holds && holds.column.equals(column)
                        ? Stream.of(holds.pattern)
                        : Stream.empty())
            .toList();
  }

  /** Returns what is left of the constraint for whatever knows no terms. */
  default Constraint withoutSearches() {
    if (searches().findAny().isEmpty()) {
      return this;
    }
    return this instanceof AllOf all
        ? and(Lists.transform(all.parts, Constraint::withoutSearches))
        : this instanceof AnyOf any
            ? or(Lists.transform(any.parts, Constraint::withoutSearches))
            : TRUE;
  }

  /** Whether the constraint says more than that some columns are not NULL. */
  default boolean isSelective() {
    return equals(FALSE)
        || nodes().anyMatch(leaf -> !(leaf instanceof Within own) || own.domain.restrictsValues());
  }
}
