package dev.turnout.rules.delimiter;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.rules.keys.Capture;
import dev.turnout.rules.keys.Captured;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.RuntimeFilter;
import dev.turnout.scan.ScanRequest;
import dev.turnout.support.Scalas;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.DynamicPruning;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.ListQuery;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataType;

/**
 * Lets a scan skip by the value of an uncorrelated scalar subquery in its filter.
 *
 * <pre>{@code
 * Filter ts > (SELECT max(ts) FROM seen)   ==>   Filter ts > (Capture (SELECT max(ts) FROM seen))
 *   spans                                          spans (ts > the captured value)
 * }</pre>
 *
 * Sound because the subquery still runs once and the filter stays: the scan sees the very value
 * that the filter does.
 */
public final class DelimitByScalars {
  private static final String NAME = "delimiter.scalar";

  /**
   * Holds a scalar subquery's rows. It takes up to two, so Spark can raise its error on a second.
   */
  private static final class Value extends Captured<List<InternalRow>> {
    private final DataType type;

    Value(DataType type) {
      this.type = type;
    }

    @Override
    protected DataType resultType() {
      return type;
    }

    @Override
    protected List<InternalRow> collect(SparkPlan input, List<Expression> keys) {
      return List.of(input.executeTake(2));
    }

    @Override
    protected List<InternalRow> result(List<InternalRow> rows) {
      return rows;
    }

    Optional<Expression> literal() {
      return value()
          .map(
              rows ->
                  new Literal(
                      rows.isEmpty() || rows.get(0).isNullAt(0) ? null : rows.get(0).get(0, type),
                      type));
    }
  }

  /** A dynamic filter made of a conjunct whose subqueries become literals once they have run. */
  private record DynamicFilter(Expression conjunct, List<Column> columns) implements RuntimeFilter {
    @Override
    public OptionalLong maxKeys() {
      return OptionalLong.empty();
    }

    @Override
    public Found resolve() {
      // Stock Spark fills in the values too, but does not fold what is around them.
      Expression filled = Exprs.replace(conjunct, DynamicFilter::filled);
      Expression known = Exprs.replace(filled, DynamicFilter::folded);
      return ScanFilter.isRowLocal(known)
          ? new Found(List.of(known), known.equals(filled), List.of(), 1)
          : Found.NOTHING;
    }

    private static Expression filled(Expression node) {
      return node instanceof ScalarSubquery subquery && subquery.plan() instanceof Capture capture
          ? ((Value) capture.captured()).literal().orElse(node)
          : node;
    }

    private static Expression folded(Expression node) {
      try {
        return node.foldable()
                || (node instanceof GetStructField field && field.child() instanceof Literal)
            ? new Literal(node.eval(null), node.dataType())
            : node;
      } catch (RuntimeException failure) {
        // The filter raises the same error, if a row ever gets that far.
        return node;
      }
    }

    @Override
    public String describe() {
      return "mode=best_effort, outer=[scalar subquery], inner=%s, nulls=%s"
          .formatted(columns, JoinKey.Nulls.NEVER_MATCH);
    }
  }

  private DelimitByScalars() {}

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    // All equal subqueries are wrapped alike, so that Spark still runs them once.
    Set<LogicalPlan> wanted = new HashSet<>();

    for (Filter filter : Plans.all(plan, Filter.class)) {
      for (ScalarSubquery subquery :
          Exprs.findAll(Scalas.seq(usableConjuncts(filter)), ScalarSubquery.class)) {
        wanted.add(subquery.plan().canonicalized());
      }
    }
    if (wanted.isEmpty()) {
      return plan;
    }
    Map<ExprId, LogicalPlan> identities = new HashMap<>();
    for (LogicalPlan node : Plans.nodes(plan)) {
      for (ScalarSubquery subquery : Exprs.findAll(node.expressions(), ScalarSubquery.class)) {
        if (wanted.contains(subquery.plan().canonicalized())) {
          identities.put(subquery.exprId(), subquery.plan().canonicalized());
        }
      }
    }
    Map<LogicalPlan, ScalarSubquery> captures = new HashMap<>();
    UnaryOperator<Expression> capture =
        node ->
            node instanceof ScalarSubquery subquery && identities.containsKey(subquery.exprId())
                ? captures.computeIfAbsent(
                    identities.get(subquery.exprId()),
                    unused ->
                        Capture.of(new Value(subquery.dataType()), List.of(), subquery.plan()))
                : node;
    return Plans.bottomUp(
        plan, node -> defer(planning, node.transformExpressionsUp(Scalas.total(capture))));
  }

  private static LogicalPlan defer(Planning planning, LogicalPlan node) {
    if (!(node instanceof Filter filter && filter.child() instanceof TurnoutRelation scan)) {
      return node;
    }
    ScanRequest request = scan.request();
    for (Expression conjunct : usableConjuncts(filter)) {
      DynamicFilter deferred = new DynamicFilter(conjunct, columns(conjunct, scan));
      planning.fired(NAME, scan.name(), deferred.describe());
      request = request.adding(deferred);
    }
    return new Filter(filter.condition(), scan.with(scan.plan().asking(request)));
  }

  private static List<Expression> usableConjuncts(Filter filter) {
    if (!(filter.child() instanceof TurnoutRelation scan)) {
      return List.of();
    }
    return Exprs.conjuncts(filter.condition()).stream()
        .filter(
            conjunct -> Exprs.contains(conjunct, ScalarSubquery.class) && conjunct.deterministic())
        .filter(conjunct -> !Exprs.contains(conjunct, BloomFilterMightContain.class))
        .filter(
            conjunct ->
                !Exprs.contains(conjunct, DynamicPruning.class)
                    && !Exprs.contains(conjunct, ListQuery.class))
        .filter(conjunct -> !columns(conjunct, scan).isEmpty())
        .toList();
  }

  private static List<Column> columns(Expression expression, TurnoutRelation scan) {
    return scan.column(expression)
        .map(List::of)
        .orElseGet(
            () ->
                Scalas.<Expression>list(expression.children()).stream()
                    .flatMap(child -> columns(child, scan).stream())
                    .distinct()
                    .toList());
  }
}
