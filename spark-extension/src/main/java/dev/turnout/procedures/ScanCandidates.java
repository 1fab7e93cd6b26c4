package dev.turnout.procedures;

import com.google.common.base.Splitter;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.index.search.IndexView;
import dev.turnout.rules.plan.Planning;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.exec.TurnoutScan;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.jspecify.annotations.Nullable;

/**
 * The rows of {@code turnout.explain} for one scan: each way to read it, and why it is taken or
 * not.
 */
final class ScanCandidates {
  private final TurnoutScan scan;
  private final ScanRequest request;
  private final Route route;
  private final List<Expression> joinKeys;
  private final Set<Planning.Decision> decisions;

  /** {@code joinKeys} are the expressions over this scan by which the query joins. */
  ScanCandidates(TurnoutScan scan, List<Expression> joinKeys, Set<Planning.Decision> decisions) {
    this.scan = scan;
    this.request = scan.plan().request();
    this.route = scan.route();
    this.joinKeys = joinKeys;
    this.decisions = decisions;
  }

  List<Row> rows() {
    List<Row> rows = new ArrayList<>();
    for (AccessPath path : request.layouts().paths()) {
      if (path.produces(request.output())) {
        addRows(path, rows);
      }
    }
    request
        .layouts()
        .passedOver()
        .forEach((name, why) -> rows.add(row("passed over", name, null, why)));
    return rows;
  }

  /** A path has one row for the indexes that it would read together, and one for each other. */
  private void addRows(AccessPath path, List<Row> rows) {
    boolean isChosen = path.equals(route.path());
    Candidate candidate = isChosen ? route.candidate() : request.via(path);
    List<IndexView> read =
        isChosen || candidate.objection().isEmpty()
            ? path.indexesIn(candidate.estimate())
            : List.of();
    if (isChosen) {
      rows.add(row("chosen", path.through(read).name(), candidate.estimate(), whatIsRead()));
    } else if (!read.isEmpty() || path.indexes().isEmpty()) {
      rows.add(notChosen(path, path.through(read).name(), candidate));
    }
    for (IndexView index : path.indexes()) {
      if (!read.contains(index)) {
        AccessPath alone = path.through(List.of(index));
        rows.add(notChosen(path, alone.name(), request.via(alone)));
      }
    }
  }

  private String whatIsRead() {
    String lines = String.join("; ", scan.explain());
    return scan.plan().mayReroute() ? lines + "; run-time keys may choose a candidate" : lines;
  }

  /** Describes a candidate that is {@code path}, or that path through one of its indexes. */
  private Row notChosen(AccessPath path, String name, Candidate candidate) {
    AccessPath own = candidate.path();
    if (!request.choices().contains(path)) {
      return row(
          "passed over",
          name,
          candidate.estimate(),
          request.layouts().forced()
              ? "another target is forced"
              : "a float is compared with zero, where stock's rows depend on the files");
    }
    if (own.usesIndex() && mayServeOnceRunning(path, own)) {
      return row(
          "candidate",
          name,
          withRunTimeKeys(own).orElse(null),
          "it is weighed when the scan starts, and its run-time keys are known");
    }
    return candidate
        .objection()
        .map(why -> row("passed over", name, candidate.estimate(), whyNoKeys(own).orElse(why)))
        .orElseGet(
            () ->
                row(
                    "candidate",
                    name,
                    candidate.estimate(),
                    "score=" + candidate.score().points()));
  }

  /**
   * Whether the scan will weigh an index again. With run-time keys it chooses its path anew, or if
   * that is fixed, the indexes that the path searches.
   */
  private boolean mayServeOnceRunning(AccessPath path, AccessPath index) {
    if (request.runtimeFilters().isEmpty()
        || !(scan.plan().mayReroute() || path.equals(route.path()))) {
      return false;
    }
    Set<String> narrowed =
        request.runtimeFilters().stream()
            .flatMap(filter -> filter.columns().stream())
            .map(Column::root)
            .collect(Collectors.toSet());
    return index.objection(request).isEmpty()
        || index.indexes().stream()
            .map(view -> view.index().leading())
            .anyMatch(
                key ->
                    narrowed.contains(key.column().root())
                        || !Collections.disjoint(narrowed, Exprs.columnNames(key.value())));
  }

  /** Estimates the worst case of an index, if the number of run-time keys is bounded. */
  private Optional<Estimate> withRunTimeKeys(AccessPath path) {
    return request.runtimeFilters().stream()
        .filter(filter -> filter.maxKeys().isPresent())
        .flatMap(
            filter ->
                filter.columns().stream()
                    .flatMap(
                        column ->
                            path
                                .estimateKeys(request, column, filter.maxKeys().getAsLong())
                                .stream()))
        .min(Comparator.comparingLong(Estimate::cost));
  }

  /** Returns why the delimiter gave no keys to an index that a join could otherwise seek in. */
  private Optional<String> whyNoKeys(AccessPath path) {
    LayoutSet layouts = request.layouts();
    boolean isJoinedBy =
        joinKeys.stream()
            .flatMap(
                key -> Column.of(key, layouts.schema()).or(() -> layouts.derivedAs(key)).stream())
            .anyMatch(path::seeks);
    List<String> reasons =
        decisions.stream()
            .filter(own -> own.rule().equals("delimiter") && !own.fired())
            .filter(own -> Splitter.on(", ").splitToList(own.table()).contains(layouts.name()))
            .map(Planning.Decision::reason)
            .toList();
    return Optional.of("a join's keys would constrain it, but " + String.join(", and ", reasons))
        .filter(why -> isJoinedBy && !reasons.isEmpty() && path.objection(request).isPresent());
  }

  private Row row(String outcome, String target, @Nullable Estimate estimate, String reason) {
    return Procedure.row(
        "scan",
        request.layouts().name(),
        outcome,
        target,
        estimate == null ? null : estimate.likely().files(),
        estimate == null ? null : estimate.likely().bytes(),
        reason);
  }
}
