package dev.turnout.procedures;

import dev.turnout.delta.DataFile;
import dev.turnout.proxy.managed.Followers;
import dev.turnout.proxy.sync.FollowerSync.Rebuild;
import dev.turnout.proxy.sync.Outcome;
import dev.turnout.proxy.table.Authorization;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;

/** {@code CALL turnout.sync} and {@code recluster}. */
final class Maintenance {
  static final String OUTCOME =
      "target STRING, action STRING, files_added INT, files_removed INT, bytes_written BIGINT";

  static final Procedure SYNC =
      new Procedure(
          "sync",
          "Brings every follower of a managed proxy up to its primary.",
          List.of(
              Procedure.required("table"),
              Procedure.optional("rebuild", DataTypes.BooleanType),
              Procedure.optional("discard_commits", DataTypes.BooleanType)),
          OUTCOME,
          Maintenance::sync);

  static final Procedure RECLUSTER =
      new Procedure(
          "recluster",
          "Merges the sorted runs that writes have added to each layout.",
          List.of(Procedure.required("table"), Procedure.optional("max_bytes", DataTypes.LongType)),
          OUTCOME,
          Maintenance::recluster);

  private Maintenance() {}

  static List<Row> rows(Map<String, Outcome> outcomes) {
    return outcomes.entrySet().stream()
        .map(
            e ->
                Procedure.row(
                    e.getKey(),
                    e.getValue().action().toString(),
                    e.getValue().added().size(),
                    e.getValue().removed().size(),
                    DataFile.totalBytes(e.getValue().added())))
        .toList();
  }

  private static List<Row> sync(Arguments arguments) {
    arguments.authorize(Authorization::checkMayMaintain);
    Followers followers = new Followers(arguments.proxy());
    Rebuild rebuild =
        !arguments.flag("rebuild")
            ? Rebuild.NO
            : arguments.flag("discard_commits")
                ? Rebuild.DISCARDING_COMMITS
                : Rebuild.KEEPING_COMMITS;
    return rows(followers.forEach(follower -> followers.sync(follower, rebuild)));
  }

  private static List<Row> recluster(Arguments arguments) {
    arguments.authorize(Authorization::checkMayMaintain);
    Followers followers = new Followers(arguments.proxy());
    long maxBytes = arguments.amount("max_bytes").map(Number::longValue).orElse(Long.MAX_VALUE);
    return rows(followers.forEach(follower -> followers.recluster(follower, maxBytes)));
  }
}
