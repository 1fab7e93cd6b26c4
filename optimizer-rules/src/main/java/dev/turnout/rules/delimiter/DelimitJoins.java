package dev.turnout.rules.delimiter;

import com.google.common.collect.Multimaps;
import com.google.common.collect.Streams;
import dev.turnout.domain.KeyType;
import dev.turnout.rules.keys.Capture;
import dev.turnout.rules.keys.HeldRows;
import dev.turnout.rules.keys.KeySource;
import dev.turnout.rules.keys.KeySummary;
import dev.turnout.rules.keys.OuterKeys;
import dev.turnout.rules.keys.Repeatability;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.JoinRange;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.SharedScans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.ScanRequest;
import dev.turnout.support.Exprs;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning$;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * Prunes the scans on one side of a join by the keys of the other. By now every correlated subquery
 * is a join.
 *
 * <pre>{@code
 * Join LeftSemi a.k = s.k   ==>   Join LeftSemi a.k = s.k
 *   alerts a                        alerts a
 *   spans s                         Filter (Capture a.k from alerts) IS NOT NULL
 *                                     spans s (k among the captured keys)
 * }</pre>
 *
 * A key may also be a function of the inner column, or a range that each outer row gives. The new
 * filter passes every row: it is there so that Spark runs the subquery before the scan.
 *
 * <p>Sound because the join discards those rows of the pruned side that match nothing, and a row
 * whose key the other side lacks matches nothing. The keys are those that the join sees: the outer
 * side is either {@link Repeatability proved repeatable}, or {@link HeldRows evaluated once}.
 */
public final class DelimitJoins {
  private static final String NAME = "delimiter";

  /**
   * A capture copies the outer side, earlier captures and all, so plans could double at each join.
   */
  private static final int MAX_OUTER_NODES = 150;

  /** A join seen from one side. The left of each key is the outer. */
  private record Direction(Join join, boolean prunesRight, List<JoinKey> keys) {
    LogicalPlan outer() {
      return prunesRight ? join.left() : join.right();
    }

    LogicalPlan inner() {
      return prunesRight ? join.right() : join.left();
    }

    List<Expression> outerKeys() {
      return keys.stream().map(JoinKey::left).toList();
    }

    LogicalPlan with(LogicalPlan outer, LogicalPlan inner) {
      return join.withNewChildren(
          prunesRight ? Scalas.seqOf(outer, inner) : Scalas.seqOf(inner, outer));
    }
  }

  private record Keys(KeySource source, ScalarSubquery capture) {}

  private final SharedScans sharedScans;

  /** Equal outer sides share their keys, so that Spark can still reuse equal exchanges. */
  private final Map<LogicalPlan, Keys> shared = new HashMap<>();

  private final Planning planning;

