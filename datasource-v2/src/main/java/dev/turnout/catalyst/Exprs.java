package dev.turnout.catalyst;

import com.google.common.collect.Maps;
import dev.turnout.support.Scalas;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.BinaryOperator;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.CommonExpressionDef;
import org.apache.spark.sql.catalyst.expressions.CommonExpressionId;
import org.apache.spark.sql.catalyst.expressions.CommonExpressionRef;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.KnownNullable;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.With;
import org.apache.spark.sql.catalyst.optimizer.ConstantFolding$;
import org.apache.spark.sql.catalyst.optimizer.ReplaceExpressions$;
import org.apache.spark.sql.catalyst.optimizer.SimplifyCasts$;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.datasources.DataSourceStrategy$;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.Metadata;
import scala.Option;
import scala.collection.immutable.Seq;

/** Small operations on Catalyst expressions. */
public final class Exprs {
  private Exprs() {}

  public static List<Expression> conjuncts(Expression predicate) {
    return operands(predicate, And.class);
  }

  public static List<Expression> disjuncts(Expression predicate) {
    return operands(predicate, Or.class);
  }

  /** Flattens with a stack of its own: generated SQL nests one operator thousands deep. */
  private static List<Expression> operands(
      Expression predicate, Class<? extends BinaryOperator> operator) {
    List<Expression> operands = new ArrayList<>();
    Deque<Expression> pending = new ArrayDeque<>(List.of(predicate));
    while (!pending.isEmpty()) {
      Expression next = pending.pop();
      if (operator.isInstance(next)) {
        pending.push(operator.cast(next).right());
        pending.push(operator.cast(next).left());
      } else {
        operands.add(next);
      }
    }
    return operands;
  }

  public static Expression and(List<Expression> conjuncts) {
    return conjuncts.stream().reduce(And::new).orElse(Literal.TrueLiteral());
  }

  public static Expression or(List<Expression> disjuncts) {
    return disjuncts.stream().reduce(Or::new).orElse(Literal.FalseLiteral());
  }

  public static boolean contains(Expression tree, Class<?> kind) {
    return tree.exists(kind::isInstance);
  }

  public static Expression replace(Expression tree, UnaryOperator<Expression> replacement) {
    return tree.transformUp(Scalas.total(replacement));
  }

  /** Replaces from the root down, and does not look inside what it has replaced. */
  public static Expression replaceOutermost(
      Expression tree, UnaryOperator<Expression> replacement) {
    Expression replaced = replacement.apply(tree);
    return replaced.equals(tree)
        ? tree.mapChildren(child -> replaceOutermost(child, replacement))
        : replaced;
  }

  /** The names of the top-level columns that an expression reads. */
  public static Set<String> columnNames(Expression expression) {
    return Scalas.<Attribute>list(expression.references().toSeq()).stream()
        .map(Attribute::name)
        .collect(Collectors.toSet());
  }

  /** What a predicate implies about just some of its columns, if anything. */
  public static Optional<Expression> impliedOn(
      Expression predicate, java.util.function.Predicate<String> column) {
    List<Expression> usable =
        Scalas.<Attribute>list(predicate.references().toSeq()).stream()
            .filter(attribute -> column.test(attribute.name()))
            .map(Expression.class::cast)
            .toList();
    return usable.isEmpty()
        ? Optional.empty()
        : Scalas.optional(
            DataSourceStrategy$.MODULE$.extractPredicatesWithinOutputSet(
                predicate, AttributeSet.apply(Scalas.seq(usable))));
  }

  public static AttributeReference attribute(String name, DataType type, ExprId id) {
    return new AttributeReference(name, type, true, Metadata.empty(), id, Scalas.seqOf());
  }

  public static Alias alias(Expression value, String name) {
    return new Alias(
        value, name, NamedExpression.newExprId(), Scalas.seqOf(), Option.empty(), Scalas.seqOf());
  }

  /** Gives {@code value} the name and id of {@code original}, so its readers need no change. */
  public static Alias standIn(Expression value, NamedExpression original) {
    return new Alias(
        value,
        original.name(),
        original.exprId(),
        original.qualifier(),
        Option.apply(original.metadata()),
        Scalas.seqOf());
  }

  /** Reads one SQL expression, leaving its names unresolved. */
  public static Expression parse(String text) {
    return Scalas.io(() -> SparkSession.active().sessionState().sqlParser().parseExpression(text));
  }

