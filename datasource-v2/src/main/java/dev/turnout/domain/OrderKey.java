package dev.turnout.domain;

import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/** One key of an ORDER BY. */
public record OrderKey(Column column, boolean descending, boolean nullsFirst) {
  /** Orders the column's keys, where null stands for NULL. */
  public Comparator<@Nullable Key> comparator() {
    Comparator<Key> values = descending ? Comparator.reverseOrder() : Comparator.naturalOrder();
    return nullsFirst ? Comparator.nullsFirst(values) : Comparator.nullsLast(values);
  }

  /** Whether NULL sorts as the least value, as it does in an index. */
  public boolean hasNullLeast() {
    return descending != nullsFirst;
  }

  /** Returns the values that do not sort after {@code last}, which is null for NULL. */
  public Domain upTo(@Nullable Key last) {
    if (last == null) {
      return nullsFirst ? Domain.NULL : Domain.ALL;
    }
    return (descending ? Domain.atLeast(last) : Domain.below(last.next())).withNull(nullsFirst);
  }
}
