package dev.turnout.read.plan;

import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.datasources.DataSourceStrategy$;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * A scan's predicates as the filters that Spark pushes to Parquet.
 *
 * @param stock the filters that stock Spark would push for the same query
 * @param derived the filters that only Turnout has, which need statistics that are known to be
 *     right
 */
public record SourceFilters(List<Filter> stock, List<Filter> derived) implements Serializable {
  /** With this off, Delta pushes no filter into a table that has deletion vectors. */
  private static final String USES_ROW_INDEX =
      "spark.databricks.delta.deletionVectors.useMetadataRowIndex";

  static final SourceFilters NONE = new SourceFilters(List.of(), List.of());

  /** {@code stated} are the predicates that stock Spark's scan would be given too. */
  public static SourceFilters of(
      ScanFilter filter, List<Expression> stated, DeltaSnapshot table, StructType output) {
    StructType read = ReadColumns.inFiles(table, output);
    boolean pushes = Boolean.parseBoolean(table.conf().getConfString(USES_ROW_INDEX, "true"));
    List<Expression> stock = new ArrayList<>();
    List<Expression> derived = new ArrayList<>();
    for (Expression predicate : filter.expressions()) {
      if (stated.contains(predicate) && (pushes || readsFloats(predicate))) {
        stock.add(predicate);
      } else if (!readsFloats(predicate)) {
        derived.add(predicate);
      }
    }
    return new SourceFilters(translate(stock, read, table), translate(derived, read, table));
  }

  /**
   * Whether a predicate uses floats. Parquet's dictionary filter tells -0.0 from 0.0; SQL does not.
   */
  private static boolean readsFloats(Expression predicate) {
    return predicate.exists(
        node -> node.dataType() instanceof FloatType || node.dataType() instanceof DoubleType);
  }

  /**
   * Translates what the predicates imply about the columns that are read. Parquet would treat any
   * other column as all NULL.
   */
  private static List<Filter> translate(
      List<Expression> predicates, StructType read, DeltaSnapshot table) {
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
