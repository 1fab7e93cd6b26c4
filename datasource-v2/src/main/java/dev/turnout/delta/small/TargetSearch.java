package dev.turnout.delta.small;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Internals;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.delta.DeltaTableUtils;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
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
   * @param needsValues whether to give up if those are too many to keep
   */
  static Optional<Matches> find(
      SmallTransaction transaction,
      RowSearch search,
      LogicalPlan target,
      UnaryOperator<LogicalPlan> matching,
      Expression changes,
      List<Expression> values,
      boolean needsValues) {
    LogicalRelation table = (LogicalRelation) target.collectLeaves().head();
    HadoopFsRelation files = (HadoopFsRelation) table.relation();
    // The scan gives one column of origins, and the statement may have asked for _metadata.
    if (table.output().size() != files.schema().size()) {
      return Optional.empty();
    }
    AttributeReference origin = originOf(files);
    LogicalPlan scan =
        withColumn(
            DeltaTableUtils.replaceFileIndex(target, new UnlistedFiles(transaction)), origin);
    List<NamedExpression> columns = new ArrayList<>();
    for (String name : List.of(FileFormat.FILE_PATH(), ParquetFileFormat.ROW_INDEX())) {
      int field = ((StructType) origin.dataType()).fieldIndex(name);
      columns.add(Exprs.alias(new GetStructField(origin, field, Option.apply(name)), name));
    }
    columns.add(Exprs.alias(changes, "changes"));
    if (!values.isEmpty()) {
      columns.add(Exprs.alias(CreateStruct.apply(Scalas.seq(values)), "values"));
    }
    LogicalPlan query = new Project(Scalas.seq(columns), matching.apply(scan));
    return search.matchesOf(
        Dataset$.MODULE$.ofRows(transaction.table.session(), query), needsValues);
  }

  /**
   * Returns Delta's {@code _metadata} with each row's position, which it has only under some table
   * features. No field may move, since under row tracking Delta's rule restores its own type.
   */
  private static AttributeReference originOf(HadoopFsRelation files) {
    AttributeReference metadata =
        files.fileFormat().createFileMetadataCol().withName("_turnout_origin");
    StructType fields = (StructType) metadata.dataType();
    return fields.getFieldIndex(ParquetFileFormat.ROW_INDEX()).isDefined()
        ? metadata
        : metadata.withDataType(fields.add(ParquetFileFormat.ROW_INDEX_FIELD()));
  }

  /** Adds a column to a target's relation, and to the views over it. */
  private static LogicalPlan withColumn(LogicalPlan node, AttributeReference column) {
    if (node instanceof LogicalRelation table) {
      return Internals.copy(table, "output", table.output().appended(column));
    }
    LogicalPlan own = node.mapChildren(child -> withColumn(child, column));
    return own instanceof Project view
        ? Internals.copy(view, "projectList", view.projectList().appended(column))
        : own;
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
