package dev.turnout.proxy.table;

import com.google.common.collect.ImmutableList;
import dev.turnout.errors.UserError;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogManager;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.SupportsNamespaces;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import scala.Option;
import scala.collection.immutable.Seq;

/** A table's full name. */
public record TableName(String catalog, List<String> namespace, String name) {

  /** A name in the session's current catalog and database. */
  public static TableName inCurrentDatabase(String name) {
    CatalogManager catalogs = catalogs();
    return new TableName(
        catalogs.currentCatalog().name(), List.of(catalogs.currentNamespace()), name);
  }

  /** Reads a name as a statement in this session would. */
  public static TableName of(String text) {
    return inCurrentDatabase("").sibling(text);
  }

  /** Reads a name as SQL would. A missing catalog or database is taken from this name. */
  public TableName sibling(String text) {
    List<String> parts = Scalas.list(parse(text));
    int last = parts.size() - 1;
    return switch (parts.size()) {
      case 1 -> new TableName(catalog, namespace, parts.get(0));
      case 2 ->
          new TableName(
              parts.get(0).equalsIgnoreCase("delta")
                  ? CatalogManager.SESSION_CATALOG_NAME()
                  : catalog,
              parts.subList(0, 1),
              parts.get(1));
      default -> new TableName(parts.get(0), parts.subList(1, last), parts.get(last));
    };
  }

  /** The parts of a name as SQL spells it. */
  public static Seq<String> parse(String text) {
    try {
      return SparkSession.active().sessionState().sqlParser().parseMultipartIdentifier(text);
    } catch (ParseException e) {
      throw UserError.INVALID_NAME.of(
          "'%s' is not a table name. Write t, db.t, catalog.db.t or delta.`/path`, with backquotes"
              + " round any part that has special characters.",
          text);
    }
  }

  public Seq<String> parts() {
    return Scalas.seq(
        ImmutableList.<String>builder().add(catalog).addAll(namespace).add(name).build());
  }

  /** The name as SQL text. Delta knows a path only as two parts. */
  public String sql() {
    return Scalas.list(parts()).stream()
        .skip(isPath() ? 1 : 0)
        .map(QuotingUtils::quoteIdentifier)
        .collect(Collectors.joining("."));
  }

  public boolean isPath() {
    return name.contains("/");
  }

  /** Returns a spelling that is the same for all ways to write this name. */
  public String canonical() {
    return isPath() ? new Path(name).toString() : sql().toLowerCase(Locale.ROOT);
  }

  public boolean isInSessionCatalog() {
    return catalog.equalsIgnoreCase(CatalogManager.SESSION_CATALOG_NAME());
  }

  /** Returns the name by which the session's metastore knows the table. */
  public TableIdentifier inMetastore() {
    return new TableIdentifier(name, Option.apply(namespace.get(0)));
  }

  public static TableName of(CatalogTable table) {
    return new TableName(
        CatalogManager.SESSION_CATALOG_NAME(),
        List.of(table.database()),
        table.identifier().table());
  }

  public Identifier identifier() {
    return Identifier.of(namespace.toArray(String[]::new), name);
  }

  /** Returns the catalog that holds the table. */
  public TableCatalog tables() {
    return (TableCatalog) catalogs().catalog(catalog);
  }

  public boolean hasDatabase() {
    return catalogs().isCatalogRegistered(catalog)
        && (!(catalogs().catalog(catalog) instanceof SupportsNamespaces databases)
            || databases.namespaceExists(identifier().namespace()));
  }

  /** The table, if the catalog has it. */
  public Optional<Table> load() {
    if (!catalogs().isCatalogRegistered(catalog)
        || !(catalogs().catalog(catalog) instanceof TableCatalog tables)) {
      return Optional.empty();
    }
    return Scalas.optional(
        CatalogV2Util.loadTable(tables, identifier(), Option.empty(), Option.empty()));
  }

  /** Whether both are spellings of one name. Only a path is case-sensitive. */
  public boolean sameAs(TableName other) {
    boolean samePlace =
        catalog.equalsIgnoreCase(other.catalog)
            && String.join(".", namespace).equalsIgnoreCase(String.join(".", other.namespace));
    return samePlace
        && (isPath()
            ? new Path(name).equals(new Path(other.name))
            : name.equalsIgnoreCase(other.name));
  }

  private static CatalogManager catalogs() {
    return SparkSession.active().sessionState().catalogManager();
  }
}
