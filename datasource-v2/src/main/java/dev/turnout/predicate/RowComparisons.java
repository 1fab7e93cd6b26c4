package dev.turnout.predicate;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.KeyType;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/**
 * Restates a comparison of a row with constants, such as {@code (ts, id) < (x, y)}, field by field.
 * Spark compares structs as it sorts them: a NULL field is the least value, and the result is never
 * NULL.
 */
final class RowComparisons {
  private RowComparisons() {}

  /** Returns an equal predicate that compares single fields, or empty if it compares no rows. */
  static Optional<Expression> expand(Expression predicate) {
    if (!(predicate instanceof BinaryComparison test)) {
      return Optional.empty();
    }
    boolean mirrored = test.left() instanceof Literal;
    Expression row = mirrored ? test.right() : test.left();
    if (!((mirrored ? test.left() : test.right()) instanceof Literal literal
        && literal.value() instanceof InternalRow values)) {
      return Optional.empty();
    }
    return fieldsOf(row)
        .filter(all -> all.stream().allMatch(field -> KeyType.of(field.dataType()).isReliable()))
        .map(fields -> expand(test, mirrored, fields, values));
  }

  private static Expression expand(
      BinaryComparison test, boolean mirrored, List<Expression> fields, InternalRow values) {
    boolean greater = test instanceof GreaterThan || test instanceof GreaterThanOrEqual;
    boolean less = test instanceof LessThan || test instanceof LessThanOrEqual;
    List<Expression> arms = new ArrayList<>();
    List<Expression> earlierAreEqual = new ArrayList<>();
    for (int place = 0; place < fields.size(); place++) {
      Expression field = fields.get(place);
      Literal value = new Literal(values.get(place, field.dataType()), field.dataType());
      if (greater || less) {
        Expression differs = greater != mirrored ? above(field, value) : below(field, value);
        arms.add(new And(Exprs.and(earlierAreEqual), differs));
      }
      earlierAreEqual.add(new EqualNullSafe(field, value));
    }
    if (!(test instanceof GreaterThan || test instanceof LessThan)) {
      arms.add(Exprs.and(earlierAreEqual));
    }
    return Exprs.or(arms);
  }

  private static Expression above(Expression field, Literal value) {
    return value.value() == null
        ? new IsNotNull(field)
        : new And(new IsNotNull(field), new GreaterThan(field, value));
  }

  private static Expression below(Expression field, Literal value) {
    return value.value() == null
        ? Literal.FalseLiteral()
        : new Or(new IsNull(field), new LessThan(field, value));
  }

  /** Returns the fields of a row that is built in place, under the cast that analysis may add. */
  private static Optional<List<Expression>> fieldsOf(Expression row) {
    if (row instanceof CreateNamedStruct built) {
      return Optional.of(Scalas.list(built.valExprs()));
    }
    if (row instanceof Cast cast && cast.dataType() instanceof StructType to) {
      return fieldsOf(cast.child())
          .map(
              fields ->
                  IntStream.range(0, fields.size())
                      .mapToObj(place -> as(fields.get(place), to.apply(place).dataType(), cast))
                      .toList());
    }
    return Optional.empty();
  }

  private static Expression as(Expression field, DataType type, Cast like) {
    return field.dataType().equals(type)
        ? field
        : new Cast(field, type, like.timeZoneId(), like.evalMode());
  }
}
