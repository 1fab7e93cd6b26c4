package dev.turnout.procedures;

import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.jobs.Progress;
import dev.turnout.proxy.sync.Lag;
import dev.turnout.proxy.sync.RowDigest;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.SchemaDifference;
import dev.turnout.proxy.table.TargetState;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.exec.DamagedFollowers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code CALL turnout.verify(table => 't')}. */
final class VerifyTargets {
  static final Procedure PROCEDURE =
      new Procedure(
          "verify",
          "Compares the rows of each target of a proxy with those of its default.",
          List.of(
              Procedure.required("table"), Procedure.optional("predicate", DataTypes.StringType)),
          "target STRING, version BIGINT, rows BIGINT, matches BOOLEAN",
          arguments -> verify(arguments.proxy(), predicate(arguments)));

  private static final Logger LOG = LoggerFactory.getLogger(VerifyTargets.class);

  private VerifyTargets() {}

  private static String predicate(Arguments arguments) {
    arguments
        .optionalText("predicate")
        .ifPresent(
            text ->
                arguments.parsed("predicate", "Give a condition, as after WHERE.", Exprs::parse));
    return arguments.optionalText("predicate").orElse("true");
  }

  /**
   * Returns the digest of the matching rows, or empty if the table is damaged, even where the
   * predicate would skip the damage.
   */
  private static Optional<RowDigest> digest(String name, DeltaSnapshot table, String predicate) {
    Optional<String> damage = new TableStorage(table).damage();
    damage.ifPresent(what -> LOG.warn("Cannot verify {}, since {}.", name, what));
    return damage.isPresent()
        ? Optional.empty()
        : Progress.step("verifying " + name, () -> RowDigest.ifReadable(table, predicate));
  }

  private static List<Row> verify(ProxyTable proxy, String predicate) {
    proxy.targets().authorize(Authorization::checkSeesEverything);
    // Opening the proxy refuses targets that cannot stand in for one another.
    proxy.open();
    List<TargetState> states = proxy.targets().states();
    // The default target is taken at the version against which the states were judged.
    DeltaSnapshot byDefault =
        states.stream()
            .filter(state -> state.name().equals(proxy.targets().defaultName()))
            .flatMap(state -> Stream.ofNullable(state.target()))
            .findFirst()
            .orElseGet(proxy.targets()::openDefault)
            .table();
    Map<DeltaSnapshot, Optional<RowDigest>> digests = new HashMap<>();
    List<Row> rows = new ArrayList<>();
    for (TargetState state : states) {
      if (state.target() == null) {
        rows.add(Procedure.row(state.name(), null, null, false));
        continue;
      }
      DeltaSnapshot own = state.target().table();
      // Only a follower that lags is compared with the version that it last copied. For a current
      // one, VACUUM may have taken that version's files.
      boolean lags =
          proxy.isManaged()
              && (state.problem() != null
                  || Optional.ofNullable(state.path()).flatMap(AccessPath::tailOf).isPresent());
      DeltaSnapshot expected =
          own.tableId().equals(byDefault.tableId())
              ? own
              : lags ? Lag.reflected(byDefault, own).orElse(byDefault) : byDefault;
      List<Optional<RowDigest>> both =
          Stream.of(own, expected)
              .map(
                  table ->
                      digests.computeIfAbsent(
                          table, unused -> digest(state.name(), table, predicate)))
              .toList();
      if (predicate.equals("true") && both.get(0).isPresent()) {
        DamagedFollowers.forget(own);
      }
      boolean sameColumns =
          SchemaDifference.between("", own.schema(), "", expected.schema()).isEmpty();
      rows.add(
          Procedure.row(
              state.name(),
              own.version(),
              both.get(0).map(RowDigest::rows).orElse(null),
              sameColumns && both.get(0).isPresent() && both.get(0).equals(both.get(1))));
    }
    return rows;
  }
}
