package dev.turnout.partials;

import dev.turnout.catalyst.Exprs;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.util.Set;
import java.util.stream.Collectors;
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
import org.apache.spark.sql.types.VariantType;

/**
 * An expression over a table's columns, as it is compared with one that a summary has computed.
 *
 * @param shape what is equal for spellings that give the same values wherever neither throws
 * @param strict the shapes of the nodes that throw on a bad value, and have a lenient spelling too
 */
public record Form(Expression shape, Set<Expression> strict) {
  public static Form of(Expression expression, StructType schema) {
    return new Form(
        shapeOf(expression, schema),
        Exprs.findAll(Scalas.seqOf(expression), Expression.class).stream()
            .filter(Form::isStrict)
            .map(node -> shapeOf(node, schema))
            .collect(Collectors.toSet()));
  }

  private static Expression shapeOf(Expression node, StructType schema) {
    return ScanFilter.asKey(ScanFilter.anonymous(node, schema));
  }

  private static boolean isStrict(Expression node) {
    if (node instanceof GetStructField field
        && VariantMetadata.isVariantStruct(field.childSchema())) {
      VariantMetadata read =
          VariantMetadata.fromMetadata(field.childSchema().apply(field.ordinal()).metadata());
      return read.failOnError() && !(node.dataType() instanceof VariantType);
    }
    return (node instanceof Cast cast && cast.evalMode().equals(EvalMode.ANSI()))
        || (node instanceof ElementAt element
            && element.failOnError()
            && element.left().dataType() instanceof ArrayType)
        || (node instanceof GetArrayItem item && item.failOnError())
        || (node instanceof VariantGet get
            && get.failOnError()
            && !(node.dataType() instanceof VariantType));
  }

  /**
   * Whether values that were computed by this form can stand for a query's. Those of {@code
   * try_cast} cannot stand for a cast, since the query would lose its error.
   */
  public boolean serves(Form wanted) {
    return shape.equals(wanted.shape) && strict.containsAll(wanted.strict);
  }
}
