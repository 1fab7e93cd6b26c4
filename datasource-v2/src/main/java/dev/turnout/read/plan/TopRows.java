package dev.turnout.read.plan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.OrderKey;
import java.io.Serializable;

/** The first {@code count} rows by a top-level column, which is all that a scan wants of a task. */
public record TopRows(Column key, boolean descending, boolean nullsFirst, int count)
    implements Serializable {

  /** The values that do not sort after {@code last}. */
  public Domain upTo(Key last) {
    return new OrderKey(key, descending, nullsFirst).upTo(last);
  }
}
