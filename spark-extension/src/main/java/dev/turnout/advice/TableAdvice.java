package dev.turnout.advice;

import com.google.common.collect.Sets;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.domain.Column;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.rules.plan.Need;
import dev.turnout.rules.plan.Workload;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.types.StructField;

/**
 * Chooses one table's proposals, the most gainful first. A scan counts for only one of them, so
 * that two indexes are never both justified by the same saving.
 */
final class TableAdvice {
  /** The approximate size of an entry's file and position. */
  private static final int ENTRY_BYTES = 4;

  /** What makes two indexes the same, however their keys are spelt. */
  private record Identity(String kind, Column leading) {
    static Identity of(Index index) {
      return new Identity(index.kind().name(), index.leading().column());
    }
  }

  /** An index that some needs ask for, under the first of their spellings. */
  private record Wanted(String key, Index index, Set<Need> needs) {}

  private record Choice(Identity identity, Proposal proposal, Set<Workload.Scan> helped) {}

  private final SampledTable table;
  private final Function<String, Optional<SampledTable>> tables;
  private final Map<Workload.Scan, Long> unhelped;
  private final Set<String> names = new HashSet<>();

  /** {@code scans} gives the times that each was seen, and {@code tables} opens other tables. */
  TableAdvice(
      SampledTable table,
      Map<Workload.Scan, Long> scans,
      Function<String, Optional<SampledTable>> tables) {
    this.table = table;
    this.tables = tables;
    this.unhelped = new HashMap<>(scans);
  }

  List<Proposal> proposals() {
    DeltaSnapshot snapshot = table.snapshot();
    IndexStore store = IndexStore.list(snapshot);
    names.addAll(store.names());
    Map<Identity, Wanted> wanted = wanted();
    for (IndexDefinition definition : store.definitions().values()) {
      Stream.ofNullable(Index.bind(definition, snapshot).index())
          .flatMap(index -> Stream.ofNullable(wanted.remove(Identity.of(index))))
          .forEach(this::creditExisting);
    }
    // A table that is clustered by the key alone needs OPTIMIZE, and no index.
    List<Column> clustering = DeclaredKeys.of(snapshot);
    wanted.keySet().removeIf(own -> clustering.equals(List.of(own.leading)));

    List<Proposal> chosen = new ArrayList<>();
    for (Optional<Choice> best = best(wanted); best.isPresent(); best = best(wanted)) {
      chosen.add(best.get().proposal);
      names.add(best.get().proposal.name());
      wanted.remove(best.get().identity);
      unhelped.keySet().removeAll(best.get().helped);
    }
    // A summary serves one shape of query and an index many, so summaries get the scans that are
    // left.
    SummaryAdvice summaries = new SummaryAdvice(table, unhelped, this::freeName);
    store.definitions().values().stream()
        .filter(IndexDefinition::totalsRows)
        .flatMap(definition -> Stream.ofNullable(Index.bind(definition, snapshot).index()))
        .forEach(summaries::credit);
    for (Optional<Proposal> next = summaries.next(); next.isPresent(); next = summaries.next()) {
      chosen.add(next.get());
      names.add(next.get().name());
    }
    return chosen;
  }

  /** Drops the scans that an index helps which was made after they were seen. */
  private void creditExisting(Wanted wanted) {
    unhelped.keySet().removeIf(scan -> saving(wanted, scan, Set.of()) > 0);
  }

  private Map<Identity, Wanted> wanted() {
    Map<String, Optional<Index>> indexes = new HashMap<>();
    Map<Identity, Wanted> wanted = new LinkedHashMap<>();
    List<Need> needs =
        unhelped.keySet().stream()
            .flatMap(scan -> scan.needs().stream())
            .filter(need -> !(need instanceof Need.Summary))
            .sorted(Comparator.comparing(Need::key))
            .toList();
    for (Need need : needs) {
      indexes
          .computeIfAbsent(
              need.kind() + " " + need.key(),
              unused -> table.indexOn(need.key(), Map.of("kind", need.kind())))
          .ifPresent(
              index ->
                  wanted
                      .computeIfAbsent(
                          Identity.of(index),
                          unused -> new Wanted(keyOf(index, need), index, new HashSet<>()))
                      .needs
                      .add(need));
    }
    return wanted;
  }

