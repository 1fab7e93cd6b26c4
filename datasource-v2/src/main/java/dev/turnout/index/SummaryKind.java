package dev.turnout.index;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Installed;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.domain.KeyType;
import dev.turnout.errors.UserError;
import dev.turnout.partials.Partial;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A summary. Each entry stands for a group: the rows of one file that have equal keys. */
public record SummaryKind(List<Total> totals) implements IndexKind {
  public static final String NAME = "summary";

  /** The stored number of an entry's rows. */
  public static final String ROWS = "_turnout_rows";

  static final SummaryKind UNBOUND = new SummaryKind(List.of());

  private static final String TOTAL = "_turnout_total_";

  /**
   * A partial aggregate and its column, whose name changes with anything that its value depends on.
   */
  public record Total(Partial partial, StructField column) implements Serializable {}

  /** Whether the entries of this schema are a summary's. */
  public static boolean isIn(StructType entries) {
    return entries.getFieldIndex(ROWS).isDefined();
  }

  @Override
  public String name() {
    return NAME;
  }

  /** Partition columns are keys too, since they split no file's groups. */
  @Override
  public List<IndexKey> keys(SortKeys text, DeltaSnapshot table) {
    List<Expression> typed = IndexKey.resolved(text, table);
    if (typed.isEmpty()) {
      throw UserError.INVALID_ARGUMENT.of("An index needs a key. Name a column.");
    }
    Stream<Expression> partitions =
        Scalas.<Attribute>list(DataTypeUtils.toAttributes(table.schema())).stream()
            .filter(column -> table.isPartitionColumn(column.name()))
            .filter(column -> KeyType.of(column.dataType()).isReliable())
            .sorted(Comparator.comparing(column -> fingerprint(column, table)))
            .map(Expression.class::cast);
    List<IndexKey> keys = new ArrayList<>();
    for (Expression value : Stream.concat(typed.stream(), partitions).toList()) {
      IndexKey key = keyOf(value, keys.size(), table);
      if (keys.stream().noneMatch(earlier -> earlier.column().equals(key.column()))) {
        keys.add(key);
      }
    }
    return keys;
  }

  private static IndexKey keyOf(Expression value, int position, DeltaSnapshot table) {
    Optional<Column> plain = Column.of(value, table.schema());
    DerivedKey derived =
        plain.isPresent()
            ? null
            : DerivedKey.of(value, table.definition(), table.conf()).orElse(null);
    Column column = derived == null ? plain.orElse(null) : derived.column();
    if (column == null || !column.type().isReliable()) {
      throw UserError.INVALID_ARGUMENT.of(
          "Cannot group a summary by %s. A key must be a column or an expression of one row, made of Spark's own deterministic functions, and no float, map, array, struct, variant or collated string.",
          value.sql());
    }
    return new IndexKey(
        column,
        new Column(List.of(IndexKey.HIDDEN + position), column.type(), column.toString()),
        derived == null ? ScanFilter.anonymous(value, table.schema()) : derived.expression(),
        derived);
  }

  @Override
  public IndexKind over(List<IndexKey> keys, SortKeys aggregates, DeltaSnapshot table) {
    Map<String, Total> all = new LinkedHashMap<>();
    all.put(
        nameOf(Partial.ROWS, table),
        new Total(Partial.ROWS, DataTypes.createStructField(ROWS, DataTypes.LongType, true)));
    for (AggregateExpression call : resolved(aggregates, table)) {
      List<Partial> partials =
          Partial.neededBy((AggregateExpression) ScanFilter.anonymous(call, table.schema()));
      if (partials.isEmpty()) {
        throw UserError.INVALID_OPTION.of(
            "A summary cannot hold %s. Its values must be numbers, times, binary or strings with no collation, and a sketch must be within the limits in docs/summaries.md.",
            call.sql());
      }
      for (Partial partial : partials) {
        all.computeIfAbsent(
            nameOf(partial, table),
            name -> new Total(partial, DataTypes.createStructField(name, partial.type(), true)));
      }
    }
    return new SummaryKind(List.copyOf(all.values()));
  }