  private DelimitJoins(LogicalPlan root, Planning planning) {
    this.planning = planning;
    sharedScans = new SharedScans(root);
  }

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    DelimitJoins rule = new DelimitJoins(plan, planning);
    return Plans.bottomUp(plan, node -> node instanceof Join join ? rule.delimit(join) : node);
  }

  private LogicalPlan delimit(Join join) {
    JoinType type = join.joinType();
    if (type == FullOuter$.MODULE$) {
      decline(join, "a full join keeps every row");
      return join;
    }
    List<Direction> directions = new ArrayList<>();
    if (type != RightOuter$.MODULE$) {
      directions.add(new Direction(join, true, keysOf(join, join.left(), join.right())));
    }
    if (type instanceof InnerLike || type == LeftSemi$.MODULE$ || type == RightOuter$.MODULE$) {
      directions.add(new Direction(join, false, keysOf(join, join.right(), join.left())));
    }
    if (directions.removeIf(direction -> direction.keys().isEmpty())) {
      decline(join, "the join has no equality or range on a type with exact bounds");
    }
    directions.removeIf(direction -> Plans.tableNames(direction.inner()).isEmpty());
    directions.sort(Comparator.comparingDouble(direction -> PlanSize.bytesRead(direction.outer())));
    for (Direction direction : directions) {
      Optional<LogicalPlan> delimited = delimit(direction);
      if (delimited.isPresent()) {
        return delimited.get();
      }
    }
    return join;
  }

  private static List<JoinKey> keysOf(Join join, LogicalPlan outer, LogicalPlan inner) {
    Expression condition = join.condition().getOrElse(Literal::TrueLiteral);
    return Stream.concat(
            JoinKey.of(outer, inner, condition).stream(),
            JoinRange.of(outer, inner, condition).stream().map(JoinRange::asKey))
        .filter(
            key ->
                KeyType.of(key.right().dataType()).isReliable()
                    && Repeatability.of(key.left())
                    && Repeatability.of(key.right()))
        .toList();
  }

  private Optional<LogicalPlan> delimit(Direction direction) {
    LogicalPlan outer = direction.outer();
    IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links = links(direction);
    if (links.isEmpty()) {
      return Optional.empty();
    }
    if (Plans.nodes(outer).size() > MAX_OUTER_NODES) {
      decline(direction.inner(), "the outer side's plan is too large to copy");
      return Optional.empty();
    }
    boolean canHold = PlanSize.fitsDriver(outer) && !sharedScans.includeLeafOf(outer);
    if (canHold && direction.prunesRight() && HoldDomains.hasProvenBound(outer)) {
      Optional<LogicalPlan> required =
          HoldDomains.in(direction.join()).map(inner -> require(direction, inner));
      if (required.isPresent()) {
        return required;
      }
    }
    KeySummary.Limits limits =
        KeySummary.Limits.upTo(
            planning.conf(),
            links.keySet().stream().mapToLong(DelimiterGate::maxUsefulKeys).max().orElseThrow());
    if (Repeatability.of(outer)) {
      return Optional.of(
          direction.with(outer, prune(direction, links, copyKeys(direction, limits), false)));
    }
    if (canHold) {
      return Optional.of(hold(direction, links, limits, false));
    }
    decline(
        direction.inner(),
        "the outer side may not give the same rows twice, and is too large to hold");
    return Optional.empty();
  }

  private LogicalPlan require(Direction direction, LogicalPlan innerWithoutDomains) {
    Direction held =
        new Direction(
            (Join) direction.with(direction.outer(), innerWithoutDomains), true, direction.keys());
    return hold(held, links(held), KeySummary.Limits.NONE, true);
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
                    Plans.output(direction.outer()).stream().filter(read::contains).toList()),
                direction.outer()));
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

  /** For each scan on the inner side, the keys that reach it and are worth applying. */
  private IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links(Direction direction) {
    IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links = new IdentityHashMap<>();

    for (int position = 0; position < direction.keys().size(); position++) {
      JoinKey key = direction.keys().get(position);
      KeyLineage lineage = new KeyLineage(direction.inner(), key.right());
      if (lineage.origins().isEmpty()) {
        lineage.obstacles().forEach(why -> decline(direction.inner(), why));
      }
      for (List<KeyLineage.Origin> together : lineage.origins()) {
        Optional<String> objection = objection(direction, together);
        for (KeyLineage.Origin origin : together) {
          if (objection.isPresent()) {
            planning.declined(NAME, origin.scan().name(), objection.get());
          } else {
            links
                .computeIfAbsent(origin.scan(), unused -> new ArrayList<>())
                .add(
                    new Delimiter.Link(
                        position,
                        nameOf(key.left()),
                        nameOf(key.right()),
                        origin.column(),
                        origin.function(),
                        key.isRange(),
                        key.nulls(),
                        origin.grouped()));
          }
        }
      }
    }
    return links;
  }

  private Optional<String> objection(Direction direction, List<KeyLineage.Origin> together) {
    List<LogicalPlan> leaves = Scalas.list(direction.inner().collectLeaves());
    // An optimizer rule may have put one node in two places, of which the key reaches one.
    if (together.stream()
        .anyMatch(
            origin ->
                sharedScans.includeLeafOf(origin.scan())
                    || Collections.frequency(leaves, origin.scan()) > 1)) {
      return Optional.of("another part of the plan shares this scan");
    }
    List<Optional<String>> objections =
        together.stream()
            .map(origin -> DelimiterGate.objection(direction.outer(), origin, planning))
            .toList();
    return objections.contains(Optional.empty()) ? Optional.empty() : objections.get(0);
  }

  private LogicalPlan prune(
      Direction direction,
      IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links,
      Keys keys,
      boolean required) {
    double rows = PlanSize.maxRows(direction.outer());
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
                    alike.get(0).isWide() ? OptionalLong.empty() : maxKeys);
            planning.fired(NAME, scan.name(), delimiter.describe());
            request = request.adding(delimiter);
          }
          pruned.put(
              scan,
              new Filter(new IsNotNull(keys.capture()), scan.with(scan.plan().asking(request))));
        });
    return mergeScanFilters(Plans.replacing(direction.inner(), pruned));
  }

  /** The other rules expect all of a scan's conjuncts in one filter. */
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

  private void decline(LogicalPlan side, String why) {
    String tables = Plans.tableNames(side);
    if (!tables.isEmpty()) {
      planning.declined(NAME, tables, why);
    }
  }

  private static String nameOf(Expression key) {
    if (key instanceof CreateNamedStruct bounds) {
      return Streams.zip(
              Scalas.list(bounds.names()).stream(),
              Scalas.<Expression>list(bounds.valExprs()).stream(),
              (side, bound) -> side + " " + nameOf(bound))
          .collect(Collectors.joining(" "));
    }
    return key instanceof Attribute column
        ? Scalas.optional(column.qualifier().lastOption()).map(table -> table + ".").orElse("")
            + column.name()
        : key.sql().replace("`", "");
  }
}
