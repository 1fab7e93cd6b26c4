package dev.turnout.rules.plan;

import dev.turnout.index.SummaryKind;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One way in which an index could spare a scan work. It holds no value of any key. */
public sealed interface Need {
  /** The kind of index that a statement makes if it names none. */
  String SORTED = "sorted";

  /** Returns the key of the index that would help, as SQL. */
  String key();

  /** Returns that index's kind, as the option {@code kind} names it. */
  default String kind() {
    return SORTED;
  }

  /** A filter that lists so many values of the key. */
  record Lookup(String key, long values) implements Need {}

  /** A filter that looks for words or members of the key. */
  record Search(String key, String kind) implements Need {}

  /** A join that wants only the rows whose key its outer side has. */
  record Join(String key, OuterRows outer) implements Need {}

  /** A shuffle by the key, which rows in the key's order would not need. */
  record Order(String key) implements Need {}

  /** An aggregate that a summary could answer. Its keys and aggregates are SQL. */
  record Summary(List<String> keys, Set<String> aggregates) implements Need {
    @Override
    public String key() {
      return String.join(", ", keys);
    }

    @Override
    public String kind() {
      return SummaryKind.NAME;
    }
  }

  /**
   * What is known of the number of rows on a join's outer side.
   *
   * @param rows an estimate that takes no account of {@code listed}
   * @param table the side's one table, as SQL, if its filter lists values
   * @param listed how many values the filter lists for each of that table's columns
   */
  record OuterRows(long rows, @Nullable String table, Map<String, Long> listed) {
    public static OuterRows of(long rows) {
      return new OuterRows(rows, null, Map.of());
    }
  }
}
