package dev.turnout.rules.writes;

import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.dml.Merge;
import dev.turnout.delta.small.Eligibility;
import dev.turnout.delta.small.SmallChange;
import dev.turnout.rules.plan.Planning;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanRequest;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Decides which writes find their own rows, so that Delta never lists the table for them.
 *
 * <pre>{@code
 * DELETE ... WHERE k = 5                    DELETE ... WHERE k = 5
 *   rebuild the log's state, in jobs  ==>     Turnout's scan gives the rows' positions
 *   list the files that may match             the driver writes their deletion vectors
 *   scan them, shuffle, write vectors         commit
 *   join the state twice for statistics
 *   commit
 * }</pre>
 *
 * Sound because the scan finds the rows that Delta's would, and the commit goes through Delta's
 * transaction with the same actions and read predicates. If another writer commits first, Delta
 * lists the files then, so conflicts are stock's. A write that turns out large, or that fails
 * before it has written anything, takes Delta's own steps.
 */
final class SmallWrites {
  static final String NAME = "writes.small";

  private SmallWrites() {}

  static boolean isOn(Planning planning) {
    return whyOff(planning).isEmpty();
  }

  /** Whether a MERGE may be small. The reason is reported to {@code turnout.explain}. */
  static boolean suit(Merge merge, Planning planning) {
    DeltaSnapshot table = merge.table();
    return decide(
        table,
        whyOff(planning)
            .or(() -> merge.whenUnmatched().map(any -> "it has WHEN NOT MATCHED BY SOURCE"))
            .or(() -> Eligibility.objection(table)),
        "if the source has at most %d rows".formatted(CostModel.maxHeldSourceRows()),
        planning);
  }

  /** Whether a DELETE or UPDATE would be small, given the scan that would find its rows. */
  static boolean suit(
      LogicalPlan command, Optional<String> whyNoScan, ScanRequest scan, Planning planning) {
    DeltaSnapshot table = scan.layouts().table();
    return decide(
        table,
        whyOff(planning)
            .or(
                () ->
                    SmallChange.of(command, planning.session())
                        .map(change -> change.objection(table))
                        .orElse(Optional.of("it has no condition")))
            .or(() -> whyNoScan)
            .or(
                () ->
                    Optional.of("it may change rows in too many files")
                        .filter(why -> !DriverSearch.isSmall(Route.of(scan), planning))),
        "Turnout's scan finds the rows",
        planning);
  }

  private static Optional<String> whyOff(Planning planning) {
    return Stream.of(Settings.ENABLED, Settings.WRITES, Settings.SMALL_WRITES)
        .filter(setting -> !planning.get(setting))
        .findFirst()
        .map(Settings.Setting::whyOff);
  }

  private static boolean decide(
      DeltaSnapshot table, Optional<String> objection, String reason, Planning planning) {
    objection.ifPresentOrElse(
        why -> planning.declined(NAME, table.sql(), why),
        () -> planning.fired(NAME, table.sql(), reason));
    return objection.isEmpty();
  }
}
