package dev.turnout.catalog;

import dev.turnout.proxy.managed.Followers;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.connector.catalog.CatalogV2Util$;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * Runs ALTER TABLE on a proxy. A managed proxy passes on to its primary the comment, {@code
 * delta.*} properties, and every change that is not to a property.
 */
public final class AlterProxy {
  private AlterProxy() {}

  public static void apply(ProxyTable proxy, List<TableChange> changes) {
    List<TableChange> own =
        changes.stream().filter(change -> !proxy.isManaged() || !isDeltas(change)).toList();
    List<TableChange> passed =
        changes.stream()
            .filter(
                change ->
                    proxy.isManaged()
                        && (isDeltas(change) || property(change).equals(TableCatalog.PROP_COMMENT)))
            .toList();
    if (!passed.isEmpty()) {
      Authorization.checkMayAlter(SparkSession.active(), proxy.targets().primaryName());
    }
    if (!own.isEmpty()) {
      ProxyStore.alter(proxy, own);
    }
    if (!passed.isEmpty() && proxy.fullName().load().orElseThrow() instanceof ProxyTable current) {
      alterPrimary(current, passed);
    }
  }

  /**
   * Alters the primary, and then syncs the followers. The change takes effect with the primary's
   * commit, and if the rest is interrupted a later sync completes it.
   */
  private static void alterPrimary(ProxyTable proxy, List<TableChange> changes) {
    Followers followers = new Followers(proxy);
    List<TableChange> ofColumns =
        changes.stream().filter(TableChange.ColumnChange.class::isInstance).toList();
    if (!ofColumns.isEmpty()) {
      StructType schema = proxy.targets().openDefault().table().definition().schema();
      StructType changed =
          CatalogV2Util$.MODULE$.applySchemaChanges(
              schema, Scalas.seq(ofColumns), Option.apply("delta"), "ALTER TABLE");
      followers.checkCanTake(CharVarcharUtils.replaceCharVarcharWithStringInSchema(changed));
    }
    TableName primary = proxy.targets().primaryName();
    Scalas.io(
        () ->
            primary.tables().alterTable(primary.identifier(), changes.toArray(TableChange[]::new)));
    followers.syncOrWarn();
  }

  private static boolean isDeltas(TableChange change) {
    return property(change).isEmpty()
        || property(change).toLowerCase(Locale.ROOT).startsWith("delta.");
  }

  /** Returns the property that a change sets or removes, or "" for any other change. */
  private static String property(TableChange change) {
    return change instanceof TableChange.SetProperty set
        ? set.property()
        : change instanceof TableChange.RemoveProperty remove ? remove.property() : "";
  }
}
