package dev.turnout.delta.dml;

import dev.turnout.catalyst.Exprs;
import dev.turnout.support.Scalas;
import java.util.Arrays;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.OptimisticTransaction$;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.actions.FileAction;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.sources.DeltaSQLConf;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Lets the steps of a MERGE change a table that has a column named like one that they add. They
 * would overwrite such a column, so they see it under an alias, and the files get its own name.
 */
final class MergeAliases {
  private static final String PREFIX = "__turnout_alias";

  private static final Set<String> DELTAS_NAMES =
      Set.of(
          "_row_id_",
          "_file_name_",
          "_source_row_present_",
          "_target_row_present_",
          "_row_dropped_",
          "_source_row_index",
          "_target_row_index_");

  private MergeAliases() {}

  /**
   * Returns the table with its clashing columns aliased. An alias keeps its column's id, so
   * expressions over the table hold over the result too.
   */
  static LogicalPlan target(LogicalRelation table) {
    return !needsAliases(table)
        ? table
        : new Project(
            Scalas.map(
                table.output(),
                column ->
                    isDeltas(column.name())
                        ? Exprs.standIn(column, column.withName(PREFIX + column.name()))
                        : column),
            table);
  }

  /**
   * Makes ON name every column if there are aliases, since Delta drops from under them each column
   * that ON does not name.
   */
  static Expression condition(LogicalRelation table, Expression on) {
    return !needsAliases(table)
        ? on
        : new And(
            on,
            new Or(
                Literal.TrueLiteral(),
                new IsNull(CreateStruct.apply(Scalas.seq(Scalas.list(table.output()))))));
  }

  /** Whether a command on {@link #target} has any alias. */
  static boolean areIn(MergeIntoCommand command) {
    return !(command.target() instanceof LogicalRelation);
  }

  /** Runs the steps of a command on {@link #target} in a new transaction. */
  static <T> T inTransaction(MergeIntoCommand command, Function<OptimisticTransaction, T> steps) {
    DeltaLog log = command.targetDeltaLog();
    if (!areIn(command)) {
      return log.withNewTransaction(command.catalogTable(), Option.empty(), steps::apply);
    }
    OptimisticTransaction renaming =
        new OptimisticTransaction(log, command.catalogTable(), Option.<Snapshot>empty()) {
          @Override
          public Seq<FileAction> writeFiles(Dataset<?> rows) {
            return super.writeFiles(
                rows.toDF(
                    Arrays.stream(rows.columns())
                        .map(
                            name ->
                                name.startsWith(PREFIX) ? name.substring(PREFIX.length()) : name)
                        .toArray(String[]::new)));
          }
        };
    return OptimisticTransaction$.MODULE$.withActive(renaming, false, () -> steps.apply(renaming));
  }

  /**
   * Returns a session that does not repartition before writing if a partition column is aliased,
   * since Delta would repartition by the column's own name.
   */
  static SparkSession writingSession(SparkSession spark, OptimisticTransaction transaction) {
    if (!transaction.metadata().partitionColumns().exists(MergeAliases::isDeltas)) {
      return spark;
    }
    SparkSession copy = spark.cloneSession();
    copy.conf().set(DeltaSQLConf.MERGE_REPARTITION_BEFORE_WRITE().key(), false);
    return copy;
  }

  private static boolean needsAliases(LogicalRelation table) {
    return table.output().exists(column -> isDeltas(column.name()));
  }

  private static boolean isDeltas(String name) {
    return DELTAS_NAMES.contains(name.toLowerCase(Locale.ROOT));
  }
}