  /** Returns the fingerprints of the computed values that some aggregates read. */
  static List<String> meaningsOf(SortKeys aggregates, DeltaSnapshot table) {
    return resolved(aggregates, table).stream()
        .flatMap(
            call ->
                Stream.concat(
                    Scalas.<Expression>list(call.aggregateFunction().children()).stream(),
                    Stream.of(Partial.filterOf(call))))
        .filter(value -> !value.foldable() && Column.of(value, table.schema()).isEmpty())
        .map(value -> fingerprint(value, table))
        .toList();
  }

  private static List<AggregateExpression> resolved(SortKeys aggregates, DeltaSnapshot table) {
    IndexKey.checkColumns(aggregates, table);
    List<AggregateExpression> calls = new ArrayList<>();
    for (Expression typed : aggregates.expressions()) {
      LogicalPlan plan =
          table
              .session()
              .createDataFrame(List.<Row>of(), table.schema())
              .select(ExpressionUtils.column(typed))
              .queryExecution()
              .analyzed();
      if (!(plan instanceof Aggregate aggregate
          && Exprs.simplified(Exprs.unaliased((Expression) aggregate.aggregateExpressions().head()))
              instanceof AggregateExpression call)) {
        throw UserError.INVALID_OPTION.of("%s is not one of Spark's aggregates.", typed.sql());
      }
      calls.add(call);
    }
    return calls;
  }

  /**
   * The name of a sketch has the Spark that made it, since another may not read its bytes alike.
   */
  private static String nameOf(Partial partial, DeltaSnapshot table) {
    String meaning =
        partial.function()
            + Lists.transform(partial.expressions(), value -> fingerprint(value, table))
            + partial.expressions().stream()
                .filter(SummaryKind::hasTry)
                .map(SummaryKind::modesOf)
                .collect(Collectors.joining())
            + (partial.sketch() == null ? "" : Installed.sparkLineOfJar());
    return TOTAL + Hashing.sha256().hashUnencodedChars(meaning).toString().substring(0, 16);
  }

  private static boolean hasTry(Expression value) {
    return value.exists(ExprTraits::isTryArithmetic);
  }

  /** Tells {@code try_add} from {@code +}, which Spark prints alike. */
  private static String modesOf(Expression value) {
    return Lists.transform(
            Exprs.findAll(Scalas.seqOf(value), BinaryArithmetic.class), ExprTraits::isTryArithmetic)
        .toString();
  }

  /** Describes all that a value depends on. That of a column depends on no setting. */
  private static String fingerprint(Expression value, DeltaSnapshot table) {
    if (value instanceof Literal literal) {
      return literal.dataType().catalogString() + " " + literal;
    }
    if (value instanceof IsNotNull || value instanceof UnscaledValue || value instanceof And) {
      return value.nodeName()
          + Scalas.<Expression>list(value.children()).stream()
              .map(child -> fingerprint(child, table))
              .toList();
    }
    Optional<Column> column = Column.of(value, table.schema());
    if (column.isPresent()) {
      return table.columns().physicalPath(column.get()).stream()
              .map(QuotingUtils::quoteIdentifier)
              .toList()
          + (column.get().type().isOrdered() ? value.dataType().catalogString() : "");
    }
    return DerivedKey.of(
            KeyType.of(value.dataType()).isOrdered() ? value : new IsNull(value),
            table.definition(),
            table.conf())
        .orElseThrow(
            () ->
                UserError.INVALID_OPTION.of(
                    "A summary cannot aggregate %s, whose value does not follow from the row alone.",
                    value.sql()))
        .column()
        .root();
  }

  /** A row's keys come as one struct, whose bytes name its group. */
  @Override
  public List<Expression> values(List<IndexKey> keys) {
    return Stream.<Expression>concat(
            Stream.of(CreateStruct.create(Scalas.seq(Lists.transform(keys, IndexKey::value)))),
            totals.stream().flatMap(total -> total.partial.operands().stream()))
        .toList();
  }

  @Override
  public List<StructField> columns() {
    return Lists.transform(totals, Total::column);
  }

  @Override
  public EntryMaker entries(List<DataType> row, IntConsumer failed) {
    return new Grouping(row, Lists.transform(totals, Total::partial), failed);
  }

  @Override
  public boolean mirrorsRows() {
    return false;
  }

  @Override
  public boolean namesRows() {
    return false;
  }
}
