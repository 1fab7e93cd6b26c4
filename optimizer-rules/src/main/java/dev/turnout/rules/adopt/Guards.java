package dev.turnout.rules.adopt;

import com.google.common.collect.Sets;
import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.domain.KeyType;
import dev.turnout.files.FileLists;
import dev.turnout.read.RowOrigins;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.ScanRequest;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockLength;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockStart;
import org.apache.spark.sql.catalyst.expressions.InputFileName;
import org.apache.spark.sql.catalyst.expressions.MonotonicallyIncreasingID;
import org.apache.spark.sql.catalyst.expressions.Rand;
import org.apache.spark.sql.catalyst.expressions.Randn;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.SparkPartitionID;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.jspecify.annotations.Nullable;

/** The one list of reasons for which Delta's own scan must read a table, or reads it better. */
public final class Guards {
  private static final Set<Class<?>> TASK_POSITIONS =
      Set.of(
          InputFileBlockStart.class,
          InputFileBlockLength.class,
          MonotonicallyIncreasingID.class,
          SparkPartitionID.class);

  private final Planning planning;
  private final Set<LogicalPlan> underTaskPositions = Sets.newIdentityHashSet();

  /**
   * Finds the nodes whose rows must stay in the tasks that stock Spark gives them. Expressions that
   * are {@code harmless} do not count, since their values may differ from stock's.
   */
  public Guards(LogicalPlan plan, Planning planning, Predicate<Expression> harmless) {
    this.planning = planning;
    Plans.nodes(plan).stream()
        .filter(node -> seesTasks(node, harmless))
        .forEach(node -> underTaskPositions.addAll(Plans.nodes(node)));
  }

  public Optional<String> reasonToLeave(
      LogicalRelation relation, ScanRequest request, List<Expression> conjuncts) {
    LayoutSet layouts = request.layouts();
    // Delta can read just one table, so it cannot stand in for a follower with its tail.
    if (!layouts.byDefault().isOneTable()) {
      return Optional.empty();
    }
    // What a proxy's other layouts save outweighs what Delta does better.
    return Optional.ofNullable(needsDelta(relation, request))
        .or(
            () ->
                Optional.ofNullable(
                    layouts.isProxy() ? null : suitsDelta(relation, request, conjuncts)));
  }

  private @Nullable String needsDelta(LogicalRelation relation, ScanRequest request) {
    DeltaSnapshot table = request.layouts().table();
    if (underTaskPositions.contains(relation)) {
      return "the query depends on which task a row is in";
    }
    if (DeltaRelations.ignoresBadFiles(relation)) {
      return "missing or corrupt files are to be ignored";
    }
    if (!planning.conf().parquetVectorizedReaderEnabled()) {
      return "Spark's vectorized Parquet reader is off";
    }
    if (relation
        .schema()
        .exists(
            field ->
                table.schema().getFieldIndex(field.name()).isEmpty()
                    && !RowOrigins.canGive(field.dataType()))) {
      return "it is read with metadata columns that only Delta has";
    }
    if (request
        .filter()
        .may()
        .leaves()
        .anyMatch(
            leaf ->
                leaf.domain().restrictsValues()
                    && !leaf.column().isDerived()
                    && table.columns().wasWidenedFromFloat(leaf.column()))) {
      return "it is filtered on a column that was widened from FLOAT";
    }
    return table
        .unknownFeature()
        .map(feature -> "it uses the table feature " + feature)
        .orElse(null);
  }

  private @Nullable String suitsDelta(
      LogicalRelation relation, ScanRequest request, List<Expression> conjuncts) {
    if (planning.conf().cboEnabled()
        && relation.catalogTable().exists(table -> table.stats().isDefined())) {
      return "Spark's cost-based optimizer uses its catalog statistics";
    }
    if (!FileLists.fits(request.layouts().table())) {
      return "its file list would exceed " + Settings.FILE_LIST_MAX_BYTES.key();
    }
    if (request.filter().tooLarge()) {
      return "its predicate is too large to analyse";
    }
    for (Expression conjunct : conjuncts) {
      if (conjunct instanceof DynamicPruningSubquery pruning) {
        if (!(pruning.pruningKey() instanceof Attribute key
            && KeyType.of(key.dataType()).isReliable())) {
          return "Spark prunes its partitions by an expression";
        }
      } else if (!planning.get(Settings.DELIMITER)
          && Exprs.contains(conjunct, ScalarSubquery.class)) {
        return "Spark skips by the value of a subquery";
      }
    }
    return null;
  }

  /**
   * Whether a node's result depends on how rows are divided among tasks. For example, {@code
   * rand(7)} follows from a row's task and its place in it. {@code input_file_name()} counts unless
   * only projections and filters lie between it and the scan.
   */
  private static boolean seesTasks(LogicalPlan node, Predicate<Expression> harmless) {
    return node instanceof Sample
        || Plans.expressions(node).stream()
            .filter(expression -> !expression.deterministic() && !harmless.test(expression))
            .anyMatch(
                tree ->
                    tree.exists(
                        e ->
                            TASK_POSITIONS.contains(e.getClass())
                                || (e instanceof InputFileName
                                    && node.exists(
                                        below ->
                                            !(below instanceof Project
                                                || below instanceof Filter
                                                || below.children().isEmpty())))
                                || (e instanceof Rand rand && !rand.hideSeed())
                                || (e instanceof Randn randn && !randn.hideSeed())));
  }
}
