package dev.turnout;

import dev.turnout.analysis.IndexStatements;
import dev.turnout.catalyst.SqlPhrase;
import dev.turnout.catalyst.StatementParser;
import dev.turnout.errors.UserError;
import dev.turnout.index.IndexDefinition;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.CreateIndex;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * A CREATE INDEX, cut into its clauses. Spark's parser then reads those that it knows, so names,
 * parameters and options mean what they do elsewhere. A clause that was not typed is empty.
 *
 * @param name with any IF NOT EXISTS before it
 * @param lacking the reasons why Turnout cannot do what was typed
 */
record CreateIndexText(
    String name,
    String table,
    String using,
    String keys,
    String include,
    String options,
    List<String> lacking) {
  private static final String FORM =
      "CREATE INDEX [IF NOT EXISTS] name ON table [USING kind] (key [ASC | DESC], ...) [INCLUDE (column, ...)] [OPTIONS (...)]";

  static CreateIndexText of(SqlPhrase statement) {
    List<String> lacking = new ArrayList<>();
    int at = statement.find(0, "INDEX") + 1;
    if (statement.has(1, "UNIQUE")) {
      lacking.add("An index cannot be UNIQUE, since Delta's writers do not consult it.");
    }
    if (statement.has(at, "CONCURRENTLY") && !statement.has(at + 1, "ON")) {
      lacking.add("CONCURRENTLY is not needed, since a build never blocks the table.");
      at++;
    }
    int on = statement.find(at, "ON");
    int tableAt = on + (statement.has(on + 1, "TABLE") ? 2 : 1);
    int keysAt =
        statement.find(tableAt + (statement.has(tableAt, "IDENTIFIER") ? 2 : 1), SqlPhrase.GROUP);
    if (keysAt == statement.size() || statement.inside(keysAt).size() == 0) {
      throw malformed("it needs ON, a table, and keys in parentheses");
    }
    Map<String, String> clauses = new HashMap<>();
    String name = beforeUsing(statement.slice(at, on), clauses);
    String table = beforeUsing(statement.slice(tableAt, keysAt), clauses);
    if (name.isEmpty()) {
      lacking.add("An index needs a name.");
      name = IndexDefinition.nameFor(statement.inside(keysAt).toString());
    }
    for (at = keysAt + 1; at < statement.size(); at += 2) {
      if (statement.has(at, "WHERE")) {
        lacking.add(
            "An index cannot have a WHERE, since it holds every row. Queries with that filter use it too.");
        break;
      }
      add(statement.slice(at, at + 2), clauses);
    }
    return new CreateIndexText(
        name,
        table,
        clauses.getOrDefault("USING", ""),
        statement.inside(keysAt).toString(),
        clauses.getOrDefault("INCLUDE", ""),
        clauses.getOrDefault("OPTIONS", ""),
        lacking);
  }

  /**
   * Takes a USING off the end of a name. Other databases put it after the index's or the table's.
   */
  private static String beforeUsing(SqlPhrase name, Map<String, String> clauses) {
    int at = name.size() - 2;
    if (!name.has(at, "USING") || name.has(at - 1, ".")) {
      return name.toString();
    }
    add(name.slice(at, name.size()), clauses);
    return name.slice(0, at).toString();
  }

  private static void add(SqlPhrase clause, Map<String, String> clauses) {
    String text;
    if (clause.has(0, "INCLUDE", SqlPhrase.GROUP) && clause.inside(1).size() > 0) {
      text =
          clause.inside(1).items().stream().map(Object::toString).collect(Collectors.joining(", "));
    } else if (clause.has(0, "OPTIONS", SqlPhrase.GROUP)
        || (clause.has(0, "USING") && clause.size() == 2)) {
      text = clause.toString();
    } else {
      throw malformed(
          "'" + StringUtils.abbreviate(clause.toString(), 60) + "' is not a clause of it");
    }
    if (clauses.put(clause.word(0), text) != null) {
      throw malformed("it has " + clause.word(0) + " twice");
    }
  }

  private static RuntimeException malformed(String why) {
    return UserError.INVALID_ARGUMENT.of(
        "Cannot read this CREATE INDEX: %s. Its form is: %s", why, FORM);
  }

  /** Returns the statement in the form that {@link IndexStatements#KEYS} describes. */
  LogicalPlan plan(StatementParser parser) throws ParseException {
    if (!lacking.isEmpty()) {
      throw UserError.UNSUPPORTED.of(
          "%s Type instead: %s", String.join(" ", lacking), sql(keys, include));
    }
    if (!(parser.parse(sql("keys", "")) instanceof CreateIndex known)) {
      throw malformed("another extension gives it a meaning of its own");
    }
    Map<String, String> properties = new HashMap<>(Scalas.javaMap(known.properties()));
    if (!include.isEmpty()) {
      if (properties.keySet().stream().anyMatch("include"::equalsIgnoreCase)) {
        throw malformed("it has both INCLUDE and the option include");
      }
      properties.put("include", include);
    }
    properties.put(IndexStatements.KEYS, keys);
    return new CreateIndex(
        known.table(),
        known.indexName(),
        known.indexType(),
        known.ignoreIfExists(),
        Scalas.seqOf(),
        Scalas.scalaMap(properties));
  }

  private String sql(String someKeys, String included) {
    return Stream.of(
            "CREATE INDEX " + name + " ON " + table,
            using,
            "(" + someKeys + ")",
            included.isEmpty() ? "" : "INCLUDE (" + included + ")",
            options)
        .filter(clause -> !clause.isEmpty())
        .collect(Collectors.joining(" "));
  }
}
