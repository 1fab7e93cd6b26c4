package dev.turnout.advice;

import dev.turnout.rules.plan.Need;
import java.util.List;

/**
 * An index that would pay.
 *
 * @param table the table's name, as SQL
 * @param kind the name of its {@link dev.turnout.index.IndexKind}
 * @param key as SQL
 * @param include the top-level columns that it would hold besides, or a summary's aggregates, as
 *     SQL
 * @param scans how many scans it would have helped
 * @param saved what it would have saved them, in the cost model's unit
 * @param bytes its estimated size
 */
public record Proposal(
    String table,
    String name,
    String kind,
    String key,
    List<String> include,
    long scans,
    long saved,
    long bytes) {

  /** Returns the statement that creates the index. */
  public String statement() {
    String columns = String.join(", ", include);
    return "CREATE INDEX %s ON %s%s (%s)%s"
        .formatted(
            name,
            table,
            kind.equals(Need.SORTED) ? "" : " USING " + kind,
            key,
            include.isEmpty() ? "" : " INCLUDE (" + columns + ")");
  }

  long gain() {
    return saved - bytes;
  }
}
