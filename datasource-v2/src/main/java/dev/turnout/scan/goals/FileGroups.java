package dev.turnout.scan.goals;

import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.files.Bounds;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.BitSets;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Month;
import org.apache.spark.sql.catalyst.expressions.Quarter;
import org.apache.spark.sql.catalyst.expressions.TruncDate;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Finds the files whose rows all have one value of each of some expressions.
 *
 * <p>An expression's value is guessed from a file's least values. The guess is then proved: either
 * the file lies wholly in the range that gives that value, or each operand has just one value.
 */
final class FileGroups {
  /** Each value costs a search for its range. Files with further values are read. */
  private static final int MAX_VALUES = 10_000;

  /** A key, or NULL. */
  record Value(@Nullable Key key) {
    Domain domain() {
      return key == null ? Domain.NULL : Domain.of(key);
    }
  }

  private final TableFiles files;
  private final StructType schema;

  FileGroups(TableFiles files) {
    this.files = files;
    this.schema = files.table().schema();
  }

  /** The columns that an expression reads. */
  static Stream<Column> columnsOf(Expression expression, StructType schema) {
    return Column.of(expression, schema)
        .map(Stream::of)
        .orElseGet(
            () ->
                Scalas.<Expression>list(expression.children()).stream()
                    .flatMap(child -> columnsOf(child, schema)));
  }

  /**
   * Groups the files of {@code among} by their keys' values, leaving out any not proved constant.
   */
  Map<List<Value>, BitSet> by(List<Expression> keys, BitSet among) {
    if (keys.isEmpty()) {
      return Map.of(List.of(), among);
    }
    BitSet constant = among;
    for (Expression key : keys) {
      constant = constant(key, constant);
    }
    List<Guess> guesses = keys.stream().map(Guess::new).toList();
    Map<List<Value>, BitSet> groups = new LinkedHashMap<>();
    for (int file : constant.stream().toArray()) {
      List<Value> values =
          guesses.stream().map(guess -> guess.at(file, false)).filter(Objects::nonNull).toList();
      if (values.size() == keys.size()
          && (groups.size() < MAX_VALUES || groups.containsKey(values))) {
        groups.computeIfAbsent(values, unused -> new BitSet()).set(file);
      }
    }
    return groups;
  }

  private BitSet constant(Expression expression, BitSet among) {
    if (expression.references().isEmpty() || among.isEmpty()) {
      return among;
    }
    BitSet proved = withinOneRange(periodOf(expression), among);
    if (Column.of(expression, schema).isPresent() || expression.children().isEmpty()) {
      return proved;
    }
    BitSet rest = BitSets.minus(among, proved);
    for (Expression operand : Scalas.<Expression>list(expression.children())) {
      rest = constant(operand, rest);
    }
    proved.or(rest);
    return proved;
  }

  /**
   * Replaces a month or quarter by its truncated date. {@code month(d) = 3} recurs each year,
   * whereas March 2024 is one range of dates.
   */
  private static Expression periodOf(Expression field) {
    return field instanceof Month || field instanceof Quarter
        ? new TruncDate(
            field.children().head(), Literal.create(field.prettyName(), DataTypes.StringType))
        : field;
  }

  private BitSet withinOneRange(Expression expression, BitSet among) {
    if (!KeyType.of(expression.dataType()).isReliable()
        || ScanFilter.columnUnder(expression, schema).isEmpty()) {
      return new BitSet();
    }
    Guess guess = new Guess(expression);
    Map<Value, Constraint> ranges = new HashMap<>();
    return TableFiles.select(
        among,
        file -> {
          Value value = guess.at(file, false);
          return value != null
              && value.equals(guess.at(file, true))
              && (ranges.size() < MAX_VALUES || ranges.containsKey(value))
              && ranges.computeIfAbsent(
                      value,
                      v -> ScanFilter.rowsWith(expression, v.domain(), schema, Map.of()).must())
                  instanceof Constraint.Within range
              && files.stats(range.column()).mustMatch(file, range.domain());
        });
  }

  /** An expression, evaluated on a file's bounds. */
  private final class Guess {
    private final List<Column> columns = new ArrayList<>();
    private final Expression bound;

    Guess(Expression expression) {
      bound = bind(expression);
    }

    private Expression bind(Expression node) {
      Optional<Column> column = Column.of(node, schema);
      column.ifPresent(columns::add);
      return column.isPresent()
          ? new BoundReference(columns.size() - 1, node.dataType(), true)
          : node.mapChildren(this::bind);
    }

    /** Returns the expression's value at a file's least or greatest values, or null if it fails. */
    @Nullable Value at(int file, boolean greatest) {
      @Nullable Object[] row = new Object[columns.size()];
      try {
        for (int i = 0; i < row.length; i++) {
          Bounds bounds = files.stats(columns.get(i)).bounds(file);
          // A string's maximum may be padded, so it is not a value to evaluate.
          Key end = greatest && bounds.max() instanceof Key.Num ? bounds.max() : bounds.min();
          row[i] = end == null || !bounds.mayHaveValue() ? null : columns.get(i).type().decode(end);
        }
        Object value = bound.eval(new GenericInternalRow(row));
        return new Value(value == null ? null : KeyType.of(bound.dataType()).encode(value));
      } catch (Exception undefined) {
        // The file is then read, and the query raises the error if it is a real one.
        return null;
      }
    }
  }
}
