package dev.turnout.rules.summary;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.AttributeSet$;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.KnownNotNull;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import scala.collection.immutable.Seq;

/**
 * Restates a {@link FactPath} over rows of two sorts: a summary's entries, and plain rows. A plain
 * row is one of the table's, or the padding of an outer join, and every expression has stock's
 * value in it. In an entry, only what follows from the keys has a value.
 */
final class MixedRows {

  private final StoredValues stored;
  private final boolean hasPlainRows;

  /** For each attribute that follows from the scan's columns alone, how it does. */
  private final Map<ExprId, Expression> definitions = new HashMap<>();

  /** The attributes that have no value in an entry. */
  private final Set<ExprId> unknown = new HashSet<>();

  /**
   * The restated steps, from the top down. They lack the stored columns until {@link #under} adds
   * them.
   */
  private final Deque<FactPath.Step> steps = new ArrayDeque<>();

  MixedRows(FactPath path, StoredValues stored, boolean hasPlainRows) throws Lack {

    this.stored = stored;
    this.hasPlainRows = hasPlainRows;
    for (AttributeReference column : path.scan().columns()) {
      definitions.put(column.exprId(), column);
      if (stored.fromKeys(column).isEmpty()) {
        unknown.add(column.exprId());
      }
    }
    for (FactPath.Step step : Lists.reverse(path.steps())) {
      steps.push(new FactPath.Step(restated(step.node()), step.child()));
    }
  }

  private LogicalPlan restated(LogicalPlan node) throws Lack {
    if (node instanceof Project project) {
      List<NamedExpression> kept = new ArrayList<>();
      Scalas.list(project.projectList()).forEach(named -> restated(named).ifPresent(kept::add));
      return new Project(Scalas.seq(kept), project.child());
    }
    if (node instanceof Expand expand) {
      return restated(expand);
    }
    Map<Expression, Expression> conditions = new HashMap<>();
    for (Expression condition : Plans.expressions(node)) {
      List<Expression> conjuncts = new ArrayList<>();
      for (Expression conjunct : Exprs.conjuncts(condition)) {
        conjuncts.add(required(conjunct));
      }
      conditions.put(condition, Exprs.and(conjuncts));
    }
    return node.mapExpressions(conditions::get);
  }

  private Optional<NamedExpression> restated(NamedExpression named) {
    if (!(named instanceof Alias alias)) {
      return Optional.of(named)
          .filter(column -> hasPlainRows || !unknown.contains(column.exprId()));
    }
    Expression value = alias.child();
    Optional<Expression> known = inEveryRow(value);
    overScan(value).ifPresent(definition -> definitions.put(alias.exprId(), definition));
    if (known.isEmpty()) {
      unknown.add(alias.exprId());
    }
    return known
        .or(
            () ->
                Optional.of(either(Exprs.nullOf(value.dataType()), value))
                    .filter(own -> hasPlainRows))
        .map(own -> Exprs.standIn(own, alias));
  }

  private Expand restated(Expand expand) throws Lack {
    List<Seq<Expression>> before = Scalas.list(expand.projections());
    List<List<Expression>> after =
        before.stream().<List<Expression>>map(row -> new ArrayList<>()).toList();
    List<Attribute> output = new ArrayList<>();
    for (int at = 0; at < expand.output().size(); at++) {
      Attribute column = expand.output().apply(at);
      boolean passesUnknown = unknown.contains(column.exprId()) && passes(expand, at);
      if (passesUnknown && !hasPlainRows) {
        continue;
      }
      for (int row = 0; row < before.size(); row++) {
        after.get(row).add(passesUnknown ? column : required(before.get(row).apply(at)));
      }
      output.add(passesUnknown ? column.withNullability(true) : column);
      if (!passes(expand, at)) {
        definitions.remove(column.exprId());
      }
    }
    return new Expand(
        Scalas.seq(Lists.transform(after, Scalas::seq)), Scalas.seq(output), expand.child());
  }

  /** Whether an Expand gives one of its input's columns as it is, in every row. */
  static boolean passes(Expand expand, int column) {
    return expand
        .projections()
        .forall(row -> row.apply(column).semanticEquals(expand.output().apply(column)));
  }

  StoredValues stored() {
    return stored;
  }

