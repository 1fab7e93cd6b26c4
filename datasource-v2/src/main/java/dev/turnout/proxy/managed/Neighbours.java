package dev.turnout.proxy.managed;

import dev.turnout.delta.DeltaTables;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.table.ProxyProvider;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.proxy.table.Targets;
import dev.turnout.scan.Target;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Folder;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The other tables and proxies in the session's metastore, so that no change to one proxy harms
 * them. It lists every database once, and opens no table.
 */
public final class Neighbours {
  private static final Logger LOG = LoggerFactory.getLogger(Neighbours.class);

  /** A proxy's use of a table. {@code primary} is null under {@code sync = 'external'}. */
  private record Use(String proxy, Path table, @Nullable Path primary) {
    boolean isPrimary() {
      return table.equals(primary);
    }
  }

  private final Configuration conf = SparkSession.active().sessionState().newHadoopConf();
  private final Map<TableName, Path> tables = new LinkedHashMap<>();
  private final List<Path> databases = new ArrayList<>();
  private final List<Use> uses = new ArrayList<>();

  /** Lists every table and proxy, except the proxy {@code own}. */
  public Neighbours(TableName own) {
    SessionCatalog metastore = SparkSession.active().sessionState().catalog();
    for (String database : Scalas.list(metastore.listDatabases())) {
      try {
        databases.add(new Path(metastore.getDatabaseMetadata(database).locationUri()));
        for (CatalogTable table :
            Scalas.list(metastore.getTablesByName(metastore.listTables(database, "*", false)))) {
          TableName name = TableName.of(table);
          if (!table.provider().exists(ProxyProvider::isNamedBy)) {
            Scalas.optional(table.storage().locationUri())
                .ifPresent(uri -> tables.put(name, new Path(uri)));
          } else if (!name.sameAs(own)) {
            addUses(name);
          }
        }
      } catch (Exception notOursToSee) {
        Cancellation.passOn(notOursToSee);
        LOG.debug("Cannot list the database {}.", database, notOursToSee);
      }
    }
  }

  private void addUses(TableName proxy) {
    try {
      Targets targets = ((ProxyTable) proxy.load().orElseThrow()).targets();
      Path primary =
          targets.definition().isManaged() ? locate(targets.primaryName()).orElse(null) : null;
      for (String target : targets.definition().targets()) {
        locate(proxy.sibling(target))
            .ifPresent(table -> uses.add(new Use(proxy.name(), table, primary)));
      }
    } catch (Exception broken) {
      Cancellation.passOn(broken);
      LOG.debug("Cannot find the targets of {}.", proxy, broken);
    }
  }

  private static Optional<Path> locate(TableName name) {
    return name.isPath()
        ? Optional.of(new Path(name.name()))
        : name.load().flatMap(DeltaTables::locationOf);
  }

  public Folder folder(Path path) {
    return Folder.at(path, conf);
  }

  /** Returns a target's folder, with the credentials that its catalog gives it. */
  private static Folder folderOf(Target target) {
    return new TableStorage(target.table()).folder();
  }

  private Stream<Use> usesOf(Target target) {
    Folder folder = folderOf(target);
    return uses.stream().filter(use -> folder.isAt(use.table()));
  }

  /** Refuses a primary that follows in another proxy, where writes to it would count as damage. */
  void checkMayLead(Target primary) {
    usesOf(primary)
        .filter(use -> use.primary() != null && !use.isPrimary())
        .forEach(
            use -> refuseRole(primary, "be a primary, since it follows in proxy " + use.proxy()));
  }

  /** Refuses a table that takes writes of its own, or follows another primary. */
  void checkMayFollow(Target follower, Target primary) {
    Folder own = folderOf(primary);
    usesOf(follower)
        .filter(use -> use.primary() != null && !own.isAt(use.primary()))
        .forEach(
            use ->
                refuseRole(
                    follower,
                    "follow %s, since it is %s of proxy %s"
                        .formatted(
                            primary.name(),
                            use.isPrimary() ? "the primary" : "a follower",
                            use.proxy())));
  }

  private static void refuseRole(Target target, String why) {
    throw UserError.NOT_OWNED.of(
        "%s cannot %s. Take it out of one of the two proxies.", target.name(), why);
  }

  /** Refuses a folder that is, holds or lies in that of a table other than {@code own}. */
  public void checkApart(Folder folder, TableName own, List<Target> targets) {
    Stream.concat(
            others(own),
            targets.stream()
                .map(target -> Map.entry("target " + target.name(), target.table().location())))
        .filter(other -> folder.holds(other.getValue()) || folder.liesIn(other.getValue()))
        .filter(
            other ->
                !(own.isPath() && folder.isAt(other.getValue()) && !folder.entries().isEmpty()))
        .map(Map.Entry::getKey)
        .findFirst()
        .or(
            () ->
                databases.stream()
                    .filter(folder::holds)
                    .findAny()
                    .map(database -> "the database at " + database))
        .or(() -> folder.enclosingTable().map(table -> "the Delta table at " + table))
        .ifPresent(
            other -> {
              throw UserError.LOCATION_IN_USE.of(
                  "The directory of layout %s, %s, overlaps that of %s, so that dropping or vacuuming one would delete the other. Give it a directory of its own.",
                  own.name(), folder, other);
            });
  }

  private Stream<Map.Entry<String, Path>> others(TableName own) {
    return tables.entrySet().stream()
        .filter(table -> !table.getKey().sameAs(own))
        .map(table -> Map.entry("table " + table.getKey().sql(), table.getValue()));
  }

  /** Refuses to delete a table that is still read under another name. */
  void checkUnused(Target target, TableName own, List<Target> siblings) {
    Folder folder = folderOf(target);
    Stream.concat(
            usesOf(target).map(use -> "proxy " + use.proxy()),
            others(own).filter(other -> folder.isAt(other.getValue())).map(Map.Entry::getKey))
        .findFirst()
        .or(() -> readerOf(folder, siblings))
        .ifPresent(
            reader -> {
              throw UserError.LOCATION_IN_USE.of(
                  "The files of %s are still read by %s. Nothing was changed. Leave out drop_data, or remove that first.",
                  target.name(), reader);
            });
  }

  /**
   * Refuses to vacuum a folder that holds another table's files, since VACUUM deletes whatever the
   * table's own log does not need.
   */
  public void checkMayVacuum(Target target, List<Target> siblings) {
    Folder folder = folderOf(target);
    tables.entrySet().stream()
        .filter(table -> folder.holds(table.getValue()) && !folder.isAt(table.getValue()))
        .map(table -> "table " + table.getKey().sql())
        .findFirst()
        .or(() -> folder.enclosedTable().map(table -> "the Delta table at " + table))
        .or(() -> readerOf(folder, siblings))
        .ifPresent(
            other -> {
              throw UserError.LOCATION_IN_USE.of(
                  "Vacuuming %s could delete files of %s, which has some in its directory. Nothing was deleted. Move or remove that first.",
                  target.name(), other);
            });
  }

  private static Optional<String> readerOf(Folder folder, List<Target> siblings) {
    return siblings.stream()
        .filter(
            other ->
                folder.isAt(other.table().location())
                    || new TableStorage(other.table()).readsFrom(folder))
        .map(other -> "target " + other.name())
        .findFirst();
  }
}
