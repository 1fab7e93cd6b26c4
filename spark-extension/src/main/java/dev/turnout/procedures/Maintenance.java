package dev.turnout.procedures;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.DeltaTables;
import dev.turnout.delta.DeltaWrites;
import dev.turnout.index.Indexes;
import dev.turnout.managed.Followers;
import dev.turnout.managed.Neighbours;
import dev.turnout.scan.Target;
import dev.turnout.support.Progress;
import dev.turnout.sync.Outcome;
import dev.turnout.table.Authorization;
import dev.turnout.table.ProxyTable;
import dev.turnout.table.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;

/** {@code CALL turnout.sync}, {@code recluster} and {@code vacuum}. */
final class Maintenance {
  static final String OUTCOME =
      "target STRING, action STRING, files_added INT, files_removed INT, bytes_written BIGINT";

  static final Procedure SYNC =
      new Procedure(
          "sync",
          "Brings every follower of a managed proxy up to its primary.",
          List.of(
              Procedure.required("table"), Procedure.optional("rebuild", DataTypes.BooleanType)),
          OUTCOME,
          Maintenance::sync);

  static final Procedure RECLUSTER =
      new Procedure(
          "recluster",
          "Merges the sorted runs that writes have added to each layout.",
          List.of(Procedure.required("table"), Procedure.optional("max_bytes", DataTypes.LongType)),
          OUTCOME,
          Maintenance::recluster);

  static final Procedure VACUUM =
      new Procedure(
          "vacuum",
          "Syncs, then removes deleted rows from the storage of every target.",
          List.of(
              Procedure.required("table"),
              Procedure.optional("retain_hours", DataTypes.DoubleType)),
          "target STRING, files_purged BIGINT, files_deleted BIGINT",
          Maintenance::vacuum);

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
    return rows(sync(arguments.proxy(), arguments.flag("rebuild")));
  }

  private static Map<String, Outcome> sync(ProxyTable proxy, boolean rebuild) {
    Followers followers = new Followers(proxy);
    return followers.forEach(follower -> followers.sync(follower, rebuild));
  }

  private static List<Row> recluster(Arguments arguments) {
    arguments.authorize(Authorization::checkMayMaintain);
    Followers followers = new Followers(arguments.proxy());
    long maxBytes = arguments.amount("max_bytes").map(Number::longValue).orElse(Long.MAX_VALUE);
    return rows(followers.forEach(follower -> followers.recluster(follower, maxBytes)));
  }

  /**
   * Nothing is deleted unless every follower has caught up: a sync reads removed files, and proves
   * that the follower is {@link dev.turnout.sync.Owned}.
   */
  private static List<Row> vacuum(Arguments arguments) {
    arguments.authorize(Authorization::checkMayVacuum);
    ProxyTable proxy = arguments.proxy();
    Optional<Double> hours = arguments.amount("retain_hours").map(Number::doubleValue);
    List<String> targets = proxy.targets().definition().targets();
    sync(proxy, false);
    Neighbours neighbours = new Neighbours(proxy.fullName());
    for (String name : targets) {
      Target target = proxy.targets().open(name);
      DeltaTables.checkRetention(target.table(), hours);
      neighbours.checkMayVacuum(target, proxy.targets().openOthers(name));
    }
    return targets.stream()
        .map(target -> Progress.step("vacuuming " + target, () -> vacuum(target, proxy, hours)))
        .toList();
  }

  private static Row vacuum(String target, ProxyTable proxy, Optional<Double> hours) {
    TableName name = proxy.fullName().sibling(target);
    // Delta's purge would leave a layout's rows out of order.
    boolean patched =
        proxy.targets().followerNames().contains(target)
            && proxy.targets().open(target).table().log().liveFiles().stream()
                .anyMatch(file -> file.deletedRows() != null);
    long purged =
        patched
            ? new Followers(proxy)
                .recluster(target, Long.MAX_VALUE).removed().stream()
                    .filter(file -> file.deletedRows() != null)
                    .count()
            : 0;
    purged +=
        SparkSession.active()
            .sql("REORG TABLE " + name.sql() + " APPLY (PURGE)")
            .select("metrics.numFilesRemoved")
            .head()
            .getLong(0);
    long deleted = DeltaTables.vacuum(name.load().orElseThrow(), hours);
    DeltaSnapshot table = IndexCalls.indexed(name.load().orElseThrow());
    new Indexes(table).erase(DeltaWrites.retention(hours, table));
    return Procedure.row(target, purged, deleted);
  }
}
