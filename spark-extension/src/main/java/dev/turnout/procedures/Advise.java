package dev.turnout.procedures;

import dev.turnout.advice.Advisor;
import dev.turnout.advice.JobFiles;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.rules.DryRun;
import dev.turnout.rules.plan.Workload;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataTypes;

/** {@code CALL turnout.advise}. */
final class Advise {
  static final Procedure PROCEDURE =
      new Procedure(
          "advise",
          "Proposes indexes for the scans that this application has planned, a query, or the files of jobs.",
          List.of(
              Procedure.optional("table", DataTypes.StringType),
              Procedure.optional("query", DataTypes.StringType),
              Procedure.optional("path", DataTypes.StringType)),
          "table STRING, keys STRING, statement STRING, scans BIGINT, bytes_saved BIGINT, estimated_bytes BIGINT, kind STRING",
          Advise::advise);

  private Advise() {}

  private static List<Row> advise(Arguments arguments) {
    Optional<DeltaSnapshot> only =
        arguments.optionalText("table").map(name -> IndexCalls.indexed(arguments.table()));
    only.ifPresent(Authorization::checkSeesEverything);
    return Advisor.propose(
            workload(arguments),
            table -> only.map(wanted -> wanted.tableId().equals(table.tableId())).orElse(true))
        .stream()
        .map(
            proposal ->
                Procedure.row(
                    proposal.table(),
                    proposal.key(),
                    proposal.statement(),
                    proposal.scans(),
                    proposal.saved(),
                    proposal.bytes(),
                    proposal.kind()))
        .toList();
  }

  private static Workload workload(Arguments arguments) {
    Optional<String> path = arguments.optionalText("path");
    if (arguments.optionalText("query").isEmpty()) {
      return path.map(own -> JobFiles.read(own, SparkSession.active())).orElse(Workload.SEEN);
    }
    if (path.isPresent()) {
      throw UserError.INVALID_ARGUMENT.of("Give turnout.advise a query or a path, not both.");
    }
    Workload workload = new Workload();
    DryRun.survey(
        arguments.parsed("query", "Give one SQL statement.", ExplainQuery::queryOf),
        SparkSession.active(),
        workload);
    return workload;
  }
}