  /** Returns the column that an index holds, as it does for {@code year(ts)}, or else the key. */
  private static String keyOf(Index index, Need need) {
    Column leading = index.leading().column();
    return leading.isDerived() ? need.key() : leading.toString();
  }

  private Optional<Choice> best(Map<Identity, Wanted> wanted) {
    CostModel costs = CostModel.of(table.snapshot().session());
    return wanted.values().stream()
        .flatMap(own -> includes(own).map(include -> choice(own, include)))
        .filter(own -> costs.indexPays(own.proposal.saved(), own.proposal.bytes()))
        .max(Comparator.comparingLong(own -> own.proposal.gain()));
  }

  /**
   * Returns the sets of columns that the index might include: none, those of a scan that only a
   * covering index helps, and those of all such scans.
   */
  private Stream<Set<String>> includes(Wanted wanted) {
    List<Set<String>> each =
        unhelped.keySet().stream()
            .filter(
                scan ->
                    saving(wanted, scan, Set.of()) == 0 && saving(wanted, scan, scan.columns()) > 0)
            .map(Workload.Scan::columns)
            .toList();
    Set<String> all = each.stream().flatMap(Set::stream).collect(Collectors.toSet());
    return Stream.concat(Stream.of(Set.<String>of(), all), each.stream()).distinct();
  }

  private double saving(Wanted wanted, Workload.Scan scan, Set<String> include) {
    Index index = wanted.index;
    boolean covers =
        index.kind().mirrorsRows()
            && scan.columns().stream().allMatch(own -> include.contains(own) || holds(index, own));
    return Sets.intersection(scan.needs(), wanted.needs).stream()
        .mapToDouble(need -> new Savings(table, scan, tables).of(need, index, covers))
        .max()
        .orElse(0);
  }

  private static boolean holds(Index index, String column) {
    return index.held().getFieldIndex(column).isDefined();
  }

  private Choice choice(Wanted wanted, Set<String> include) {
    Set<Workload.Scan> helped = new HashSet<>();
    long scans = 0;
    double saved = 0;
    for (Map.Entry<Workload.Scan, Long> seen : unhelped.entrySet()) {
      double each = saving(wanted, seen.getKey(), include);
      if (each > 0) {
        helped.add(seen.getKey());
        scans += seen.getValue();
        saved += each * seen.getValue();
      }
    }
    List<StructField> held =
        Arrays.stream(table.snapshot().schema().fields())
            .filter(field -> include.contains(field.name()) && !holds(wanted.index, field.name()))
            .toList();
    Proposal proposal =
        new Proposal(
            table.snapshot().sql(),
            freeName(wanted.key),
            wanted.index.kind().name(),
            wanted.key,
            held.stream().map(StructField::name).map(QuotingUtils::quoteIfNeeded).toList(),
            scans,
            (long) saved,
            helped.isEmpty() ? 0 : (long) bytesOf(wanted, held));
    return new Choice(Identity.of(wanted.index), proposal, helped);
  }

  private double bytesOf(Wanted wanted, List<StructField> held) {
    String key = wanted.key;
    if (!wanted.index.kind().mirrorsRows()) {
      return table.terms(key).map(terms -> terms.indexBytes(table.rows())).orElse(0.0);
    }
    DeltaSnapshot snapshot = table.snapshot();
    // Sorted keys compress to about half of their text, and a repeated one to nothing.
    double keys = table.sample(key).map(own -> own.distinct() * own.textBytes() / 2).orElse(0.0);
    double heldShare =
        held.stream().mapToDouble(field -> field.dataType().defaultSize()).sum()
            / snapshot.schema().defaultSize();
    return ENTRY_BYTES * table.rows() + keys + heldShare * snapshot.bytes();
  }

  private String freeName(String key) {
    String name = IndexDefinition.nameFor(key);
    return IntStream.iterate(1, n -> n + 1)
        .mapToObj(n -> n == 1 ? name : name + "_" + n)
        .filter(own -> !names.contains(own))
        .findFirst()
        .orElseThrow();
  }
}
