package dev.turnout.rules.summary;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.partials.Partial;
import dev.turnout.partials.TimeBucket;
import dev.turnout.rules.plan.Need;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/** Works out, for advice, the summary that would answer an aggregate. */
final class SummaryNeed {
  private final TurnoutRelation scan;
  private final SortedSet<String> columns = new TreeSet<>();
  private final Map<Column, TimeBucket.Grain> times = new HashMap<>();

  private SummaryNeed(TurnoutRelation scan) {
    this.scan = scan;
  }

  /** Returns the need, or empty if the table is small or no summary could answer. */
  static Optional<Need.Summary> of(Aggregate aggregate, FactPath path) {
    TurnoutRelation scan = path.scan();
    if (scan.request().costs().isSmall((double) scan.request().layouts().table().bytes())) {
      return Optional.empty();
    }
    List<Expression> keyed = Scalas.list(aggregate.groupingExpressions());
    List<Expression> calls = new ArrayList<>();
    for (AggregateExpression call : Plans.calls(aggregate)) {
      (call.isDistinct() ? keyed : calls).add(call);
    }
    for (FactPath.Step step : path.steps()) {
      LogicalPlan node = step.node();
      keyed.replaceAll(own -> Operator.below(node, own));
      calls.replaceAll(own -> Operator.below(node, own));
      if (node instanceof Expand expand) {
        IntStream.range(0, expand.output().size())
            .filter(column -> !MixedRows.passes(expand, column))
            .forEach(
                column ->
                    Scalas.list(expand.projections()).forEach(row -> keyed.add(row.apply(column))));
      } else if (!(node instanceof Project)) {
        keyed.addAll(Plans.expressions(node));
      }
    }
    calls.removeIf(call -> call.references().intersect(scan.outputSet()).isEmpty());
    if (!calls.stream()
        .allMatch(
            call ->
                call.references().subsetOf(scan.outputSet())
                    && !Partial.neededBy((AggregateExpression) call).isEmpty())) {
      return Optional.empty();
    }
    SummaryNeed need = new SummaryNeed(scan);
    keyed.forEach(need::addKeysOf);
    path.conjuncts().forEach(need::addFilter);
    return Optional.of(
        new Need.Summary(
            need.keys(),
            calls.stream()
                .map(call -> Exprs.replace(call, Lack::asTyped).sql())
                .collect(Collectors.toSet())));
  }

  /** A range of times needs only days, since its edges come from the table. */
  private void addFilter(Expression conjunct) {
    Optional<Column> time =
        conjunct instanceof BinaryComparison || conjunct instanceof IsNotNull
            ? scan.column(conjunct.children().head()).filter(column -> column.type().isTimestamp())
            : Optional.empty();
    if (time.isPresent() && conjunct.references().size() == 1) {
      times.putIfAbsent(time.get(), TimeBucket.Grain.DAY);
    } else {
      addKeysOf(conjunct);
    }
  }

  private void addKeysOf(Expression value) {
    Optional<TimeBucket> bucket = TimeBucket.of(value, scan.request().zone());
    Optional<Column> time =
        bucket
            .flatMap(own -> scan.column(own.time()))
            .filter(column -> column.type().isTimestamp());
    if (time.isPresent()) {
      times.merge(
          time.get(),
          bucket.orElseThrow().grain().and(TimeBucket.Grain.DAY),
          TimeBucket.Grain::and);
    } else {
      scan.column(value)
          .ifPresentOrElse(
              column -> columns.add(column.toString()),
              () -> Scalas.<Expression>list(value.children()).forEach(this::addKeysOf));
    }
  }

  /** Times come first, since dashboards filter by them. */
  private List<String> keys() {
    Stream<String> buckets =
        times.entrySet().stream()
            .filter(time -> !columns.contains(time.getKey().toString()))
            .map(
                time ->
                    time.getValue() == TimeBucket.Grain.DAY
                        ? "to_date(%s)".formatted(time.getKey())
                        : "date_trunc('%s', %s)"
                            .formatted(
                                time.getValue().name().toLowerCase(Locale.ROOT), time.getKey()));
    return Stream.concat(buckets.sorted(), columns.stream()).toList();
  }
}
