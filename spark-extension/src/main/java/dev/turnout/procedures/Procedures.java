package dev.turnout.procedures;

import com.google.common.collect.Lists;
import dev.turnout.config.Feature;
import dev.turnout.errors.UserError;
import java.util.List;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.ProcedureCatalog;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The catalog of {@code CALL turnout.*}. */
public final class Procedures implements ProcedureCatalog {
  /**
   * Returns every procedure. This is not a constant, so that nothing loads a procedure's classes
   * while Turnout is off.
   */
  private static List<Procedure> all() {
    Feature.CORE.require();
    return List.of(
        ListProxies.PROCEDURE,
        ListLayouts.PROCEDURE,
        ExplainQuery.PROCEDURE,
        VerifyTargets.PROCEDURE,
        AddLayout.PROCEDURE,
        RemoveLayout.PROCEDURE,
        Maintenance.SYNC,
        Maintenance.RECLUSTER,
        TableVacuum.PROCEDURE,
        IndexCalls.ADD,
        IndexCalls.LIST,
        IndexCalls.MAINTAIN,
        Advise.PROCEDURE,
        Status.PROCEDURE);
  }

  @Override
  public UnboundProcedure loadProcedure(Identifier name) {
    if (name.name().equalsIgnoreCase(Status.PROCEDURE.name())) {
      return Status.PROCEDURE;
    }
    return all().stream()
        .filter(procedure -> procedure.name().equalsIgnoreCase(name.name()))
        .findAny()
        .orElseThrow(
            () ->
                UserError.UNKNOWN_PROCEDURE.of(
                    "Turnout has no procedure %s. It has %s.",
                    name.name(), String.join(", ", names())));
  }

  public static List<String> names() {
    return Lists.transform(all(), Procedure::name);
  }

  @SuppressWarnings("MissingOverride") // Spark 4.0 does not ask.
  public Identifier[] listProcedures(String[] namespace) {
    return names().stream().map(name -> Identifier.of(namespace, name)).toArray(Identifier[]::new);
  }

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {}

  @Override
  public String name() {
    return "turnout";
  }
}
