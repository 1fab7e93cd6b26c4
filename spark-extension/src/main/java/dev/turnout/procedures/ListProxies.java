package dev.turnout.procedures;

import com.google.common.collect.Iterables;
import dev.turnout.catalog.ProxyStore;
import dev.turnout.catalyst.Extensions;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyDefinition;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogManager;

/** {@code CALL turnout.proxies()}. */
final class ListProxies {
  static final Procedure PROCEDURE =
      new Procedure(
          "proxies",
          "Lists the proxies in the current database.",
          List.of(),
          "name STRING, targets STRING, default_target STRING, sync STRING",
          arguments ->
              proxies().stream().filter(ListProxies::mayShow).map(ListProxies::describe).toList());

  private ListProxies() {}

  private static List<ProxyTable> proxies() {
    TableName here = TableName.inCurrentDatabase("");
    return here.catalog().equals(CatalogManager.SESSION_CATALOG_NAME())
        ? ProxyStore.list(here.namespace().get(0))
        : List.of();
  }

  /**
   * Whether the user may see a proxy and read its default target. A broken proxy has no target to
   * ask about, and is judged by its own name alone.
   */
  private static boolean mayShow(ProxyTable proxy) {
    return Authorization.passes(
            () ->
                Authorization.checkMayRun(
                    SparkSession.active(), "SHOW TBLPROPERTIES " + proxy.fullName().sql()))
        && (!Extensions.hasOthers(SparkSession.active())
            || proxy.analysedDefault().stream()
                .allMatch(
                    target ->
                        Authorization.passes(() -> Authorization.checkMayRead(target.table()))));
  }

  /** Describes a proxy from its stored options alone, so that a broken proxy is listed too. */
  private static Row describe(ProxyTable proxy) {
    Map<String, String> options = proxy.options();
    String targets = options.getOrDefault(ProxyDefinition.TARGETS, "");
    String first = Iterables.getFirst(ProxyDefinition.splitList(targets), "");
    return Procedure.row(
        proxy.name(),
        targets,
        options.getOrDefault(ProxyDefinition.DEFAULT, first),
        options.get(ProxyDefinition.SYNC));
  }
}
