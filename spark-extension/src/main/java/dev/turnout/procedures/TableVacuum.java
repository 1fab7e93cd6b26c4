package dev.turnout.procedures;

import dev.turnout.catalog.ProxyStore;
import dev.turnout.config.Feature;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.DeltaTables;
import dev.turnout.delta.dml.DeltaWrites;
import dev.turnout.delta.storage.ProxyNotes;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.errors.UserError;
import dev.turnout.index.upkeep.Indexes;
import dev.turnout.jobs.Progress;
import dev.turnout.proxy.managed.FollowerVacuum;
import dev.turnout.proxy.managed.Followers;
import dev.turnout.proxy.managed.Neighbours;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.types.DataTypes;

/** A table's VACUUM, together with the erasure of its indexes and of the followers that copy it. */
public final class TableVacuum {
  static final Procedure PROCEDURE =
      new Procedure(
          "vacuum",
          "Removes deleted rows from the storage of a table or a proxy, and of every copy.",
          List.of(
              Procedure.required("table"),
              Procedure.optional("retain_hours", DataTypes.DoubleType)),
          "target STRING, files_purged BIGINT, files_deleted BIGINT",
          TableVacuum::call);

  private final DeltaWrites.Written table;
  private final Optional<Double> hours;
  private final List<FollowerVacuum> followers;

  /**
   * Throws, before anything is deleted, if a follower could not be erased.
   *
   * @param named the proxy through which the statement reached the table, if any
   */
  public TableVacuum(
      DeltaWrites.Written table, Optional<Double> asked, Optional<ProxyTable> named) {
    this.table = table;
    DeltaSnapshot primary = table.latest().get();
    this.hours = Vacuums.honoured(asked, primary);
    Map<String, ProxyTable> proxies = new LinkedHashMap<>();
    Stream.concat(
            named.stream(),
            new ProxyNotes(primary)
                .names().stream().flatMap(name -> proxyOver(primary, name).stream()))
        .forEach(proxy -> proxies.putIfAbsent(proxy.fullName().canonical(), proxy));
    if (!proxies.isEmpty()) {
      Vacuums.checkRetention(primary, hours);
    }
    this.followers =
        proxies.values().stream().map(proxy -> new FollowerVacuum(proxy, hours)).toList();
  }

  /**
   * Returns the managed proxy that a note names, if {@code primary} is still its primary. A note
   * may name a proxy that has been dropped, has another primary, or is in another metastore.
   */
  private static Optional<ProxyTable> proxyOver(DeltaSnapshot primary, String name) {
    return Optional.of(name)
        .filter(text -> text.matches("`\\w+`(\\.`\\w+`){2}"))
        .flatMap(text -> ProxyStore.find(TableName.parse(text)))
        .filter(ProxyTable::isManaged)
        .filter(
            proxy ->
                proxy
                    .targets()
                    .primaryName()
                    .load()
                    .flatMap(DeltaTables::locationOf)
                    .filter(new TableStorage(primary).folder()::isAt)
                    .isPresent());
  }

  /**
   * Runs Delta's own VACUUM and then erases the copies, reporting each follower to {@code done}.
   */
  public <T> T run(Supplier<T> deltas, BiConsumer<String, FollowerVacuum.Result> done) {
    T result = Indexes.vacuum(table, hours, deltas);
    followers.forEach(own -> own.run().forEach(done));
    return result;
  }

  private static List<Row> call(Arguments arguments) {
    Feature.ERASURE.require();
    arguments.authorize(Authorization::checkMayVacuum);
    Optional<Double> hours = arguments.amount("retain_hours").map(Number::doubleValue);
    Optional<ProxyTable> proxy =
        arguments.table() instanceof ProxyTable own ? Optional.of(own) : Optional.empty();
    // The constructor refuses an external proxy, and says how to make it managed.
    proxy.ifPresent(Followers::new);
    DeltaSnapshot table = IndexCalls.indexed(arguments.table());
    if (Vacuums.isForbidden(table)) {
      throw UserError.UNSUPPORTED.of(
          "Only its catalog may vacuum %s. CALL turnout.maintain erases its indexes.", table.sql());
    }
    Vacuums.checkRetention(table, hours);
    String name =
        proxy.map(own -> own.targets().defaultName()).orElseGet(() -> arguments.text("table"));
    proxy.ifPresent(
        own ->
            new Neighbours(own.fullName())
                .checkMayVacuum(own.targets().openDefault(), own.targets().openOthers(name)));
    TableVacuum vacuum = new TableVacuum(DeltaWrites.of(table), hours, proxy);
    long purged = Progress.step("purging " + name, () -> Vacuums.purge(table));
    Table loaded = proxy.map(ProxyTable::loadPrimary).orElseGet(arguments::table);
    List<Row> rows = new ArrayList<>();
    long deleted =
        vacuum.run(
            () -> Vacuums.run(loaded, hours),
            (follower, done) ->
                rows.add(Procedure.row(follower, done.filesPurged(), done.filesDeleted())));
    rows.add(0, Procedure.row(name, purged, deleted));
    return rows;
  }
}
