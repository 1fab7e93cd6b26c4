package dev.turnout.index.search;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.index.Index;
import dev.turnout.index.IndexKey;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What an index's keys alone tell of a constraint on the table's rows. */
final class KeyTests {
  /** A keyset condition has a box for each of its keys, and one more for each kind of NULL. */
  private static final int MAX_BOXES = 16;

  private final List<Column> keys;

  KeyTests(Index index) {
    keys = index.keys().stream().map(IndexKey::column).toList();
  }

  /** Accepts the entries whose rows may be within a constraint. */
  Predicate<IndexEntry> mayPass(Constraint rows) {
    return test(rows, true);
  }

  /** Accepts the entries whose rows are within a constraint, whatever their other columns hold. */
  Predicate<IndexEntry> mustPass(Constraint rows) {
    return test(rows, false);
  }

  /** A constraint has no NOT, so one assumption about the other columns gives a bound. */
  private Predicate<IndexEntry> test(Constraint rows, boolean othersPass) {
    if (rows instanceof Constraint.Within within) {
      int place = keys.indexOf(within.column());
      return place < 0 ? entry -> othersPass : entry -> holds(within.domain(), entry.keys()[place]);
    }
    if (rows instanceof Constraint.Holds) {
      return entry -> othersPass;
    }
    boolean needsAll = rows instanceof Constraint.AllOf;
    List<Predicate<IndexEntry>> parts =
        (rows instanceof Constraint.AllOf all ? all.parts() : ((Constraint.AnyOf) rows).parts())
            .stream().map(part -> test(part, othersPass)).toList();
    return entry -> {
      for (Predicate<IndexEntry> part : parts) {
        if (part.test(entry) != needsAll) {
          return !needsAll;
        }
      }
      return needsAll;
    };
  }

  private static boolean holds(Domain domain, @Nullable Key value) {
    return value == null ? domain.hasNull() : domain.contains(value);
  }

  /** Returns the constraint that a domain for each key makes. */
  Constraint within(List<Domain> box) {
    return Constraint.and(Streams.zip(keys.stream(), box.stream(), Constraint::within).toList());
  }

  /**
   * Returns boxes, each a domain for each key, that together hold every entry which may pass. An OR
   * over several keys is split, so that {@code a < 5 OR a = 5 AND b < 7} leaves out the rest of
   * {@code a = 5}.
   */
  List<List<Domain>> boxes(Constraint rows) {
    return arms(rows).stream()
        .filter(arm -> !arm.equals(Constraint.FALSE))
        .map(Constraint::domains)
        .map(domains -> keys.stream().map(key -> domains.getOrDefault(key, Domain.ALL)).toList())
        .filter(box -> box.stream().noneMatch(Domain::isEmpty))
        .distinct()
        .toList();
  }

  private List<Constraint> arms(Constraint rows) {
    if (rows instanceof Constraint.AnyOf any
        && any.leaves().map(Constraint.Within::column).filter(keys::contains).distinct().count()
            > 1) {
      List<Constraint> arms = any.parts().stream().flatMap(part -> arms(part).stream()).toList();
      return arms.size() <= MAX_BOXES ? arms : List.of(rows);
    }
    if (rows instanceof Constraint.AllOf all) {
      List<List<Constraint>> choices = all.parts().stream().map(this::arms).toList();
      if (choices.stream().mapToDouble(List::size).reduce(1, (a, b) -> a * b) <= MAX_BOXES) {
        return Lists.cartesianProduct(choices).stream().map(Constraint::and).toList();
      }
    }
    return List.of(rows);
  }
}
