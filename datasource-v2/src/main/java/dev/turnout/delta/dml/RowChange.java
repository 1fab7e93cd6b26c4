package dev.turnout.delta.dml;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Internals;
import dev.turnout.delta.DeltaTables;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.DeltaDelete;
import org.apache.spark.sql.catalyst.plans.logical.DeltaMergeIntoClause$;
import org.apache.spark.sql.catalyst.plans.logical.DeltaMergeIntoMatchedClause;
import org.apache.spark.sql.catalyst.plans.logical.DeltaMergeIntoMatchedDeleteClause;
import org.apache.spark.sql.catalyst.plans.logical.DeltaMergeIntoMatchedUpdateClause;
import org.apache.spark.sql.catalyst.plans.logical.DeltaUpdateTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.PreprocessTableUpdate;
import org.apache.spark.sql.delta.commands.DeleteCommand;
import org.apache.spark.sql.delta.commands.DeleteCommand$;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.commands.UpdateCommand;
import org.apache.spark.sql.delta.files.TahoeFileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * A DELETE or an UPDATE of a Delta table.
 *
 * @param columns those that SET names, each with one of {@code values}; none for a DELETE
 */
public record RowChange(
    LogicalPlan target, Expression condition, List<Expression> columns, List<Expression> values) {

  /** Whether a plan is a DELETE or UPDATE of a Delta table, in Spark's form or Delta's. */
  public static boolean isStatement(LogicalPlan plan) {
    return plan instanceof DeltaDelete
        || plan instanceof DeltaUpdateTable
        || ((plan instanceof DeleteFromTable || plan instanceof UpdateTable)
            && plan.childrenResolved()
            && plan.collectLeaves()
                .forall(
                    leaf ->
                        DeltaRelations.isUnprepared(leaf)
                            || (leaf instanceof DataSourceV2Relation relation
                                && DeltaTables.locationOf(relation.table()).isPresent())));
  }

  /** Returns the change that a resolved statement makes, if Delta has not checked it yet. */
  public static Optional<RowChange> unchecked(LogicalPlan plan) {
    if (plan instanceof DeltaDelete delete && plan.resolved()) {
      return Optional.of(
          new RowChange(delete.child(), orTrue(delete.condition()), List.of(), List.of()));
    }
    return plan instanceof DeltaUpdateTable update && plan.resolved()
        ? Optional.of(
            new RowChange(
                update.child(),
                orTrue(update.condition()),
                Scalas.list(update.updateColumns()),
                Scalas.list(update.updateExpressions())))
        : Optional.empty();
  }

  /** Returns the change that Delta's DELETE or UPDATE command makes, or empty for another plan. */
  public static Optional<RowChange> of(LogicalPlan command) {
    if (command instanceof DeleteCommand delete) {
      return Optional.of(
          new RowChange(delete.target(), orTrue(delete.condition()), List.of(), List.of()));
    }
    return command instanceof UpdateCommand update
        ? Optional.of(
            new RowChange(
                update.target(),
                orTrue(update.condition()),
                Scalas.list(update.target().output()),
                Scalas.list(update.updateExpressions())))
        : Optional.empty();
  }

  private static Expression orTrue(Option<Expression> condition) {
    return Scalas.optional(condition).orElse(Literal.TrueLiteral());
  }

  /** A statement that needs the same rights on the target, and that Delta itself could run. */
  public LogicalPlan withoutSubqueries() {
    return deletes()
        ? new DeltaDelete(target, Option.empty())
        : new DeltaUpdateTable(target, Scalas.seq(columns), Scalas.seq(columns), Option.empty());
  }

  /**
   * Returns the target in a form that Spark's cache does not match. The cache may lack other
   * writers' commits, which Delta's own DELETE and UPDATE see.
   */
  public LogicalPlan uncachedTarget(SparkSession spark) {
    return spark.sharedState().cacheManager().isEmpty() ? target : uncached(target);
  }

  private static LogicalPlan uncached(LogicalPlan node) {
    return node.children().isEmpty()
        ? DeltaRelations.withOption(node, "turnout.uncached", "true", table -> {})
        : node.mapChildren(RowChange::uncached);
  }

  boolean deletes() {
    return columns.isEmpty();
  }

  /**
   * A MERGE that makes this change to each row that {@code on} matches with a row of {@code
   * source}. {@code newValues} stand for {@link #values}, and may read the source.
   */
  public Merge asMerge(
      SparkSession spark, LogicalPlan source, Expression on, List<Expression> newValues) {
    // Delta refuses here the targets that it would refuse without a subquery.
    DeleteCommand$.MODULE$.apply(new DeltaDelete(target, Option.empty()));
    WrittenTable written = new WrittenTable(target);
    written.checkIsStable();
    DeltaMergeIntoMatchedClause clause =
        deletes()
            ? new DeltaMergeIntoMatchedDeleteClause(Option.empty())
            : update(spark, written, source, newValues);
    LogicalRelation table = written.relation();
    return new Merge(
        new MergeIntoCommand(
            source,
            MergeAliases.target(table),
            table.catalogTable(),
            (TahoeFileIndex) ((HadoopFsRelation) table.relation()).location(),
            MergeAliases.condition(table, written.overRelation(on)),
            Scalas.seqOf(clause),
            Scalas.seqOf(),
            Scalas.seqOf(),
            Option.empty(),
            Scalas.<String>seqOf().toSet(),
            false),
        this);
  }

  /** Builds the UPDATE clause. Delta casts the new values and fills in generated columns. */
  private DeltaMergeIntoMatchedClause update(
      SparkSession spark, WrittenTable written, LogicalPlan source, List<Expression> newValues) {
    Seq<Expression> aligned =
        new PreprocessTableUpdate(spark.sessionState().conf())
            .toCommand(
                new DeltaUpdateTable(
                    written.table(),
                    Scalas.seq(Lists.transform(columns, written::overTable)),
                    Scalas.seq(Lists.transform(newValues, written::overTable)),
                    Option.empty()))
            .updateExpressions();
    List<Attribute> both = Scalas.list(written.relation().output());
    both.addAll(Scalas.list(source.output()));
    List<Expression> resolved =
        Scalas.list(
            spark
                .sessionState()
                .analyzer()
                .execute(
                    new Project(
                        Scalas.map(
                            aligned, value -> Exprs.alias(written.overRelation(value), "value")),
                        Exprs.relation(both)))
                .expressions());
    return new DeltaMergeIntoMatchedUpdateClause(
        Option.empty(),
        Scalas.seq(
            IntStream.range(0, resolved.size())
                .mapToObj(i -> assignment(both.get(i).name(), Exprs.unaliased(resolved.get(i))))
                .toList()));
  }

  /** Builds an assignment by Delta's factory, since the constructor differs between releases. */
  private static Expression assignment(String column, Expression value) {
    Expression action =
        DeltaMergeIntoClause$.MODULE$
            .toActions(Scalas.seqOf(UnresolvedAttribute.quoted(column)), Scalas.seqOf(value), false)
            .head();
    return Internals.copy(action, "targetColNameResolved", true);
  }
}
