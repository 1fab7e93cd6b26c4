package dev.turnout.catalog;

import dev.turnout.catalyst.Catalyst;
import dev.turnout.catalyst.Tables;
import dev.turnout.proxy.managed.Redefinition;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyDefinition;
import dev.turnout.proxy.table.ProxyProvider;
import dev.turnout.proxy.table.ProxySchema;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.proxy.table.Targets;
import dev.turnout.scan.LayoutSet;
import dev.turnout.support.Scalas;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.internal.SessionState;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Keeps proxies in the session's metastore. Each option is a table property, both as {@code x} and
 * as {@code option.x}. The table is external, so that no catalog deletes a directory on DROP.
 */
public final class ProxyStore {
  private static final String PREFIX = TableCatalog.OPTION_PREFIX;

  private ProxyStore() {}

  public static boolean isProxy(CatalogTable table) {
    return table.provider().exists(ProxyProvider::isNamedBy);
  }

  public static ProxyTable load(CatalogTable table) {
    TableName name = TableName.of(table);
    Map<String, String> properties = new HashMap<>(Scalas.javaMap(table.properties()));
    Map<String, String> options = takeOptions(properties);
    properties.remove("transient_lastDdlTime");
    Scalas.optional(table.comment())
        .ifPresent(comment -> properties.put(TableCatalog.PROP_COMMENT, comment));
    return new ProxyTable(name, options, properties, table.schema());
  }

  /** Returns the stored proxy that a name in a statement means, or empty if it means none. */
  public static Optional<ProxyTable> find(Seq<String> name) {
    SessionState state = SparkSession.active().sessionState();
    return Scalas.optional(
            state
                .analyzer()
                .CatalogAndIdentifier()
                .unapply(Catalyst.relationsOf(state.analyzer()).expandIdentifier(name)))
        .filter(
            found ->
                found._1() instanceof HoldsProxies
                    && found._2().namespace().length == 1
                    && !metastore().isTempView(name))
        .map(
            found ->
                new TableIdentifier(found._2().name(), Option.apply(found._2().namespace()[0])))
        .filter(table -> !table.table().contains("/") && metastore().tableExists(table))
        .map(ProxyStore::stored)
        .filter(ProxyStore::isProxy)
        .map(ProxyStore::load);
  }

  public static List<ProxyTable> list(String database) {
    return Scalas.list(metastore().listTables(database, "*", false)).stream()
        .map(ProxyStore::stored)
        .filter(ProxyStore::isProxy)
        .map(ProxyStore::load)
        .toList();
  }

  /** Checks a definition against its targets, and returns what would be stored. */
  public static CatalogTable describe(
      TableName name, StructType declared, Map<String, String> given) {
    Map<String, String> properties = new HashMap<>(given);
    Map<String, String> options = takeOptions(properties);
    Optional.ofNullable(properties.get(TableCatalog.PROP_LOCATION))
        .ifPresent(path -> options.put("location", path));
    Option<String> comment = Option.apply(properties.remove(TableCatalog.PROP_COMMENT));
    String owner = Objects.requireNonNullElse(properties.remove(TableCatalog.PROP_OWNER), "");
    properties.remove(TableCatalog.PROP_PROVIDER);
    properties.remove(TableCatalog.PROP_EXTERNAL);
    // Other tools' properties have dotted names. Anything else is a mistyped option.
    properties.keySet().stream()
        .filter(key -> !key.contains("."))
        .forEach(key -> options.put(key, ""));

    ProxyDefinition definition = ProxyDefinition.parse(options);
    Targets targets = new Targets(name, definition);
    // The caller must be allowed to read the targets, since the proxy shows their columns, and so
    // would an error.
    targets.authorize(Authorization::checkMayRead);
    LayoutSet source = targets.open();
    ProxySchema.checkDeclared(declared, source);
    definition
        .options()
        .forEach(
            (option, value) -> {
              properties.put(option, value);
              properties.put(PREFIX + option, value);
            });

    return Tables.external(
        name.inMetastore(),
        defaultLocation(name),
        ProxySchema.of(source.byDefault().target()),
        ProxyDefinition.PROVIDER,
        owner,
        Scalas.scalaMap(properties),
        comment);
  }

  public static void create(CatalogTable proxy) {
    Redefinition.prepare(null, load(proxy));
    metastore().createTable(proxy, false, false);
  }

  public static void replace(CatalogTable proxy) {
    CatalogTable old = stored(proxy.identifier());
    Redefinition.replace(
        load(old),
        load(proxy),
        () -> metastore().alterTable(proxy),
        () -> metastore().alterTable(old));
  }

  /**
   * Edits the list of targets as currently stored. The lock holds only within this driver, since a
   * metastore offers none across drivers.
   */
  public static synchronized void changeTargets(TableName name, Consumer<List<String>> edit) {
    ProxyTable proxy = load(stored(name.inMetastore()));
    List<String> targets = new ArrayList<>(proxy.targets().definition().targets());
    edit.accept(targets);
    alter(
        proxy,
        List.of(TableChange.setProperty(ProxyDefinition.TARGETS, String.join(", ", targets))));
  }

  /** Applies all the changes if the result is a valid proxy, and otherwise none. */
  public static void alter(ProxyTable proxy, List<TableChange> changes) {
    Map<String, String> properties = new HashMap<>(proxy.properties());
    properties.keySet().removeIf(key -> key.startsWith(PREFIX));
    for (TableChange change : changes) {
      if (change instanceof TableChange.SetProperty set) {
        properties.put(propertyName(set.property()), set.value());
      } else if (change instanceof TableChange.RemoveProperty remove) {
        properties.remove(propertyName(remove.property()));
      } else {
        throw proxy.readOnly();
      }
    }
    properties.put(TableCatalog.PROP_OWNER, stored(proxy.fullName().inMetastore()).owner());
    replace(describe(proxy.fullName(), new StructType(), properties));
  }

  /** Returns where the metastore would put a managed table. */
  public static URI defaultLocation(TableName name) {
    return metastore().defaultTablePath(name.inMetastore());
  }

  /** Returns an option's name in lower case and without its prefix, and any other name as it is. */
  private static String propertyName(String key) {
    String name = key.strip().toLowerCase(Locale.ROOT);
    return name.startsWith(PREFIX)
        ? name.substring(PREFIX.length())
        : ProxyDefinition.OPTIONS.contains(name) ? name : key;
  }

  /**
   * Removes the options from {@code properties} and returns them. Where {@code x} and {@code
   * option.x} differ, {@code x} wins.
   */
  private static Map<String, String> takeOptions(Map<String, String> properties) {
    Map<String, String> options = new HashMap<>();
    properties.forEach(
        (key, value) -> {
          if (key.startsWith(PREFIX)) {
            options.putIfAbsent(propertyName(key), value);
          } else if (ProxyDefinition.OPTIONS.contains(propertyName(key))) {
            options.put(propertyName(key), value);
          }
        });
    properties
        .keySet()
        .removeIf(key -> options.containsKey(propertyName(key).toLowerCase(Locale.ROOT)));
    return options;
  }

  private static SessionCatalog metastore() {
    return SparkSession.active().sessionState().catalog();
  }

  private static CatalogTable stored(TableIdentifier name) {
    return metastore().getTempViewOrPermanentTableMetadata(name);
  }
}
