package dev.turnout.partials;

import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.ElementAt;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetArrayItem;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.execution.datasources.VariantMetadata;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.StructType;

/**
 * An expression over a table's columns, as it is compared with one that a summary has computed.
 *
 * @param shape what is equal for spellings that give the same values wherever neither throws
 * @param strict for each node that has a lenient spelling too, whether it throws on a bad value
 */
public record Form(Expression shape, List<Boolean> strict) {
  public static Form of(Expression expression, StructType schema) {
    return new Form(
        ScanFilter.asKey(ScanFilter.anonymous(expression, schema)),
        Scalas.<Expression>list(expression.collect(Scalas.<Expression>total(node -> node))).stream()
            .flatMap(node -> strictness(node).stream())
            .toList());
  }

  private static Optional<Boolean> strictness(Expression node) {
    if (node instanceof GetStructField field
        && VariantMetadata.isVariantStruct(field.childSchema())) {
      return Optional.of(
          VariantMetadata.fromMetadata(field.childSchema().apply(field.ordinal()).metadata())
              .failOnError());
    }
    if (node instanceof Cast cast) {
      return Optional.of(cast.evalMode().equals(EvalMode.ANSI()));
    }
    if (node instanceof ElementAt element) {
      return Optional.of(element.failOnError() && element.left().dataType() instanceof ArrayType);
    }
    if (node instanceof GetArrayItem item) {
      return Optional.of(item.failOnError());
    }
    return node instanceof VariantGet get ? Optional.of(get.failOnError()) : Optional.empty();
  }

  /**
   * Whether values that were computed by this form can stand for a query's. Those of {@code
   * try_cast} cannot stand for a cast, since the query would lose its error.
   */
  public boolean serves(Form wanted) {
    return shape.equals(wanted.shape)
        && (strict.equals(wanted.strict) || !wanted.strict.contains(true));
  }
}
