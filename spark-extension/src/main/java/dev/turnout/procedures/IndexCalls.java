package dev.turnout.procedures;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.DeltaTables;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.errors.UserError;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.upkeep.IndexStates;
import dev.turnout.index.upkeep.Indexes;
import dev.turnout.proxy.managed.FollowerVacuum;
import dev.turnout.proxy.managed.Followers;
import dev.turnout.proxy.sync.FollowerSync.Rebuild;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.Targets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.types.DataTypes;

/** {@code CALL turnout.add_index}, {@code indexes} and {@code maintain}. */
public final class IndexCalls {
  static final Procedure ADD =
      new Procedure(
          "add_index",
          "Builds an index, as CREATE INDEX does.",
          List.of(
              Procedure.required("table"),
              Procedure.required("name"),
              Procedure.required("keys"),
              Procedure.optional("include", DataTypes.StringType),
              Procedure.optional("upkeep", DataTypes.StringType),
              Procedure.optional("erasure", DataTypes.StringType),
              Procedure.optional("kind", DataTypes.StringType)),
          IndexCalls.STATE,
          IndexCalls::add);

  static final Procedure LIST =
      new Procedure(
          "indexes",
          "Describes each index of a table.",
          List.of(Procedure.required("table")),
          IndexCalls.STATE,
          IndexCalls::list);

  static final Procedure MAINTAIN =
      new Procedure(
          "maintain",
          "Brings the indexes of a table, and the followers of a proxy, up to date and into few runs.",
          List.of(Procedure.required("table"), Procedure.optional("max_bytes", DataTypes.LongType)),
          "name STRING, kind STRING, action STRING, bytes_written BIGINT",
          IndexCalls::maintain);

  private static final String STATE =
      "name STRING, keys STRING, include STRING, bytes BIGINT, runs INT, coverage DOUBLE, can_serve BOOLEAN, reason STRING, scans_served BIGINT, rows_spared BIGINT, upkeep_ms BIGINT";

  private IndexCalls() {}

  public static boolean canIndex(Table table) {
    return table instanceof ProxyTable || DeltaTables.locationOf(table).isPresent();
  }

  /** Returns the Delta table that holds a table's indexes: itself, or a managed proxy's primary. */
  public static DeltaSnapshot indexed(Table table) {
    if (table instanceof ProxyTable proxy) {
      if (!proxy.isManaged()) {
        throw proxy.noSingleTable();
      }
      return proxy.targets().openDefault().table();
    }
    return DeltaSnapshot.latestOf(table)
        .orElseThrow(
            () ->
                UserError.WRONG_KIND_OF_TABLE.of(
                    "%s is neither a Delta table nor a proxy. Name one that is.", table.name()));
  }

  private static List<Row> list(Arguments arguments) {
    DeltaSnapshot table = indexed(arguments.table());
    Authorization.checkMayRead(table);
    return new Indexes(table).states().stream().map(IndexCalls::row).toList();
  }

  private static List<Row> add(Arguments arguments) {
    DeltaSnapshot table = indexed(arguments.table());
    Authorization.checkMayMaintain(table);
    Map<String, String> options = new HashMap<>();
    for (String option : List.of("upkeep", "erasure", "kind")) {
      arguments.optionalText(option).ifPresent(value -> options.put(option, value));
    }
    IndexDefinition wanted =
        IndexDefinition.of(
            table,
            arguments.text("name"),
            new SortKeys(arguments.text("keys")),
            options,
            arguments.optionalText("include").orElse(""));
    Indexes indexes = new Indexes(table);
    indexes.create(wanted, false);
    return indexes.states().stream()
        .filter(state -> state.name().equals(wanted.name()))
        .map(IndexCalls::row)
        .toList();
  }

  private static Row row(IndexStates.State state) {
    return Procedure.row(
        state.name(),
        state.keys(),
        state.include(),
        state.bytes(),
        state.runs(),
        state.coverage(),
        state.canServe(),
        state.problem(),
        state.usage().scans(),
        state.usage().rowsSpared(),
        state.usage().upkeep().toMillis());
  }

  private static List<Row> maintain(Arguments arguments) {
    arguments.authorize(Authorization::checkMayMaintain);
    long maxBytes = arguments.amount("max_bytes").map(Number::longValue).orElse(Long.MAX_VALUE);
    List<Row> rows = new ArrayList<>();
    if (!(arguments.table() instanceof ProxyTable proxy)) {
      maintain(indexed(arguments.table()), maxBytes, rows);
      return rows;
    }
    Targets targets = proxy.targets();
    maintain(targets.openDefault().table(), maxBytes, rows);
    if (proxy.isManaged()) {
      Followers followers = new Followers(proxy);
      Stream.of(
              followers.forEach(name -> followers.sync(name, Rebuild.NO)),
              followers.forEach(name -> followers.recluster(name, maxBytes)))
          .forEach(
              outcomes ->
                  outcomes.forEach(
                      (name, outcome) ->
                          rows.add(
                              Procedure.row(
                                  name,
                                  "follower",
                                  outcome.action().toString(),
                                  DataFile.totalBytes(outcome.added())))));
      // Followers are vacuumed here, since the catalog's own VACUUM of the primary never passes
      // through Turnout.
      if (Vacuums.isForbidden(targets.openDefault().table())) {
        new FollowerVacuum(proxy, Optional.empty()).run();
      }
    }
    targets
        .openOthers(targets.defaultName())
        .forEach(target -> maintain(target.table(), maxBytes, rows));
    return rows;
  }

  private static void maintain(DeltaSnapshot table, long maxBytes, List<Row> rows) {
    new Indexes(table)
        .maintain(maxBytes)
        .forEach(
            (name, outcome) ->
                rows.add(Procedure.row(name, "index", outcome.action(), outcome.bytesWritten())));
  }
}
