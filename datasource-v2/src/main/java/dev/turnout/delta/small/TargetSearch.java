package dev.turnout.delta.small;

import dev.turnout.catalyst.Exprs;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.commands.DMLWithDeletionVectorsHelper;
import org.apache.spark.sql.types.StructType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/** Builds and runs the one query by which a small write finds its target's rows. */
final class TargetSearch {
  private static final Logger LOG = LoggerFactory.getLogger(TargetSearch.class);

  private TargetSearch() {}

  /**
   * Returns the matching rows, or empty if Delta's own steps must find them.
   *
   * @param matching puts a filter or a join over the target
   * @param changes whether a matching row is changed
   * @param values what to keep of each matching row
   */
  static Optional<Matches> find(
      SmallTransaction transaction,
      RowSearch search,
      LogicalPlan target,
      UnaryOperator<LogicalPlan> matching,
      Expression changes,
      List<Expression> values) {
    SparkSession spark = transaction.table.session();
    LogicalPlan scan =
        DMLWithDeletionVectorsHelper.createTargetDfForScanningForMatches(
                spark, target, new UnlistedFiles(transaction))
            .queryExecution()
            .analyzed();
    Attribute metadata = scan.output().last();
    List<NamedExpression> columns = new ArrayList<>();
    for (String name : List.of("file_path", "row_index")) {
      int field = ((StructType) metadata.dataType()).fieldIndex(name);
      columns.add(Exprs.alias(new GetStructField(metadata, field, Option.apply(name)), name));
    }
    columns.add(Exprs.alias(changes, "changes"));
    if (!values.isEmpty()) {
      columns.add(Exprs.alias(CreateStruct.apply(Scalas.seq(values)), "values"));
    }
    return search.matchesOf(
        Dataset$.MODULE$.ofRows(spark, new Project(Scalas.seq(columns), matching.apply(scan))));
  }

  /**
   * Tries a step that writes nothing. If it fails, Delta's own step follows, and either succeeds or
   * gives stock's error: it may skip the file or the row on which this one failed.
   */
  static <T> Optional<T> orLeaveToDelta(Supplier<Optional<T>> step) {
    try {
      return step.get();
    } catch (Exception failure) {
      Cancellation.passOn(failure);
      LOG.debug("A small write is left to Delta's own steps.", failure);
      return Optional.empty();
    }
  }
}
