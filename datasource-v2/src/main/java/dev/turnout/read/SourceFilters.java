package dev.turnout.read;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Exprs;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.datasources.DataSourceStrategy$;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Translates predicates into the filters that stock Spark would push to Parquet. */
final class SourceFilters {
  private SourceFilters() {}

  /** Parquet takes a column that it does not read for all NULL, so only read ones may appear. */
  static List<Filter> of(List<Expression> predicates, StructType read, DeltaSnapshot table) {
    return predicates.stream()
        .map(predicate -> Exprs.impliedOn(predicate, name -> read.getFieldIndex(name).isDefined()))
        .flatMap(Optional::stream)
        .map(predicate -> physical(predicate, table))
        .flatMap(
            p -> Scalas.optional(DataSourceStrategy$.MODULE$.translateFilter(p, true)).stream())
        .toList();
  }

  private static Expression physical(Expression predicate, DeltaSnapshot table) {
    return Exprs.replace(
        predicate,
        node -> {
          if (node instanceof AttributeReference attribute) {
            StructField field =
                table
                    .columns()
                    .physicalSchema(new StructType().add(attribute.name(), attribute.dataType()))
                    .apply(0);
            return Exprs.attribute(field.name(), field.dataType(), attribute.exprId());
          }
          return node;
        });
  }
}
