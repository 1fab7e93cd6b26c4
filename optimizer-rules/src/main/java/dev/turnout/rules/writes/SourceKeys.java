package dev.turnout.rules.writes;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.dml.Merge;
import dev.turnout.delta.dml.MergeStep;
import dev.turnout.delta.dml.MergeSteps;
import dev.turnout.delta.dml.WrittenTable;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.KeyType;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.rules.keys.KeySummary;
import dev.turnout.rules.keys.OuterKeys;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.scan.LayoutSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * Finds, once for a MERGE, which target rows a clause could apply to: those that have one of the
 * source's keys, and those that WHEN NOT MATCHED BY SOURCE may take.
 *
 * <pre>{@code
 * MERGE ... ON t.k = s.k   ==>   evaluate the source, and collect s.k
 *                                Delta's steps, in which NarrowWrites reads t (k among those)
 * }</pre>
 *
 * Sound because ON requires each of these equalities, so no other row matches, and because Delta
 * either keeps the source's rows or has proved that it gives the same ones again.
 */
final class SourceKeys {
  /**
   * The target rows that the keys select. The steps share {@code layouts}, so that each index is
   * probed once.
   */
  record Wanted(LayoutSet layouts, Constraint rows, List<RowFilter> keys) {}

  private record Found(LogicalPlan source, Wanted wanted, OptionalLong sourceRows) {}

  /**
   * The MERGE that runs on this thread. Delta plans its inner queries on the statement's thread,
   * and passes nothing along to them.
   */
  private static final ThreadLocal<@Nullable SourceKeys> RUNNING = new ThreadLocal<>();

  private final Merge merge;
  private final Planning planning;

  /** The equalities in ON, each with the source's expression on the left. */
  private final List<JoinKey> keys;

  private @Nullable Found found;

  SourceKeys(Merge merge, Planning planning) {
    this.merge = merge;
    this.planning = planning;
    this.keys =
        JoinKey.of(merge.source(), merge.target(), merge.condition()).stream()
            .filter(
                key ->
                    KeyType.of(key.left().dataType()).isReliable()
                        && ExprTraits.isRepeatable(key.left())
                        && ExprTraits.isRepeatable(key.right()))
            .toList();
  }

  /** Returns the keys of the MERGE that runs on this thread, or empty if none runs. */
  static Optional<SourceKeys> running() {
    return Optional.ofNullable(RUNNING.get());
  }

  /** Runs the MERGE, whose steps then ask for its keys. */
  Seq<Row> run() {
    if (merge.scansUnstableSource(planning.session())) {
      return merge.withSourceHeld(
          planning.session(), held -> new SourceKeys(held, planning).runAsIs());
    }
    return runAsIs();
  }

  private Seq<Row> runAsIs() {
    SourceKeys running =
        !keys.isEmpty() && SmallWrites.suit(merge, planning)
            ? new SourceKeys(merge.asSmall(new DriverSearch(planning)), planning)
            : this;
    RUNNING.set(running);
    try {
      return running.merge.run(planning.session());
    } finally {
      RUNNING.remove();
    }
  }

  /** Whether the keys are worth collecting. The reason is reported to {@code turnout.explain}. */
  boolean areWorthFinding() {
    DeltaSnapshot table = merge.table();
    Optional<String> objection = objection(table);
    objection.ifPresentOrElse(
        why -> planning.declined(NarrowWrites.NAME, table.sql(), why),
        () ->
            planning.fired(
                NarrowWrites.NAME,
                table.sql(),
                "by the source's keys for " + Lists.transform(keys, key -> key.right().sql())));
    return objection.isEmpty();
  }

  private Optional<String> objection(DeltaSnapshot table) {
    Optional<String> general = NarrowWrites.objection(table, planning);
    // A small write saves Delta's fixed work on a table of any size.
    if (!SmallWrites.suit(merge, planning) && general.isPresent()) {
      return general;
    }
    if (keys.isEmpty()) {
      return Optional.of("ON requires no equality on a type with exact bounds");
    }
    if (!merge.holdsUnstableSource()) {
      return Optional.of("the session keeps Delta from holding the source's rows");
    }
    if (merge.scansUnstableSource(planning.session())
        && Plans.nodes(merge.source()).stream()
            .anyMatch(
                leaf ->
                    merge.isTarget(leaf)
                        || (leaf instanceof DataSourceV2Relation relation
                            && relation.table() instanceof ProxyTable))) {
      return Optional.of("it only inserts, from a source that is unstable and may read the target");
    }
    if (merge.namesFiles()) {
      return Optional.of("a clause asks which file a row is from");
    }
    return merge.whenUnmatched().isPresent()
            && !unmatched(NarrowWrites.layoutsOf(table)).isSelective()
        ? Optional.of("WHEN NOT MATCHED BY SOURCE may take any row")
        : Optional.empty();
  }

