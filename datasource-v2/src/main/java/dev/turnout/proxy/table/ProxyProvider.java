package dev.turnout.proxy.table;

import dev.turnout.config.Feature;
import dev.turnout.errors.UserError;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.RelationProvider;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The data source {@code proxy}, for proxies that no catalog holds. */
public final class ProxyProvider implements TableProvider, DataSourceRegister, RelationProvider {
  /** What a proxy without a name is called in messages. */
  static final String ANONYMOUS = "(temporary)";

  @Override
  public String shortName() {
    return ProxyDefinition.PROVIDER;
  }

  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  /** Returns no columns, which {@link #getTable} takes to mean the targets' columns. */
  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return new StructType();
  }

  @Override
  public Table getTable(StructType declared, Transform[] partitioning, Map<String, String> given) {
    Feature.CORE.require();
    Map<String, String> options = new HashMap<>(new CaseInsensitiveStringMap(given));
    options.keySet().removeIf(ProxyTable::isScanOption);
    ProxyTable proxy =
        new ProxyTable(TableName.inCurrentDatabase(ANONYMOUS), options, Map.of(), declared);
    ProxySchema.checkDeclared(declared, proxy.open());
    proxy.checkScanOptions(new CaseInsensitiveStringMap(given).keySet());
    return proxy;
  }

  /** Always throws: Spark calls this for a stored proxy if the catalog does not know proxies. */
  @Override
  public BaseRelation createRelation(
      org.apache.spark.sql.SQLContext context,
      scala.collection.immutable.Map<String, String> options) {
    Feature.CORE.require();
    throw needsCatalog();
  }

  public static RuntimeException needsCatalog() {
    return UserError.INVALID_SETUP.of(
        "A named proxy lives in spark_catalog, and needs the setting"
            + " spark.sql.catalog.spark_catalog=dev.turnout.TurnoutCatalog. Without it, use"
            + " CREATE TEMPORARY VIEW ... USING proxy.");
  }

  /** Whether the text after USING means this source. */
  public static boolean isNamedBy(String provider) {
    return provider.equalsIgnoreCase(ProxyDefinition.PROVIDER)
        || provider.equals(ProxyProvider.class.getName());
  }

  public static RuntimeException takesNoRows() {
    return UserError.UNSUPPORTED.of(
        "A proxy has no data of its own, so it cannot be made AS SELECT. Make a Delta table from the query, and list it in 'targets'.");
  }
}
