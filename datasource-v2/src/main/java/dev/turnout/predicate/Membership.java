package dev.turnout.predicate;

import com.google.common.base.Splitter;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.KeyType;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.ArrayContains;
import org.apache.spark.sql.catalyst.expressions.ArrayExists;
import org.apache.spark.sql.catalyst.expressions.ArrayPosition;
import org.apache.spark.sql.catalyst.expressions.ArraysOverlap;
import org.apache.spark.sql.catalyst.expressions.CreateArray;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.FindInSet;
import org.apache.spark.sql.catalyst.expressions.LambdaFunction;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A test of whether an operand is in a constant list, spelled with a function instead of IN. The
 * test is NULL for a NULL operand, unless the list is empty.
 *
 * @param values the list. If it holds a NULL, a miss is NULL and not FALSE, as with IN.
 */
record Membership(Expression operand, List<Object> values) {
  /** Recognises {@code array_contains}, {@code arrays_overlap} and {@code exists}. */
  static Optional<Membership> of(Expression test) {
    if (test instanceof ArrayContains contains) {
      return of(contains.right(), contains.left());
    }
    if (test instanceof ArraysOverlap overlap) {
      return onlyElement(overlap.left())
          .flatMap(operand -> of(operand, overlap.right()))
          .or(() -> onlyElement(overlap.right()).flatMap(operand -> of(operand, overlap.left())));
    }
    if (test instanceof ArrayExists exists
        && exists.followThreeValuedLogic()
        && exists.function() instanceof LambdaFunction lambda
        && lambda.function() instanceof EqualTo equal) {
      Expression element = (Expression) lambda.arguments().head();
      Predicate<Expression> isElement = side -> Exprs.withoutWidening(side).semanticEquals(element);
      Expression operand = isElement.test(equal.left()) ? equal.right() : equal.left();
      return equal.children().exists(isElement::test) && !operand.exists(element::semanticEquals)
          ? of(operand, exists.argument())
          : Optional.empty();
    }
    return Optional.empty();
  }

  private static Optional<Membership> of(Expression operand, Expression array) {
    return array instanceof Literal literal
            && literal.value() instanceof ArrayData elements
            && literal.dataType() instanceof ArrayType type
            && haveSameKeys(KeyType.of(type.elementType()), KeyType.of(operand.dataType()))
        ? Optional.of(
            new Membership(operand, Arrays.asList(elements.toObjectArray(type.elementType()))))
        : Optional.empty();
  }

  private static boolean haveSameKeys(KeyType one, KeyType other) {
    return one.equals(other) || (one.isIntegral() && other.isIntegral());
  }

  /**
   * Recognises {@code array_position} and {@code find_in_set}, which give 0 for a miss whatever
   * NULLs the list holds. The result is the test that the position is not 0.
   */
  static Optional<Membership> ofPosition(Expression position) {
    if (position instanceof ArrayPosition search) {
      return of(search.right(), search.left())
          .map(
              found ->
                  new Membership(
                      found.operand, found.values.stream().filter(Objects::nonNull).toList()));
    }
    return position instanceof FindInSet search
            && search.right() instanceof Literal literal
            && literal.value() instanceof UTF8String text
            && text.isValid()
        ? Optional.of(
            new Membership(
                search.left(),
                Splitter.on(',')
                    .splitToStream(text.toString())
                    .<Object>map(UTF8String::fromString)
                    .toList()))
        : Optional.empty();
  }

  private static Optional<Expression> onlyElement(Expression array) {
    return array instanceof CreateArray made && made.children().size() == 1
        ? Optional.of(made.children().head())
        : Optional.empty();
  }
}
