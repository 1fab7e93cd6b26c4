package dev.turnout.rules.delimiter;

import com.google.common.collect.Multimaps;
import dev.turnout.catalyst.Exprs;
import dev.turnout.cost.CostModel;
import dev.turnout.rules.keys.Await;
import dev.turnout.rules.keys.Capture;
import dev.turnout.rules.keys.HeldRows;
import dev.turnout.rules.keys.KeySource;
import dev.turnout.rules.keys.KeySummary;
import dev.turnout.rules.keys.OuterKeys;
import dev.turnout.rules.keys.Repeatability;
import dev.turnout.rules.keys.Spool;
import dev.turnout.rules.keys.SpoolScan;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.SharedScans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.ScanRequest;
import dev.turnout.support.Scalas;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * Prunes the scans on one side of a join by the keys of the other. Spark has already turned every
 * correlated subquery into a join.
 *
 * <pre>{@code
 * Join LeftSemi a.k = s.k   ==>   Join LeftSemi a.k = s.k
 *   alerts a                        alerts a
 *   spans s                         Filter (Capture a.k from alerts) IS NOT NULL
 *                                     spans s (k among the captured keys)
 * }</pre>
 *
 * A key may also be a function of the inner column, or a range that each outer row gives. The new
 * filter passes every row: it is there so that Spark runs the subquery before the scan. The capture
 * may copy just a {@link KeySuppliers subplan of the outer side}, whose keys include the side's
 * own. A first pass, from the top, carries a filter over several joins, as from nation to supplier
 * to lineitem.
 *
 * <p>Sound because the join discards those rows of the pruned side that match nothing, and a row
 * whose key the other side lacks matches nothing. The keys are those that the join sees: the outer
 * side is either {@link Repeatability proved repeatable}, or evaluated once, into {@link HeldRows}
 * if it is surely small and into a {@link Spool} if it may not be. A side that the first pass
 * narrowed is still repeatable, since it drops the same rows in each copy.
 */
public final class DelimitJoins {
  static final String NAME = "delimiter";

  private record Keys(KeySource source, ScalarSubquery capture) {}

  private final SharedScans sharedScans;

  /** Equal outer sides share their keys, so that Spark can still reuse equal exchanges. */
  private final Map<LogicalPlan, Keys> shared = new HashMap<>();

  private final Planning planning;
  private final Linker linker;

