package dev.turnout.domain;

import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** A set of rows, described by ANDs and ORs of column domains. Build it with the factories. */
@SuppressWarnings("ClassInitializationDeadlock") // Only the factories here make the records.
public sealed interface Constraint {
  Constraint TRUE = new AllOf(List.of());
  Constraint FALSE = new AnyOf(List.of());

  /** The rows whose column lies in a domain. */
  record Within(Column column, Domain domain) implements Constraint {}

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
    for (Constraint operand : operands.toList()) {
      if (operand instanceof Within within) {
        byColumn.computeIfAbsent(within.column, column -> new ArrayList<>()).add(within.domain);
      } else {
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

  /** Every single-column part, however deep. */
  default Stream<Within> leaves() {
    if (this instanceof Within within) {
      return Stream.of(within);
    }
    return (this instanceof AllOf all ? all.parts : ((AnyOf) this).parts)
        .stream().flatMap(Constraint::leaves);
  }

  /** Whether the constraint says more than that some columns are not NULL. */
  default boolean isSelective() {
    return equals(FALSE) || leaves().anyMatch(leaf -> leaf.domain.restrictsValues());
  }
}
