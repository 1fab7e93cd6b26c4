package dev.turnout.predicate;

import dev.turnout.domain.KeyType;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.jspecify.annotations.Nullable;

/**
 * Parquet's dictionaries and page indexes tell 0.0 from -0.0, which SQL holds equal. So the rows
 * that stock Spark returns for {@code x = 0.0} depend on which of them share a row group.
 */
public final class SignedZeros {
  private SignedZeros() {}

  /** Whether only the table's own files are sure to give stock's rows for a filter. */
  public static boolean matterTo(ScanFilter filter) {
    return filter.conjuncts().stream()
        .anyMatch(conjunct -> conjunct.expression().exists(SignedZeros::testsForZero));
  }

  private static boolean testsForZero(Expression test) {
    if (test instanceof InSet in) {
      return isFloating(in.child())
          && Scalas.list(in.hset()).stream().anyMatch(SignedZeros::isZero);
    }
    // x > 0.0 is safe: Parquet's order keeps every value that SQL holds greater than a zero.
    if (test instanceof GreaterThan greater && greater.right() instanceof Literal) {
      return false;
    }
    return (test instanceof BinaryComparison || test instanceof In)
        && isFloating(test.children().head())
        && test.children()
            .exists(child -> child instanceof Literal literal && isZero(literal.value()));
  }

  private static boolean isFloating(Expression operand) {
    return KeyType.of(operand.dataType()).isFloating();
  }

  private static boolean isZero(@Nullable Object value) {
    return value instanceof Number number && number.doubleValue() == 0;
  }
}
