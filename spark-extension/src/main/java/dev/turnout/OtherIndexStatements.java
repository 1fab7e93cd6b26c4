package dev.turnout;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.SqlPhrase;
import dev.turnout.index.IndexDefinition;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;

/** What to type in place of other databases' statements on indexes. */
final class OtherIndexStatements {
  private OtherIndexStatements() {}

  /** Returns a message, or empty for a DROP INDEX that is merely mistyped. */
  static Optional<String> adviceFor(SqlPhrase statement) {
    if (statement.has(1, "BLOOMFILTER")) {
      return Optional.of(forBloomFilter(statement));
    }
    if (statement.has(0, "ALTER")) {
      return Optional.of(forAlter(statement));
    }
    return statement.size() > 2 && statement.find(0, "ON") == statement.size()
        ? Optional.of(
            "An index belongs to its table. Type instead: %s ON <table>".formatted(statement))
        : Optional.empty();
  }

  /**
   * Reads {@code CREATE|DROP BLOOMFILTER INDEX ON [TABLE] t [FOR COLUMNS (a [OPTIONS ...], ...)]}.
   */
  private static String forBloomFilter(SqlPhrase statement) {
    String table = tableIn(statement);
    int list = statement.find(0, "COLUMNS", SqlPhrase.GROUP) + 1;
    List<SqlPhrase> columns =
        list > statement.size()
            ? List.of(SqlPhrase.of("<column>"))
            : statement.inside(list).items().stream()
                .map(item -> item.slice(0, item.find(1, "OPTIONS")))
                .toList();
    Function<SqlPhrase, String> instead =
        statement.has(0, "CREATE")
            ? column ->
                "CREATE INDEX %s ON %s (%s)"
                    .formatted(IndexDefinition.nameFor(column.toString()), table, column)
            : column ->
                "DROP INDEX %s ON %s".formatted(IndexDefinition.nameFor(column.toString()), table);
    return "There is no BLOOMFILTER index, since an ordinary one serves the same lookups. Type instead: "
        + columns.stream().map(instead).collect(Collectors.joining("; "));
  }

  /** Reads {@code ALTER INDEX [IF EXISTS] name [ON [TABLE] t] ...}. */
  private static String forAlter(SqlPhrase statement) {
    int at = statement.has(2, "IF", "EXISTS") ? 4 : 2;
    String name = nameAt(statement, at, "<name>");
    String table = tableIn(statement);
    return "There is no ALTER INDEX. To rebuild or compact, type instead: CALL turnout.maintain(table => %3$s). To change or rename: DROP INDEX %1$s ON %2$s; CREATE INDEX %1$s ON %2$s (<keys>)"
        .formatted(name, table, Exprs.quoted(table));
  }

  private static String tableIn(SqlPhrase statement) {
    int at = statement.find(0, "ON") + 1;
    return nameAt(statement, statement.has(at, "TABLE") ? at + 1 : at, "<table>");
  }

  /** Returns the name, with any dots, that starts at a position. */
  private static String nameAt(SqlPhrase statement, int start, String missing) {
    int end = start + 1;
    while (statement.has(end, ".")) {
      end += 2;
    }
    return StringUtils.defaultIfEmpty(statement.slice(start, end).toString(), missing);
  }
}
