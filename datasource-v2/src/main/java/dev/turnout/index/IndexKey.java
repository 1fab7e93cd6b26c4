package dev.turnout.index;

import dev.turnout.catalyst.Nodes;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.errors.UserError;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * One key of an index.
 *
 * @param column as predicates know it
 * @param stored as the index's files hold it. A top-level column is held under its physical name.
 * @param value the stored value, over the table's columns
 */
public record IndexKey(
    Column column, Column stored, Expression value, @Nullable DerivedKey derived) {
  /** Starts the stored name of a key that is not a top-level column. */
  public static final String HIDDEN = "_turnout_key_";

  /** Resolves the keys over a table's columns, and throws a user's error for one that it lacks. */
  static List<Expression> resolved(SortKeys keys, DeltaSnapshot table) {
    checkColumns(keys, table);
    return keys.expressions().stream()
        .map(key -> DerivedKey.resolved(key, table.definition(), table.session()))
        .toList();
  }

  static void checkColumns(SortKeys keys, DeltaSnapshot table) {
    for (List<String> path : keys.columns()) {
      if (Column.find(path, table.schema()).isEmpty()) {
        throw UserError.INVALID_ARGUMENT.of(
            "Cannot index by %s, which is no column. The columns are %s.",
            String.join(".", path), String.join(", ", table.schema().fieldNames()));
      }
    }
  }

  /**
   * Binds the keys to a table's columns, and throws a user's error for one that cannot be a key.
   */
  static List<IndexKey> all(SortKeys keys, DeltaSnapshot table) {
    List<IndexKey> all = new ArrayList<>();
    for (Expression key : resolved(keys, table)) {
      IndexKey bound = of(key, all.size(), table);
      if (all.stream().noneMatch(earlier -> earlier.column.equals(bound.column))) {
        all.add(bound);
      }
    }
    if (all.isEmpty()) {
      throw UserError.INVALID_ARGUMENT.of("An index needs a key. Name a column.");
    }
    return all;
  }

  private static IndexKey of(Expression key, int position, DeltaSnapshot table) {
    // A predicate on year(ts) becomes a range of ts, so the index holds ts itself.
    Optional<Column> plain = ScanFilter.columnUnder(key, table.schema());
    DerivedKey derived =
        plain.isPresent()
            ? null
            : DerivedKey.of(key, table.definition(), table.conf()).orElse(null);
    Column column = derived == null ? plain.orElse(null) : derived.column();
    if (column == null || !column.type().isOrdered()) {
      throw UserError.INVALID_ARGUMENT.of(
          "Cannot index by %s. A key must be a column or an expression of one row, made of Spark's own deterministic functions, and of a type that sorts: no map, array, struct, variant or collated string.",
          key.sql());
    }
    Expression value =
        derived != null
            ? derived.expression()
            : column.in(Scalas.list(DataTypeUtils.toAttributes(table.schema()))).orElseThrow();
    // Parquet cannot seek floats as SQL compares them, nor booleans.
    boolean asNumber = column.type().isFloating() || column.type().kind() == KeyType.Kind.BOOLEAN;
    if (derived == null && column.path().size() == 1 && !asNumber) {
      return new IndexKey(
          column, new Column(table.columns().physicalPath(column), column.type()), value, null);
    }
    String hidden = HIDDEN + position + (asNumber ? "_" + column.type().dataType().typeName() : "");
    return new IndexKey(
        column,
        new Column(
            List.of(hidden),
            asNumber ? KeyType.of(DataTypes.LongType) : column.type(),
            column.toString()),
        asNumber
            ? new If(new IsNull(value), new Literal(null, DataTypes.LongType), new AsNumber(value))
            : value,
        derived);
  }

  /** Refuses a new key that no query could match. One that is stored already is left to be. */
  void checkCanServe(StructType schema) {
    Optional.ofNullable(derived)
        .flatMap(key -> key.whyNeverMatched(schema))
        .ifPresent(
            why -> {
              throw UserError.INVALID_ARGUMENT.of(
                  "Cannot index by %s: no query could use it, since %s.", column, why);
            });
  }

  /** Returns what is equal for keys that have the same values, however they are spelt. */
  Object form() {
    return derived == null ? column : ScanFilter.asKey(derived.expression());
  }

  /** Returns the fingerprints of the computed keys, and then of what the aggregates compute. */
  static List<String> meaningsOf(List<IndexKey> keys, SortKeys aggregates, DeltaSnapshot table) {
    return Stream.concat(
            keys.stream().filter(key -> key.derived != null).map(key -> key.column.root()),
            SummaryKind.meaningsOf(aggregates, table).stream())
        .toList();
  }

  /** Whether the key is stored in a column of its own, and not as one of the table's columns. */
  public boolean isHidden() {
    return stored.isDerived();
  }

  /** Whether the key is that top-level BOOLEAN column, which costs a bit an entry to hold too. */
  boolean isFlag(String name) {
    return column.type().kind() == KeyType.Kind.BOOLEAN && column.path().equals(List.of(name));
  }

  /** The {@link Key.Num} of a value. */
  public static final class AsNumber extends Nodes.Scalar {
    private static final long serialVersionUID = 1L;
    private final Expression value;
    private final KeyType type;

    public AsNumber(Expression value) {
      super(value);
      this.value = value;
      this.type = KeyType.of(value.dataType());
    }

    @Override
    public Object eval(InternalRow row) {
      return ((Key.Num) type.encode(value.eval(row))).value();
    }

    @Override
    public DataType dataType() {
      return DataTypes.LongType;
    }
  }
}
