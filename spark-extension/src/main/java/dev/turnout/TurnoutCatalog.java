package dev.turnout;

import dev.turnout.catalog.AlterProxy;
import dev.turnout.catalog.HoldsProxies;
import dev.turnout.catalog.ProxyStore;
import dev.turnout.catalog.StagedProxy;
import dev.turnout.config.Feature;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.managed.Redefinition;
import dev.turnout.proxy.table.ProxyProvider;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.analysis.AsOfTimestamp;
import org.apache.spark.sql.catalyst.analysis.AsOfVersion;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException;
import org.apache.spark.sql.catalyst.analysis.TimeTravelSpec;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableWritePrivilege;
import org.apache.spark.sql.connector.catalog.V1Table;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.delta.catalog.DeltaCatalog;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** Delta's session catalog, which also keeps proxy tables. */
@SuppressWarnings("deprecation") // Delta's catalog sends every overload to the one with a schema.
public class TurnoutCatalog extends DeltaCatalog implements HoldsProxies {
  @Override
  public Table loadTable(Identifier name) {
    Table table = super.loadTable(name);
    // While Turnout is off, a proxy stays a table of its provider, which then says why.
    return Feature.CORE.isOn()
            && table instanceof V1Table stored
            && ProxyStore.isProxy(stored.catalogTable())
        ? ProxyStore.load(stored.catalogTable())
        : table;
  }

  @Override
  public Table loadTable(Identifier name, Set<TableWritePrivilege> privileges) {
    return loadTable(name);
  }

  @Override
  public Table loadTable(Identifier name, String version) {
    return loadTable(name) instanceof ProxyTable proxy
        ? history(proxy, new AsOfVersion(version))
        : super.loadTable(name, version);
  }

  @Override
  public Table loadTable(Identifier name, long timestamp) {
    return loadTable(name) instanceof ProxyTable proxy
        ? history(proxy, new AsOfTimestamp(timestamp))
        : super.loadTable(name, timestamp);
  }

  /** Loads a past version of a managed proxy, whose history is its primary's. */
  private static Table history(ProxyTable proxy, TimeTravelSpec time) {
    if (!proxy.isManaged()) {
      throw proxy.noHistory();
    }
    TableName primary = proxy.targets().primaryName();
    return CatalogV2Util.getTable(
        primary.tables(), primary.identifier(), Option.apply(time), Option.empty());
  }

  @Override
  public Table createTable(
      Identifier name, StructType schema, Transform[] partitions, Map<String, String> properties) {
    if (!asksForProxy(properties)) {
      return super.createTable(name, schema, partitions, properties);
    }
    ProxyStore.create(describe(name, schema, partitions, properties));
    return loadTable(name);
  }

  /** Refuses a proxy, since Spark stages a new table only to fill it with a query's rows. */
  @Override
  public StagedTable stageCreate(
      Identifier name, StructType schema, Transform[] partitions, Map<String, String> properties) {
    if (asksForProxy(properties)) {
      throw ProxyProvider.takesNoRows();
    }
    return super.stageCreate(name, schema, partitions, properties);
  }

  @Override
  public StagedTable stageReplace(
      Identifier name, StructType schema, Transform[] partitions, Map<String, String> properties) {
    return asksForProxy(properties)
        ? stageProxy(name, schema, partitions, properties)
        : super.stageReplace(notAProxy(name), schema, partitions, properties);
  }

  @Override
  public StagedTable stageCreateOrReplace(
      Identifier name, StructType schema, Transform[] partitions, Map<String, String> properties) {
    return asksForProxy(properties)
        ? stageProxy(name, schema, partitions, properties)
        : super.stageCreateOrReplace(notAProxy(name), schema, partitions, properties);
  }

  private Identifier notAProxy(Identifier name) {
    if (!isPathIdentifier(name)
        && tableExists(name)
        && loadTable(name) instanceof ProxyTable proxy) {
      throw proxy.isManaged()
          ? UserError.WRONG_KIND_OF_TABLE.of(
              "%s is a proxy, which only a proxy or a Delta table can replace. To replace its rows, use INSERT OVERWRITE or writeTo(...).overwrite(...).",
              name.name())
          : proxy.readOnly();
    }
    return name;
  }

  /**
   * Stages a proxy without Delta, whose staging would drop whatever has the name before it checked
   * anything.
   */
  private StagedTable stageProxy(
      Identifier name, StructType schema, Transform[] partitions, Map<String, String> properties) {
    boolean exists = !isPathIdentifier(name) && tableExists(name);
    if (exists && !(loadTable(name) instanceof ProxyTable)) {
      throw UserError.WRONG_KIND_OF_TABLE.of(
          "%s is not a proxy, and replacing it with one would destroy its data. Rename it first, and list it among the targets.",
          name.name());
    }
    CatalogTable proxy = describe(name, schema, partitions, properties);
    return new StagedProxy(proxy, exists ? ProxyStore::replace : ProxyStore::create);
  }

  @Override
  @SuppressWarnings("Overrides") // Spark declares it with varargs, and Delta with an array.
  public Table alterTable(Identifier name, TableChange... changes) {
    if (!(loadTable(name) instanceof ProxyTable proxy)) {
      return super.alterTable(name, changes);
    }
    AlterProxy.apply(proxy, List.of(changes));
    return loadTable(name);
  }

  @Override
  public void renameTable(Identifier from, Identifier to)
      throws NoSuchTableException, TableAlreadyExistsException {
    boolean isProxy = loadTable(from) instanceof ProxyTable;
    super.renameTable(from, to);
    if (isProxy && loadTable(to) instanceof ProxyTable proxy) {
      Redefinition.leaveNote(proxy);
    }
  }

  private static boolean asksForProxy(Map<String, String> properties) {
    boolean asks = ProxyProvider.isNamedBy(properties.getOrDefault(PROP_PROVIDER, ""));
    if (asks) {
      Feature.CORE.require();
    }
    return asks;
  }

  private CatalogTable describe(
      Identifier name, StructType schema, Transform[] partitions, Map<String, String> properties) {
    if (isPathIdentifier(name) || name.namespace().length != 1) {
      throw UserError.INVALID_NAME.of("A proxy needs a name such as db.t, not %s.", name);
    }
    CatalogTable proxy =
        ProxyStore.describe(
            new TableName(name(), List.of(name.namespace()), name.name()), schema, properties);
    // The primary's own partitioning is accepted, since SHOW CREATE TABLE repeats it.
    if (partitions.length > 0
        && !columnsOf(partitions).equals(columnsOf(ProxyStore.load(proxy).partitioning()))) {
      throw UserError.UNSUPPORTED.of(
          "A proxy has no layout of its own. Partition or cluster its targets instead.");
    }
    return proxy;
  }

  private static List<String> columnsOf(Transform[] layout) {
    return Arrays.stream(layout)
        .flatMap(part -> Arrays.stream(part.references()))
        .map(NamedReference::describe)
        .toList();
  }
}
