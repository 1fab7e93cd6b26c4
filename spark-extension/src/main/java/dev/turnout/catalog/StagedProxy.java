package dev.turnout.catalog;

import dev.turnout.proxy.table.ProxyProvider;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;

/** A checked proxy that is stored on commit. It takes no rows, so REPLACE ... AS SELECT aborts. */
public record StagedProxy(CatalogTable proxy, Consumer<CatalogTable> store)
    implements StagedTable, SupportsWrite {
  @Override
  public void commitStagedChanges() {
    store.accept(proxy);
  }

  @Override
  public void abortStagedChanges() {}

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    throw ProxyProvider.takesNoRows();
  }

  @Override
  public String name() {
    return proxy.identifier().table();
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return proxy.schema();
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_WRITE, TableCapability.TRUNCATE);
  }
}
