package dev.turnout.advice;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.rules.plan.Workload;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;

/** Proposes the indexes that would have saved a workload more than they cost. */
public final class Advisor {
  private final Map<String, Optional<SampledTable>> tables = new HashMap<>();

  private Advisor() {}

  /** Returns the proposals for the tables that pass a test, the greatest saving first. */
  public static List<Proposal> propose(Workload workload, Predicate<DeltaSnapshot> wanted) {
    return new Advisor().proposals(workload, wanted);
  }

  private List<Proposal> proposals(Workload workload, Predicate<DeltaSnapshot> wanted) {
    // Jobs may know one table by its name and by its path, and its name is the better to propose.
    Map<DeltaSnapshot.TableId, SampledTable> named = new HashMap<>();
    Map<DeltaSnapshot.TableId, Map<Workload.Scan, Long>> scans = new HashMap<>();
    workload
        .scans()
        .forEach(
            (scan, times) ->
                open(scan.table())
                    .filter(table -> wanted.test(table.snapshot()))
                    .ifPresent(
                        table -> {
                          DeltaSnapshot.TableId id = table.snapshot().tableId();
                          named.merge(
                              id, table, (a, b) -> a.snapshot().catalogTable.isDefined() ? a : b);
                          scans.computeIfAbsent(id, unused -> new HashMap<>()).put(scan, times);
                        }));
    return scans.entrySet().stream()
        .map(
            own ->
                new TableAdvice(
                    Objects.requireNonNull(named.get(own.getKey())), own.getValue(), this::open))
        .flatMap(advice -> advice.proposals().stream())
        .sorted(Comparator.comparingLong(Proposal::saved).reversed())
        .toList();
  }

  private Optional<SampledTable> open(String name) {
    return tables.computeIfAbsent(name, SampledTable::open);
  }

  /** Returns the Delta table of a name, or the table that a proxy of that name reads by default. */
  static Optional<DeltaSnapshot> tableNamed(String name) {
    return TableName.of(name)
        .load()
        .flatMap(
            table ->
                table instanceof ProxyTable proxy
                    ? Optional.of(proxy.defaultTable())
                    : DeltaSnapshot.latestOf(table));
  }
}