  /** Returns which of the MERGE's steps a plan is. */
  MergeStep stepOf(LogicalPlan plan, Predicate<LogicalPlan> isTarget) {
    return MergeStep.of(
        plan,
        isTarget,
        Lists.transform(keys, key -> overTable(key.right())),
        merge.whenUnmatched().filter(this::isOnTarget).map(this::overTable));
  }

  /**
   * Returns the only target rows that a clause could apply to, or empty if ON gives no keys. The
   * first step to ask runs the job that finds them.
   */
  @SuppressWarnings("ReferenceEquality") // An equal plan of a retry may hold other rows.
  Optional<Wanted> wantedOf(DeltaSnapshot target) {
    MergeSteps steps = new MergeSteps(merge);
    if (keys.isEmpty()) {
      return Optional.empty();
    }
    if (found == null || found.source != steps.source()) {
      List<KeySummary> summaries =
          OuterKeys.of(
              steps.source(),
              Lists.transform(keys, JoinKey::left),
              KeySummary.Limits.upTo(planning.conf(), Long.MAX_VALUE),
              planning.session());
      OptionalLong rows =
          summaries.stream().flatMapToLong(summary -> summary.rows().stream()).findAny();
      found = new Found(steps.source(), wanted(summaries, NarrowWrites.layoutsOf(target)), rows);
    }
    return Optional.of(found.wanted);
  }

  /** Spares a narrowed step from counting the source's rows, if finding the keys counted them. */
  LogicalPlan counted(LogicalPlan step) {
    return found == null || found.sourceRows.isEmpty()
        ? step
        : new MergeSteps(merge).knowingSourceRows(step, found.sourceRows.getAsLong());
  }

  private Wanted wanted(List<KeySummary> summaries, LayoutSet layouts) {
    List<Constraint> matched = new ArrayList<>();
    List<RowFilter> filters = new ArrayList<>();
    for (int i = 0; i < keys.size(); i++) {
      Expression key =
          IndexedKeys.unguarded(Exprs.withoutWidening(overTable(keys.get(i).right())), layouts);
      KeyType type = KeyType.of(key.dataType());
      Optional<Column> column =
          Column.of(key, layouts.schema()).filter(own -> own.type().equals(type));
      summaries
          .get(i)
          .filter(
              column.orElseGet(() -> new Column(List.of("key"), type)),
              keys.get(i).nulls(),
              RowFilter.Duty.DROP_IF_IT_PAYS)
          .ifPresent(
              filter -> {
                matched.add(ifReliable(layouts.rowsWith(key, filter.domain())));
                column.ifPresent(plain -> filters.add(filter));
              });
    }
    return merge.whenUnmatched().isEmpty()
        ? new Wanted(layouts, Constraint.and(matched), filters)
        : new Wanted(
            layouts,
            Constraint.or(List.of(Constraint.and(matched), unmatched(layouts))),
            List.of());
  }

  private Constraint unmatched(LayoutSet layouts) {
    Expression condition = merge.whenUnmatched().orElseThrow();
    if (!isOnTarget(condition)) {
      return Constraint.TRUE;
    }
    ScanFilter filter =
        layouts.filterOf(
            Exprs.conjuncts(condition).stream()
                .filter(ExprTraits::isRepeatable)
                .map(this::overTable)
                .toList());
    return Constraint.and(
        Lists.transform(filter.conjuncts(), conjunct -> ifReliable(conjunct.bracket().may())));
  }

  /**
   * Returns the constraint, or TRUE if it tests a type whose bounds writers may get wrong. Delta
   * skips no file by these conditions, so a wrong bound would lose rows that Delta finds.
   */
  private static Constraint ifReliable(Constraint rows) {
    return rows.leaves().allMatch(leaf -> leaf.column().type().isReliable())
        ? rows
        : Constraint.TRUE;
  }

  private boolean isOnTarget(Expression condition) {
    return condition.references().subsetOf(merge.target().outputSet());
  }

  private Expression overTable(Expression expression) {
    return Exprs.simplified(new WrittenTable(merge.target()).overRelation(expression));
  }
}
