package dev.turnout.procedures;

import dev.turnout.catalog.ProxyStore;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.managed.Disposal;
import dev.turnout.proxy.sync.Owned;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;

/** {@code CALL turnout.remove_layout}. */
final class RemoveLayout {
  static final Procedure PROCEDURE =
      new Procedure(
          "remove_layout",
          "Takes a layout out of a proxy, and with drop_data deletes it.",
          List.of(
              Procedure.required("table"),
              Procedure.required("name"),
              Procedure.optional("drop_data", DataTypes.BooleanType)),
          "target STRING, data_dropped BOOLEAN",
          RemoveLayout::remove);

  private RemoveLayout() {}

  private static void authorize(ProxyTable proxy, String name, boolean dropsData) {
    SparkSession session = SparkSession.active();
    proxy.targets().authorize(Authorization::checkMayMaintain);
    Authorization.checkMayAlter(session, proxy.fullName());
    if (dropsData) {
      Authorization.checkMayRun(
          session, "DROP TABLE IF EXISTS " + proxy.fullName().sibling(name).sql());
    }
  }

  private static List<Row> remove(Arguments arguments) {
    ProxyTable proxy = arguments.storedProxy();
    String name = proxy.targets().named(arguments.text("name"), "name");
    if (name.equals(proxy.targets().defaultName())) {
      throw UserError.INVALID_ARGUMENT.of(
          "%s is the default target of proxy %s. Make another one the default first, with ALTER TABLE ... SET TBLPROPERTIES (default = ...).",
          name, proxy.name());
    }
    authorize(proxy, name, arguments.flag("drop_data"));
    Optional<Owned> data =
        arguments.flag("drop_data") ? Disposal.approve(proxy, name) : Optional.empty();
    ProxyStore.changeTargets(proxy.fullName(), targets -> targets.remove(name));
    data.ifPresent(owned -> Disposal.delete(proxy.fullName().sibling(name), owned));
    return List.of(Procedure.row(name, data.isPresent()));
  }
}
