package dev.turnout.advice;

import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.index.Index;
import dev.turnout.index.SummaryKind;
import dev.turnout.rules.plan.Need;
import dev.turnout.rules.plan.Workload;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Chooses one table's summaries. One is proposed for the keys of some scan, and serves all that
 * need no others.
 */
final class SummaryAdvice {
  /** About what an entry takes for each key and each aggregate. */
  private static final int VALUE_BYTES = 4;

  /** About what an entry takes for each sketch. */
  private static final int SKETCH_BYTES = 400;

  private record Choice(Proposal proposal, Set<Workload.Scan> helped) {}

  private final SampledTable table;
  private final CostModel costs;
  private final Map<Workload.Scan, Long> unhelped;
  private final UnaryOperator<String> freeName;

  /**
   * The scans that a proposal helps are taken out of {@code unhelped}. {@code freeName} names an
   * index after its keys.
   */
  SummaryAdvice(
      SampledTable table, Map<Workload.Scan, Long> unhelped, UnaryOperator<String> freeName) {
    this.table = table;
    this.costs = CostModel.of(table.snapshot().session());
    this.unhelped = unhelped;
    this.freeName = freeName;
  }

  private static Stream<Need.Summary> needsOf(Workload.Scan scan) {
    return scan.needs().stream()
        .filter(Need.Summary.class::isInstance)
        .map(Need.Summary.class::cast);
  }

  /**
   * Drops the scans that a summary serves which was made after they were seen, or was too costly
   * for them.
   */
  void credit(Index existing) {
    unhelped
        .keySet()
        .removeIf(
            scan ->
                needsOf(scan)
                    .anyMatch(
                        need ->
                            table
                                .summaryOn(
                                    need.keys().isEmpty() ? existing.keyText() : need.key(),
                                    need.aggregates())
                                .filter(existing::summarisesAllOf)
                                .isPresent()));
  }

  /** Returns the most gainful summary for the scans that are left, or empty if none pays. */
  Optional<Proposal> next() {
    Optional<Choice> best =
        unhelped.keySet().stream()
            .flatMap(SummaryAdvice::needsOf)
            .map(Need.Summary::keys)
            .filter(keys -> !keys.isEmpty())
            .distinct()
            .sorted(Comparator.comparing(Object::toString))
            .flatMap(keys -> choice(keys).stream())
            .filter(own -> costs.indexPays(own.proposal.saved(), own.proposal.bytes()))
            .max(Comparator.comparingLong(own -> own.proposal.gain()));
    best.ifPresent(own -> unhelped.keySet().removeAll(own.helped));
    return best.map(Choice::proposal);
  }

  private Optional<Choice> choice(List<String> keys) {
    String text = String.join(", ", keys);
    double entries = table.groups(text).orElse(Double.POSITIVE_INFINITY);
    if (costs.coveringCost(entries, 1) > table.rows()) {
      return Optional.empty();
    }
    DeltaSnapshot snapshot = table.snapshot();
    SortedSet<String> aggregates = new TreeSet<>();
    Set<Workload.Scan> helped = new HashSet<>();
    double saved = 0;
    for (Map.Entry<Workload.Scan, Long> seen : unhelped.entrySet()) {
      for (Need.Summary need :
          needsOf(seen.getKey()).filter(own -> keys.containsAll(own.keys())).toList()) {
        double sketches =
            table
                .summaryOn(text, need.aggregates())
                .map(SummaryAdvice::sketchesIn)
                .orElse(Double.POSITIVE_INFINITY);
        double share = seen.getKey().percent() / 100.0;
        double without =
            share * (snapshot.bytes() + (double) costs.openBytes() * snapshot.fileCount());
        double with =
            costs.openBytes()
                + share
                    * (costs.coveringCost(entries, snapshot.bytes() / table.rows())
                        + costs.sketchCost(entries * sketches * SKETCH_BYTES));
        if (costs.indexHelps(with, without)) {
          aggregates.addAll(need.aggregates());
          saved += helped.add(seen.getKey()) ? (without - with) * seen.getValue() : 0;
        }
      }
    }
    long scans = helped.stream().mapToLong(scan -> unhelped.getOrDefault(scan, 0L)).sum();
    long saving = (long) saved;
    return table
        .summaryOn(text, aggregates)
        .map(
            summary ->
                entries
                    * (VALUE_BYTES * (keys.size() + aggregates.size())
                        + SKETCH_BYTES * sketchesIn(summary)))
        .map(
            bytes ->
                new Choice(
                    new Proposal(
                        snapshot.sql(),
                        freeName.apply(text),
                        SummaryKind.NAME,
                        text,
                        List.copyOf(aggregates),
                        scans,
                        saving,
                        bytes.longValue()),
                    helped));
  }

  private static double sketchesIn(Index summary) {
    return (double)
        ((SummaryKind) summary.kind())
            .totals().stream().filter(total -> total.partial().sketch() != null).count();
  }
}