  private DelimitJoins(LogicalPlan root, Planning planning) {
    this.planning = planning;
    sharedScans = new SharedScans(root);
    linker = new Linker(sharedScans, planning);
  }

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    DelimitJoins first = new DelimitJoins(plan, planning);
    if (plan.isStreaming()) {
      return StreamKeys.readKeysFirst(
          plan.transformUp(
              Scalas.total(
                  node -> node instanceof Join join ? first.delimitByStream(join) : node)));
    }
    LogicalPlan relayed =
        Plans.topDown(plan, node -> node instanceof Join join ? first.relay(join) : node);
    DelimitJoins rule = new DelimitJoins(relayed, planning);
    return Plans.bottomUp(relayed, node -> node instanceof Join join ? rule.delimit(join) : node);
  }

  /**
   * Narrows the small tables below a join by its keys, so that those tables in turn give few keys
   * to the joins further down.
   */
  private LogicalPlan relay(Join join) {
    for (Direction direction : Direction.of(join)) {
      LogicalPlan outer = direction.outer();
      if (RowFilterGate.mayRelay(outer, direction.inner(), planning.costs()) && canCopy(outer)) {
        IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links = linker.relays(direction);
        if (!links.isEmpty()) {
          return copy(direction, links);
        }
      }
    }
    return join;
  }

  /**
   * Prunes a static side by the keys of a micro-batch. Nothing under a stream's state is pruned.
   */
  private LogicalPlan delimitByStream(Join join) {
    return Direction.of(join).stream()
        .filter(direction -> direction.outer().isStreaming() && !direction.inner().isStreaming())
        .flatMap(direction -> StreamKeys.supply(direction).stream())
        .flatMap(direction -> copyIfLinked(direction).stream())
        .findFirst()
        .orElse(join);
  }

  private LogicalPlan delimit(Join join) {
    List<Direction> directions = Direction.of(join);
    if (directions.isEmpty()) {
      linker.decline(join, "a full join keeps every row");
    } else if (directions.removeIf(direction -> direction.keys().isEmpty())) {
      linker.decline(join, "the join has no equality or range on a type with exact bounds");
    }
    directions.removeIf(direction -> Plans.tableNames(direction.inner()).isEmpty());
    directions.sort(Comparator.comparingDouble(direction -> PlanSize.bytesRead(direction.outer())));
    // A side of known size is spooled last, since a copy leaves the join's own plan as it is.
    return firstOf(
            directions, each -> PlanSize.isUnknown(each.outer()) ? spool(each) : delimit(each))
        .or(() -> firstOf(directions, this::delimitByParts))
        .or(
            () ->
                firstOf(
                    directions,
                    each -> PlanSize.isUnknown(each.outer()) ? delimit(each) : spool(each)))
        .orElse(join);
  }

  private static Optional<LogicalPlan> firstOf(
      List<Direction> directions, Function<Direction, Optional<LogicalPlan>> rewrite) {
    return directions.stream().map(rewrite).flatMap(Optional::stream).findFirst();
  }

  /**
   * Prunes by a subplan of the outer side that has all its keys, for when the whole side cannot be
   * used.
   */
  private Optional<LogicalPlan> delimitByParts(Direction whole) {
    List<Direction> parts =
        whole.keys().stream()
            .filter(key -> key.nulls() == JoinKey.Nulls.NEVER_MATCH)
            .flatMap(
                key ->
                    KeySuppliers.of(whole.outer(), key.left()).stream()
                        .map(
                            part ->
                                new Direction(
                                    whole.join(),
                                    whole.prunesRight(),
                                    List.of(new JoinKey(part.key(), key.right(), key.nulls())),
                                    part.plan())))
            .filter(
                part ->
                    RowFilterGate.isFiltered(part.supplier())
                        || PlanSize.isBroadcast(whole.join(), !whole.prunesRight()))
            .filter(part -> canCopy(part.supplier()))
            .toList();
    return firstOf(parts, this::copyIfLinked);
  }

  private Optional<LogicalPlan> copyIfLinked(Direction direction) {
    IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links = linker.links(direction);
    return links.isEmpty() ? Optional.empty() : Optional.of(copy(direction, links));
  }

  private static boolean canCopy(LogicalPlan plan) {
    return isSmall(plan) && !SharedScans.isPrunedFromAbove(plan) && Repeatability.of(plan);
  }

  private static boolean isSmall(LogicalPlan plan) {
    return Plans.nodes(plan).size() <= CostModel.maxOuterNodes();
  }

  private KeySummary.Limits limits(IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links) {
    return KeySummary.Limits.upTo(
        planning.conf(),
        links.entrySet().stream()
            .mapToLong(
                own ->
                    Delimiter.onlyDroppingRows(own.getValue())
                        ? RowFilterGate.maxUsefulKeys(own.getKey())
                        : DelimiterGate.maxUsefulKeys(own.getKey()))
            .max()
            .orElseThrow());
  }

  private LogicalPlan copy(
      Direction direction, IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links) {
    return direction.with(
        direction.outer(), prune(direction, links, copyKeys(direction, limits(links)), false));
  }

  private Optional<LogicalPlan> delimit(Direction direction) {
    LogicalPlan outer = direction.outer();
    boolean repeats = Repeatability.of(outer);
    IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links =
        linker.links(!repeats && canHold(direction) ? direction.runningOnce() : direction);
    if (links.isEmpty()) {
      return Optional.empty();
    }
    if (!isSmall(outer)) {
      linker.decline(direction.inner(), "the outer side's plan is too large to copy");
      return Optional.empty();
    }
    if (SharedScans.isPrunedFromAbove(outer)) {
      linker.decline(
          direction.inner(), "a copy of the outer side would lose its partition pruning");
      return Optional.empty();
    }
    boolean canHold = canHold(direction);
    if (canHold && direction.prunesRight() && HoldDomains.hasProvenBound(outer)) {
      Optional<LogicalPlan> required =
          HoldDomains.in(direction.join()).map(inner -> require(direction, inner));
      if (required.isPresent()) {
        return required;
      }
    }
    if (repeats) {
      return Optional.of(copy(direction, links));
    }
    if (canHold) {
      return Optional.of(hold(direction, links, limits(links), false));
    }
    linker.decline(
        direction.inner(),
        "the outer side may not give the same rows twice, and is too large to hold");
    return Optional.empty();
  }

  private boolean canHold(Direction direction) {
    return HeldSize.fits(direction.outer(), direction.join().references())
        && !sharedScans.includeLeafOf(direction.outer());
  }

  /** Evaluates an outer side that is likely to be small, and prunes by it if it turns out so. */
  private Optional<LogicalPlan> spool(Direction direction) {
    LogicalPlan outer = direction.outer();
    if (!SpoolGate.pays(direction, planning.costs())
        || !isSmall(outer)
        || sharedScans.includeLeafOf(outer)
        || SharedScans.isPrunedFromAbove(outer)) {
      return Optional.empty();
    }
    IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links =
        linker.links(direction.runningOnce());
    if (links.isEmpty()) {
      return Optional.empty();
    }
    Spool spool = new Spool(planning.costs(), limits(links));
    ScalarSubquery capture = Capture.of(spool, direction.outerKeys(), outer);
    LogicalPlan rows = SpoolScan.of(capture);
    LogicalPlan inner = prune(direction, links, new Keys(spool, capture), false);
    // A join that another part of the plan shares must not change as the query runs.
    return Optional.of(
        planning.conf().adaptiveExecutionEnabled() && !sharedScans.includeLeafOf(inner)
            ? direction.with(Await.of(capture, rows), Await.of(capture, inner))
            : direction.with(rows, inner));
  }

  private LogicalPlan require(Direction direction, LogicalPlan innerWithoutDomains) {
    Direction held =
        new Direction(
            (Join) direction.with(direction.outer(), innerWithoutDomains), true, direction.keys());
    return hold(held, linker.links(held), KeySummary.Limits.NONE, true);
  }

  private LogicalPlan hold(
      Direction direction,
      IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links,
      KeySummary.Limits limits,
      boolean required) {
    LogicalPlan outer = direction.outer();
    HeldRows rows = new HeldRows(outer.schema(), false, limits);
    Keys keys = new Keys(rows, Capture.of(rows, direction.outerKeys(), outer));
    return direction.with(
        HeldRows.replay(keys.capture(), Plans.output(outer)),
        prune(direction, links, keys, required));
  }

  private Keys copyKeys(Direction direction, KeySummary.Limits limits) {
    List<Expression> keys = direction.outerKeys();
    AttributeSet read = AttributeSet.apply(Scalas.seq(keys));
    LogicalPlan copy =
        ColumnPruning$.MODULE$.apply(
            new Project(
                Scalas.seq(
                    Plans.output(direction.supplier()).stream().filter(read::contains).toList()),
                direction.supplier()));
    LogicalPlan identity =
        new Project(Scalas.seq(keys.stream().map(key -> Exprs.alias(key, "key")).toList()), copy)
            .canonicalized();
    return shared.computeIfAbsent(
        identity,
        unused -> {
          OuterKeys source = new OuterKeys(limits);
          return new Keys(source, Capture.of(source, keys, copy));
        });
  }

  private LogicalPlan prune(
      Direction direction,
      IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links,
      Keys keys,
      boolean required) {
    double rows = PlanSize.maxRows(direction.supplier());
    OptionalLong maxKeys =
        Double.isFinite(rows) ? OptionalLong.of((long) rows) : OptionalLong.empty();
    IdentityHashMap<LogicalPlan, LogicalPlan> pruned = new IdentityHashMap<>();
    links.forEach(
        (scan, own) -> {
          ScanRequest request = scan.request();
          // Few keys promise few rows only where each is one value of the column.
          for (List<Delimiter.Link> alike :
              Multimaps.asMap(Multimaps.index(own, Delimiter.Link::isWide)).values()) {
            Delimiter delimiter =
                new Delimiter(
                    keys.source(),
                    alike,
                    required,
                    Delimiter.onlyDroppingRows(alike) || alike.get(0).isWide()
                        ? OptionalLong.empty()
                        : maxKeys);
            planning.fired(NAME, scan.name(), delimiter.describe());
            request = request.adding(delimiter);
          }
          pruned.put(
              scan,
              new Filter(new IsNotNull(keys.capture()), scan.with(scan.plan().asking(request))));
        });
    return mergeScanFilters(Plans.replacing(direction.inner(), pruned));
  }

  /** Merges two filters over a scan, since the other rules expect all its conjuncts in one. */
  private static LogicalPlan mergeScanFilters(LogicalPlan plan) {
    return plan.transformUp(
        Scalas.total(
            node ->
                node instanceof Filter upper
                        && upper.child() instanceof Filter lower
                        && lower.child() instanceof TurnoutRelation
                        && upper.condition().deterministic()
                    ? new Filter(new And(lower.condition(), upper.condition()), lower.child())
                    : node));
  }
}