  /** Returns an expression that has one value in an entry, and another in a plain row. */
  Expression either(Expression inEntry, Expression inPlainRow) {
    return hasPlainRows ? new If(new IsNotNull(stored.rows()), inEntry, inPlainRow) : inEntry;
  }

  /** Restates an expression over the scan's columns, or returns empty if it reads anything else. */
  Optional<Expression> overScan(Expression value) {
    return value.references().forall(column -> definitions.containsKey(column.exprId()))
        ? Optional.of(
            Exprs.replace(
                value,
                node ->
                    node instanceof Attribute own
                        ? definitions.getOrDefault(own.exprId(), own)
                        : node))
        : Optional.empty();
  }

  /** Returns an expression's value in an entry, or empty if that differs among the entry's rows. */
  Optional<Expression> inEntry(Expression value) {
    return restated(value, (own, original) -> own);
  }

  /** Returns an expression that has this one's value in both sorts of row, if there is one. */
  Optional<Expression> inEveryRow(Expression value) {
    return restated(value, this::either).map(own -> asNullable(own, value));
  }

  /** Returns {@link #inEveryRow}, or throws. */
  Expression required(Expression value) throws Lack {
    return inEveryRow(value).orElseThrow(() -> Lack.of("a key that gives", shown(value)));
  }

  /** Returns an expression as it reads over the table's columns, for a message. */
  Expression shown(Expression value) {
    return Exprs.replace(
        value, node -> node instanceof Attribute ? overScan(node).orElse(node) : node);
  }

  private Optional<Expression> restated(
      Expression value, java.util.function.BinaryOperator<Expression> combine) {
    if (!value.references().exists(column -> unknown.contains(column.exprId()))) {
      return Optional.of(value);
    }
    Optional<Expression> ofTable = overScan(value);
    return ofTable.isPresent()
        ? stored.fromKeys(ofTable.get()).map(own -> combine.apply(own, value))
        : StoredValues.fromChildren(value, child -> restated(child, combine));
  }

  /** Declares a value to be never NULL, if the expression that it stands for is. */
  static Expression asNullable(Expression value, Expression original) {
    return value.nullable() && !original.nullable() ? new KnownNotNull(value) : value;
  }

  /** Returns all that the restated steps read, and an operator above them. */
  AttributeSet readBy(LogicalPlan top) {
    return steps.stream()
        .map(step -> step.node().references())
        .reduce(top.references(), AttributeSet::$plus$plus);
  }

  /**
   * Puts the restated steps under an operator.
   *
   * @param leaf gives the rows, with those of some attributes that are the scan's or are stored
   */
  LogicalPlan under(LogicalPlan top, Function<AttributeSet, LogicalPlan> leaf) {
    return withChild(top, 0, connected(List.copyOf(steps), top.references(), leaf));
  }

  private LogicalPlan connected(
      List<FactPath.Step> rest, AttributeSet needed, Function<AttributeSet, LogicalPlan> leaf) {
    if (rest.isEmpty()) {
      return leaf.apply(needed);
    }
    LogicalPlan node = rest.get(0).node();
    Seq<AttributeReference> carried = Scalas.seq(stored.among(needed));
    AttributeSet below = needed;
    if (node instanceof Project project) {
      node = new Project(joined(project.projectList(), carried), project.child());
      below = AttributeSet$.MODULE$.empty();
    } else if (node instanceof Expand expand) {
      node =
          new Expand(
              Scalas.map(expand.projections(), row -> joined(row, carried)),
              joined(expand.output(), carried),
              expand.child());
      below = AttributeSet$.MODULE$.empty();
    }
    return withChild(
        node,
        rest.get(0).child(),
        connected(rest.subList(1, rest.size()), below.$plus$plus(node.references()), leaf));
  }

  private static <T> Seq<T> joined(Seq<T> first, Seq<? extends T> second) {
    List<T> all = Scalas.list(first);
    all.addAll(Scalas.list(second));
    return Scalas.seq(all);
  }

  /** Gives a node a new child, and has it know that the unknown columns may be NULL. */
  private LogicalPlan withChild(LogicalPlan node, int place, LogicalPlan child) {
    List<LogicalPlan> children = Plans.children(node);
    children.set(place, child);
    return node.withNewChildren(Scalas.seq(children))
        .transformExpressionsUp(
            Scalas.total(
                part ->
                    part instanceof Attribute own && unknown.contains(own.exprId())
                        ? own.withNullability(true)
                        : part));
  }
}
