package dev.turnout.proxy.managed;

import dev.turnout.catalyst.Internals;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.errors.UserError;
import dev.turnout.index.upkeep.Indexes;
import dev.turnout.proxy.sync.Owned;
import dev.turnout.proxy.sync.RowDigest;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.proxy.table.Targets;
import dev.turnout.scan.Target;
import dev.turnout.support.Folder;
import dev.turnout.support.Scalas;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes a table that Turnout {@link Owned owns}, and nothing that lies beside its files. */
public final class Disposal {
  private static final Logger LOG = LoggerFactory.getLogger(Disposal.class);

  private Disposal() {}

  /** Returns the proof that a target may be deleted, or empty if it is gone. Changes nothing. */
  public static Optional<Owned> approve(ProxyTable proxy, String listed) {
    Targets targets = proxy.targets();
    TableName name = proxy.fullName().sibling(listed);
    if (name.load().flatMap(DeltaSnapshot::latestOf).isEmpty()) {
      return Optional.empty();
    }
    Target target = targets.open(listed);
    Target primary = targets.openDefault();
    new Neighbours(proxy.fullName()).checkUnused(target, name, targets.openOthers(listed));
    new TableStorage(primary.table())
        .damage()
        .ifPresent(
            damage -> {
              throw UserError.UNUSABLE_TARGET.of(
                  "%s may be the last whole copy, since the default target is damaged: %s. Leave out drop_data.",
                  listed, damage);
            });
    // Nothing records which tables an external proxy was made for.
    return Optional.of(
        proxy.isManaged()
            ? Owned.follower(listed, target.table(), primary.table())
            : Owned.verifiedCopy(
                listed, target.table(), RowDigest.of(primary.table(), "true"), primary.name()));
  }

  /** Deletes a target with its indexes, and takes its name out of its catalog. */
  public static void delete(TableName name, Owned target) {
    new Indexes(target.table()).dropAll();
    target.delete();
    forget(name, new TableStorage(target.table()).folder());
  }

  /** Takes the name of a deleted table out of its catalog. */
  public static void forget(TableName name, Folder folder) {
    boolean holdsMore = !folder.entries().isEmpty();
    if (holdsMore) {
      LOG.warn(
          "{} still holds files that the log of {} did not name. They are left alone.",
          folder,
          name.name());
    }
    if (name.isPath()) {
      return;
    }
    // Hive logs an error when it drops a managed table whose folder is gone.
    boolean isGone = !Scalas.io(() -> folder.files().exists(folder.path()));
    boolean external = (holdsMore || isGone) && madeExternal(name);
    if (external || !holdsMore) {
      name.tables().dropTable(name.identifier());
    }
  }

  /**
   * Tries to make a table external, and returns whether it is. A catalog deletes the whole folder
   * of a managed table that it drops.
   */
  private static boolean madeExternal(TableName name) {
    SessionCatalog metastore = SparkSession.active().sessionState().catalog();
    if (!name.isInSessionCatalog() || !metastore.tableExists(name.inMetastore())) {
      return false;
    }
    CatalogTable old = metastore.getTempViewOrPermanentTableMetadata(name.inMetastore());
    metastore.alterTable(Internals.copy(old, "tableType", CatalogTableType.EXTERNAL()));
    return metastore
        .getTempViewOrPermanentTableMetadata(name.inMetastore())
        .tableType()
        .equals(CatalogTableType.EXTERNAL());
  }
}
