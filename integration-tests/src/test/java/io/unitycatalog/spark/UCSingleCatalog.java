package io.unitycatalog.spark;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.StagingTableCatalog;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalogCapability;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.delta.catalog.DeltaCatalog;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A mock of Unity Catalog's Spark connector, under the name by which Delta knows it.
 *
 * <p>Like the connector, it wraps a {@link DeltaCatalog} without being one. Delta 4.4 then loads
 * and creates tables, fetches credentials and commits through its own client of the server. The
 * calls that the connector makes itself, such as to list or drop tables, are left out.
 */
@SuppressWarnings("deprecation") // Delta implements only the methods that take a StructType.
public final class UCSingleCatalog implements StagingTableCatalog {
  private final DeltaCatalog delta = new DeltaCatalog();

  /** Delta uses its client of the server only if its delegate is in this package. */
  private static final class Delegate implements CatalogPlugin {
    private String name;

    @Override
    public void initialize(String name, CaseInsensitiveStringMap options) {
      this.name = name;
    }

    @Override
    public String name() {
      return name;
    }
  }

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    Delegate delegate = new Delegate();
    delegate.initialize(name, options);
    delta.setDelegateCatalog(delegate);
    delta.initialize(name, options);
  }

  @Override
  public String name() {
    return delta.name();
  }

  @Override
  public Set<TableCatalogCapability> capabilities() {
    return delta.capabilities();
  }

  @Override
  public Table loadTable(Identifier table) throws NoSuchTableException {
    return delta.loadTable(table);
  }

  @Override
  public Table loadTable(Identifier table, String version) throws NoSuchTableException {
    return delta.loadTable(table, version);
  }

  @Override
  public Table createTable(
      Identifier table, StructType schema, Transform[] partitions, Map<String, String> properties) {
    return delta.createTable(table, schema, partitions, managed(properties));
  }

  @Override
  public StagedTable stageCreate(
      Identifier table, StructType schema, Transform[] partitions, Map<String, String> properties) {
    return delta.stageCreate(table, schema, partitions, managed(properties));
  }

  private static Map<String, String> managed(Map<String, String> properties) {
    Map<String, String> all = new HashMap<>(properties);
    all.put("delta.feature.catalogManaged", "supported");
    return all;
  }

  @Override
  public Table alterTable(Identifier table, TableChange... changes) {
    return delta.alterTable(table, scala.collection.immutable.ArraySeq.unsafeWrapArray(changes));
  }

  @Override
  public Identifier[] listTables(String[] namespace) {
    throw new UnsupportedOperationException("The mock lists no tables.");
  }

  @Override
  public boolean dropTable(Identifier table) {
    throw new UnsupportedOperationException("The mock drops no tables.");
  }

  @Override
  public void renameTable(Identifier from, Identifier to) {
    throw new UnsupportedOperationException("Unity Catalog renames no tables.");
  }
}
