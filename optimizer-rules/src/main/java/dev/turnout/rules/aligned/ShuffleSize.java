package dev.turnout.rules.aligned;

import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.files.ColumnStats;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.Shape;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Selection;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Window;

/**
 * What is known of the shuffle that stock Spark would plan under a node.
 *
 * @param tiny whether partial aggregation would leave next to nothing
 * @param wholeBytes the bytes of those scans that would send it about every row they read
 */
record ShuffleSize(boolean tiny, long wholeBytes) {

  static ShuffleSize under(LogicalPlan node, List<SliceableScan> sliceables) {
    return new ShuffleSize(
        isTiny(node, sliceables),
        sliceables.stream()
            .filter(sliceable -> isShuffledWhole(node, sliceable))
            .mapToLong(sliceable -> sliceable.scan().route().candidate().bytes())
            .sum());
  }

  private static boolean isShuffledWhole(LogicalPlan node, SliceableScan sliceable) {
    TurnoutRelation scan = sliceable.scan();
    List<Column> keys = DeclaredKeys.of(scan.route().target().table());
    return (node instanceof Join || node instanceof Window)
        && Plans.children(node).contains(sliceable.top())
        && sliceable.chain().scanKnowsWholeFilter()
        && scan.request().runtimeFilters().isEmpty()
        && scan.request().filter().conjuncts().stream()
            .allMatch(conjunct -> dropsFewRows(conjunct, keys));
  }

  /**
   * Whether a conjunct is likely to drop few of the rows that are read. A range on a layout's key
   * has done most of its work by choosing the files.
   */
  private static boolean dropsFewRows(Conjunct conjunct, List<Column> keys) {
    return conjunct.shape() == Shape.NOT_NULL
        || (conjunct.shape() == Shape.RANGE
            && conjunct.column() != null
            && keys.contains(conjunct.column()));
  }

  private static boolean isTiny(LogicalPlan node, List<SliceableScan> sliceables) {
    if (!(node instanceof Aggregate aggregate)
        || !aggregate.child().equals(sliceables.get(0).chain().top())) {
      return false;
    }
    boolean fixedSize =
        Plans.calls(aggregate).stream()
            .noneMatch(
                call ->
                    call.isDistinct()
                        || call.aggregateFunction() instanceof TypedImperativeAggregate);
    ScanChain chain = sliceables.get(0).chain();
    return fixedSize
        && Scalas.list(aggregate.groupingExpressions()).stream()
                .mapToDouble(
                    key ->
                        chain
                            .column(key)
                            .map(column -> maxValues(chain.scan(), column))
                            .orElse(Double.POSITIVE_INFINITY))
                .reduce(1, (a, b) -> a * b)
            <= chain.scan().request().costs().maxTinyGroups();
  }

  /**
   * Returns an upper bound on a column's distinct values, from its files' bounds. The bound is
   * infinite if there are too many values to list.
   */
  private static double maxValues(TurnoutRelation scan, Column column) {
    if (!column.type().isOrdered()) {
      return Double.POSITIVE_INFINITY;
    }
    List<Domain> spans = new ArrayList<>();
    for (Selection selection : scan.request().via(scan.route().path(), column).selections()) {
      ColumnStats stats = selection.files().stats(column);
      selection.chosen().stream().forEach(file -> spans.add(stats.bounds(file).span()));
    }
    return Domain.union(spans)
        .keys(scan.request().costs().maxTinyGroups())
        .map(keys -> keys.size() + 1.0)
        .orElse(Double.POSITIVE_INFINITY);
  }
}