  /** An expression without its outer alias, if it has one. */
  public static Expression unaliased(Expression expression) {
    return expression instanceof Alias alias ? alias.child() : expression;
  }

  /** An expression over the results of {@code named}, restated over their inputs. */
  public static Expression inlined(Expression expression, Seq<NamedExpression> named) {
    Map<ExprId, Expression> values = new HashMap<>();
    Scalas.list(named).forEach(n -> values.put(n.exprId(), unaliased((Expression) n)));
    return replace(
        expression, e -> e instanceof Attribute a ? values.getOrDefault(a.exprId(), e) : e);
  }

  /**
   * Inlines a {@code With}, since functions such as nullif name their argument by an id that is new
   * in each query.
   */
  private static Expression inlined(With with) {
    Map<CommonExpressionId, CommonExpressionDef> named =
        Maps.uniqueIndex(Scalas.list(with.defs()), CommonExpressionDef::id);
    return replace(
        with.child(),
        node ->
            node instanceof CommonExpressionRef use && named.containsKey(use.id())
                ? named.get(use.id()).child()
                : node);
  }

  /** Whether {@code candidates} has an expression that means the same as {@code wanted}. */
  public static boolean isAmong(Expression wanted, Seq<Expression> candidates) {
    return Scalas.list(candidates).stream().anyMatch(wanted::semanticEquals);
  }

  /** The distinct nodes of one kind in some trees. */
  public static <T> List<T> findAll(Seq<Expression> trees, Class<T> kind) {
    return Scalas.list(trees).stream()
        .flatMap(
            tree ->
                Scalas.<Expression>list(tree.collect(Scalas.<Expression>total(node -> node)))
                    .stream())
        .filter(kind::isInstance)
        .map(kind::cast)
        .distinct()
        .toList();
  }

  /**
   * Returns a form that is equal only for expressions that give the same values. Spark's canonical
   * form alone regroups sums and products, which changes how they round and where they overflow.
   */
  public static Expression identity(Expression expression) {
    return replace(
            expression,
            node ->
                node instanceof Add || node instanceof Multiply ? new KnownNullable(node) : node)
        .canonicalized();
  }

  /** Strips casts that widen an integer, since all integer types share one kind of key. */
  public static Expression withoutWidening(Expression key) {
    return key instanceof Cast cast
            && cast.dataType() instanceof IntegralType
            && cast.child().dataType() instanceof IntegralType
            && Cast.canUpCast(cast.child().dataType(), cast.dataType())
        ? withoutWidening(cast.child())
        : key;
  }

  /** A relation with these columns and no rows, over which to analyse expressions. */
  public static LocalRelation relation(List<Attribute> columns) {
    return relation(columns, List.of());
  }

  public static LocalRelation relation(List<Attribute> columns, List<? extends InternalRow> rows) {
    return new LocalRelation(Scalas.seq(columns), Scalas.seq(rows), false, Option.empty());
  }

  /** A resolved expression of one row, in the form that the optimizer gives it in a query. */
  public static Expression simplified(Expression expression) {
    LogicalPlan plan =
        new Project(
            Scalas.seqOf(alias(expression, "value")),
            relation(Scalas.list(expression.references().toSeq())));
    // Folding would turn the current time into a constant.
    for (Rule<LogicalPlan> rule :
        List.of(ReplaceExpressions$.MODULE$, ConstantFolding$.MODULE$, SimplifyCasts$.MODULE$)) {
      plan = plan.containsPattern(TreePattern.CURRENT_LIKE()) ? plan : rule.apply(plan);
    }
    return replace(
        unaliased(plan.expressions().head()),
        node -> node instanceof With with ? inlined(with) : node);
  }

  /** Binds an expression to a row that has the named columns, in this order. */
  public static Expression bound(Expression expression, List<String> columns) {
    return replace(
        expression,
        node ->
            node instanceof AttributeReference column
                ? new BoundReference(columns.indexOf(column.name()), column.dataType(), true)
                : node);
  }

  /** Quotes a text as an SQL literal. */
  public static String quoted(String text) {
    return Literal.create(text, DataTypes.StringType).sql();
  }

  public static Literal nullOf(DataType type) {
    return new Literal(null, type);
  }

  /**
   * Casts a value in the session's zone. The result is NULL where the value does not fit the type.
   */
  public static Expression cast(Expression value, DataType type) {
    return value.dataType().equals(type)
        ? value
        : new Cast(value, type, Option.apply(SQLConf.get().sessionLocalTimeZone()), EvalMode.TRY());
  }
}
