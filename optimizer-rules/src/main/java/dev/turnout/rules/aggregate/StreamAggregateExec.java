package dev.turnout.rules.aggregate;

import static dev.turnout.rules.aggregate.GeneratedRows.assign;
import static dev.turnout.rules.aggregate.GeneratedRows.bound;
import static dev.turnout.rules.aggregate.GeneratedRows.fields;
import static dev.turnout.rules.aggregate.GeneratedRows.generate;
import static dev.turnout.rules.aggregate.GeneratedRows.read;

import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import dev.turnout.catalyst.Nodes;
import dev.turnout.rules.driver.RunOnDriver;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.expressions.codegen.SubExprCodes;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Aggregates sorted rows, with the current group in generated fields. See {@link StreamAggregates}.
 */
public final class StreamAggregateExec extends Nodes.Physical
    implements CodegenSupport, RunOnDriver.InTask {
  private static final long serialVersionUID = 1L;
  private static final String ROWS = "numOutputRows";

  private final Seq<NamedExpression> keys;
  private final Seq<AggregateExpression> calls;
  private final Seq<Attribute> values;
  private final Seq<NamedExpression> results;
  private final SparkPlan child;

  /** Spark's operator for the same work, which generates no code. */
  private final SortAggregateExec interpreted;

  private transient @Nullable CodegenSupport parent;
  private transient @Nullable Group group;

  /** The generated fields that hold the current group, and the method that passes it on. */
  private record Group(String isOpen, List<ExprCode> keys, List<ExprCode> buffer, String close) {}

  public StreamAggregateExec(
      Seq<NamedExpression> keys,
      Seq<AggregateExpression> calls,
      Seq<Attribute> values,
      Seq<NamedExpression> results,
      SparkPlan child) {
    super(keys, calls, values, results, child);
    this.keys = keys;
    this.calls = calls;
    this.values = values;
    this.results = results;
    this.child = child;
    this.interpreted =
        new SortAggregateExec(
            Option.apply(Scalas.map(keys, key -> (Expression) key)),
            false,
            Option.empty(),
            keys,
            calls,
            values,
            0,
            results,
            child);
  }

  /** Returns the next value of each field of a call's buffer. */
  static Stream<Expression> updates(AggregateExpression call) {
    DeclarativeAggregate function = (DeclarativeAggregate) call.aggregateFunction();
    return Streams.zip(
        Scalas.<Expression>list(function.updateExpressions()).stream(),
        Scalas.<Expression>list(function.aggBufferAttributes()).stream(),
        (next, old) -> call.filter().isEmpty() ? next : new If(call.filter().get(), next, old));
  }

  private List<Expression> ofEachCall(
      Function<DeclarativeAggregate, Seq<? extends Expression>> part) {
    return Scalas.list(calls).stream()
        .flatMap(
            call ->
                Scalas.<Expression>list(part.apply((DeclarativeAggregate) call.aggregateFunction()))
                    .stream())
        .toList();
  }

  private List<Expression> bufferFields() {
    return ofEachCall(DeclarativeAggregate::aggBufferAttributes);
  }

  private List<Expression> keyColumns() {
    return Scalas.list(Scalas.map(keys, key -> (Expression) key));
  }

  @Override
  public String doProduce(CodegenContext context) {
    String isOpen = context.addMutableState("boolean", "isOpen", name -> "", true, true);
    List<ExprCode> key = fields(context, keyColumns());
    List<ExprCode> buffer = fields(context, bufferFields());
    String close = context.freshName("closeGroup");
    String closing = passOn(context, key, buffer);
    close =
        context.addNewFunction(
            close,
            "private void %s() throws java.io.IOException {\n%s = false;\n%s\n}"
                .formatted(close, isOpen, closing),
            false);
    group = new Group(isOpen, key, buffer, close);
    // With no keys there is one group, even of no rows.
    String opened = context.addMutableState("boolean", "opened", name -> "", true, true);
    String start =
        keys.isEmpty()
            ? "if (!%1$s) {\n%1$s = true;\n%2$s\n}".formatted(opened, open(context, group))
            : "";
    // The child returns early while rows wait, so the code after it runs only at the end of the
    // input. A limit also ends the input, and the last group may then be unfinished.
    return "%s\n%s\nif (%s %s) %s();"
        .formatted(
            start,
            ((CodegenSupport) child).produce(context, this),
            limitNotReachedCond(),
            isOpen,
            close);
  }

  private String open(CodegenContext context, Group next) {
    List<ExprCode> empty =
        generate(context, ofEachCall(DeclarativeAggregate::initialValues), List.of());
    return next.isOpen + " = true;\n" + assign(this, next.buffer, empty);
  }

  private String passOn(CodegenContext context, List<ExprCode> key, List<ExprCode> buffer) {
    List<Expression> evaluations =
        ofEachCall(function -> Scalas.seqOf(function.evaluateExpression()));
    List<ExprCode> value = generate(context, bound(evaluations, bufferFields()), buffer);
    String code = evaluateVariables(Scalas.seq(value));
    List<ExprCode> row =
        generate(
            context,
            bound(
                Scalas.list(Scalas.map(results, result -> (Expression) result)),
                Iterables.concat(keyColumns(), Scalas.list(values))),
            Iterables.concat(key, value));
    return String.join(
        "\n",
        code,
        evaluateNondeterministicVariables(output(), Scalas.seq(row), results),
        metricTerm(context, ROWS) + ".add(1);",
        consume(context, Scalas.seq(row), null));
  }

  @Override
  public String doConsume(CodegenContext context, Seq<ExprCode> input, ExprCode row) {
    Group current = Objects.requireNonNull(group);
    List<Expression> columns = Scalas.list(child.output());
    List<ExprCode> key = generate(context, bound(keyColumns(), columns), Scalas.list(input));
    String readKey = evaluateVariables(Scalas.seq(key));
    StringJoiner same = new StringJoiner(" && ").add(current.isOpen);
    for (int i = 0; i < key.size(); i++) {
      ExprCode mine = key.get(i);
      ExprCode held = current.keys.get(i);
      String equal =
          context.genEqual(
              keyColumns().get(i).dataType(), mine.value().code(), held.value().code());
      same.add("(%1$s ? %2$s : !%2$s && (%3$s))".formatted(mine.isNull(), held.isNull(), equal));
    }
    return """
        %s
        if (!(%s)) {
          if (%s) %s();
          %s
          %s
        }
        %s"""
        .formatted(
            readKey,
            same,
            current.isOpen,
            current.close,
            assign(this, current.keys, key),
            open(context, current),
            update(context, current.buffer, Scalas.list(input)));
  }

  private String update(CodegenContext context, List<ExprCode> buffer, List<ExprCode> input) {
    List<Expression> updates =
        bound(
            Scalas.list(calls).stream().flatMap(StreamAggregateExec::updates).toList(),
            Iterables.concat(bufferFields(), Scalas.list(child.output())));
    Iterable<ExprCode> row = Iterables.concat(buffer, input);
    read(context, row);
    SubExprCodes common = context.subexpressionEliminationForWholeStageCodegen(Scalas.seq(updates));
    String shared = context.evaluateSubExprEliminationState(common.states().values());
    Seq<ExprCode> next =
        context.withSubExprEliminationExprs(
            common.states(), () -> Scalas.seq(generate(context, updates, row)));
    return String.join(
        "\n",
        shared,
        assign(this, buffer, Scalas.list(next)),
        Streams.zip(buffer.stream(), bufferFields().stream(), StreamAggregateExec::nullIfOverflown)
            .collect(Collectors.joining()));
  }

  /**
   * Returns code that sets an overflown decimal field to NULL. Spark's decimal sums leave this
   * check to the row that holds their buffer, and these fields are in no row.
   */
  private static String nullIfOverflown(ExprCode field, Expression like) {
    return like.dataType() instanceof DecimalType type
            && type.precision() > Decimal.MAX_LONG_DIGITS()
        ? "%1$s = %1$s || !%2$s.changePrecision(%3$s, %2$s.scale());"
            .formatted(field.isNull(), field.value(), type.precision())
        : "";
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return interpreted.execute();
  }

  @Override
  public Seq<Attribute> output() {
    return interpreted.output();
  }

  @Override
  public AttributeSet producedAttributes() {
    return interpreted.producedAttributes();
  }

  @Override
  public Partitioning outputPartitioning() {
    return interpreted.outputPartitioning();
  }

  @Override
  public Seq<Distribution> requiredChildDistribution() {
    return interpreted.requiredChildDistribution();
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return interpreted.metrics();
  }

  @Override
  public Seq<RDD<InternalRow>> inputRDDs() {
    return ((CodegenSupport) child).inputRDDs();
  }

  @Override
  public AttributeSet usedInputs() {
    return inputSet();
  }

  /** Results must be copied, since the last two groups may be passed on with no pause between. */
  @Override
  public boolean needCopyResult() {
    return true;
  }

  @Override
  public boolean canCheckLimitNotReached() {
    return true;
  }

  @Override
  public @Nullable CodegenSupport parent() {
    return parent;
  }

  @Override
  public void parent_$eq(CodegenSupport consumer) {
    parent = consumer;
  }
}
