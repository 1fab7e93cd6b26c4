package dev.turnout.procedures;

import com.google.common.collect.Iterables;
import dev.turnout.catalog.ProxyStore;
import dev.turnout.catalyst.Extensions;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.procedures.ProcedureParameter;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** The values that a procedure was called with. */
record Arguments(List<ProcedureParameter> parameters, InternalRow values) {
  Optional<Object> find(String name) {
    int position = Iterables.indexOf(parameters, parameter -> parameter.name().equals(name));
    return Optional.ofNullable(values.get(position, parameters.get(position).dataType()));
  }

  Optional<String> optionalText(String name) {
    return find(name).map(value -> value.toString().strip()).filter(text -> !text.isEmpty());
  }

  String text(String name) {
    return optionalText(name)
        .orElseThrow(
            () ->
                UserError.INVALID_ARGUMENT.of(
                    "The argument %s must not be empty. Give it a value.", name));
  }

  /**
   * Returns the table that the argument {@code table} names, which may be a temporary view of a
   * proxy.
   */
  Table table() {
    String text = text("table");
    TableName name = TableName.of(text);
    return Scalas.optional(
            SparkSession.active()
                .sessionState()
                .catalog()
                .getRawLocalOrGlobalTempView(TableName.parse(text)))
        .map(
            view -> {
              if (Scalas.optional(view.plan()).orElse(view)
                  instanceof DataSourceV2Relation relation) {
                return relation.table();
              }
              throw UserError.WRONG_KIND_OF_TABLE.of(
                  "%s is a view, not a proxy or a Delta table. Name the table that it reads.",
                  text);
            })
        .or(name::load)
        .orElseThrow(
            () ->
                UserError.NOT_FOUND.of(
                    "Table %s does not exist. Check the name, and the current database.", text));
  }

  /**
   * Parses an argument that is SQL text. A syntax error is restated to name the argument, since
   * Spark would point it at the whole CALL.
   */
  <T> T parsed(String name, String advice, Function<String, T> parser) {
    try {
      return parser.apply(text(name));
    } catch (Exception failure) {
      if (!(failure instanceof ParseException syntax)) {
        throw failure;
      }
      throw UserError.INVALID_ARGUMENT.of(
          "Cannot read the argument %s => '%s': %s. %s",
          name, text(name), UserError.causeOf(syntax), advice);
    }
  }

  boolean flag(String name) {
    return find(name).equals(Optional.of(true));
  }

  Optional<Number> amount(String name) {
    Optional<Number> amount = find(name).map(Number.class::cast);
    if (amount.isPresent() && !(amount.get().doubleValue() >= 0)) {
      throw UserError.INVALID_ARGUMENT.of(
          "The argument %s must be 0 or more, not %s.", name, amount.get());
    }
    return amount;
  }

  /**
   * Runs an {@link Authorization} check on what {@code table} names: a table, or a proxy's targets.
   */
  void authorize(Consumer<DeltaSnapshot> check) {
    if (!Extensions.hasOthers(SparkSession.active())) {
      return;
    }
    Table table = table();
    if (table instanceof ProxyTable proxy) {
      proxy.targets().authorize(check);
    } else {
      DeltaSnapshot.latestOf(table).ifPresent(check);
    }
  }

  /** Returns the named proxy, or throws if it is temporary and so cannot be redefined. */
  ProxyTable storedProxy() {
    ProxyTable proxy = proxy();
    return ProxyStore.find(proxy.fullName().parts())
        .orElseThrow(
            () ->
                UserError.WRONG_KIND_OF_TABLE.of(
                    "%s is temporary, so its targets cannot change. Make a named proxy with CREATE TABLE ... USING proxy.",
                    text("table")));
  }

  ProxyTable proxy() {
    if (table() instanceof ProxyTable proxy) {
      return proxy;
    }
    throw UserError.WRONG_KIND_OF_TABLE.of(
        "%s is not a proxy. To put one over a table: CREATE TABLE p USING proxy OPTIONS (targets = 't', sync = 'immediate').",
        text("table"));
  }
}
