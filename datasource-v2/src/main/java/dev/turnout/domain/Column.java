package dev.turnout.domain;

import com.google.common.collect.Iterables;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * A column or a struct field, by the names that the table's schema spells.
 *
 * @param expression set for a value that is computed from the row, whose path is then a fingerprint
 */
public record Column(List<String> path, KeyType type, @Nullable String expression)
    implements Serializable {
  public Column {
    path = List.copyOf(path);
  }

  public Column(List<String> path, KeyType type) {
    this(path, type, null);
  }

  /** Whether the column is computed from the row, so that no file holds it. */
  public boolean isDerived() {
    return expression != null;
  }

  /** The column that an expression merely reads, if the table has it. */
  public static Optional<Column> of(Expression expression, StructType schema) {
    Deque<String> path = new ArrayDeque<>();
    Expression parent = expression;
    while (parent instanceof GetStructField field) {
      path.push(field.childSchema().apply(field.ordinal()).name());
      parent = field.child();
    }
    if (!(parent instanceof AttributeReference attribute)) {
      return Optional.empty();
    }
    path.push(attribute.name());
    return find(List.copyOf(path), schema);
  }

  /** Finds a column whatever the case of its name, as Delta does. */
  public static Optional<Column> find(List<String> path, StructType schema) {
    return fields(path, schema)
        .map(
            fields ->
                new Column(
                    fields.stream().map(StructField::name).toList(),
                    KeyType.of(Iterables.getLast(fields).dataType())));
  }

  /** The fields along a path, outermost first. */
  public static Optional<List<StructField>> fields(List<String> path, StructType schema) {
    List<StructField> fields = new ArrayList<>();
    DataType type = schema;
    for (String name : path) {
      Optional<StructField> field =
          type instanceof StructType struct
              ? Arrays.stream(struct.fields())
                  .filter(f -> f.name().equalsIgnoreCase(name))
                  .findAny()
              : Optional.empty();
      if (field.isEmpty()) {
        return Optional.empty();
      }
      fields.add(field.get());
      type = field.get().dataType();
    }
    return Optional.of(fields);
  }

  /** Returns the name of the top-level column that is or holds this one. */
  public String root() {
    return path.get(0);
  }

  /** The expression that reads this column from a relation's output, if the output has it. */
  public Optional<Expression> in(List<? extends Attribute> output) {
    Optional<Expression> found =
        output.stream().filter(a -> a.name().equals(root())).findAny().map(Expression.class::cast);
    for (String name : path.subList(1, path.size())) {
      found =
          found.flatMap(
              parent ->
                  Scalas.optional(((StructType) parent.dataType()).getFieldIndex(name))
                      .map(ordinal -> new GetStructField(parent, (int) ordinal, Option.empty())));
    }
    return found;
  }

  @Override
  public String toString() {
    return expression != null
        ? expression
        : path.stream().map(QuotingUtils::quoteIfNeeded).collect(Collectors.joining("."));
  }
}
