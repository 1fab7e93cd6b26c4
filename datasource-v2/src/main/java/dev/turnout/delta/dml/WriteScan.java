package dev.turnout.delta.dml;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.delta.small.UnlistedFiles;
import dev.turnout.support.Scalas;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MonotonicallyIncreasingID;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.delta.DeltaParquetFileFormat;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.files.TahoeBatchFileIndex;
import org.apache.spark.sql.delta.sources.DeltaSQLConf;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.jspecify.annotations.Nullable;

/**
 * A scan that MERGE, UPDATE or DELETE makes of its target. The statement itself records the read.
 *
 * @param files the logged paths of those that were listed for it, or null for a small write's
 *     search of the whole table
 */
public record WriteScan(
    LogicalRelation relation, DeltaSnapshot table, @Nullable Set<String> files) {
  private static final Set<String> ROW_NUMBERS =
      Set.of("_row_id_", "_target_row_index_", "_source_row_index");

  /** Whether this thread is inside a transaction, as it is for every such scan. */
  public static boolean isPossible() {
    return OptimisticTransaction.getActive().isDefined();
  }

  /**
   * Returns the write's scan that a node is, if any. The caller must say whether it is {@code
   * merging}, because the scans of a MERGE look like those of OPTIMIZE.
   */
  public static Optional<WriteScan> of(LogicalPlan node, boolean merging) {
    OptimisticTransaction transaction = OptimisticTransaction.getActive().get();
    return node instanceof LogicalRelation relation
            && relation.relation() instanceof HadoopFsRelation files
            && files.location() instanceof TahoeBatchFileIndex batch
            && transaction.snapshot().equals(batch.snapshot())
            && (batch instanceof UnlistedFiles
                || (batch.getClass() == TahoeBatchFileIndex.class
                    && (merging || Set.of("delete", "update").contains(batch.actionType()))))
        ? Optional.of(
            new WriteScan(
                relation,
                new DeltaSnapshot(transaction.snapshot(), transaction.catalogTable()),
                batch instanceof UnlistedFiles
                    ? null
                    : Scalas.list(batch.addFiles()).stream()
                        .map(AddFile::path)
                        .collect(Collectors.toSet())))
        : Optional.empty();
  }

  /** Whether this is a small write's search, which Delta's scan cannot run. */
  public boolean isSearch() {
    return files == null;
  }

  /** Returns why only Delta may run this scan, or empty if Turnout may. */
  public Optional<String> reasonToLeave() {
    HadoopFsRelation own = (HadoopFsRelation) relation.relation();
    if (!(Boolean) table.conf().getConf(DeltaSQLConf.DELTA_STATS_SKIPPING())) {
      return Optional.of("Delta's data skipping is off");
    }
    if (!(own.fileFormat() instanceof DeltaParquetFileFormat format)
        || !DeltaRelations.readsPlainRows(format)) {
      return Optional.of("it is read with metadata columns");
    }
    return format.metadata().schema().equals(table.snapshot.metadata().schema())
        ? Optional.empty()
        : Optional.of("its schema has changed since the statement was analysed");
  }

  /** Whether an expression is a number that MERGE gives each row only to tell rows apart. */
  public static boolean numbersRows(Expression expression) {
    return expression instanceof Alias alias
        && alias.child() instanceof MonotonicallyIncreasingID
        && ROW_NUMBERS.contains(alias.name());
  }
}
