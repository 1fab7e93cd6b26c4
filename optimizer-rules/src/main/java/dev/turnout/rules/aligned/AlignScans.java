package dev.turnout.rules.aligned;

import com.google.common.collect.Sets;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.files.Bounds;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.PlanSize;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.rules.plan.SharedScans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Slicing;
import dev.turnout.support.Scalas;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WindowGroupLimit;
import scala.collection.immutable.Seq;

/**
 * Has each task read all the rows of its keys, so that Spark plans no shuffle for them.
 *
 * <pre>{@code
 * Aggregate [k]          ==>   Aggregate [k]
 *   TurnoutRelation              Sliced k
 *                                  TurnoutRelation (task i: the rows with k in slice i)
 * }</pre>
 *
 * Sound on any layout: a task opens every file that may hold a key of its slice and keeps just
 * those rows, so what {@link Sliced} reports is true, and Spark alone decides which shuffles that
 * saves. The layout decides only whether it pays, which {@link SlicePlanner} judges.
 */
public final class AlignScans {
  private static final String NAME = "aligned";

  private final SharedScans sharedScans;
  private final Planning planning;

  /**
   * The aggregates that a global sort reads twice, once to sample them. Stock Spark repeats only
   * what follows their shuffle, but with no shuffle the whole aggregate is repeated.
   */
  private final Set<LogicalPlan> sampled = Sets.newIdentityHashSet();

  private AlignScans(LogicalPlan root, Planning planning) {
    this.planning = planning;
    sharedScans = new SharedScans(root);
    Set<LogicalPlan> limited = Sets.newIdentityHashSet();
    for (LogicalPlan node : Plans.nodes(root)) {
      if (node instanceof LocalLimit || (node instanceof Project && limited.contains(node))) {
        limited.add(node.children().head());
      } else if (node instanceof Sort sort && sort.global() && !limited.contains(node)) {
        findSampled(sort.child());
      }
    }
  }

  private void findSampled(LogicalPlan node) {
    if (node instanceof Aggregate) {
      sampled.add(node);
    } else if (node instanceof Union || Operator.has(node, Operator.Trait.STAYS_IN_TASK)) {
      Plans.children(node).forEach(this::findSampled);
    }
  }

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    return Plans.topDown(plan, new AlignScans(plan, planning)::align);
  }

  private LogicalPlan align(LogicalPlan node) {
    boolean groups = node instanceof Aggregate || node instanceof Window;
    if (groups) {
      Optional<ScanChain> lookup =
          ScanChain.of(node.children().head())
              .filter(c -> isFree(c.scan()) && SlicePlanner.fitsOneTask(c.scan()));
      if (lookup.isPresent()) {
        return inOneTask(node, lookup.get(), "one task reads the few keys that the filter lists");
      }
      Optional<ScanChain> small =
          ScanChain.of(node.children().head()).filter(chain -> suitsDriver(node, chain.scan()));
      if (small.isPresent()) {
        return inOneTask(node, small.get(), "the driver can read the few files that are left");
      }
    }
    if (planning.costs().gated() && sampled.contains(node)) {
      planning.declined(
          NAME,
          Plans.tableNames(node),
          "ORDER BY samples its input, and with no shuffle would aggregate twice");
      return node;
    }
    Optional<SlicePlanner.Plan> best = Optional.empty();
    for (List<SliceableScan> sliceables : options(node)) {
      if (sliceables.isEmpty()
          || !sliceables.stream().allMatch(sliceable -> isFree(sliceable.scan()))) {
        continue;
      }
      SlicePlanner.Plan plan =
          new SlicePlanner(planning, sliceables, ShuffleSize.under(node, sliceables)).plan();
      if (plan.objection() != null) {
        planning.declined(
            NAME,
            Plans.tableNames(node),
            "by " + sliceables.get(0).column() + ": " + plan.objection());
      } else if (best.isEmpty() || plan.duration() < best.get().duration()) {
        best = Optional.of(plan);
      }
    }
    return best.map(plan -> slice(node, plan)).orElse(node);
  }

  /**
   * Whether the node is an aggregate with no keys over a scan small enough for the driver. In one
   * task it needs no shuffle, and so no job either.
   */
  private boolean suitsDriver(LogicalPlan node, TurnoutRelation scan) {
    return node instanceof Aggregate total
        && total.groupingExpressions().isEmpty()
        && !sharedScans.includeLeafOf(scan)
        && scan.plan().slicing() == null
        && scan.isWorthKeeping()
        && scan.request().runtimeFilters().isEmpty()
        && scan.route().candidate().surelyFitsDriver();
  }

  private boolean isFree(TurnoutRelation scan) {
    return !sharedScans.includeLeafOf(scan)
        && scan.plan().slicing() == null
        && scan.request().goal().equals(Goal.ALL_ROWS);
  }

  /** Returns the scans to slice, for each key that would save the node its shuffle. */
  private static List<List<SliceableScan>> options(LogicalPlan node) {
    if (node instanceof Join join) {
      return PlanSize.isBroadcast(join)
          ? List.of()
          : JoinKey.of(join).stream().map(key -> SliceableScans.ofBothSides(join, key)).toList();
    }
    Seq<Expression> keys =
        Operator.groups(node)
            .filter(groups -> !(node instanceof WindowGroupLimit))
            .orElse(Scalas.seqOf());
    return Scalas.list(keys).stream()
        .map(key -> SliceableScans.under(node.children().head(), key))
        .toList();
  }

  private LogicalPlan inOneTask(LogicalPlan node, ScanChain chain, String why) {
    planning.fired(NAME, chain.scan().name(), why);
    return node.withNewChildren(Scalas.seqOf(Sliced.inOneTask(chain)));
  }

  private LogicalPlan slice(LogicalPlan node, SlicePlanner.Plan plan) {
    IdentityHashMap<LogicalPlan, LogicalPlan> sliced = new IdentityHashMap<>();
    for (SlicePlanner.Input input : plan.inputs()) {
      SliceableScan sliceable = input.sliceable();
      Slicing slicing =
          new Slicing(
              sliceable.column(),
              plan.cuts(),
              plan.inputs().size() > 1,
              input.order(),
              hasVariedPrefixes(input.candidate(), sliceable.column()));
      planning.fired(
          NAME,
          sliceable.scan().name(),
          "by %s, in %s slices".formatted(sliceable.column(), slicing.count()));
      sliced.put(sliceable.top(), sliceable.sliced(slicing, input.route()));
    }
    return Plans.replacing(node, sliced);
  }

  /** Whether the keys within most files differ by their prefixes, so that ties will be short. */
  private static boolean hasVariedPrefixes(Candidate layout, Column key) {
    Selection own = layout.selections().get(0);
    long varied =
        own.chosen().stream()
            .mapToObj(own.files().stats(key)::bounds)
            .filter(AlignScans::spansPrefixes)
            .count();
    return layout.costs().sortsByPrefix(varied, own.fileCount());
  }

  private static boolean spansPrefixes(Bounds bounds) {
    if (bounds.min() instanceof Key.Bytes min && bounds.max() instanceof Key.Bytes max) {
      int firstDifference = Arrays.mismatch(min.value(), max.value());
      return firstDifference >= 0 && firstDifference < Long.BYTES;
    }
    return bounds.min() != null && !bounds.min().equals(bounds.max());
  }
}
