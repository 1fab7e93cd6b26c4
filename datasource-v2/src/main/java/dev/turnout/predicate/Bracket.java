package dev.turnout.predicate;

import com.google.common.collect.Lists;
import dev.turnout.domain.Constraint;
import java.util.List;

/**
 * What is known about the rows for which a predicate is TRUE: none lies outside {@code may}, and
 * every row in {@code must} is one. Skipping a file needs the first, dropping a filter the second.
 */
public record Bracket(Constraint may, Constraint must) {
  static final Bracket UNKNOWN = new Bracket(Constraint.TRUE, Constraint.FALSE);

  static Bracket and(List<Bracket> parts) {
    return new Bracket(
        Constraint.and(Lists.transform(parts, Bracket::may)),
        Constraint.and(Lists.transform(parts, Bracket::must)));
  }

  static Bracket or(List<Bracket> parts) {
    return new Bracket(
        Constraint.or(Lists.transform(parts, Bracket::may)),
        Constraint.or(Lists.transform(parts, Bracket::must)));
  }

  public boolean isExact() {
    return may.withoutSearches().equals(must);
  }
}
